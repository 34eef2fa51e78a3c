//! `omnitrace run`: turns flags into the program's environment, runs it, and finishes what it left.

pub mod child;
pub mod flags;
pub mod functions;
pub mod hooks;
mod leftovers;
mod presets;
mod ranks;
pub mod sampled;
mod shorthands;

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use clap::ArgMatches;
use omnitrace_journal::orders;
use omnitrace_settings::{Environment, Launch, Noticeboard, PREFIX, is_off};

use self::functions::Functions;
use self::functions::flags::Requests;
use crate::stderr::{self, say};

pub fn run(matches: &ArgMatches) -> Result<ExitCode> {
    let settings = || {
        let environment = Environment::current();
        Ok(crate::settings::load(&flags::settings(matches)?, &environment, &Launch::current(&environment))?
            .settings)
    };
    if shorthands::answer(matches, settings)? {
        return Ok(ExitCode::SUCCESS);
    }
    let words: Vec<&OsString> = matches.get_many("command").into_iter().flatten().collect();
    let mut requests = functions::flags::read(matches, &["txt"])?;
    requests.settings.splice(..0, flags::settings(matches)?);
    record(&words, requests, &Vec::from_iter(flags::variables(matches)))
}

/// Runs the program of these words. Unlike the variables of the requests, the `forced` ones win over the environment.
pub fn record(words: &[&OsString], requests: Requests, forced: &[(&str, &String)]) -> Result<ExitCode> {
    let Requests { settings: flags, mut variables, listing } = requests;
    variables.retain(|(name, _)| std::env::var_os(name).is_none());
    let environment = Environment::current().with(&variables);
    let launch = crate::settings::launch_of(words.iter().copied(), &environment);
    let run = launch
        .run(&environment)
        .unwrap_or_else(|| format!("{}-{}", launch.pid, UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos()));
    let loaded = omnitrace_settings::load(&flags, &environment, &launch);
    if loaded.settings.records() {
        stderr::speak_with_job(Noticeboard::of(&loaded.settings, &launch, &environment, &run));
    }
    let loaded = crate::settings::checked(loaded)?;
    let mut settings = loaded.settings;

    let is_timer = |key: &str| {
        ["CPUTIME", "REALTIME", "WAITS", "OVERFLOW", "FREQ"]
            .iter()
            .any(|it| key == format!("{PREFIX}SAMPLING_{it}"))
    };
    let says_how = flags.iter().any(|it| is_timer(&it.0) && !is_off(&it.1));
    if says_how && settings.records() && !settings.use_sampling && settings.verbose >= 0 {
        say("no stacks are sampled: the flags say how, and --sample turns it on");
    }

    let mut program = Command::new(words[0]);
    program.args(&words[1..]).envs(loaded.exports).envs(variables).envs(forced.iter().copied());
    if settings.use_causal && std::env::var_os(orders::VARIABLE).is_none() {
        let mut causal = Command::new(std::env::current_exe()?);
        causal
            .args(["causal", "--"])
            .args(words)
            .envs(program.get_envs().filter_map(|(key, it)| Some((key, it?))));
        causal.envs(crate::settings::variables(&settings));
        return Err(causal.env("OMNITRACE_CONFIG_FILE", "/dev/null").exec().into());
    }
    let functions = Functions::of(listing, &mut settings, &launch, &environment)?;
    if let Some(functions) = &functions {
        if functions.is_simulated() {
            return functions
                .simulate(&functions::program::open(words[0])?, &settings)
                .map(|_| ExitCode::SUCCESS);
        }
        functions.prepare(words[0], &run, launch.rank);
    }
    if settings.records() {
        // The processes of a run share a folder, whatever their names and wherever they go.
        let folder = settings.output_path.replace("%tag%", &settings.expand("%tag%", &launch, &environment));
        let folder = if folder.starts_with('~') { folder.into() } else { std::path::absolute(folder)? };
        settings.output_path = folder.to_str().context("the output folder's path is not UTF-8")?.into();
        // The settings go on as values: a config file may be a pipe, or relative to this folder. What is wrong
        // with the variables has been said.
        environment.setting_names().for_each(|name| _ = program.env_remove(name));
        program
            .envs(crate::settings::variables(&settings))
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
            stderr::let_others_speak();
            functions.map(|it| it.finish(&run, launch.rank, &settings));
            return Ok(ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }));
        }
    };
    if settings.records() {
        let journals = leftovers::journals(&settings, &launch, &environment, &run);
        let journals = leftovers::without_idle(journals, first, &settings);
        let mut is_job = false;
        for journal in &journals {
            // We may stand above the launcher.
            let launch = Launch { rank: journal.header().rank, ..launch.clone() };
            let job = Noticeboard::of(&settings, &launch, &environment, &run);
            is_job |= job.is_some();
            leftovers::finish(journal, &settings, job);
        }
        if !is_job && settings.verbose >= 0 {
            leftovers::close_journal_only(&journals, first, status.code().is_none());
        }
        ranks::settle(&journals, launch.rank, &settings);
        functions
            .and_then(|it| it.finish(&run, launch.rank, &settings).err())
            .inspect(|it| say(format_args!("{it:#}")));
        if journals.is_empty() && settings.verbose >= 0 && !settings.function_coverage {
            say(format_args!("{} recorded nothing in {}", launch.tag(), settings.output_path));
        }
    }
    Ok(child::exit_as(status))
}
