//! A GPU stands idle in its steady steps: since the host waits for it, launches too slowly, or does other work.
//!
//! With several GPUs each figure is their mean, which is what a job gains whose devices keep step.

use std::collections::BTreeMap;

use omnitrace_report::{Escaped, duration, size};

use super::case::{Case, largest, named};
use super::finding::{Culprit, Finding, View};
use super::hot_line::HotLines;
use crate::activity::{Activity, Sort};
use crate::gpus::{Call, Gpus, LAUNCHING, STARVING, Sum, Use};

/// The part of the steady steps that a fault must cost. Any program leaves its GPU idle for a few percent.
const NOTABLE: f64 = 0.1;
const NOTABLE_NS: f64 = 10e6;
/// What a copy from pinned memory reaches over PCIe 4, in bytes a nanosecond.
const PINNED_RATE: f64 = 25.0;

/// Their findings have the hot lines of the steady steps alone.
pub const KINDS: [&str; 3] = ["gpu_starved", "gpu_sync", "launch_bound"];

/// A finding, and the host's code in which to look for a line if it names none.
type Found = (Finding, Option<String>);

struct Inquiry<'a> {
    case: &'a Case<'a>,
    gpus: &'a Gpus,
}

pub fn find(case: &Case<'_>, gpus: &Gpus) -> Vec<Finding> {
    let inquiry = Inquiry { case, gpus };
    let least_ns = NOTABLE_NS.max(NOTABLE * inquiry.judged_ns());
    let all = [inquiry.starved(), inquiry.after_waits(), inquiry.launch_bound(), inquiry.pageable()];
    let times = gpus.devices.values().map(|it| it.time.clone());
    let steps = times.reduce(|a, b| a.start.max(b.start)..a.end.min(b.end)).unwrap_or_default();
    let mut hot_lines = HotLines::new(case.path.timelines, steps);
    let notable = all.into_iter().flatten().filter(|it| it.0.saving_ns as f64 >= least_ns);
    let with_line = |(mut finding, host_code): Found| {
        finding.evidence.extend(host_code.and_then(|it| hot_lines.within(&it, finding.culprit)));
        finding
    };
    notable.map(with_line).collect()
}

impl Inquiry<'_> {
    fn mean(&self, of: impl Fn(&Use) -> u64) -> f64 {
        self.gpus.devices.values().map(|it| of(it) as f64).sum::<f64>() / self.count()
    }

    fn count(&self) -> f64 {
        self.gpus.devices.len().max(1) as f64
    }

    fn judged_ns(&self) -> f64 {
        self.mean(|it| it.time.end.saturating_sub(it.time.start))
    }

    fn finding(
        &self,
        kind: &'static str,
        region: String,
        ns: f64,
        [text, fix]: [String; 2],
        line: String,
    ) -> Finding {
        let (judged_ns, is_steady) = (self.judged_ns(), self.gpus.devices.values().all(|it| it.is_steady));
        let percent = |ns: f64| 100.0 * ns / judged_ns.max(1.0);
        let time = match self.gpus.devices.values().map(|it| it.steps).min() {
            Some(steps @ 1..) => format!("of {steps} steady steps"),
            _ if is_steady => "of steady steps".into(),
            _ => "from its first work to its last".into(),
        };
        let busy = format!(
            "that is {:.0}% of the {} {time}, in which the GPU is busy for {:.0}%",
            percent(ns),
            duration(judged_ns),
            percent(self.mean(|it| it.busy_ns))
        );
        let (culprit, evidence) = (Culprit::default(), vec![line, busy]);
        Finding { kind, region, culprit, saving_ns: ns as u64, text, fix, evidence, more: View::Timeline }
    }

    /// What the host mostly does in the gaps of one reason, its time in that, and all its time in them.
    fn meanwhile(&self, reason: u32) -> Option<(&Activity, f64, f64)> {
        let held = self.gpus.idle.threads.iter().flat_map(|it| &it.held).filter(|it| it.0.1 == reason);
        let (at, ns, all_ns) = largest(held.map(|(&(activity, _), &ns)| (activity, ns as f64)))?;
        Some((&self.gpus.idle.activities[at], ns, all_ns))
    }

    fn starved(&self) -> Option<Found> {
        let ((activity, ns, all_ns), gaps) = (self.meanwhile(STARVING)?, self.mean(|it| it.starved.count));
        // The time of code without a name is scattered over many names.
        let ns = if activity.sort == Sort::Region { ns } else { all_ns } / self.count();
        // One gap, as at the start of an epoch, is no fault of the steps.
        let once_ns = self.mean(|it| if it.is_steady { it.longest_ns } else { 0 });
        if ns - once_ns < NOTABLE * self.judged_ns() {
            return None;
        }
        let verb = if activity.sort == Sort::Overhead { "waits" } else { "is" };
        let text = format!("The GPU has nothing to do while the host {verb} in {}.", named(activity));
        let line =
            format!("it is idle {gaps:.0} times for {} on average", duration(all_ns / self.count() / gaps));
        let fix = "that ran ahead on other threads, or took no time".into();
        let more = self.case.view_of(activity.sort);
        let finding = self.finding("gpu_starved", activity.name.to_string(), ns, [text, fix], line);
        Some((Finding { more, ..finding }, Some(activity.name.to_string())))
    }

    /// A call within a sentence, its name, and that again unless its line is known.
    fn call(&self, (name, caller): &Call) -> (String, String, Option<String>) {
        let name = &self.case.path.timelines.stream.names[*name].text;
        let place = caller.as_ref().map(|it| format!(" at {}", Escaped(it).cut(160))).unwrap_or_default();
        (
            format!("{}{place}", Escaped(name).cut(60)),
            name.to_string(),
            caller.is_none().then(|| name.to_string()),
        )
    }

    fn after_waits(&self) -> Option<Found> {
        let mut calls = BTreeMap::<&Call, Sum>::new();
        for (call, sum) in self.gpus.devices.values().flat_map(|it| &it.after_waits) {
            calls.entry(call).or_default().merge(*sum);
        }
        let (call, first) = calls.into_iter().max_by_key(|it| it.1.ns)?;
        let ((call, name, host_code), ns) = (self.call(call), self.mean(Use::after_waits_ns));
        let text = format!("The host waits for the GPU in {call}, and the GPU then for the host.");
        let line = format!(
            "the GPU is idle for {} after {:.0} such waits",
            duration(first.ns as f64 / self.count()),
            first.count as f64 / self.count()
        );
        let fix = "results stayed on the GPU, and were read once in many steps".into();
        Some((self.finding("gpu_sync", name, ns, [text, fix], line), host_code))
    }

    fn launch_bound(&self) -> Option<Found> {
        let (ns, kernels) =
            (self.mean(|it| it.between_launches.ns), self.mean(|it| it.kernels.count).max(1.0));
        let (name, _) = self.gpus.work.iter().max_by_key(|it| it.1.sum.count)?;
        let [each, pace] = [self.mean(|it| it.kernels.ns), self.mean(|it| it.kernels.ns) + ns]
            .map(|it| duration(it / kernels));
        let text = format!(
            "The kernels are too short for their launches: one takes {each}, and the host needs {pace} for it."
        );
        let line = format!("there are {kernels:.0} of them, most often `{}`", Escaped(name).cut(100));
        let fix = "they were fewer and larger, or launched as a graph".into();
        let host_code = self.meanwhile(LAUNCHING).map(|it| it.0.name.to_string());
        Some((self.finding("launch_bound", name.clone(), ns, [text, fix], line), host_code))
    }

    fn pageable(&self) -> Option<Found> {
        let (ns, bytes) = (self.mean(|it| it.pageable.ns), self.mean(|it| it.pageable_bytes));
        let calls = self.gpus.devices.values().flat_map(|it| &it.pageable_calls);
        let (call, name, host_code) = self.call(largest(calls.map(|(call, &ns)| (call, ns as f64)))?.0);
        // No more of the faster copies can hide than the kernels last.
        let left_ns = (bytes / PINNED_RATE - self.mean(|it| it.kernels.ns)).max(0.0);
        let text =
            format!("A copy of pageable memory in {call} holds up both the host and the GPU's kernels.");
        let line = format!(
            "{:.0} copies move {} in {}, and no kernel runs meanwhile",
            self.mean(|it| it.pageable.count),
            size(bytes as u64),
            duration(ns)
        );
        let fix = "that memory were pinned, and copied on another stream without a wait".into();
        Some((self.finding("gpu_sync", name, (ns - left_ns).max(0.0), [text, fix], line), host_code))
    }
}
