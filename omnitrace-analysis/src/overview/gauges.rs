//! The readings of a counter, thinned so that no spike is lost.

use std::collections::BTreeMap;

use omnitrace_journal::replay::{Names, Replay};
use omnitrace_report::Escaped;
use serde::Serialize;

use super::intervals::Grid;

/// The source of the counters that stand for kernels.
pub const KERNELS: &str = "gpu_kernels";
const MOST_OF_A_PROCESS: usize = 64;
const MOST_GAUGES: usize = 12_000;
const MOST_READINGS: usize = 150_000;
/// A gauge has its lowest, its highest and its last reading in each of at most so many parts of the time.
const MOST_PARTS: usize = 500;

/// A time from the run's start, and a value.
type Reading = (u64, f64);

/// One counter of one process.
#[derive(Serialize)]
pub struct Gauge {
    name: String,
    unit: String,
    description: String,
    process: usize,
    /// How many readings there were.
    count: u64,
    /// Some of them, in order.
    readings: Vec<Reading>,
}

/// Which counters are plotted.
#[derive(Default)]
pub struct Choice {
    /// By process.
    labels: Vec<Vec<u32>>,
    count: usize,
    left_out: usize,
}

impl Choice {
    /// Adds the next process. The gauges that come once for each CPU or thread are the first to be left out.
    pub fn add(&mut self, Replay { counters, names, .. }: &Replay) {
        let is_kernel = |label| names.get(label).quantity.as_ref().is_some_and(|it| it.source == KERNELS);
        let mut labels = Vec::from_iter(counters.keys().copied().filter(|&it| !is_kernel(it)));
        let is_one_of_many = |text: &str| text.contains('[') && !text.starts_with("GPU");
        labels.sort_by_key(|&it| is_one_of_many(&names.get(it).text));
        let kept = labels.len().min(MOST_OF_A_PROCESS).min(MOST_GAUGES - self.count);
        (self.count, self.left_out) = (self.count + kept, self.left_out + labels.len() - kept);
        labels.truncate(kept);
        self.labels.push(labels);
    }

    pub fn note(&self) -> Option<String> {
        (self.left_out > 0).then(|| format!("{} gauges and counters are not plotted", self.left_out))
    }

    pub fn of(&self, process: usize, grid: Grid) -> Thinning {
        let parts = (MOST_READINGS / 3 / self.count.max(1)).min(MOST_PARTS) as u64;
        let grid = Grid { step_ns: (grid.to_ns - grid.from_ns).div_ceil(parts), ..grid };
        Thinning { grid, series: self.labels[process].iter().map(|&it| (it, Series::default())).collect() }
    }
}

#[derive(Default)]
struct Series {
    count: u64,
    /// The lowest, the highest and the last reading of each part.
    parts: BTreeMap<u32, [Reading; 3]>,
}

/// Takes the readings of one process, in any order.
pub struct Thinning {
    grid: Grid,
    series: BTreeMap<u32, Series>,
}

impl Thinning {
    pub fn add(&mut self, label: u32, reading @ (ns, value): Reading) {
        let Some(series) = self.series.get_mut(&label).filter(|_| value.is_finite()) else { return };
        let [lowest, highest, last] = series.parts.entry(self.grid.interval(ns)).or_insert([reading; 3]);
        let are_beaten = [value < lowest.1, value > highest.1, ns >= last.0];
        for (kept, is_beaten) in [lowest, highest, last].into_iter().zip(are_beaten) {
            *kept = if is_beaten { reading } else { *kept };
        }
        series.count += 1;
    }

    pub fn finish(self, process: usize, names: &Names) -> Vec<Gauge> {
        let gauge = |(label, Series { count, parts })| {
            let mut readings = Vec::from_iter(parts.into_values().flatten());
            readings.sort_by_key(|it| it.0);
            readings.dedup();
            let (name, quantity) = (&names.get(label).text, names.get(label).quantity.as_ref());
            let (unit, description) = quantity.map_or(("", ""), |it| (&it.unit, &it.description));
            let [name, unit, description] = [name, unit, description].map(|it| Escaped(it).cut(200));
            Gauge { name, unit, description, process, count, readings }
        };
        self.series.into_iter().filter(|it| it.1.count > 0).map(gauge).collect()
    }
}
