//! A few calls take far longer than the rest: what did they do that the others did not?

use std::collections::BTreeMap;

use omnitrace_report::duration;

use super::finding::{Culprit, Finding, View};
use super::slow_calls::{Cause, Causes, Slow, Tail};
use crate::latencies::{Calls, Latencies};
use crate::run::Process;

/// A name has a tail if it has this many calls, and at least three but at most a fifth of them are slow.
const FEWEST_CALLS: u64 = 50;
const FEWEST_SLOW: usize = 3;
/// A slow call takes this many times the median, and this much more.
const SLOW: u64 = 4;
const SLOW_BY_NS: u64 = 1_000_000;
/// A region is rare if at least one in so many of its calls is the cause of a slow one.
const RARE: u64 = 3;
/// Any call loses the CPU now and then. So a cause that is not rare must cost this much, in this part of the calls.
const COMMON_NS: f64 = 15e6;
const COMMON_PART: f64 = 0.005;

fn tail(calls: &Calls) -> Option<Tail> {
    let durations = calls.latency.of_calls(calls.count).filter(|_| calls.count >= FEWEST_CALLS)?;
    let median_ns = durations.quantile(500)?;
    let least_ns = median_ns.saturating_mul(SLOW).max(median_ns.saturating_add(SLOW_BY_NS));
    (FEWEST_SLOW as u64..=calls.count / 5)
        .contains(&durations.histogram.at_least(least_ns).0)
        .then_some(Tail { median_ns, least_ns })
}

/// A call that was slow because of one of the `blocking` regions adds to their evidence instead.
pub fn find(
    process: &Process,
    elapsed_ns: u64,
    latencies: &Latencies,
    blocking: &mut [(u32, Finding)],
) -> Vec<Finding> {
    let tails =
        BTreeMap::from_iter(latencies.calls.iter().filter_map(|(&label, calls)| Some((label, tail(calls)?))));
    let causes = Causes::of(process, &tails, !blocking.is_empty());
    let (mut findings, mut victims) = (Vec::new(), BTreeMap::<u32, usize>::new());
    for (&(label, cause), slow) in &causes.calls {
        let inner = match cause {
            Cause::In(inner) if blocking.iter().any(|it| it.0 == inner) => continue,
            Cause::In(inner) if !latencies.calls.contains_key(&inner) => continue,
            Cause::In(inner) => latencies.calls.get(&inner).filter(|_| inner != label),
            Cause::Runnable => None,
        };
        let calls = &latencies.calls[&label];
        let seen = causes.seen[&label];
        let mut group = Group { calls, tail: tails[&label], cause, inner, slow: slow.iter().collect(), seen };
        if !group.is_rare() {
            group.slow.retain(|it| causes.blocked_ns(&it.time) < it.excess_ns / 2);
            *victims.entry(label).or_default() += slow.len() - group.slow.len();
        }
        findings.extend(group.is_credible().then(|| group.finding(elapsed_ns)));
    }
    if let Some((label, count)) = victims.into_iter().max_by_key(|it| it.1).filter(|it| it.1 > 0)
        && let Some((_, worst)) = blocking.iter_mut().max_by_key(|it| it.1.saving_ns)
    {
        let (name, least) = (latencies.calls[&label].quoted(), duration(tails[&label].least_ns as f64));
        worst
            .evidence
            .push(format!("{count} other calls of {name} took {least} or more while a poll held its thread"));
    }
    findings
}

/// The slow calls of one name that have one cause.
struct Group<'a> {
    calls: &'a Calls,
    tail: Tail,
    cause: Cause,
    /// The cause, if it is another region.
    inner: Option<&'a Calls>,
    slow: Vec<&'a Slow>,
    /// How many slow calls of that name the timeline has, with any cause.
    seen: usize,
}

impl Group<'_> {
    fn mean(&self, figure: impl Fn(&Slow) -> u64) -> f64 {
        self.slow.iter().map(|it| figure(it) as f64).sum::<f64>() / self.slow.len().max(1) as f64
    }

    /// How many slow calls the whole run had.
    fn all_slow(&self) -> u64 {
        self.calls
            .latency
            .of_calls(self.calls.count)
            .map_or(0, |it| it.histogram.at_least(self.tail.least_ns).0)
    }

    /// About how many the whole run had with this cause.
    fn count(&self) -> f64 {
        self.slow.len() as f64 * (self.all_slow() as f64 / self.seen as f64).max(1.0)
    }

    fn is_rare(&self) -> bool {
        let caused = self.count() * self.mean(|it| it.repeats as u64);
        self.inner.is_some_and(|inner| inner.count as f64 <= RARE as f64 * caused)
    }

    fn is_credible(&self) -> bool {
        let is_costly = self.mean(|it| it.excess_ns) >= COMMON_NS
            && self.count() >= COMMON_PART * self.calls.count as f64;
        self.slow.len() >= FEWEST_SLOW && (self.is_rare() || is_costly && self.calls.is_async())
    }

    fn finding(&self, elapsed_ns: u64) -> Finding {
        let Self { calls, inner, .. } = *self;
        let (name, time, repeats) =
            (calls.quoted(), duration(self.mean(|it| it.cause_ns)), self.mean(|it| it.repeats as u64));
        let what = match inner.map(Calls::quoted) {
            _ if self.cause == Cause::Runnable => {
                format!("wait {time} to be polled, since the executor's threads are busy")
            }
            Some(inner) if repeats >= 1.5 => format!("call {inner} {repeats:.0} times, for {time}"),
            Some(inner) if self.is_rare() => format!("spend {time} in {inner}, which the others do without"),
            Some(inner) => format!("spend {time} in {inner}, which is far longer than the others do"),
            None => format!("take {time}, most of it in no region inside them"),
        };
        let share = 100.0 * self.count() / calls.count as f64;
        let part = if share < 0.1 {
            format!("{:.0} of the {}", self.count(), calls.count)
        } else {
            format!("{share:.1}% of the")
        };
        let median = duration(self.tail.median_ns as f64);
        // Calls that overlap share the time that they save.
        let all_ns = calls.latency.of_calls(calls.count).map_or(0.0, |it| it.histogram.at_least(0).1);
        let at_once = (all_ns / elapsed_ns.max(1) as f64).max(1.0);
        Finding {
            kind: "tail_latency",
            region: inner.unwrap_or(calls).name.clone(),
            culprit: Culprit::default(),
            saving_ns: (self.count() * self.mean(|it| it.excess_ns) / at_once) as u64,
            text: format!("{part} calls of {name} {what}."),
            fix: format!("they took the median's {median}, and the next calls came that much sooner"),
            evidence: self.evidence(),
            more: View::Latency,
        }
    }

    fn evidence(&self) -> Vec<String> {
        let (calls, cause) = (self.calls, self.inner.unwrap_or(self.calls));
        let quantile = |calls: &Calls, per_mille| {
            calls.latency.of_calls(calls.count)?.quantile(per_mille).map(|ns| duration(ns as f64))
        };
        let [p50, p99, p999] = [500, 990, 999].map(|it| quantile(calls, it).unwrap_or_default());
        let mut lines =
            vec![format!("{} has {} calls: p50 {p50}, p99 {p99}, p99.9 {p999}", calls.quoted(), calls.count)];
        let least = duration(self.tail.least_ns as f64);
        lines.push(format!(
            "this is the cause in {} of the {} that were seen to take {least} or more",
            self.slow.len(),
            self.seen
        ));
        if self.cause != Cause::Runnable {
            let place = cause.place.as_ref().map(|it| format!(" at {it}")).unwrap_or_default();
            let usual = quantile(cause, 500).map(|it| format!(", with a median of {it}")).unwrap_or_default();
            let running = 100.0 * self.mean(|it| it.running_ns) / self.mean(|it| it.cause_ns).max(1.0);
            let split = if cause.is_async() {
                format!("; in the slow ones it ran for {:.0}% of its time", running.min(100.0))
            } else {
                String::new()
            };
            lines.push(format!("{}{place} has {} calls in all{usual}{split}", cause.quoted(), cause.count));
        }
        let slowest = self.slow.iter().max_by_key(|it| it.excess_ns).filter(|it| !it.fields.is_empty());
        lines.extend(slowest.map(|it| {
            format!("the slowest took {}: {}", duration((it.time.end - it.time.start) as f64), it.fields)
        }));
        lines
    }
}
