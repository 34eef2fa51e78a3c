//! `omnitrace explain`: what to fix in a run, the most valuable first.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::{Context, Result};
use omnitrace_analysis::findings::{Diagnosis, Finding, View};
use omnitrace_analysis::what_if::{self, Change, Prediction};
use omnitrace_analysis::{Run, Runs, Timelines};
use omnitrace_report::{Escaped, duration};
use serde_json::{Value, json};

use crate::formats::diagnosis::{efficiencies, quoted, saving, write_absences};
use crate::formats::{TextOrJson, deliver, prediction};
use crate::progress;
use crate::run::{child, sampled};
use crate::stderr::say;

/// Say what to fix, the most valuable first: the cause, its place, the evidence, and the time that a fix would save.
///
/// It finds uneven loads, late messages, serial parts, busy locks, shared cores, blocking calls and hot spots, if they cost 5% of the
/// run. It also finds idle GPUs, polls that block, and what the slowest calls did that the others did not.
#[derive(clap::Args)]
pub struct Options {
    /// An output folder, a folder above one, or a journal. With a program, the folder to record into
    #[arg(required_unless_present = "program")]
    folder: Option<PathBuf>,
    /// First run this program as `omnitrace run --sample --sampling-waits` does, and exit as it did
    #[arg(last = true)]
    program: Vec<OsString>,
    #[arg(short, long, default_value = "text", ignore_case = true)]
    format: TextOrJson,
    /// The file to write; by default stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Instead, predict the run's length if a region, a kernel or a sampled function took PERCENT less time
    ///
    /// It replays the recorded waits, across threads, ranks and GPUs. Repeat it to change several regions at once.
    #[arg(long, value_name = "REGION=PERCENT")]
    what_if: Vec<Change>,
    #[command(flatten)]
    symbols: crate::symbols::Flag,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    options.symbols.apply()?;
    match (&options.folder, &options.program[..]) {
        (Some(folder), []) => return explain(options, folder, Runs::find(folder)?),
        // A script may put `--` before any folder.
        (None, [folder]) if Path::new(folder).is_dir() => {
            return explain(options, folder.as_ref(), Runs::find(folder.as_ref())?);
        }
        _ => {}
    }
    let launched = SystemTime::now();
    let (folder, status) = sampled::record(options.folder.as_deref(), &options.program)?;
    if !child::did_not_start(status) {
        let runs = Runs::find(&folder).ok().filter(|it| it.newest.began_since(launched));
        let runs = runs.context("the program has left no recording, so there is nothing to explain")?;
        explain(options, &folder, runs)?;
    }
    Ok(child::exit_as(status))
}

fn explain(options: &Options, folder: &Path, runs: Runs) -> Result<ExitCode> {
    crate::allocator::keep_freed_memory();
    let Runs { newest: run, older, unreadable } = runs;
    let unreadable = unreadable.iter().map(|error| Escaped(&error.to_string()).to_string());
    if !older.is_empty() {
        say(format_args!("this is the newest of {} runs in the folder", older.len() + 1));
    }
    if !options.what_if.is_empty() {
        return predict(options, &run, unreadable);
    }
    let timelines = progress::timelines(&run)?;
    let mut diagnosis = Diagnosis::of(&timelines)?;
    diagnosis.notes.extend(unreadable);
    deliver(options.output.as_deref(), |out| match options.format {
        TextOrJson::Json => Ok(writeln!(out, "{}", json(&run, &diagnosis, folder))?),
        TextOrJson::Text => Ok(text(out, &timelines, &diagnosis, folder)?),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn predict(options: &Options, run: &Run, notes: impl Iterator<Item = String>) -> Result<ExitCode> {
    let (timelines, changes) = (progress::timelines_with(run, what_if::needs)?, &options.what_if);
    let mut predicted = Prediction::of(&timelines, changes)?;
    predicted.notes.extend(notes);
    deliver(options.output.as_deref(), |out| match options.format {
        TextOrJson::Json => Ok(writeln!(out, "{}", prediction::json(changes, &predicted))?),
        TextOrJson::Text => {
            writeln!(out, "{}", heading(&timelines))?;
            Ok(prediction::write(out, changes, &predicted)?)
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

/// The command that shows more of a finding.
fn command(finding: &Finding, folder: &Path) -> String {
    let flag = |name, number: Option<u32>| number.map(|it| format!(" --{name} {it}")).unwrap_or_default();
    let (folder, whose) =
        (quoted(folder), flag("rank", finding.culprit.rank) + &flag("thread", finding.culprit.thread));
    match finding.more {
        View::Regions => format!("omnitrace report {folder} --flat{whose}"),
        View::Samples => format!("omnitrace report {folder} --sampled{whose}"),
        View::Latency => format!("omnitrace report {folder} --latency"),
        View::Timeline => format!("omnitrace critical-path {folder} --trace path.proto"),
    }
}

fn json(run: &Run, diagnosis: &Diagnosis, folder: &Path) -> Value {
    let findings = diagnosis.findings.iter().map(|it| {
        json!({
            "kind": it.kind, "region": it.region, "rank": it.culprit.rank, "thread": it.culprit.thread,
            "tid": it.culprit.tid, "saving_ns": it.saving_ns, "text": it.text, "saves_if": it.fix,
            "evidence": it.evidence, "command": command(it, folder),
        })
    });
    let efficiency = diagnosis.efficiency.as_ref().map(|it| {
        let [ranks, threads] = [&it.ranks, &it.threads].map(|loads| {
            Vec::from_iter(loads.iter().map(|load| {
                let rank = run.processes[load.process].header().rank;
                json!({ "rank": rank, "threads": load.threads, "useful_ns": load.useful_ns as u64 })
            }))
        });
        json!({
            "runtime_ns": it.runtime_ns as u64, "load_balance": it.load_balance, "communication": it.communication,
            "parallel": it.parallel, "ranks": ranks, "threads": threads,
        })
    });
    json!({
        "elapsed_ns": diagnosis.elapsed_ns, "findings": Vec::from_iter(findings), "efficiency": efficiency,
        "hot_line": diagnosis.hot_line, "held_up": diagnosis.collectives.absences, "notes": diagnosis.notes,
    })
}

fn heading(timelines: &Timelines<'_>) -> String {
    let first = &timelines.run.processes[timelines.members[0] as usize];
    let who = match timelines.members.len() {
        1 => first.label(),
        count => format!("{count} ranks"),
    };
    let (program, elapsed) = (Escaped(first.header().program()), duration(timelines.elapsed_ns() as f64));
    format!("omnitrace: {program} ({who}) took {elapsed}")
}

fn text(
    out: &mut dyn Write,
    timelines: &Timelines<'_>,
    diagnosis: &Diagnosis,
    folder: &Path,
) -> io::Result<()> {
    write!(out, "{}", heading(timelines))?;
    if diagnosis.launch_ns > 0 {
        write!(out, ", with {} to start and end the job", duration(diagnosis.launch_ns as f64))?;
    }
    writeln!(out)?;
    diagnosis.efficiency.iter().try_for_each(|it| writeln!(out, "omnitrace: {}", efficiencies(it)))?;
    write_absences(out, diagnosis)?;
    for (number, finding) in (1..).zip(&diagnosis.findings) {
        writeln!(out, "\n{number}. {}", finding.text)?;
        writeln!(out, "   {}: {} less if {}", finding.kind, saving(finding, diagnosis), finding.fix)?;
        finding.evidence.iter().try_for_each(|line| writeln!(out, "   - {line}"))?;
        writeln!(out, "   see: {}", command(finding, folder))?;
    }
    if diagnosis.findings.is_empty() && diagnosis.collectives.absences.is_empty() {
        write!(out, "\nNothing in this recording shows a fault that costs 5% of the run.")?;
        if let Some((name, ns)) = &diagnosis.longest {
            write!(out, " The longest work on the critical path is {name}, with {}.", duration(*ns as f64))?;
        }
        if let Some(line) = &diagnosis.hot_line {
            write!(out, " In it, {line}.")?;
        }
        writeln!(out)?;
    }
    if !diagnosis.notes.is_empty() {
        writeln!(out)?;
    }
    diagnosis.notes.iter().try_for_each(|note| writeln!(out, "omnitrace: {note}"))
}
