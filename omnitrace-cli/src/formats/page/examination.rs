//! What the timelines of a run tell the page: the findings, the loads, the traffic and the use of the GPUs.

use std::collections::BTreeMap;

use omnitrace_analysis::Timelines;
use omnitrace_analysis::findings::{Diagnosis, View};
use omnitrace_analysis::gpus::Gpus;
use omnitrace_analysis::stream::Traffic;
use omnitrace_report::Escaped;
use serde_json::{Value, json};

use crate::formats::collectives;
use crate::formats::diagnosis::absences;

const MOST_ROWS: usize = 100;
/// With more pairs, neighbouring ranks are taken together.
const MOST_PAIRS: usize = 40_000;

pub fn diagnosis(of: &Diagnosis, timelines: &Timelines<'_>) -> Value {
    let findings = of.findings.iter().map(|it| {
        let more = match it.more {
            View::Regions => "regions",
            View::Samples => "samples",
            View::Latency => "latency",
            View::Timeline => "timeline",
        };
        json!({
            "kind": it.kind, "region": Escaped(&it.region).cut(400), "rank": it.culprit.rank, "thread": it.culprit.thread,
            "saving_ns": it.saving_ns, "text": it.text, "fix": it.fix, "evidence": it.evidence, "more": more,
        })
    });
    let efficiency = of.efficiency.as_ref().map(|it| {
        json!({ "parallel": it.parallel, "load_balance": it.load_balance, "communication": it.communication })
    });
    let tables = [
        collectives::operations(&of.collectives, MOST_ROWS),
        collectives::overlap(&of.collectives, timelines.run, MOST_ROWS),
    ];
    json!({
        "elapsed_ns": of.elapsed_ns, "findings": Vec::from_iter(findings), "held_up": Vec::from_iter(absences(of)),
        "longest": of.longest, "hot_line": of.hot_line, "efficiency": efficiency,
        "collectives": Vec::from_iter(tables.iter().flatten().map(|it| it.json())),
    })
}

pub fn gpus(of: &Gpus, timelines: &Timelines<'_>) -> Value {
    let devices = of.devices.iter().map(|(id, it)| {
        let [from_ns, to_ns] = [it.time.start, it.time.end].map(|ns| ns.saturating_sub(timelines.run.start_ns));
        json!({
            "process": id.process, "device": id.number, "from_ns": from_ns, "to_ns": to_ns, "is_steady": it.is_steady,
            "steps": it.steps,
            "parts_ns": [it.busy_ns, it.after_waits_ns(), it.between_launches.ns, it.starved.ns, it.queued_ns],
        })
    });
    let idle = of.idle_in().into_iter().map(|(name, ns)| json!([Escaped(name).cut(400), ns]));
    json!({ "devices": Vec::from_iter(devices), "idle_in": Vec::from_iter(idle.take(10 * MOST_ROWS)) })
}

/// Each row has a sender, a receiver, the messages and the bytes. A rank there stands for `block` from it on.
pub fn traffic(pairs: &[Traffic], left_out: &mut Vec<String>) -> Value {
    let last = pairs.iter().map(|it| it.from.max(it.to)).max().unwrap_or(0);
    let block = if pairs.len() > MOST_PAIRS { last / MOST_PAIRS.isqrt() as u32 + 1 } else { 1 };
    if block > 1 {
        left_out.push(format!("messages are shown between groups of {block} ranks"));
    }
    let mut sums = BTreeMap::<[u32; 2], [u64; 2]>::new();
    for it in pairs {
        let [messages, bytes] = sums.entry([it.from, it.to].map(|rank| rank - rank % block)).or_default();
        (*messages, *bytes) = (messages.saturating_add(it.messages), bytes.saturating_add(it.bytes));
    }
    let rows = sums.into_iter().map(|([from, to], [messages, bytes])| json!([from, to, messages, bytes]));
    json!({ "block": block, "pairs": Vec::from_iter(rows) })
}
