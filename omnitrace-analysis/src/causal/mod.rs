//! Causal profiling: what to experiment on, which experiments to make next, and what they predict.
//!
//! | Module | Job |
//! |---|---|
//! | `plan` | The next round, from what is still uncertain |
//! | `prediction`, `estimate` | The gains and their confidence intervals |
//! | `series` | The experiments that a folder holds |
//! | `survey` | Looks at a running program for its progress `points` and its `targets` |
//! | `code`, `scope` | The addresses of those, and which code may be one |

mod code;
mod estimate;
mod plan;
mod points;
mod prediction;
mod scope;
mod series;
mod survey;
mod targets;

pub use estimate::Estimate;
pub use plan::{Planner, Stage};
pub use prediction::{Candidate, Prediction};
pub use scope::Scope;
pub use series::{Series, Trial};
pub use survey::{Lack, survey};
