//! A report's two tables on NCCL and RCCL: the operations, and how much of their time each rank hides.

use std::cmp::Reverse;

use omnitrace_analysis::Run;
use omnitrace_analysis::collectives::{Collectives, Operations};
use omnitrace_report::{Escaped, duration, size};

use super::table::Table;
use crate::percent::percent;

pub fn operations(of: &Collectives, most: usize) -> Option<Table> {
    let mut all = Vec::from_iter(&of.operations);
    all.sort_by_key(|it| Reverse(it.1.kernels_ns));
    let row = |(&(communicator, _), it): (&(u64, _), &Operations)| {
        let each = if it.are_transfers { 1 } else { u64::from(it.members.max(1)) };
        let last = it.waited_for.iter().max_by_key(|it| it.1).filter(|_| it.waiting_ns > 0);
        let cells = [
            Some(it.entries.div_ceil(each).to_string()),
            Some(size(it.bytes / it.entries.max(1))),
            (it.kernels_ns > 0).then(|| duration((it.kernels_ns / each) as f64)),
            (!it.waited_for.is_empty()).then(|| format!("{:.0}%", percent(it.waiting_ns, it.kernels_ns))),
            last.and_then(|it| of.devices.get(it.0)).map(|it| format!("rank {}", it.rank)),
            (it.transfer_ns > 0)
                .then(|| format!("{}/s", size((it.bus_bytes as f64 * 1e9 / it.transfer_ns as f64) as u64))),
            Some(format!("{} on {communicator:016x} ({} ranks)", Escaped(&it.name).cut(40), it.members)),
        ];
        cells.map(|it| it.unwrap_or("-".into())).into()
    };
    let title =
        "collective operations; time is a mean rank's, and bandwidth that of the bus once all have come";
    let head = ["calls", "mean size", "time", "waiting", "most for", "bandwidth", "operation"];
    Table::new(title.into(), &head, all.into_iter().map(row), most)
}

pub fn overlap(of: &Collectives, run: &Run, most: usize) -> Option<Table> {
    let mut all = Vec::from_iter(&of.devices);
    all.sort_by_key(|(_, it)| (Reverse(it.lateness_ns), it.rank));
    let sums = all.iter().fold([0u64; 2], |sum, (_, it)| {
        [sum[0].saturating_add(it.overlap_ns), sum[1].saturating_add(it.communication_ns)]
    });
    let title =
        format!("{:.0}% of the GPUs' communication overlaps with other kernels", percent(sums[0], sums[1]));
    let rows = all.iter().map(|(id, it)| {
        let [time, delay] = [it.communication_ns, it.lateness_ns].map(|ns| duration(ns as f64));
        vec![
            time,
            format!("{:.0}%", percent(it.overlap_ns, it.communication_ns)),
            it.times_last.to_string(),
            delay,
            format!("rank {} (pid {})", it.rank, run.processes[id.process as usize].header().pid),
        ]
    });
    Table::new(title, &["time", "overlapped", "came last", "late by", "GPU of"], rows, most)
}
