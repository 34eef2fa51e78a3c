//! `omnitrace causal`: runs a program under `omnitrace run`, steers its experiments, and says what they predict.

pub mod flags;
mod steering;

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use omnitrace_analysis::Runs;
use omnitrace_analysis::causal::{Lack, Prediction, Series, Stage};
use omnitrace_journal::orders;
use omnitrace_report::Escaped;
use omnitrace_settings::{CausalMode, Environment, Settings};

use self::flags::Options;
use self::steering::{Campaign, Steering};
use crate::formats::{causal, coz};
use crate::run::{child, hooks};
use crate::settings::{Pairs, pair, variables};
use crate::stderr::say;

/// End to end, the runs that are made at most unless the user says.
const MOST_WHOLE_RUNS: u32 = 100;

/// What a run is recorded with, unless the user says otherwise. A sample fakes the speed-up of its whole period at once, so
/// they are frequent. The journal is read while the program runs, so it is small.
const USUAL: [(&str, &str); 5] = [
    ("SAMPLING_FREQ", "5000"),
    ("USE_PROCESS_SAMPLING", "off"),
    ("JOURNAL_ONLY", "on"),
    ("PERFETTO_BUFFER_SIZE_KB", "32768"),
    ("PERFETTO_FILL_POLICY", "ring_buffer"),
];
/// What experiments cannot do without.
const NEEDED: [(&str, &str); 9] = [
    ("USE_CAUSAL", "on"),
    ("USE_SAMPLING", "on"),
    ("SAMPLING_CPUTIME", "on"),
    ("SAMPLING_REALTIME", "off"),
    ("TRACE", "on"),
    ("TRACE_THREAD_JOIN", "on"),
    ("USE_PID", "on"),
    ("TIME_OUTPUT", "off"),
    ("VERBOSE", "-1"),
];

pub fn run(options: &Options) -> Result<ExitCode> {
    hooks::folder().map_err(anyhow::Error::msg)?;
    let environment = Environment::current();
    let launch = crate::settings::launch_of(&options.command, &environment);
    let loaded = crate::settings::load(&options.settings(), &environment, &launch)?;
    let mut settings = loaded.settings;
    settings.time_output = false;
    let folder = std::path::absolute(settings.output(&launch, &environment).0)?;
    let mut variants =
        options.variants(&settings)?.into_iter().map(Steering::new).collect::<Result<Vec<_>>>()?;
    options.generate_configs.iter().try_for_each(|it| write_configs(it, &variants))?;

    let mut campaign = start(options, &settings, folder)?;
    let usual_runs = if settings.causal_end_to_end && !campaign.is_fixed { MOST_WHOLE_RUNS } else { 1 };
    let (mut statuses, count) = (Vec::new(), variants.len());
    // A program may always exit with some code. A signal, or another code than at first, ends the runs.
    let is_as_usual = |all: &[ExitStatus]| all.iter().all(|it| it.code().is_some() && *it == all[0]);
    for at in (0..options.iterations.unwrap_or(usual_runs)).flat_map(|_| 0..count) {
        let (steering, mut run_once) = (&mut variants[at], |it: &mut Steering| {
            one_run(program(options, &it.settings, &loaded.exports, &environment)?, it, &mut campaign)
        });
        // End to end, the first run only shows what there is to try.
        if settings.causal_end_to_end && steering.subject.is_err() {
            statuses.extend(run_once(steering)?);
        }
        if is_as_usual(&statuses) && (steering.subject.is_ok() || !settings.causal_end_to_end) {
            statuses.extend(run_once(steering)?);
        }
        let is_over = steering.stage == Stage::Settled || steering.subject.is_err();
        if !is_as_usual(&statuses) || is_over && !campaign.is_fixed {
            break;
        }
    }
    let status = statuses.pop().unwrap_or_default();
    campaign.bar.finish_and_clear();
    if !child::did_not_start(status) || campaign.series.newest().is_some() {
        conclude(&campaign, &variants, &settings)?;
    }
    Ok(child::exit_as(status))
}

/// Goes on with the folder's experiments, unless they are of another build.
fn start<'a>(options: &'a Options, settings: &Settings, folder: PathBuf) -> Result<Campaign<'a>> {
    let files = options.command.iter().filter_map(|it| Path::new(it).metadata().ok());
    let is_program = |it: &std::fs::Metadata| it.mode() & 0o111 != 0 && it.is_file();
    let stamps =
        files.filter(is_program).filter_map(|it| it.modified().ok()?.duration_since(UNIX_EPOCH).ok());
    let build =
        format!("{}@{}/", options.command[0].to_string_lossy(), stamps.max().unwrap_or_default().as_nanos());
    let series = Runs::find(&folder).map(|it| Series::of(&it)).unwrap_or_default();
    let earlier = series.newest().map(|it| it.series.clone());
    let (series_name, series) =
        match earlier.filter(|it| it.starts_with(&build) && !settings.causal_file_reset) {
            Some(name) => (name, series),
            None => (format!("{build}{}", UNIX_EPOCH.elapsed()?.as_nanos()), series.reset()),
        };
    let bar = if settings.verbose >= 0 { ProgressBar::new_spinner() } else { ProgressBar::hidden() };
    let bar = bar.with_style(ProgressStyle::with_template("{spinner} omnitrace, {elapsed}: {wide_msg}")?);
    let (launcher, is_fixed) = (options.launcher.as_ref(), options.has_fixed_runs(settings));
    Ok(Campaign { folder, series_name, series, launcher, is_fixed, bar })
}

fn write_configs(folder: &Path, variants: &[Steering]) -> Result<()> {
    let write = |(number, it): (usize, &Steering)| {
        let lines =
            String::from_iter(variables(&it.settings).map(|(key, value)| format!("{key} = {value}\n")));
        std::fs::write(
            folder.join(format!("causal-{number}.cfg")),
            format!("OMNITRACE_USE_CAUSAL = on\n{lines}"),
        )
    };
    let written =
        std::fs::create_dir_all(folder).and_then(|()| variants.iter().enumerate().try_for_each(write));
    written.with_context(|| format!("cannot write to {}", folder.display()))
}

fn program(
    options: &Options,
    settings: &Settings,
    exports: &Pairs,
    environment: &Environment,
) -> Result<Command> {
    let mut program = Command::new(std::env::current_exe()?);
    let ours = |(key, value): (&str, &str)| pair(key, value);
    environment.setting_names().for_each(|name| _ = program.env_remove(name));
    program.args(["run", "--"]).args(&options.command).envs(exports.iter().cloned());
    program.envs(USUAL.map(ours)).envs(variables(settings)).envs(NEEDED.map(ours));
    program.env("OMNITRACE_CONFIG_FILE", "/dev/null").env("OMNITRACE_OUTPUT_PREFIX", "");
    // No hook sees OpenMP's threads go to sleep. One that spins takes its pauses meanwhile.
    if std::env::var_os("OMP_WAIT_POLICY").is_none() {
        program.env("OMP_WAIT_POLICY", "active");
    }
    Ok(program)
}

/// None if no run was needed.
fn one_run(
    mut program: Command,
    steering: &mut Steering,
    campaign: &mut Campaign<'_>,
) -> Result<Option<ExitStatus>> {
    let mailbox = tempfile::Builder::new()
        .prefix("omnitrace-causal-")
        .tempdir()
        .context("cannot make a temporary folder")?;
    let (is_whole, start) = (steering.settings.causal_end_to_end, Instant::now());
    if is_whole && !steering.prepare_whole_run(campaign, mailbox.path())? {
        return Ok(None);
    }
    let (is_measured, count) = (is_whole && steering.subject.is_ok(), campaign.series.experiments().count());
    let (earlier, launched) = (campaign.series.clone(), SystemTime::now());
    program.env(orders::VARIABLE, mailbox.path()).env("OMNITRACE_OUTPUT_PATH", &campaign.folder);
    let (is_running, running) = mpsc::channel();
    let status = std::thread::scope(|scope| {
        let (steering, campaign, mailbox) = (&mut *steering, &mut *campaign, mailbox.path());
        let steer = move || {
            let outcome = if is_whole { Ok(()) } else { steering.steer(campaign, mailbox, &running) };
            outcome.unwrap_or_else(|error| say(format_args!("the experiments stop: {error:#}")));
            // The program need not look at the last ones again and again.
            (!is_whole).then(|| std::fs::remove_dir_all(mailbox));
        };
        child::without_signals(|| scope.spawn(steer));
        let ended = child::run(&mut program);
        drop(is_running);
        ended.context("cannot start `omnitrace run`")
    })?;
    if steering.subject.is_err() {
        steering.survey(campaign, start.elapsed(), Duration::from_nanos(u64::MAX));
    }
    // The journals also have the experiments of a round that was not finished.
    let mut runs = Runs::find(&campaign.folder)
        .map_or(Vec::new(), |it| it.older.into_iter().chain([it.newest]).collect());
    runs.retain(|run| run.began_since(launched));
    let journaled = Series::of_runs(&runs);
    if journaled.newest().is_some_and(|it| it.series == campaign.series_name) {
        campaign.series = earlier.followed_by(journaled);
    }
    if is_measured && status.1.code().is_some() && campaign.series.experiments().count() == count {
        say(
            "a run could not be measured, since the program has ended without calling exit; give it a progress point",
        );
        steering.stage = Stage::Settled;
    }
    Ok(Some(status.1))
}

fn conclude(campaign: &Campaign<'_>, variants: &[Steering], settings: &Settings) -> Result<()> {
    let subject = variants.iter().find_map(|it| it.subject.as_ref().ok());
    let Some((subject, _)) = subject else {
        variants
            .iter()
            .filter_map(|it| it.subject.as_ref().err())
            .take(1)
            .for_each(|it| say(reason(it, settings)));
        return Ok(());
    };
    let prediction = Prediction::of(&campaign.series, subject.goal.clone());
    coz::write_files(&campaign.folder, &settings.causal_file, &campaign.series, &prediction.goal)?;
    if settings.verbose >= 0 {
        causal::write_text(&mut io::stderr(), &campaign.series, &prediction).ok();
    }
    Ok(())
}

fn reason(lack: &Lack, settings: &Settings) -> String {
    let asked = [&settings.causal_latency, &settings.causal_progress].into_iter().find(|it| !it.is_empty());
    let why = match (lack, asked) {
        (Lack::Targets, _) => match settings.causal_mode {
            CausalMode::Function => "no function in the scope has taken 2% of a thread's CPU time; --mode region counts sleeps too",
            CausalMode::Line => "no line in the scope has taken 2% of a thread's CPU time; lines need a build with -g",
            CausalMode::Region => "no region in the scope has taken 2% of a thread's time",
        }
        .into(),
        (Lack::Point(seen), Some(name)) => {
            let (what, seen) = (if settings.causal_latency.is_empty() { "mark, region" } else { "region" }, &seen[..seen.len().min(8)]);
            let others = if seen.is_empty() { String::new() } else { format!("; these do: {}", seen.join(", ")) };
            format!("no {what} or span called {} recurs{others}", Escaped(name))
        }
        (Lack::Point(_), None) if settings.causal_end_to_end => "the program has recorded nothing".into(),
        (Lack::Point(_), None) => "no mark or region recurs that could show the progress; add one, or use --end-to-end, \
                                   which runs the program many times"
            .into(),
    };
    format!("no experiments were made: {why}")
}
