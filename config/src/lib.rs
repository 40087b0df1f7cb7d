//! TOML and DDL to validated definitions, and the plan from stored definitions to wanted ones.
