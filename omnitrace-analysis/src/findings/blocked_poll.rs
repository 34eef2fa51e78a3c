//! Code that holds an executor's thread: a blocking call or a long computation inside a poll.

use omnitrace_report::duration;

use super::finding::{Culprit, Finding, View};
use crate::latencies::{LONG_POLL_NS, Latencies};

pub const KIND: &str = "blocked_poll";
/// With fewer futures, a program is hardly one whose tasks wait for one another.
pub const FEWEST_FUTURES: u64 = 10;
/// The kernel takes the CPU from any poll now and then. That is not so often, for this part of one name's calls, or this long.
const FEWEST: u64 = 3;
const USUAL: f64 = 0.1;
const VERY_LONG_NS: f64 = 20e6;

/// Each finding comes with the label of its region.
pub fn find(latencies: &Latencies) -> Vec<(u32, Finding)> {
    let long = latencies.long.iter().filter(|_| latencies.futures() >= FEWEST_FUTURES);
    let found = long.filter_map(|(&(label, future), long)| {
        let (calls, polled, mean_ns) = (&latencies.calls[&label], &latencies.calls[&future], long.own_ns / long.count as f64);
        let is_usual = long.count as f64 >= USUAL * calls.count as f64;
        if long.count < FEWEST || long.own_ns < long.ns / 2.0 || !is_usual && mean_ns < VERY_LONG_NS {
            return None;
        }
        let (name, mean) = (calls.quoted(), duration(mean_ns));
        let (what, inside) = if label == future { ("polls", String::new()) } else { ("calls", format!(" inside {}", polled.quoted())) };
        let longest = calls.latency.slices.slowest.first().map_or(0, |it| it.ns);
        let mut evidence = vec![format!(
            "{} of its {} {what} took {} or more, the longest {}",
            long.count,
            calls.latency.slices.histogram.count(),
            duration(LONG_POLL_NS as f64),
            duration(longest as f64)
        )];
        evidence.extend(calls.place.iter().map(|place| format!("{name} is at {place}")));
        let finding = Finding {
            kind: KIND,
            region: calls.name.clone(),
            culprit: Culprit::default(),
            saving_ns: long.own_ns as u64 / latencies.pollers.max(1) as u64,
            text: format!("{name} holds its thread for {mean} at a time{inside}, and no other task can be polled there meanwhile."),
            fix: "it awaited that work or left it to `spawn_blocking`, and the executor had other work to do".into(),
            evidence,
            more: View::Latency,
        };
        Some((label, finding))
    });
    found.collect()
}
