//! What `report`, `diff` and `critical-path` share: a run's journals, a view of them, and their merged tree.

pub mod filter;
pub mod merged;
pub mod plots;
pub mod run;
