//! One rank comes late to the collective operations, and the others' devices wait for it.
//!
//! The waits name the rank. They overstate the loss where communication is hidden behind other work, so the saving is what
//! that rank has on the critical path, on its host or its device, beyond what the usual rank spends on the same.

use std::collections::BTreeMap;

use omnitrace_report::{Escaped, duration};

use super::case::{Case, largest};
use super::finding::{Culprit, Finding, View};
use crate::activity::Sort;
use crate::collectives::Device;
use crate::critical_path::ActivityId;
use crate::device::DeviceId;

/// An activity of the late rank's.
struct Excess {
    activity: ActivityId,
    own_ns: u64,
    usual_ns: u64,
    ns: u64,
}

impl Excess {
    /// The usual time is the median, and of two the lower.
    fn new(activity: ActivityId, own_ns: u64, path_ns: u64, all_ns: impl Iterator<Item = u64>) -> Self {
        let mut all_ns = Vec::from_iter(all_ns);
        all_ns.sort_unstable();
        let usual_ns = all_ns.get(all_ns.len().saturating_sub(1) / 2).copied().unwrap_or(own_ns);
        Self { activity, own_ns, usual_ns, ns: own_ns.saturating_sub(usual_ns).min(path_ns) }
    }
}

pub fn find(case: &Case<'_>) -> Vec<Finding> {
    let devices = &case.path.waits.collectives.devices;
    // By process and activity, the time in all and on the path.
    let mut hosts =
        BTreeMap::from_iter(devices.keys().map(|id| (id.process, BTreeMap::<_, [u64; 2]>::new())));
    for thread in &case.times.threads {
        let Some(host) = hosts.get_mut(&thread.id.process) else { continue };
        for (&activity, share) in thread.shares.iter().filter(|it| case.sort(*it.0).is_work()) {
            let sums = host.entry(activity).or_default();
            *sums = [sums[0] + share.total_ns, sums[1] + share.path_ns];
        }
    }
    let examine = |(&id, device): (&DeviceId, &Device)| {
        let on_host =
            hosts[&id.process].iter().filter(|it| it.1[1] > 0).map(|(&activity, &[own_ns, path_ns])| {
                Excess::new(
                    activity,
                    own_ns,
                    path_ns,
                    hosts.values().map(|it| it.get(&activity).map_or(0, |it| it[0])),
                )
            });
        let on_device = device.work_ns.iter().filter_map(|(&name, &own_ns)| {
            let &(activity, path_ns) = case.times.on_devices.get(&(id.process, name))?;
            let all_ns = devices.values().map(|it| it.work_ns.get(&name).copied().unwrap_or(0));
            Some(Excess::new(activity, own_ns, path_ns, all_ns))
        });
        finding(case, id, device, on_host.chain(on_device).collect())
    };
    devices.iter().filter(|it| case.is_notable(it.1.lateness_ns as f64)).filter_map(examine).collect()
}

fn finding(case: &Case<'_>, id: DeviceId, device: &Device, mut excesses: Vec<Excess>) -> Option<Finding> {
    excesses.sort_by_key(|it| (std::cmp::Reverse(it.ns), it.activity));
    let (first, all_ns) = (excesses.first()?, excesses.iter().map(|it| it.ns).sum::<u64>());
    let (collectives, rank) = (&case.path.waits.collectives, device.rank);
    let waits =
        collectives.operations.values().filter_map(|it| Some((&it.name, *it.waited_for.get(&id)? as f64)));
    let operation = Escaped(largest(waits)?.0).cut(60);
    let is_on_device = |it: &Excess| case.sort(it.activity) == Sort::Device;
    let mostly = if first.ns < all_ns / 10 * 9 { "above all " } else { "" };
    let (place, whose) = (case.name(first.activity), if is_on_device(first) { "its GPU" } else { "it" });
    let line = |it: &Excess| {
        let [own, usual] = [it.own_ns, it.usual_ns].map(|ns| duration(ns as f64));
        format!("{} takes {own} on rank {rank}, against {usual} on the usual rank", case.name(it.activity))
    };
    let mut evidence = Vec::from_iter(excesses.iter().take(3).filter(|it| it.ns >= first.ns / 10).map(line));
    evidence.push(format!(
        "it came last to {} operations, where each other rank waited {} for it",
        device.times_last,
        duration(device.lateness_ns as f64)
    ));
    Some(Finding {
        kind: "imbalance",
        region: case.region(first.activity),
        culprit: Culprit { rank: Some(rank), ..Culprit::default() },
        saving_ns: all_ns.min(device.lateness_ns),
        text: format!(
            "Rank {rank} comes late to {operation}: {whose} takes longer than the others, {mostly}in {place}."
        ),
        fix: "it kept pace with them".into(),
        evidence,
        more: View::Timeline,
    })
}
