//! One recording, from its first file to its reports.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use omnitrace_journal::format::header::Header;
use omnitrace_journal::format::layout;

use super::background::Background;
use super::plan::Plan;
use omnitrace_recorder::clock::Clock;
use omnitrace_recorder::current::{self, Current, Policy, Recording};
use omnitrace_recorder::keeper::{Keeper, Windows};
use omnitrace_recorder::mapping::Mapping;
use omnitrace_recorder::os::{self, FileLock, KeptFile};
use omnitrace_recorder::ring::Pool;
use omnitrace_recorder::{names, tallies};

pub struct Active {
    pub plan: Plan,
    header: Header,
    journal: PathBuf,
    rings: PathBuf,
    lock: FileLock,
    keeper: Keeper,
    background: Option<Background>,
}

/// A journal that is complete. It reads as running until this is dropped, so nobody else writes its reports.
pub struct Ended {
    pub journal: PathBuf,
    pub plan: Plan,
    /// Whether all of it could be written. If not, the user has been told.
    pub whole: bool,
    _lock: FileLock,
}

impl Active {
    pub fn start(plan: Plan, policy: Policy, session: u32, serial: u32) -> io::Result<Self> {
        let clock = Clock::choose(plan.settings.clock);
        let first = clock.pair();
        let start_unix_ns = os::clock_ns(libc::CLOCK_REALTIME);
        let journal = plan.claim()?;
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
        let windows = Windows::new(&plan.settings);
        let outside_window = !windows.open;
        let start = || {
            let lock = lock(&journal)?;
            header.write(&journal)?;
            let mapping = Mapping::new(KeptFile::new(os::create_private(&rings)?, rings.clone())?);
            let pool = Arc::new(Pool::new(Box::new(mapping)));
            let recording = Arc::new(Recording {
                serial,
                pool,
                clock,
                next_thread: 1.into(),
                unmatched: Mutex::default(),
                shadows: Mutex::default(),
            });
            tallies::reset();
            let keeper = Keeper::start(recording.clone(), &journal, &plan.settings, windows, first)?;
            Ok((lock, recording, keeper))
        };
        let (lock, recording, keeper) = start().inspect_err(|_: &io::Error| {
            fs::remove_file(&rings).ok();
            fs::remove_dir_all(&journal).ok();
        })?;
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
        Ok(Self { plan, header, journal, rings, lock, keeper, background })
    }

    /// Goes on under another plan, with every event so far.
    pub fn adopt(&mut self, plan: Plan, policy: Policy) -> io::Result<()> {
        let place =
            |plan: &Plan| (plan.folder.clone(), plan.prefix.clone(), plan.settings.use_pid, plan.launch.rank);
        let journal = if place(&plan) == place(&self.plan) { self.journal.clone() } else { plan.claim()? };
        let Self { header, rings, keeper, .. } = self;
        let old = self.journal.clone();
        let new_lock = (journal != old).then(|| lock(&journal)).transpose()?;
        keeper.reconfigure(&plan.settings, Windows::new(&plan.settings), || {
            if journal != old {
                move_journal(&old, &journal, rings)?;
            }
            let Header { shape, settings, rank, .. } = plan.header();
            *header = Header { shape, settings, rank, rings: elsewhere(rings, &journal), ..header.clone() };
            header.write(&journal)?;
            Ok(&journal)
        })?;
        if let Some(lock) = new_lock {
            self.lock = lock;
            remove_empty(&old, &self.plan);
        }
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
        (self.plan, self.journal) = (plan, journal);
        Ok(())
    }

    pub fn finish(self) -> Ended {
        if let Some(background) = self.background {
            background.finish();
        }
        current::published().set(None);
        let whole = self.keeper.finish();
        drop(names::registry().detach());
        fs::remove_file(&self.rings).ok();
        Ended { journal: self.journal, plan: self.plan, whole, _lock: self.lock }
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

/// Moves the segments and the snapshot. The rings are mapped, so they move only within their file system.
fn move_journal(from: &Path, to: &Path, rings: &mut PathBuf) -> io::Result<()> {
    let segments = layout::segments(from)?.into_iter().map(|index| layout::segment(Path::new(""), index));
    for name in segments.chain([layout::SNAPSHOT.into()]).filter(|name| from.join(name).exists()) {
        if fs::rename(from.join(&name), to.join(&name)).is_err() {
            fs::copy(from.join(&name), to.join(&name))?;
        }
    }
    if rings.parent() == Some(from) {
        let beside = from.with_file_name(format!("{}{}", layout::RINGS_ELSEWHERE, std::process::id()));
        let places = [to.join(layout::RINGS), beside];
        *rings = places.into_iter().find(|place| fs::rename(&*rings, place).is_ok()).unwrap_or(rings.clone());
    }
    Ok(())
}

/// Removes a journal that has moved, and the output folder and its dated subfolder if that leaves them empty.
fn remove_empty(journal: &Path, plan: &Plan) {
    fs::remove_dir_all(journal).ok();
    for folder in plan.folder.ancestors().take(1 + usize::from(plan.settings.time_output)) {
        fs::remove_dir(folder).ok();
    }
}
