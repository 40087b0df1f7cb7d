//! Tests of the store as a whole, on real directories.

mod commits;
mod files;
mod fixture;
mod folds;
mod maintenance;
mod model;
