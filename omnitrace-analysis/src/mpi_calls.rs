//! A job's time in MPI, by call and by the region that made it. It comes from the profiles, so no cut changes it.

use omnitrace_report::{Profile, Report};
use rustc_hash::FxHashMap;

/// The calls of one name from one region.
#[derive(Clone, Default)]
pub struct MpiCall {
    /// Such as `MPI_Wait`.
    pub name: Box<str>,
    /// The region around them, if there is one.
    pub caller: Option<Box<str>>,
    /// In all processes.
    pub calls: u64,
    /// Summed over threads and processes.
    pub total_ns: f64,
    /// The most that one process has of that.
    pub most_ns: f64,
    /// The place of that process in the run.
    pub most_in: usize,
}

/// Gathers the calls, one process at a time.
#[derive(Default)]
pub struct MpiCalls {
    calls: FxHashMap<(Box<str>, Option<Box<str>>), MpiCall>,
    processes: usize,
    /// The summed lives of the processes that have made calls.
    pub lives_ns: f64,
}

impl MpiCalls {
    /// Adds the run's next process, of whose report `profile` is the wanted part.
    pub fn add(&mut self, report: &Report, profile: &Profile) {
        let (names, mut own) = (&report.replay.names, FxHashMap::<_, (u64, f64)>::default());
        for row in profile.rows.iter().filter(|it| &*names.get(names.get(it.label).category).text == "mpi") {
            let caller = row.parent.map(|parent| profile.name(&profile.rows[parent]));
            let (calls, ns) = own.entry((profile.name(row), caller)).or_default();
            (*calls, *ns) = (*calls + row.calls, *ns + row.inclusive.sum);
        }
        self.lives_ns += if own.is_empty() { 0.0 } else { report.elapsed_ns() as f64 };
        for ((name, caller), (calls, ns)) in own {
            let all = self.calls.entry((name.into(), caller.map(Into::into))).or_default();
            (all.calls, all.total_ns) = (all.calls + calls, all.total_ns + ns);
            if ns >= all.most_ns {
                (all.most_ns, all.most_in) = (ns, self.processes);
            }
        }
        self.processes += 1;
    }

    /// The longest first.
    pub fn rows(&self) -> Vec<MpiCall> {
        let named = |((name, caller), call): (&(Box<str>, Option<Box<str>>), &MpiCall)| MpiCall {
            name: name.clone(),
            caller: caller.clone(),
            ..call.clone()
        };
        let mut rows = Vec::from_iter(self.calls.iter().map(named));
        rows.sort_by(|a, b| {
            b.total_ns.total_cmp(&a.total_ns).then_with(|| (&a.name, &a.caller).cmp(&(&b.name, &b.caller)))
        });
        rows
    }
}
