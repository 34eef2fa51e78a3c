//! The `omnitrace` command.

mod report;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use omnitrace_report::Plain;

/// Records programs, and reports on their recordings.
#[derive(Parser)]
#[command(name = "omnitrace", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Report(report::Options),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Report(options) => report::run(&options),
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

/// Tells the user something on stderr.
fn say(message: impl std::fmt::Display) {
    use std::io::Write;
    writeln!(io::stderr(), "omnitrace: {}", Plain(&message.to_string())).ok();
}
