//! `omnitrace snapshot`: saves the last moments of a run, which goes on undisturbed.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use omnitrace_analysis::{Filter, Runs};
use omnitrace_settings::Interval;

use crate::formats;
use crate::stderr::say;

/// Save the last seconds of a running program as a Perfetto trace, before its journal lets go of them.
#[derive(clap::Args)]
pub struct Options {
    /// An output folder, a folder above one, or a journal
    folder: PathBuf,
    /// How much, such as 500ms, 30s or 5min
    #[arg(long, value_name = "TIME", default_value = "10s")]
    last: Interval,
    /// The file to write; gzipped if the name ends in .gz. By default snapshot-DATE_TIME.proto
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let Runs { newest: run, unreadable, .. } = Runs::find(&options.folder)?;
    let now = std::time::UNIX_EPOCH.elapsed()?.as_secs() as i64;
    let usual = PathBuf::from(omnitrace_settings::local_time(now, "snapshot-%F_%H.%M.%S.proto"));
    if options.output.is_none() && usual.exists() {
        bail!("{} is there already; name a file with -o", usual.display());
    }
    let (path, mut filter) = (options.output.as_ref().unwrap_or(&usual), Filter::default());
    filter.keep_last(&run, options.last.0);
    formats::perfetto::write(Some(path), &run, &filter, |_| Ok(()))?;
    say(format_args!("wrote {}", path.display()));
    unreadable.iter().for_each(say);
    Ok(if unreadable.is_empty() { ExitCode::SUCCESS } else { ExitCode::from(2) })
}
