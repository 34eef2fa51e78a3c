//! The `omnitrace` command.

mod analysis;
mod avail;
mod critical_path;
mod diff;
mod formats;
mod report;
mod run;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{CommandFactory, FromArgMatches};
use omnitrace_report::Plain;
use omnitrace_settings::{Environment, Launch, Loaded};

/// Records programs, and reports on their recordings.
#[derive(clap::Parser)]
#[command(name = "omnitrace", bin_name = "omnitrace", version)]
enum Command {
    Report(report::Options),
    Diff(diff::Options),
    CriticalPath(critical_path::Options),
    Avail(avail::Options),
}

/// The command line. A link such as `omnitrace-run` stands for its subcommand.
fn words() -> Vec<OsString> {
    let mut words: Vec<_> = std::env::args_os().collect();
    let name = words.first().and_then(|path| Path::new(path).file_name()?.to_str()?.rsplit_once('-'));
    let implied: &[&str] = match name {
        Some((_, "run")) => &["run"],
        Some((_, "sample")) => &["run", "--sample=on"],
        Some((_, "avail")) => &["avail"],
        _ => &[],
    };
    words.splice(words.len().min(1)..words.len().min(1), implied.iter().map(Into::into));
    run::flags::split_switches(words)
}

fn main() -> ExitCode {
    let words = words();
    let command = Command::command().subcommand(run::flags::command(&words).display_order(0));
    let matches = command.propagate_version(true).get_matches_from(words);
    let outcome = match matches.subcommand_matches("run") {
        Some(matches) => run::run(matches),
        None => match Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()) {
            Command::Report(options) => report::run(&options),
            Command::Diff(options) => diff::run(&options),
            Command::CriticalPath(options) => critical_path::run(&options),
            Command::Avail(options) => avail::run(&options),
        },
    };
    match outcome {
        Ok(code) => code,
        // The reader has seen enough, as `head` has.
        Err(error)
            if error
                .downcast_ref()
                .is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            say(format_args!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

/// The settings, if nothing is wrong with them.
fn load(flags: &[(String, String)], environment: &Environment, launch: &Launch) -> Result<Loaded> {
    let loaded = omnitrace_settings::load(flags, environment, launch);
    if let Some((last, others)) = loaded.problems.split_last() {
        others.iter().for_each(say);
        bail!("{last}");
    }
    loaded.note().into_iter().for_each(say);
    Ok(loaded)
}

/// Tells the user something on stderr.
fn say(message: impl std::fmt::Display) {
    use std::io::Write;
    writeln!(io::stderr(), "omnitrace: {}", Plain(&message.to_string())).ok();
}
