//! What has changed between two sets of runs, by call path.
//!
//! A [`Comparison`] takes the runs of both sides. Under a [`Rule`], which it can choose by what kind of runs they are,
//! it gives a [`Verdict`].

mod comparison;
mod rule;
mod verdict;

pub use comparison::{Comparison, PathId, Side};
pub use rule::{Measure, PERCENTILES, Rule};
pub use verdict::{Change, Verdict};
