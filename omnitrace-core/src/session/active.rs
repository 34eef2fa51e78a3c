//! One recording, from its first file to its reports.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use omnitrace_journal::format::header::Header;
use omnitrace_journal::format::layout;

use super::background::{Background, START_PATIENCE};
#[cfg(feature = "reports")]
use super::early::EarlyTracing;
use super::plan::Plan;
use crate::source::SOURCES;
use omnitrace_recorder::clock::Clock;
use omnitrace_recorder::cover::Cover;
use omnitrace_recorder::current::{self, Current, Policy, Recording};
use omnitrace_recorder::keeper::{Keeper, Windows};
use omnitrace_recorder::mapping::Mapping;
use omnitrace_recorder::os::{self, Deadline, FileLock, KeptFile};
use omnitrace_recorder::ring::Pool;
use omnitrace_recorder::{names, tallies};

pub struct Active {
    pub plan: Plan,
    header: Header,
    pub journal: PathBuf,
    rings: PathBuf,
    lock: FileLock,
    keeper: Keeper,
    background: Option<Background>,
    #[cfg(feature = "reports")]
    early: Option<EarlyTracing>,
}

/// A journal that is complete. It reads as running until this is dropped, so nobody else writes its reports.
pub struct Ended {
    pub journal: PathBuf,
    pub plan: Plan,
    /// Whether all of it could be written. If not, the user has been told.
    pub whole: bool,
    #[cfg(feature = "reports")]
    pub early: Option<omnitrace_report::EarlyTrace>,
    _lock: FileLock,
}

impl Active {
    pub fn start(plan: Plan, policy: Policy, session: u32, serial: u32) -> io::Result<Self> {
        let clock = Clock::choose(plan.settings.clock);
        let first = clock.pair();
        let start_unix_ns = os::clock_ns(libc::CLOCK_REALTIME);
        let deadline = Deadline::at(Instant::now() + START_PATIENCE);
        let journal = deadline.retry(|| plan.claim())?;
        let rings = rings_path(&journal, &plan, first.ns);
        let mut header = Header {
            session,
            clock: clock.name().into(),
            start_ns: first.ns,
            start_unix_ns,
            rings: elsewhere(&rings, &journal),
            ..plan.header()
        };
        header.facts.push(("CLOCK_READ_NS".into(), clock.cost_ns().to_string()));
        let outside_window = !Windows::new(&plan.settings).open;
        let mut start = || {
            let lock = deadline.retry(|| lock(&journal))?;
            header.holder = Some(lock.holder());
            let file = deadline.retry(|| os::create_private(&rings))?;
            // Without it the recording goes on in plain memory, and a report after a kill says what that has cost.
            let cover = Arc::new(deadline.retry(|| Cover::create(&file, &header)).unwrap_or_default());
            let mapping = deadline
                .retry(|| Mapping::new(KeptFile::new(file.try_clone()?, rings.clone())?, cover.clone()))?;
            drop(file);
            deadline.retry(|| header.write(&journal))?;
            let recording = Arc::new(Recording {
                serial,
                pool: Arc::new(Pool::new(Box::new(mapping))),
                clock,
                next_thread: 1.into(),
                unmatched: Mutex::default(),
                shadows: Mutex::default(),
                paths: Mutex::default(),
            });
            tallies::reset();
            let keeper = deadline.retry(|| {
                let windows = Windows::new(&plan.settings);
                Keeper::start(recording.clone(), (&journal, cover.clone()), &plan.settings, windows, first)
            })?;
            Ok((lock, recording, keeper))
        };
        let (lock, recording, keeper) = start().inspect_err(|_: &io::Error| {
            fs::remove_file(&rings).ok();
            fs::remove_dir_all(&journal).ok();
        })?;
        SOURCES.iter().for_each(|source| source.recording_starts(&journal, true));
        names::registry().attach(recording.pool.clone());
        current::published().set(Some(Current {
            recording,
            policy: policy.into(),
            paused: !plan.settings.init_enabled,
            outside_window,
            wants_host_thread: false,
        }));
        keeper.follow_windows();
        let background = Background::start(&plan.settings);
        Ok(Self {
            #[cfg(feature = "reports")]
            early: EarlyTracing::prepare(&journal, &plan.settings, &keeper),
            plan,
            header,
            journal,
            rings,
            lock,
            keeper,
            background,
        })
    }

    /// Goes on under another plan, with every event so far.
    pub fn adopt(&mut self, plan: Plan, policy: Policy) -> io::Result<()> {
        let place =
            |plan: &Plan| (plan.folder.clone(), plan.prefix.clone(), plan.settings.use_pid, plan.launch.rank);
        let journal = if place(&plan) == place(&self.plan) { self.journal.clone() } else { plan.claim()? };
        // The trace starts with what the header says.
        #[cfg(feature = "reports")]
        drop(self.early.take().and_then(EarlyTracing::finish));
        let moves = journal != self.journal;
        self.reconfigure(&plan, &journal).inspect_err(|_| {
            if moves {
                remove_empty(&journal, &plan);
            }
        })?;
        if moves {
            remove_empty(&self.journal, &self.plan);
        }
        SOURCES.iter().for_each(|source| source.recording_starts(&journal, false));
        current::published().update(|current| {
            current.policy = policy.into();
            current.paused = !plan.settings.init_enabled;
        });
        self.keeper.follow_windows();
        if plan.settings != self.plan.settings {
            if let Some(background) = self.background.take() {
                background.finish();
            }
            self.background = Background::start(&plan.settings);
        }
        #[cfg(feature = "reports")]
        {
            self.early = EarlyTracing::prepare(&journal, &plan.settings, &self.keeper);
        }
        (self.plan, self.journal) = (plan, journal);
        Ok(())
    }

    /// The old journal stays whole until the new one is.
    fn reconfigure(&mut self, plan: &Plan, journal: &Path) -> io::Result<()> {
        let new_lock = (journal != self.journal).then(|| lock(journal)).transpose()?;
        let holder = Some(new_lock.as_ref().unwrap_or(&self.lock).holder());
        let Header { shape, settings, rank, .. } = plan.header();
        let (mut header, mut rings) =
            (Header { shape, settings, rank, holder, ..self.header.clone() }, self.rings.clone());
        self.keeper.reconfigure(&plan.settings, Windows::new(&plan.settings), journal, || {
            if new_lock.is_some() {
                rings = share_journal(&self.journal, journal, &rings)?;
            }
            header.rings = elsewhere(&rings, journal);
            header.write(journal)
        })?;
        (self.header, self.rings) = (header, rings);
        if let Some(lock) = new_lock {
            self.lock = lock;
        }
        Ok(())
    }

    pub fn finish(self) -> Ended {
        let stopped_ns = os::time_before_exit_ns();
        if let Some(background) = self.background {
            background.finish();
        }
        current::published().set(None);
        let whole = self.keeper.finish(stopped_ns);
        drop(names::registry().detach());
        if whole || !self.journal.join(layout::HEADER).try_exists().unwrap_or(true) {
            fs::remove_file(&self.rings).ok();
        }
        Ended {
            journal: self.journal,
            plan: self.plan,
            whole,
            #[cfg(feature = "reports")]
            early: self.early.and_then(EarlyTracing::finish),
            _lock: self.lock,
        }
    }
}

fn lock(journal: &Path) -> io::Result<FileLock> {
    FileLock::new(&journal.join(layout::LOCK))
}

fn rings_path(journal: &Path, plan: &Plan, start_ns: u64) -> PathBuf {
    if os::suits_mapping(journal) {
        return journal.join(layout::RINGS);
    }
    let folder = match plan.settings.tmpdir.as_str() {
        "" => [std::env::temp_dir(), "/dev/shm".into()].into_iter().find(|folder| os::suits_mapping(folder)),
        chosen => std::path::absolute(chosen).ok().filter(|folder| fs::create_dir_all(folder).is_ok()),
    };
    folder.unwrap_or_else(std::env::temp_dir).join(format!(
        "{}{}-{start_ns}",
        layout::RINGS_ELSEWHERE,
        plan.launch.pid
    ))
}

fn elsewhere(rings: &Path, journal: &Path) -> Option<String> {
    (rings.parent() != Some(journal)).then(|| rings.to_string_lossy().into_owned())
}

/// Gives the segments and the snapshot a second name in another folder, or else copies them. Returns where the rings are
/// to be found once the old folder is gone: they are mapped, so they stay within their file system.
fn share_journal(from: &Path, to: &Path, rings: &Path) -> io::Result<PathBuf> {
    let segments = layout::segments(from)?.into_iter().map(|index| layout::segment(Path::new(""), index));
    let snapshot = from.join(layout::SNAPSHOT).try_exists()?.then(|| layout::SNAPSHOT.into());
    for name in segments.chain(snapshot) {
        if fs::hard_link(from.join(&name), to.join(&name)).is_err() {
            fs::copy(from.join(&name), to.join(&name))?;
        }
    }
    let beside = from.with_file_name(format!("{}{}", layout::RINGS_ELSEWHERE, std::process::id()));
    let mut places = [to.join(layout::RINGS), beside].into_iter().filter(|_| rings.parent() == Some(from));
    Ok(places.find(|place| fs::hard_link(rings, place).is_ok()).unwrap_or(rings.into()))
}

/// Removes a journal that has moved, and the output folder and its dated subfolder if that leaves them empty.
fn remove_empty(journal: &Path, plan: &Plan) {
    fs::remove_dir_all(journal).ok();
    for folder in plan.folder.ancestors().take(1 + usize::from(plan.settings.time_output)) {
        fs::remove_dir(folder).ok();
    }
}
