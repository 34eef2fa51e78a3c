//! Picks the targets from a profile: for each stretch of time, the name that tells most about it.
//!
//! A target includes what it calls, so `main` would always win, and tell nothing. Its time has better names: those of the
//! functions that only it calls. A function that does its work in a shared helper has none, and so is a target.

use std::collections::{BTreeMap, BTreeSet};

/// No more are tried at once.
const MOST: usize = 12;
/// Less of the busiest thread's time is not worth experiments.
const LEAST_SHARE: f64 = 0.02;
/// A callee is a caller's own if so much of its time is below that caller.
const OWN: f64 = 0.9;

/// A call path from its outermost name, each with whether it was inlined there, and the time that has ended on it.
pub type Path = (Vec<(String, bool)>, f64);

/// The most promising first. `on_path` gives a name's share of the critical path. With `keeps_all`, none is passed over for
/// a better name.
pub fn pick(paths: &[Path], thread_ns: f64, on_path: impl Fn(&str) -> f64, keeps_all: bool) -> Vec<String> {
    let (mut totals, mut below) = (BTreeMap::<&str, f64>::new(), BTreeMap::<(&str, &str), f64>::new());
    // The time of each name below any other. A pool's threads begin at a callee, and that says nothing of who owns it.
    let mut called = BTreeMap::<&str, f64>::new();
    // Of the names that were only ever inlined: what they were inlined into.
    let mut hosts = BTreeMap::<&str, Option<BTreeSet<&str>>>::new();
    let distinct = |path: &'_ Path| {
        let mut seen = BTreeSet::new();
        Vec::from_iter((0..path.0.len()).filter(|&at| seen.insert(&path.0[at].0)))
    };
    for path @ (names, ns) in paths {
        let places = distinct(path);
        for (depth, &at) in places.iter().enumerate() {
            let (name, is_inlined) = (&*names[at].0, names[at].1 && at > 0);
            *totals.entry(name).or_default() += ns;
            *called.entry(name).or_default() += if depth > 0 { *ns } else { 0.0 };
            places[..depth]
                .iter()
                .for_each(|&above| *below.entry((&names[above].0, name)).or_default() += ns);
            match hosts.entry(name).or_insert(Some(BTreeSet::new())) {
                Some(hosts) if is_inlined => _ = hosts.insert(&names[at - 1].0),
                hosts => *hosts = None,
            }
        }
    }
    // Such a helper is no function of the running program, and its callers stand for it.
    let is_spread = |name: &str| hosts[name].as_ref().is_some_and(|it| it.len() > 1);
    let mut told = BTreeMap::<&str, f64>::new();
    for path @ (names, ns) in paths {
        let mut places = distinct(path);
        places.truncate(places.iter().position(|&at| is_spread(&names[at].0)).unwrap_or(usize::MAX));
        for (depth, &at) in places.iter().enumerate() {
            let name = &*names[at].0;
            let is_its_own =
                |&inner: &usize| below[&(name, &*names[inner].0)] >= OWN * called[&*names[inner].0];
            if !places[depth + 1..].iter().any(is_its_own) {
                *told.entry(name).or_default() += ns;
            }
        }
    }
    let is_telling =
        |&(&name, &ns): &(&&str, &f64)| ns >= totals[name] / 3.0 && ns >= LEAST_SHARE * thread_ns;
    let chosen = if keeps_all { Vec::from_iter(&totals) } else { told.iter().filter(is_telling).collect() };
    let mut ranked =
        Vec::from_iter(chosen.into_iter().map(|(&name, ns)| (name, ns / thread_ns + on_path(name))));
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.into_iter().take(MOST).map(|it| it.0.into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A name that starts with `+` is inlined.
    fn picked(paths: &[(&str, f64)], critical: &str) -> Vec<String> {
        let names =
            |path: &str| path.split(' ').map(|it| (it.replace('+', ""), it.starts_with('+'))).collect();
        let paths = Vec::from_iter(paths.iter().map(|&(path, ns)| (names(path), ns)));
        pick(&paths, 100.0, |name| f64::from(name == critical), false)
    }

    #[test]
    fn callers_of_a_shared_helper_are_targets_and_mere_wrappers_are_not() {
        let called =
            [("main run a spin", 50.0), ("main run b spin", 40.0), ("main run c c", 9.0), ("main log", 1.0)];
        assert_eq!(picked(&called, ""), ["spin", "a", "b", "c"]);
        assert_eq!(picked(&[("main a +spin +step", 60.0), ("main b +spin +step", 40.0)], "b"), ["b", "a"]);
        assert_eq!(picked(&[("main +a", 60.0), ("main", 40.0)], ""), ["a", "main"]);
        assert_eq!(
            picked(&[("frame load", 40.0), ("frame tile", 30.0), ("tile", 30.0)], ""),
            ["tile", "load"]
        );
    }
}
