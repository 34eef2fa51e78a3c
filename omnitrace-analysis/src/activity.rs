//! What a thread was doing, and what that is called.

use omnitrace_journal::format::python;
use omnitrace_journal::format::record::Frame;
use omnitrace_journal::replay::Names;
use omnitrace_report::Symbols;
use serde::{Deserialize, Serialize};

use crate::stream::classify;

/// Something that takes time, by a name that is the same in all processes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Activity {
    /// What the user sees.
    pub name: Box<str>,
    /// What it is.
    pub sort: Sort,
}

/// What an [`Activity`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    /// A region of the program's.
    Region,
    /// A function that samples have found outside any region.
    Function,
    /// Other time outside any region.
    Unmarked,
    /// A call that communicates or waits, or the idleness of a thread or a device.
    Overhead,
    /// What it takes to start and end the job.
    Launch,
    /// Work on a device.
    Device,
    /// A time of which the timeline was not kept.
    NotKept,
}

impl Sort {
    /// Whether it is what POP calls useful computation.
    pub fn is_work(self) -> bool {
        matches!(self, Self::Region | Self::Function | Self::Unmarked)
    }

    /// That of a region, by the id of its name.
    pub fn of_region(id: u32, names: &Names) -> Self {
        match described(id, names) {
            ("mpi", "MPI_Init" | "MPI_Init_thread" | "MPI_Finalize") => Self::Launch,
            ("mpi" | "pthread", _) => Self::Overhead,
            (category, text) if classify::is_wait(category, text) => Self::Overhead,
            _ => Self::Region,
        }
    }
}

/// An activity, by the ids of one journal.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Place {
    Region(u32),
    /// A construct of OpenMP's that only one thread runs, and the region around it.
    Part(u32, u32),
    /// Outside any region, after one call and before another.
    Between(Option<u32>, Option<u32>),
    Frame(u64),
    /// A worker of OpenMP's between parallel regions.
    Idle,
}

/// How a region stands to the one around it.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    Mpi,
    /// It takes no time and holds nothing, so the time around it stays in one piece.
    Query,
    /// Inside an MPI call it is a part of that call.
    Threading,
    /// Inside any region it is a part of that.
    Absorbed,
    /// A parallel region or a task, which has the name of its function.
    Parallel,
    /// A loop or the like, whose name is the same everywhere. Its time is that of the parallel region around it.
    Shared,
    /// The same for one thread only, which is worth telling apart.
    Single,
}

impl Role {
    pub fn of(id: u32, names: &Names) -> Self {
        match described(id, names) {
            ("mpi", "MPI_Comm_rank" | "MPI_Comm_size") => Self::Query,
            ("mpi", _) => Self::Mpi,
            ("pthread", _) => Self::Threading,
            ("ompt", text) if classify::is_wait("ompt", text) => Self::Plain,
            ("ompt", "ompt_masked" | "ompt_work_single_executor") => Self::Single,
            ("ompt", text) if text.starts_with("ompt_") => Self::Shared,
            ("ompt", _) => Self::Parallel,
            _ => Self::Plain,
        }
    }
}

fn described(id: u32, names: &Names) -> (&str, &str) {
    let name = names.get(id);
    (&names.get(name.category).text, &name.text)
}

/// The frame that a sample counts for: the innermost that is not the system's, since those say little of the program.
/// Among Python frames it is the innermost of the user's own, or else the innermost.
pub fn telling_frame(frames: &[u64], names: &Names) -> Option<u64> {
    let in_python = frames.iter().rev().filter_map(|&it| Some((it, names.python_function(Frame(it))?)));
    let own =
        in_python.clone().find(|it| it.1.origin.as_ref().is_some_and(|it| python::is_own_file(&it.file)));
    if let Some((frame, _)) = own.or_else(|| in_python.clone().next()) {
        return Some(frame);
    }
    frames.iter().copied().rfind(|&it| !is_of_system(it, names)).or(frames.last().copied())
}

/// The function of the C library through which a stack has entered the kernel, if it has.
pub fn system_call_frame(frames: &[u64], names: &Names) -> Option<u64> {
    let inner = frames.iter().copied().rev().take_while(|&it| is_of_system(it, names));
    inner.filter(|&it| !file_of(it, names).starts_with("libomnitrace")).last()
}

fn file_of(frame: u64, names: &Names) -> &str {
    names.get(Frame(frame).module()).text.rsplit('/').next().unwrap_or_default()
}

fn is_of_system(frame: u64, names: &Names) -> bool {
    const SYSTEM: [&str; 9] =
        ["[", "libc.", "libc-", "libm.", "libm-", "libpthread", "ld-", "libomnitrace", "linux-vdso"];
    Frame(frame).module() == 0
        || names.python_function(Frame(frame)).is_none()
            && SYSTEM.iter().any(|prefix| file_of(frame, names).starts_with(prefix))
}

/// Whether a compiler has made this function of an OpenMP construct, whose own name says more.
pub fn is_outlined(function: &str) -> bool {
    ["{omp", "omp_outlined", "_omp_fn", "omp_task_entry", "libomp.so", "libiomp", "__kmp"]
        .iter()
        .any(|it| function.contains(it))
}

impl Place {
    /// The place and the role of a region inside another.
    #[inline]
    pub fn of(name: u32, role: Role, around: Option<(Self, Role)>) -> (Self, Role) {
        match (around, role) {
            (Some(call @ (_, Role::Mpi)), Role::Threading) | (Some(call), Role::Absorbed) => call,
            (Some(construct @ (_, Role::Parallel)), Role::Shared) => construct,
            (Some((Self::Region(parallel), Role::Parallel)), Role::Single) => {
                (Self::Part(name, parallel), role)
            }
            _ => (Self::Region(name), role),
        }
    }

    pub fn activity(self, names: &Names, symbols: &mut Symbols) -> Activity {
        let text = |id| &names.get(id).text;
        let (name, sort) = match self {
            Self::Region(id) => (text(id).to_string(), Sort::of_region(id, names)),
            Self::Part(id, around) => (format!("{} in {}", text(id), text(around)), Sort::Region),
            Self::Between(Some(last), Some(next)) => {
                (format!("(between {} and {})", text(last), text(next)), Sort::Unmarked)
            }
            Self::Between(Some(last), None) => (format!("(after {})", text(last)), Sort::Unmarked),
            Self::Between(None, Some(next)) => (format!("(before {})", text(next)), Sort::Unmarked),
            Self::Between(None, None) => ("(no region)".into(), Sort::Unmarked),
            Self::Frame(frame) => (symbols.name(frame, names).into(), Sort::Function),
            Self::Idle => ("(waking an OpenMP thread)".into(), Sort::Overhead),
        };
        Activity { name: name.into(), sort }
    }
}
