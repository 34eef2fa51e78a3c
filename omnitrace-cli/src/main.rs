//! The `omnitrace` command.

mod allocator;
mod avail;
mod causal;
mod causal_report;
mod critical_path;
mod diff;
mod explain;
mod filter;
mod formats;
mod instrument;
mod percent;
mod progress;
mod report;
mod run;
mod settings;
mod snapshot;
mod stderr;
mod symbols;
mod table;
mod verdict;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use crate::stderr::say;

/// Records programs, and reports on their recordings.
#[derive(clap::Parser)]
#[command(name = "omnitrace", bin_name = "omnitrace", version)]
enum Command {
    Report(report::Options),
    Explain(explain::Options),
    Causal(Box<causal::flags::Options>),
    Diff(diff::Options),
    CriticalPath(critical_path::Options),
    Snapshot(snapshot::Options),
    Avail(avail::Options),
    #[command(hide = true)]
    Table(table::Options),
}

/// The command line. A link such as `omnitrace-run` stands for its subcommand.
fn words() -> Vec<OsString> {
    let mut words: Vec<_> = std::env::args_os().collect();
    let name = words.first().and_then(|path| Path::new(path).file_name()?.to_str()?.rsplit_once('-'));
    let implied: &[&str] = match name {
        Some((_, "run")) => &["run"],
        Some((_, "sample")) => &["run", "--sample=on"],
        Some((_, "causal")) => &["causal", "--as-omnitrace"],
        Some((_, "instrument")) => &["instrument"],
        Some((_, "avail")) => &["avail"],
        _ => &[],
    };
    words.splice(words.len().min(1)..words.len().min(1), implied.iter().map(Into::into));
    let words = causal::flags::spell_out(words);
    run::flags::split_switches(instrument::flags::spell_out(words))
}

fn main() -> ExitCode {
    let words = words();
    let command = Command::command().subcommand(run::flags::command(&words).display_order(0));
    let command = command.subcommand(instrument::flags::command());
    let matches = command.propagate_version(true).get_matches_from(words);
    let outcome = match matches.subcommand() {
        Some(("run", matches)) => run::run(matches),
        Some(("instrument", matches)) => instrument::run(matches),
        _ => match Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()) {
            Command::Report(options) => report::run(&options),
            Command::Explain(options) => explain::run(&options),
            Command::Causal(options) => causal::run(&options),
            Command::Diff(options) => diff::run(&options),
            Command::CriticalPath(options) => critical_path::run(&options),
            Command::Snapshot(options) => snapshot::run(&options),
            Command::Avail(options) => avail::run(&options),
            Command::Table(options) => table::run(&options),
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
            stderr::let_others_speak();
            ExitCode::from(2)
        }
    }
}
