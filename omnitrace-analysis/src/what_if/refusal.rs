//! When a prediction would be wrong, or is not possible.

use std::fmt;

use omnitrace_report::{Escaped, duration};
use omnitrace_settings::nearest;

use super::change::{BadChanges, Changes, Survey};
use super::waits::Dependencies;
use crate::Error;
use crate::timelines::Timelines;

/// So many names are offered in place of an unknown one.
const MOST_OFFERED: usize = 3;
/// A longer name is not searched for a slip of the keyboard.
const LONGEST_TYPED: usize = 200;
/// A wait that has less of the run changes no answer by much.
const NOTABLE_PART: u64 = 20;

/// Why there is no prediction.
#[derive(Debug)]
pub enum Refusal {
    /// The run cannot be read.
    Failed(Error),
    /// It cannot answer this question. The text says what to do.
    Unanswerable(String),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(error) => error.fmt(f),
            Self::Unanswerable(text) => f.write_str(text),
        }
    }
}

impl std::error::Error for Refusal {}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<BadChanges> for Refusal {
    fn from(BadChanges(text): BadChanges) -> Self {
        Self::Unanswerable(text)
    }
}

/// Refuses a run whose waits are not known.
pub fn check_recording(timelines: &Timelines<'_>) -> Result<(), Refusal> {
    let mut outlines = timelines.members.iter().map(|&it| &timelines.outlines[it as usize]);
    Err(Refusal::Unanswerable(if outlines.any(|it| !it.keeps_timeline && it.gap.is_some()) {
        "only a profile was kept, and a prediction replays the timeline: record with --trace".into()
    } else if !timelines.is_whole() {
        let [lost, all] = [timelines.blind.end - timelines.blind.start, timelines.elapsed_ns()]
            .map(|ns| duration(ns as f64));
        format!(
            "the timeline lacks {lost} of the run's {all}, and a prediction needs all of it: record a shorter run, or raise \
             OMNITRACE_PERFETTO_BUFFER_SIZE_KB"
        )
    } else if let Some(rank) = timelines.absent_rank() {
        format!(
            "rank {rank} has no journal with its MPI calls here, and a prediction needs all ranks: any may become the slowest"
        )
    } else if timelines.stream.matching.without_facts > 0 {
        "the MPI calls lack their peers, so there is no telling who would wait for whom: they come from an older omnitrace \
         (record again), or from an MPI library that it does not know"
            .into()
    } else {
        return Ok(());
    }))
}

/// Refuses a run that breaks off in a long wait, which nothing would shorten.
pub fn check_end(timelines: &Timelines<'_>, survey: &Survey) -> Result<(), Refusal> {
    let Some((ns, process, call)) =
        survey.unended.as_ref().filter(|it| it.0 > timelines.elapsed_ns() / NOTABLE_PART)
    else {
        return Ok(());
    };
    Err(Refusal::Unanswerable(format!(
        "the recording breaks off while {} has been in `{}` for {}, so what the run's end waits for is not known: let the \
         program finish",
        timelines.run.processes[*process as usize].label(),
        Escaped(call).cut(60),
        duration(*ns as f64)
    )))
}

/// Refuses a name that the run lacks, or has where no gain could be followed.
pub fn check_names(
    timelines: &Timelines<'_>,
    changes: Changes<'_>,
    survey: &Survey,
    seen: &Dependencies,
) -> Result<(), Refusal> {
    for (at, (change, found)) in changes.iter().zip(&survey.found).enumerate() {
        let name = Escaped(&change.name).cut(200);
        let is_untied = !found.in_threads_of.is_empty() && found.in_threads_of.is_disjoint(&seen.tied);
        let mut counted = timelines.outlines.iter().flat_map(|it| it.counted.values().flatten());
        return Err(Refusal::Unanswerable(match found.subject {
            _ if counted.any(|it| *it.name == *change.name) => format!(
                "most calls of `{name}` were only counted, and a prediction replays each: record without \
                 OMNITRACE_OVERHEAD_BUDGET"
            ),
            Some(_) if is_untied => format!(
                "`{name}` runs on other threads than the main one, and no waits between threads were recorded: run the \
                 program under `omnitrace run`, or mark flows"
            ),
            Some(_) => continue,
            None if survey.in_others >> at & 1 == 1 => format!(
                "`{name}` is only in a process that is no rank and does not end last, and waits between processes are followed \
                 only through MPI and NCCL: give that process's journal instead of the folder"
            ),
            None if survey.in_spans >> at & 1 == 1 => {
                format!("`{name}` is a span, which no thread is busy with: name a region that does its work")
            }
            None => format!(
                "the run has no {} `{name}`{}",
                subjects(timelines),
                advice(timelines, &change.name, survey)
            ),
        }));
    }
    Ok(())
}

fn has_samples(timelines: &Timelines<'_>) -> bool {
    timelines.members.iter().any(|&it| timelines.outlines[it as usize].has_samples)
}

fn subjects(timelines: &Timelines<'_>) -> &'static str {
    match (timelines.stream.uses_devices.contains(&true), has_samples(timelines)) {
        (false, false) => "region",
        (true, false) => "region or kernel",
        (false, true) => "region or sampled function",
        (true, true) => "region, kernel or sampled function",
    }
}

fn advice(timelines: &Timelines<'_>, wanted: &str, survey: &Survey) -> String {
    let (known, lowered) = (|| survey.known.iter().map(|it| &**it), wanted.to_lowercase());
    let mut alike = Vec::from_iter(known().filter(|it| it.to_lowercase().contains(&lowered)));
    alike.sort_by_key(|it| it.len());
    if alike.is_empty() && wanted.len() <= LONGEST_TYPED {
        alike.extend(nearest(wanted, known().filter(|it| it.len() <= LONGEST_TYPED)));
    }
    let offered =
        Vec::from_iter(alike.iter().take(MOST_OFFERED).map(|it| format!("`{}`", Escaped(it).cut(200))));
    match (offered.is_empty(), has_samples(timelines)) {
        (false, _) => format!(": did you mean {}?", offered.join(" or ")),
        (true, true) => "; `omnitrace report` lists them, and with --sampled the functions".into(),
        (true, false) => "; `omnitrace report` lists them. To name a function, record with --sample".into(),
    }
}
