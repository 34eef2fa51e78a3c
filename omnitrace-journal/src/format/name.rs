//! What a name id stands for: a region, a category, an argument's key, a counter or a metric.

use serde::{Deserialize, Serialize};

/// The id of `(other)`, which stands in for every name past the limit.
pub const OTHER: u32 = 0;
/// The id of the default category, `user`.
pub const USER: u32 = 1;
/// The id of the metric for the lifetime of a future, which reports call `elapsed`.
pub const LIFETIME: u32 = 2;
/// Starts the key of a fact whose rest is the name of a function that was throttled.
pub const THROTTLED: &str = "THROTTLED ";
/// Starts the key of a fact whose rest is the name id of a region that was ended before its guard was dropped.
pub const OUTLIVED: &str = "OUTLIVED_GUARD ";
/// The key of a fact that names an OpenMP runtime which has started threads, and has no tool interface.
pub const UNTRACED_OPENMP: &str = "UNTRACED_OPENMP";
/// The key of a fact that says that an instrumented binary has patched its functions.
pub const PATCHED: &str = "PATCHED";
/// The most bytes in a name or a string argument.
pub const TEXT_LIMIT: usize = 64 << 10;

/// The definition of a name id.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Name {
    /// What the user sees.
    pub text: Box<str>,
    /// The id of the category's name.
    pub category: u32,
    /// Where the name stands in the source.
    pub origin: Option<Box<Origin>>,
    /// Set for metrics and for counters with a unit.
    pub quantity: Option<Box<Quantity>>,
}

impl Name {
    /// The name of a metric's values, or of a gauge's track. `source` is the component or the gauge.
    pub fn of_quantity(text: &str, source: &str, description: &str, unit: &str, merge: Merge) -> Self {
        let cut = |text: &str| text.chars().take(TEXT_LIMIT / 4).collect::<String>();
        let quantity =
            Quantity { source: cut(source), description: cut(description), unit: cut(unit), merge };
        Self { text: cut(text).into(), category: USER, origin: None, quantity: Some(quantity.into()) }
    }
}

/// A place in the source.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The full path of the function that the name was derived from; empty if the user chose the name.
    /// Equal names with different paths stay apart in the profile.
    pub function: String,
    /// The source file.
    pub file: String,
    /// The line in that file.
    pub line: u32,
}

/// What a metric or a counter measures.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Quantity {
    /// The component or gauge that it belongs to, which names its profile files.
    pub source: String,
    /// One line for people.
    pub description: String,
    /// The unit of the stored values. Reports convert `ns` and `B` to the units that the user chose.
    pub unit: String,
    /// How several values make one.
    pub merge: Merge,
}

/// How the values of several calls make one figure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Merge {
    /// They add up, as time and bytes do.
    #[default]
    Sum,
    /// The largest counts, as for a high-water mark.
    Max,
    /// Their mean, weighted by each call's duration, as for a utilisation.
    Mean,
}
