//! How this process was launched: what placeholders and file names are made from.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::Environment;

/// Facts about a process and the job that it belongs to.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The process id.
    pub pid: u32,
    /// The rank that a parallel launcher gave it.
    pub rank: Option<u32>,
    /// The number of ranks.
    pub size: Option<u32>,
    /// When the run began, in seconds since 1970.
    pub unix_seconds: i64,
}

impl Launch {
    /// This process.
    pub fn current(environment: &Environment) -> Self {
        let number = |names: &[&str]| names.iter().find_map(|name| environment.get(name)?.parse().ok());
        let now = || SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs() as i64);
        let rank = number(&["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"]);
        Self {
            command: Self::command(),
            pid: std::process::id(),
            rank,
            size: number(&["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_NTASKS"]),
            unix_seconds: environment
                .get("OMNITRACE_LAUNCH_TIME")
                .and_then(|seconds| seconds.parse().ok())
                .or_else(|| rank.and_then(|_| Self::launcher_start()))
                .unwrap_or_else(now),
        }
    }

    /// Not `std::env::args`: a preloaded library can start the recording before Rust has learned those.
    fn command() -> Vec<String> {
        let words = std::fs::read("/proc/self/cmdline").unwrap_or_default();
        String::from_utf8_lossy(&words).split_terminator('\0').map(Into::into).collect()
    }

    /// When the parent started. A host's ranks agree on that, so a turning minute does not part their folders.
    fn launcher_start() -> Option<i64> {
        const TICKS_A_SECOND: i64 = 100;
        let parent = Self::stat(std::process::id()).get(1)?.parse().ok()?;
        let ticks: i64 = Self::stat(parent).get(19)?.parse().ok()?;
        let system = std::fs::read_to_string("/proc/stat").ok()?;
        let boot: i64 = system.lines().find_map(|line| line.strip_prefix("btime "))?.parse().ok()?;
        Some(boot + ticks / TICKS_A_SECOND)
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
        let all = |names: &[&str]| {
            Some(names.iter().map(|name| environment.get(name)).collect::<Option<Vec<_>>>()?.join("-"))
        };
        let launchers: [&[&str]; 4] = [
            &["OMNITRACE_RUN_ID"],
            // Open MPI 4 reuses its short job ids, but makes this key anew for each job.
            &["OMPI_MCA_orte_precondition_transports"],
            &["PMIX_NAMESPACE"],
            &["SLURM_JOB_ID", "SLURM_STEP_ID"],
        ];
        launchers.into_iter().find_map(all).or_else(|| {
            // MPICH tells its ranks no job id, but their parents all report to one port.
            environment.get("PMI_RANK")?;
            let parent =
                std::fs::read_to_string(format!("/proc/{}/cmdline", Self::stat(self.pid).get(1)?)).ok()?;
            parent.split('\0').skip_while(|word| *word != "--control-port").nth(1).map(Into::into)
        })
    }

    /// The fields of a process's `stat` file that follow its name, so the first is field 3 of `proc(5)`.
    pub fn stat(pid: u32) -> Vec<String> {
        let stat = std::fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
        let stat = String::from_utf8_lossy(&stat);
        stat.rsplit_once(')').map_or("", |(_, fields)| fields).split_whitespace().map(Into::into).collect()
    }
}
