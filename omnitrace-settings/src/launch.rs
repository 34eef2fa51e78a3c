//! How this process was launched: what placeholders and file names are made from.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::job::Job;
use crate::{Environment, process};

/// The variable that `cargo nextest` gives all the tests of one run. Their journals have it as a fact.
pub const TEST_RUN: &str = "NEXTEST_RUN_ID";

/// Programs that stand between a launcher and its rank. They have the rank's variables, and are recorded when stacks
/// are sampled. `omnitrace run` finds any others afterwards.
const WRAPPERS: &[&str] = &[
    "sh",
    "bash",
    "dash",
    "zsh",
    "ksh",
    "ksh93",
    "mksh",
    "csh",
    "bsd-csh",
    "tcsh",
    "fish",
    "busybox",
    "env",
    "nice",
    "nohup",
    "numactl",
    "stdbuf",
    "taskset",
    "time",
    "timeout",
    "hwloc-bind",
];

/// Facts about a process and the job that it belongs to.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The process id.
    pub pid: u32,
    /// The rank that a parallel launcher gave it.
    pub rank: Option<u32>,
    /// The rank that it runs under. A wrapper script has this, and no rank of its own.
    pub task: Option<u32>,
    /// The number of ranks.
    pub size: Option<u32>,
    /// When the run began, in seconds since 1970.
    pub unix_seconds: i64,
}

impl Launch {
    /// This process.
    pub fn current(environment: &Environment) -> Self {
        let now = || SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs() as i64);
        let is_wrapper = || {
            let program = std::env::current_exe().unwrap_or_default();
            WRAPPERS.iter().any(|name| program.ends_with(name))
        };
        let pid = std::process::id();
        let job = Job::of(pid, environment);
        Self {
            // Not `std::env::args`: a preloaded library can start the recording before Rust has learned those.
            command: process::command("self"),
            pid,
            rank: job.rank.filter(|_| !is_wrapper()),
            task: job.rank,
            size: job.size,
            unix_seconds: environment
                .get("OMNITRACE_LAUNCH_TIME")
                .and_then(|seconds| seconds.parse().ok())
                // A host's ranks agree on their launcher's start, so a turning minute does not part their folders.
                .or_else(|| process::start(job.rank.and(job.launcher)?))
                .unwrap_or_else(now),
        }
    }

    /// The program's name without its folder.
    pub fn tag(&self) -> &str {
        let name = self.command.first().and_then(|program| Path::new(program).file_name()?.to_str());
        name.unwrap_or("program")
    }

    /// What tells this process's files from those of the others in its run.
    pub fn id(&self) -> u32 {
        self.rank.unwrap_or(self.pid)
    }

    /// The id of the run, if a launcher made this process part of one.
    pub fn run(&self, environment: &Environment) -> Option<String> {
        environment
            .get("OMNITRACE_RUN_ID")
            .map(Into::into)
            .or_else(|| Job::of(self.pid, environment).id)
            .or_else(|| environment.get(TEST_RUN).map(Into::into))
    }

    /// The fields of a process's `stat` file that follow its name, so the first is field 3 of `proc(5)`.
    pub fn stat(pid: u32) -> Vec<String> {
        process::stat(pid)
    }
}
