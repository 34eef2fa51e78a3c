//! `omnitrace run`: turns flags into the program's environment, runs it, and finishes what it left.

mod child;
pub mod flags;
pub mod hooks;
mod ranks;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use clap::ArgMatches;
use omnitrace_journal::format::header::Header;
use omnitrace_journal::{Journal, Liveness};
use omnitrace_report::{Content, Report, Summary, content, find};
use omnitrace_settings::{Environment, Launch, Settings};

use crate::stderr::say;

pub fn run(matches: &ArgMatches) -> Result<ExitCode> {
    let words: Vec<&OsString> = matches.get_many("command").into_iter().flatten().collect();
    let environment = Environment::current();
    let command = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let launch = Launch { command, ..Launch::current(&environment) };
    let flags = flags::settings(matches)?;
    let loaded = crate::settings::load(&flags, &environment, &launch)?;
    let mut settings = loaded.settings;

    let mut program = Command::new(words[0]);
    program.args(&words[1..]).envs(loaded.exports);
    let run = launch
        .run(&environment)
        .unwrap_or_else(|| format!("{}-{}", launch.pid, UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos()));
    if settings.records() {
        // The processes of a run share a folder, whatever their names and wherever they go.
        let folder = settings.output_path.replace("%tag%", &settings.expand("%tag%", &launch, &environment));
        let folder = if folder.starts_with('~') { folder.into() } else { std::path::absolute(folder)? };
        settings.output_path = folder.to_str().context("the output folder's path is not UTF-8")?.into();
        // The settings go on as values: a config file may be a pipe, or relative to this folder. What is wrong
        // with the variables has been said.
        environment.setting_names().for_each(|name| _ = program.env_remove(name));
        program
            .envs(settings.to_pairs().into_iter().map(|(key, value)| (format!("OMNITRACE_{key}"), value)))
            .env("OMNITRACE_ENABLED", "on")
            .env("OMNITRACE_CONFIG_FILE", "/dev/null")
            .env("OMNITRACE_OUTPUT_PATH", &settings.output_path)
            .env("OMNITRACE_RUN_ID", &run)
            .env("OMNITRACE_LAUNCH_TIME", launch.unix_seconds.to_string())
            .env("OMNITRACE_RUN_PID", launch.pid.to_string());
        hooks::install(&mut program, &settings);
    } else {
        program.env("OMNITRACE_ENABLED", "off");
    }

    let (first, status) = match child::run(&mut program) {
        Ok(ended) => ended,
        Err(error) => {
            say(format_args!("cannot run {}: {error}", launch.command[0]));
            return Ok(ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }));
        }
    };
    if settings.records() {
        let journals = without_idle(journals(&settings, &launch, &environment, &run), first, &settings);
        journals.iter().for_each(|journal| finish(journal, &settings));
        ranks::settle(&journals, launch.rank, &settings);
        if journals.is_empty() && settings.verbose >= 0 {
            say(format_args!("{} recorded nothing in {}", launch.tag(), settings.output_path));
        }
    }
    Ok(child::exit_as(status))
}

/// The journals of this run. Placeholders such as `%pid%` give each process a folder of its own, so the search
/// starts at the last folder that has none.
fn journals(settings: &Settings, launch: &Launch, environment: &Environment, run: &str) -> Vec<Journal> {
    let folder = settings.output(launch, environment).0;
    let written = Path::new(&settings.output_path).join(&settings.output_prefix);
    let varying = written.iter().position(|part| part.to_string_lossy().contains(['%', '$']));
    let shared = varying.unwrap_or(usize::MAX).min(folder.iter().count());
    let found = find(&PathBuf::from_iter(folder.iter().take(shared)), folder.iter().count() - shared + 1);
    let runs = found.map(|found| found.runs).unwrap_or_else(|error| {
        if error.kind() != io::ErrorKind::NotFound {
            say(format_args!(
                "cannot search {}: {error}; `omnitrace report` finishes what is there",
                folder.display()
            ));
        }
        Vec::new()
    });
    runs.into_iter().find(|journals| journals[0].header().run == run).unwrap_or_default()
}

/// Whether a process on this host has ended without its reports.
fn is_left(journal: &Journal) -> bool {
    // Another rank's `omnitrace run` may have given the name to another process since it was opened.
    let is_in_place = || Header::read(journal.path()).is_ok_and(|header| header == *journal.header());
    !Report::is_written(journal)
        && journal.header().is_of_this_boot()
        && journal.liveness() == Liveness::Ended
        && is_in_place()
}

/// Removes what helper processes have left. The `first` process stays if it is all that there is to see.
fn without_idle(journals: Vec<Journal>, first: u32, settings: &Settings) -> Vec<Journal> {
    let contents =
        Vec::from_iter(journals.iter().map(|it| if is_left(it) { content(it) } else { Content::Events }));
    let all_idle = contents.iter().all(|content| content.is_idle());
    let mut kept = Vec::new();
    for (journal, content) in journals.into_iter().zip(contents) {
        let wanted = settings.asks_for_gauges() || settings.use_sampling || content == Content::ThreadHooks;
        if !content.is_idle() || all_idle && wanted && journal.header().pid == first {
            kept.push(journal);
        } else {
            journal.collect_rings().and_then(|()| std::fs::remove_dir_all(journal.path())).ok();
            let folders = journal.path().ancestors().skip(1).take(1 + usize::from(settings.time_output));
            folders.for_each(|folder| _ = std::fs::remove_dir(folder));
        }
    }
    kept
}

/// Writes the reports of a process that has ended without them.
fn finish(journal: &Journal, settings: &Settings) {
    if !is_left(journal) {
        return;
    }
    let report = Report::write(journal);
    if settings.verbose >= 0 {
        write!(io::stderr(), "{}", Summary::short(&report)).ok();
    }
    report.failure.iter().for_each(say);
}
