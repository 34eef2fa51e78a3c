//! The journals of one run, on one clock.

use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use omnitrace_journal::Journal;
use omnitrace_journal::format::header::Header;
use omnitrace_journal::replay::Replay;
use omnitrace_report::{Report, Symbols, find};
use omnitrace_settings::TEST_RUN;

use crate::{Error, parallel};

/// A recording process.
pub struct Process {
    /// What it has recorded.
    pub journal: Journal,
    /// What takes its times to the run's clock, wrapping.
    pub shift_ns: u64,
    /// Counts the run's hosts from 0.
    pub host: u32,
}

impl Process {
    /// Who it was.
    pub fn header(&self) -> &Header {
        self.journal.header()
    }

    /// Its start on the run's clock.
    pub fn start_ns(&self) -> u64 {
        self.header().start_ns.wrapping_add(self.shift_ns)
    }

    /// The report of one of its replays.
    pub fn report(&self, replay: Replay) -> Report {
        Report::new(&self.journal, replay, &mut Symbols::open(self.journal.path()))
    }

    /// What people call it.
    pub fn label(&self) -> String {
        let header = self.header();
        header.rank.map_or_else(|| format!("pid {}", header.pid), |rank| format!("rank {rank}"))
    }
}

/// Its clock is the monotonic one of the host that started first. Other hosts join it by their time of day.
pub struct Run {
    /// By rank and start. There is at least one.
    pub processes: Vec<Process>,
    /// When the first began.
    pub start_ns: u64,
    /// On how many hosts they ran.
    pub hosts: usize,
}

impl Run {
    /// The run of these journals, of which there is at least one.
    pub(crate) fn new(journals: Vec<Journal>) -> Self {
        let mut headers = Vec::from_iter(journals.iter().map(|journal| journal.header().clone()));
        headers.sort_by_key(|header| header.start_unix_ns);
        let epoch = |header: &Header| header.start_unix_ns.wrapping_sub(header.start_ns);
        let (mut hosts, first) = (Vec::<&Header>::new(), &headers[0]);
        // A process may have been unable to read the id of its kernel.
        let is_same_host = |a: &Header, b: &Header| match a.boot.is_empty() || b.boot.is_empty() {
            true => a.host == b.host,
            false => a.boot == b.boot,
        };
        for header in &headers {
            hosts.extend(hosts.iter().all(|host| !is_same_host(host, header)).then_some(header));
        }
        let process = |journal: Journal| {
            let host = hosts.iter().position(|host| is_same_host(host, journal.header())).unwrap_or(0);
            Process { journal, shift_ns: epoch(hosts[host]).wrapping_sub(epoch(first)), host: host as u32 }
        };
        Self {
            processes: journals.into_iter().map(process).collect(),
            start_ns: first.start_ns,
            hosts: hosts.len(),
        }
    }

    /// Does `work` for each process, on several cores. The calling thread `collect`s the results, in order.
    pub fn in_parallel<T: Send>(
        &self,
        work: impl Fn(&Process) -> T + Sync,
        mut collect: impl FnMut(&Process, T),
    ) {
        let processes = &self.processes;
        parallel::each(processes.len(), |at| Ok(work(&processes[at])), |at, it| collect(&processes[at], it))
            .ok();
    }

    /// Whether one of its processes began at this time of the calendar, or later.
    pub fn began_since(&self, time: SystemTime) -> bool {
        self.processes.iter().any(|it| UNIX_EPOCH + Duration::from_nanos(it.header().start_unix_ns) >= time)
    }

    /// The name of the benchmark that it repeats, if it does.
    pub fn benchmark(&self) -> Option<&str> {
        self.processes[0].header().benchmark()
    }

    /// Whether its processes are the tests of one run of `cargo nextest`.
    pub fn is_of_tests(&self) -> bool {
        self.processes[0].header().facts.iter().any(|fact| fact.0 == TEST_RUN)
    }

    /// The name of the first process's program.
    pub fn program(&self) -> &str {
        self.processes[0].header().program()
    }
}

/// What a folder holds.
pub struct Runs {
    /// The run that began last.
    pub newest: Run,
    /// The others, the newest first.
    pub older: Vec<Run>,
    /// Why other journals there cannot be read.
    pub unreadable: Vec<Error>,
}

impl Runs {
    /// Searches a folder, which may be a journal itself, and all below it.
    pub fn find(folder: &Path) -> Result<Self, Error> {
        if folder.is_file() {
            return Err(Error::NotAFolder(folder.into()));
        }
        let found = find(folder, usize::MAX).map_err(|error| Error::Folder(folder.into(), error))?;
        let mut unreadable = found.unreadable.into_iter().map(|(path, error)| Error::Journal(path, error));
        let mut runs = found.runs.into_iter().map(Run::new);
        match runs.next() {
            Some(newest) => Ok(Self { newest, older: runs.collect(), unreadable: unreadable.collect() }),
            None if folder.read_dir().is_ok_and(|mut it| it.next().is_none()) => {
                Err(Error::Empty(folder.into()))
            }
            None => Err(unreadable.next().unwrap_or(Error::NoJournal(folder.into()))),
        }
    }
}
