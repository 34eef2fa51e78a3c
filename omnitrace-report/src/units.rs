//! From stored units to the ones that the user chose.

use omnitrace_journal::format::name::Name;
use omnitrace_journal::replay::{Estimate, Names};
use omnitrace_settings::Settings;
use rustc_hash::FxHashMap;

/// How the values of one metric are shown.
#[derive(Clone, Debug)]
pub(crate) struct Scale {
    pub unit: String,
    /// Stored values are divided by this.
    pub size: f64,
    pub decimals: usize,
}

impl Scale {
    pub fn new(stored: &str, settings: &Settings) -> Self {
        let (time, memory) = (settings.timing_units, settings.memory_units);
        let (unit, size, chosen, usual) = match stored {
            "ns" => (time.name, time.size, settings.timing_precision.0, 6),
            "B" => (memory.name, memory.size, settings.memory_precision.0, 3),
            _ => (stored, 1.0, -1, 3),
        };
        let decimals = [chosen, settings.precision.0].into_iter().find_map(|n| usize::try_from(n).ok());
        Self { unit: unit.into(), size, decimals: decimals.unwrap_or(usual) }
    }

    pub fn of(name: &Name, settings: &Settings) -> Self {
        Self::new(name.quantity.as_ref().map_or("", |quantity| &quantity.unit), settings)
    }
}

/// Converts the values of counters and metrics as they stream by.
#[derive(Default)]
pub(crate) struct Units {
    sizes: FxHashMap<u32, f64>,
}

impl Units {
    pub fn convert(&mut self, value: f64, id: u32, names: &Names, settings: &Settings) -> f64 {
        value / *self.sizes.entry(id).or_insert_with(|| Scale::of(names.get(id), settings).size)
    }
}

/// A duration for people, in the unit that suits it.
pub fn duration(ns: f64) -> String {
    match [(1e9, "s"), (1e6, "ms"), (1e3, "us")].into_iter().find(|&(size, _)| ns >= size) {
        Some((size, unit)) => format!("{:.2} {unit}", ns / size),
        None => format!("{ns:.0} ns"),
    }
}

/// A number of bytes, for people.
pub fn size(bytes: u64) -> String {
    match [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")].into_iter().find(|it| bytes as f64 >= it.0) {
        Some((size, unit)) => format!("{:.2} {unit}", bytes as f64 / size),
        None => format!("{bytes} B"),
    }
}

/// What follows the name of a row with this total, if some of its calls were only counted.
pub fn estimated(estimate: &Estimate, total_ns: f64) -> String {
    match 100.0 * estimate.error_ns() / total_ns {
        percent @ ..100.0 => format!(" (estimated, ±{:.1}%)", percent.max(0.1)),
        _ => format!(" (estimated, ±{})", duration(estimate.error_ns())),
    }
}
