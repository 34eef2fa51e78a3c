//! Which changes matter, and which of them are regressions.

use std::cmp::Reverse;

use super::comparison::{Comparison, PathId, Side, WHOLE};
use super::rule::{Measure, Rule};

/// A path matters from this share of the whole.
const SMALL_SHARE: f64 = 0.01;
/// A time matters from this long.
const SMALL_NS: f64 = 1e6;
/// A change within this many standard errors is noise.
const NOISE: f64 = 2.0;

/// Percentiles come in steps of up to this part of them.
const BUCKET: f64 = 1.0 / 64.0;

/// What has become of one path.
pub struct Change {
    /// Which.
    pub path: PathId,
    /// What its figures are.
    pub measure: Measure,
    /// The mean over the runs before and after; `None` where the path is missing.
    pub figures: [Option<f64>; 2],
    /// By how much it has grown.
    pub growth: f64,
    /// How much of that may be chance.
    pub noise: f64,
    /// Whether it has grown by more than the limit.
    pub is_regression: bool,
    /// Its noise is above the limit, and may hide that it has.
    is_unsure: bool,
    /// Where the figure is a mean over calls, about how many there are.
    calls: f64,
}

/// The answer of a comparison.
pub struct Verdict {
    /// Of every path that has the figure; what has changed the run most comes first.
    pub changes: Vec<Change>,
    /// By elapsed time, the innermost path that accounts for most of the whole's change, and not by waiting.
    pub explained_by: Option<PathId>,
}

impl Verdict {
    /// With a `limit` in percent, what has grown by more is a regression.
    pub fn new(comparison: &Comparison, rule: Rule, limit: Option<f64>) -> Self {
        let change = |path: usize| {
            let by_life = rule.async_by_life && comparison.paths[path].is_async();
            change(comparison, path, if by_life { Measure::Life } else { rule.measure })
        };
        let mut changes = Vec::from_iter(comparison.by_name().filter_map(change));
        if let Some(limit) = limit {
            judge(comparison, &mut changes, limit);
        }
        let whole = changes.first().filter(|it| it.measure == Measure::Elapsed && !comparison.is_flat);
        let explained_by = whole.and_then(|whole| explanation(comparison, whole));
        let effect = |change: &Change| change.growth.abs() * change.calls;
        let tie =
            |change: &Change| (Reverse(comparison.paths[change.path.0].depth), change.figures[0].is_none());
        changes.sort_by(|a, b| effect(b).total_cmp(&effect(a)).then_with(|| tie(a).cmp(&tie(b))));
        Self { changes, explained_by }
    }

    /// Whether anything is a regression.
    pub fn fails(&self) -> bool {
        self.changes.iter().any(|change| change.is_regression)
    }

    /// If nothing is, the largest path whose noise may hide one.
    pub fn doubt(&self) -> Option<&Change> {
        let size = |change: &&Change| change.figures[0].unwrap_or(0.0) * change.calls;
        let unsure = self.changes.iter().filter(|change| change.is_unsure);
        unsure.max_by(|a, b| size(a).total_cmp(&size(b))).filter(|_| !self.fails())
    }
}

fn change(comparison: &Comparison, path: usize, measure: Measure) -> Option<Change> {
    let values = comparison.figures(path, measure);
    let figures = values.map(|values| values.map(|it| it.mean()));
    let side = if figures[1].is_some() { Side::After } else { Side::Before } as usize;
    let figure = figures[side]?;
    let sum_ns = match measure {
        Measure::Life => Some(comparison.paths[path].lives_ns),
        Measure::Percentile if comparison.paths[path].is_async() => Some(comparison.paths[path].lives_ns),
        Measure::PerCall | Measure::PerIteration | Measure::Percentile => {
            comparison.figures(path, Measure::Total)[side]
        }
        Measure::Total | Measure::Elapsed | Measure::Component => None,
    };
    let calls = sum_ns.filter(|_| figure > 0.0).map_or(1.0, |ns| ns.mean() / figure);
    let variance: f64 = values.iter().flatten().map(|it| it.variance() / it.count as f64).sum();
    let (growth, noise) = (figures[1].unwrap_or(0.0) - figures[0].unwrap_or(0.0), NOISE * variance.sqrt());
    let noise = if measure == Measure::Percentile { noise.max(BUCKET * figure) } else { noise };
    Some(Change {
        path: PathId(path),
        measure,
        figures,
        growth,
        noise,
        is_regression: false,
        is_unsure: false,
        calls,
    })
}

/// The whole run, if it has the figure, is the first of the changes.
fn judge(comparison: &Comparison, changes: &mut [Change], limit: f64) {
    let whole_ns = |measure| comparison.figures(WHOLE, measure)[0].map_or(0.0, |it| it.mean());
    let small_ns = |measure| (SMALL_SHARE * whole_ns(measure)).max(SMALL_NS);
    let (small_total, small_elapsed) = (small_ns(Measure::Total), small_ns(Measure::Elapsed));
    let largest = changes.iter().filter_map(|it| it.figures[0]).fold(0.0, f64::max);
    let is_time = comparison.component().is_some_and(|it| it.unit == "ns") && !comparison.are_benchmarks;
    let small_component = (SMALL_SHARE * largest).max(if is_time { SMALL_NS } else { 0.0 });
    for change in changes.iter_mut() {
        let small = match change.measure {
            Measure::Elapsed => small_elapsed,
            Measure::Life | Measure::Percentile => small_total.max(small_elapsed),
            Measure::Component => small_component,
            _ => small_total,
        };
        // A new path counts through the one above it, so that a renamed region fails nothing.
        if let [Some(before), Some(after)] = change.figures {
            let (matters, allowed) = (after * change.calls >= small, before.abs() * limit / 100.0);
            change.is_regression = matters && change.growth > change.noise.max(allowed);
            change.is_unsure = matters
                && (change.measure != Measure::Elapsed || change.path.0 == WHOLE)
                && change.noise.min(change.growth + change.noise) > allowed;
        }
    }
    // Ranks wait longer for one another when one of them gets faster, so their paths only explain the whole.
    if changes.first().is_some_and(|whole| !whole.is_regression) {
        changes
            .iter_mut()
            .filter(|it| it.measure == Measure::Elapsed)
            .for_each(|it| it.is_regression = false);
    }
}

fn explanation(comparison: &Comparison, whole: &Change) -> Option<PathId> {
    let size = whole.growth.abs();
    if size < (SMALL_SHARE * whole.figures[0]?).max(SMALL_NS).max(whole.noise) {
        return None;
    }
    // From the innermost paths up: how much each has changed by waiting, and whether one below it explains the whole.
    let mut below = vec![(0.0, false); comparison.paths.len()];
    let mut found = Vec::new();
    for (at, path) in comparison.paths.iter().enumerate().skip(1).rev() {
        let [before, after] = comparison.figures(at, Measure::Elapsed).map(|it| it.map(|it| it.mean()));
        let growth = (after.unwrap_or(0.0) - before.unwrap_or(0.0)) * whole.growth.signum();
        let (waiting, is_explained) = if path.is_wait { (growth, below[at].1) } else { below[at] };
        let explains = !is_explained && before.and(after).is_some() && growth - waiting.max(0.0) > size / 2.0;
        found.extend(explains.then_some(PathId(at)));
        below[path.parent].0 += waiting;
        below[path.parent].1 |= is_explained || explains;
    }
    // Of two that grew side by side, one may only have watched the other.
    found.pop().filter(|_| found.is_empty())
}
