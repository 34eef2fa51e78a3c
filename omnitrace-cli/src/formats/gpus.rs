//! A report's three tables on GPUs: how busy each was, with what, and what the host did while they were idle.

use omnitrace_analysis::Run;
use omnitrace_analysis::gpus::Gpus;
use omnitrace_report::{Escaped, duration};

use super::table::Table;
use crate::percent::percent;

pub fn tables(of: &Gpus, run: &Run, most: usize) -> [Option<Table>; 3] {
    [devices(of, run, most), work(of, most), idle(of, most)]
}

fn devices(of: &Gpus, run: &Run, most: usize) -> Option<Table> {
    let rows = of.devices.iter().map(|(id, it)| {
        let (process, ns) = (&run.processes[id.process as usize], it.time.end.saturating_sub(it.time.start));
        let times = [it.time.start.saturating_sub(process.start_ns()), ns].map(|ns| duration(ns as f64));
        let parts = [it.busy_ns, it.after_waits_ns(), it.between_launches.ns, it.starved.ns, it.queued_ns];
        let whose = if run.processes.len() > 1 { format!(" of {}", process.label()) } else { String::new() };
        let steps = match ns.checked_div(it.steps) {
            Some(each_ns) => format!(", {} steps of {}", it.steps, duration(each_ns as f64)),
            None if it.is_steady => String::new(),
            None => ", which has no steady steps".into(),
        };
        let name = format!("GPU {}{whose}{steps}", id.number);
        times.into_iter().chain(parts.map(|it| format!("{:.1}%", percent(it, ns)))).chain([name]).collect()
    });
    let title = "the GPUs in their steady steps: busy, or idle for one of four reasons";
    let head = ["warm-up", "steps", "busy", "host waited", "launching", "host busy", "queued", "device"];
    Table::new(title.into(), &head, rows, most)
}

fn work(of: &Gpus, most: usize) -> Option<Table> {
    let all_ns = of.work.values().map(|it| it.sum.ns).fold(0, u64::saturating_add);
    let rows = of.longest_work().into_iter().map(|(name, it)| {
        let region = it.by_region.iter().max_by_key(|it| it.1).filter(|region| *region.1 >= it.sum.ns / 2);
        let region = region.map(|it| format!(", from {}", Escaped(it.0).cut(50))).unwrap_or_default();
        let [total, mean] = [it.sum.ns, it.sum.ns / it.sum.count.max(1)].map(|ns| duration(ns as f64));
        vec![
            total,
            format!("{:.1}%", percent(it.sum.ns, all_ns)),
            it.sum.count.to_string(),
            mean,
            format!("{}{region}", Escaped(name).cut(70)),
        ]
    });
    let title = "their work in the whole run, with the region that launched most of it";
    Table::new(title.into(), &["total", "share", "calls", "mean", "kernel or copy"], rows, most)
}

fn idle(of: &Gpus, most: usize) -> Option<Table> {
    let all = of.idle_in();
    let all_ns = all.iter().map(|it| it.1).fold(0, u64::saturating_add);
    let rows = all.iter().map(|&(name, ns)| {
        vec![duration(ns as f64), format!("{:.1}%", percent(ns, all_ns)), Escaped(name).cut(100).to_string()]
    });
    let title = "what the launching threads did while a GPU was idle in its steps";
    Table::new(title.into(), &["total", "share", "in"], rows, most)
}
