//! Which parallel job a process belongs to, from the variables of its launcher.
//!
//! Launchers nest: `mpirun` runs in a step of Slurm's, and its ranks inherit that step's variables. The innermost one
//! counts. Its process is the nearest ancestor whose own variables differ from ours, and what it has itself is stale.

use std::iter::successors;

use crate::{Environment, process};

/// A launcher's variables.
#[derive(PartialEq)]
struct Launcher {
    /// Together they name the job.
    id: &'static [&'static str],
    /// The first that is set counts.
    ranks: &'static [&'static str],
    sizes: &'static [&'static str],
}

const FLUX: Launcher =
    Launcher { id: &["FLUX_JOB_ID"], ranks: &["FLUX_TASK_RANK"], sizes: &["FLUX_JOB_SIZE"] };
/// It reuses its short job ids, but makes this key anew for each job.
const OPEN_MPI_4: Launcher = Launcher {
    id: &["OMPI_MCA_orte_precondition_transports"],
    ranks: &["OMPI_COMM_WORLD_RANK"],
    sizes: &["OMPI_COMM_WORLD_SIZE"],
};
const INTEL_MPI: Launcher =
    Launcher { id: &["I_MPI_HYDRA_UUID"], ranks: &["PMI_RANK"], sizes: &["PMI_SIZE"] };
/// It tells its ranks no job id, but their parents all report to one port.
const MPICH: Launcher = Launcher { id: &["MPI_LOCALRANKID"], ..INTEL_MPI };
const PALS: Launcher = Launcher { id: &["PALS_APID"], ranks: &["PALS_RANKID"], sizes: &["PALS_WORLD_SIZE"] };
const PMIX: Launcher = Launcher { id: &["PMIX_NAMESPACE"], ranks: &["PMIX_RANK"], sizes: &[] };
const SLURM: Launcher =
    Launcher { id: &["SLURM_JOB_ID", "SLURM_STEP_ID"], ranks: &["SLURM_PROCID"], sizes: &["SLURM_NTASKS"] };
/// What serves where the launcher is unknown, or lacks a variable.
const ANY: Launcher = Launcher {
    id: &[],
    ranks: &["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"],
    sizes: &["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_NTASKS"],
};

/// Where ancestors do not tell which is the innermost, the first counts.
const LAUNCHERS: [&Launcher; 7] = [&FLUX, &OPEN_MPI_4, &INTEL_MPI, &MPICH, &PALS, &PMIX, &SLURM];

impl Launcher {
    fn job_id(&self, environment: &Environment) -> Option<String> {
        let id = self.id.iter().map(|name| environment.get(name)).collect::<Option<Vec<_>>>()?.join("-");
        // Slurm's plugins name a step to PALS as `JOB.STEP`, and to PMIx as `slurm.pmix.JOB.STEP`.
        let job = id.trim_start_matches("slurm.pmix.").split_once('.').map(|(job, _)| job);
        (job.is_none() || job != environment.get("SLURM_JOB_ID")).then_some(id)
    }

    fn differs(&self, one: &Environment, other: &Environment) -> bool {
        self.id.iter().chain(self.ranks).any(|name| one.get(name) != other.get(name))
    }
}

/// A process's place in a parallel job. Outside one, nothing is set.
#[derive(Default)]
pub struct Job {
    pub id: Option<String>,
    pub rank: Option<u32>,
    pub size: Option<u32>,
    /// The process that started this host's ranks.
    pub launcher: Option<u32>,
}

impl Job {
    pub fn of(pid: u32, environment: &Environment) -> Self {
        const GENERATIONS: usize = 16;
        let differs =
            |other: &Environment| LAUNCHERS.iter().chain([&&ANY]).any(|it| it.differs(environment, other));
        if !differs(&Environment::default()) {
            return Self::default();
        }
        let ancestors = successors(process::parent(pid), |&pid| process::parent(pid)).take(GENERATIONS);
        let (launcher, outer) =
            ancestors.map(|pid| (pid, process::environment(pid))).find(|it| differs(&it.1)).unzip();
        let outer = outer.unwrap_or_default();

        let is_typed = is_typed_in_step(pid, environment);
        let with_id = |kind: &'static Launcher| match *kind {
            MPICH => Some((kind, control_port(launcher?)?)),
            SLURM if is_typed => None,
            _ => Some((kind, kind.job_id(environment)?)),
        };
        let fresh = LAUNCHERS.into_iter().filter(|kind| kind.differs(environment, &outer));
        // A script that sets one of the variables for its program passes for the launcher, and then all are stale.
        let found = fresh.chain(LAUNCHERS).find_map(with_id);
        if found.is_none() && is_typed {
            return Self::default();
        }
        let (kind, id) = found.unzip();
        let kind = kind.unwrap_or(&ANY);
        let number =
            |names: [&[&str]; 2]| names.concat().iter().find_map(|it| environment.get(it)?.parse().ok());
        Self { id, rank: number([kind.ranks, ANY.ranks]), size: number([kind.sizes, ANY.sizes]), launcher }
    }
}

fn control_port(launcher: u32) -> Option<String> {
    process::command(launcher).into_iter().skip_while(|word| word != "--control-port").nth(1)
}

/// Whether this is one of the commands typed into the shell of `srun --pty`, which all have that shell's step. A step
/// that is started from the shell inherits its variable, but its tasks have no terminal.
fn is_typed_in_step(pid: u32, environment: &Environment) -> bool {
    if environment.get("SLURM_PTY_PORT").is_none() {
        return false;
    }
    let [group, session] = [process::GROUP, process::SESSION].map(|field| process::number::<u32>(pid, field));
    let task = environment.get("SLURM_TASK_PID").and_then(|pid| pid.parse().ok());
    let terminal = |pid: u32| process::number::<i64>(pid, process::TERMINAL);
    // In a container the task may be out of sight. A shell gives each command a process group of its own.
    let shell = task.filter(|&task| terminal(task).is_some()).or(session);
    environment.get("SLURM_NTASKS").is_none_or(|count| count == "1")
        || shell.and_then(terminal).is_some_and(|terminal| terminal != 0) && group != shell
}
