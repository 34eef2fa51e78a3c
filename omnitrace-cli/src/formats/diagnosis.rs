//! The efficiencies, the loads and the first findings, as a report ends with them.

use std::io::{Result, Write};
use std::path::Path;

use omnitrace_analysis::Run;
use omnitrace_analysis::efficiency::{Efficiency, Load, mean_ns};
use omnitrace_analysis::findings::{Diagnosis, Finding};
pub use omnitrace_report::closing::quoted;
use omnitrace_report::duration;

use crate::percent::percent;

/// A report has this many findings.
const MOST_FINDINGS: usize = 3;
/// Of more ranks or threads, the text has the busiest and the idlest.
const MOST_LOADS: usize = 8;

/// The three figures of the POP model, in one line.
pub fn efficiencies(of: &Efficiency) -> String {
    let [balance, communication, parallel] =
        [of.load_balance, of.communication, of.parallel].map(|it| 100.0 * it);
    format!(
        "parallel efficiency {parallel:.0}%: load balance {balance:.0}%, communication {communication:.0}%"
    )
}

/// What a fix would save, as a time and as a part of the run.
pub fn saving(finding: &Finding, of: &Diagnosis) -> String {
    format!("{} ({:.0}%)", duration(finding.saving_ns as f64), percent(finding.saving_ns, of.elapsed_ns))
}

/// The first findings, each in one line.
fn first_findings(of: &Diagnosis) -> impl Iterator<Item = String> {
    of.findings
        .iter()
        .take(MOST_FINDINGS)
        .map(|it| format!("{} A fix would save {}.", it.text, saving(it, of)))
}

/// What people call a rank or a worker.
fn label(load: &Load, run: &Run) -> String {
    let process = &run.processes[load.process];
    let threads = match load.threads[..] {
        [] => return process.label(),
        [only] => format!("thread {only}"),
        [first, ..] => format!("thread {first} and {} more in turn", load.threads.len() - 1),
    };
    if process.header().rank.is_some() { format!("{}, {threads}", process.label()) } else { threads }
}

pub fn write_loads(out: &mut dyn Write, efficiency: &Efficiency, run: &Run) -> Result<()> {
    writeln!(out, "\nomnitrace: {}", efficiencies(efficiency))?;
    for (what, loads) in [("rank", &efficiency.ranks), ("thread", &efficiency.threads)] {
        if !loads.is_empty() {
            writeln!(out, "{:>11} {:>11} {:>11}  by {what}", "useful", "vs. mean", "the rest")?;
        }
        let (mean_ns, left_out) =
            (mean_ns(loads).max(1.0), MOST_LOADS / 2..loads.len().saturating_sub(MOST_LOADS / 2));
        for (at, load) in loads.iter().enumerate() {
            if !left_out.contains(&at) {
                let rest_ns = (efficiency.runtime_ns - load.useful_ns).max(0.0);
                let ([useful, rest], above) =
                    ([load.useful_ns, rest_ns].map(duration), load.useful_ns / mean_ns - 1.0);
                writeln!(out, "{useful:>11} {:>+10.0}% {rest:>11}  {}", 100.0 * above, label(load, run))?;
            } else if at == left_out.start {
                writeln!(out, "{:35}  {} more", "", left_out.len())?;
            }
        }
    }
    Ok(())
}

pub fn write_findings(out: &mut dyn Write, diagnosis: &Diagnosis, folder: &Path) -> Result<()> {
    if !diagnosis.findings.is_empty() {
        writeln!(
            out,
            "\nomnitrace: what to fix first; `omnitrace explain {}` has the evidence",
            quoted(folder)
        )?;
    }
    (1..).zip(first_findings(diagnosis)).try_for_each(|(number, line)| writeln!(out, "  {number}. {line}"))
}

/// Where the job hangs.
pub fn absences(of: &Diagnosis) -> impl Iterator<Item = String> {
    of.collectives.absences.iter().map(|it| format!("The job is held up: {it}."))
}

pub fn write_absences(out: &mut dyn Write, diagnosis: &Diagnosis) -> Result<()> {
    absences(diagnosis).try_for_each(|line| writeln!(out, "\n{line}"))
}
