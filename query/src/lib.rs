//! Runs a statement: planning, DDL, system tables and the rollup API's queries.
