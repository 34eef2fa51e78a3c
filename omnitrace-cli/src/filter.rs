//! The flags that choose a part of a run.

use anyhow::{Result, bail};
use omnitrace_analysis::Filter;
use omnitrace_settings::Ranges;
use regex_lite::Regex;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Flags {
    /// Only from this many seconds after the run's start
    #[arg(long, value_name = "SECONDS", value_parser = nanoseconds)]
    from: Option<u64>,
    /// Only up to then
    #[arg(long, value_name = "SECONDS", value_parser = nanoseconds)]
    to: Option<u64>,
    /// Only these ranks, such as 0,4-7
    #[arg(long, value_name = "RANKS")]
    rank: Option<Ranges>,
    /// Only these threads; the main one is 0
    #[arg(long, value_name = "THREADS")]
    thread: Option<Ranges>,
    /// Only regions of these categories
    #[arg(long, value_delimiter = ',')]
    category: Vec<String>,
    /// Only regions whose names match
    #[arg(long, value_name = "REGEX")]
    name: Option<Regex>,
    /// Take the stack samples in place of the regions
    #[arg(long, conflicts_with = "category")]
    sampled: bool,
}

fn nanoseconds(text: &str) -> Result<u64, &'static str> {
    let time = text.parse().ok().and_then(|seconds| std::time::Duration::try_from_secs_f64(seconds).ok());
    time.and_then(|time| time.as_nanos().try_into().ok()).ok_or("expected seconds, such as 0.5")
}

impl Flags {
    pub fn filter(&self) -> Result<Filter> {
        let Self { from, to, rank, thread, category, name, sampled } = self.clone();
        if from >= to.or(Some(u64::MAX)) {
            bail!("--from must come before --to");
        }
        Ok(Filter {
            from_ns: from,
            to_ns: to,
            ranks: rank,
            threads: thread,
            categories: category,
            name,
            sampled,
            ..Filter::default()
        })
    }
}
