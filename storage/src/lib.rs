//! Parts, the catalog and its commit, snapshots, scans and merges.
