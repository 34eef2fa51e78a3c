//! What a recording needs before it starts: its settings, its run and its folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

use omnitrace_journal::format::header::Header;
use omnitrace_journal::format::layout::{self, Naming};
use omnitrace_settings::{
    Environment, Launch, Noticeboard, Origin, Setting, Settings, TEST_RUN, load, local_time,
};

use omnitrace_recorder::os;

#[derive(Clone)]
pub struct Plan {
    pub settings: Settings,
    pub launch: Launch,
    pub run: String,
    /// Absolute, since the program may change its folder.
    pub folder: PathBuf,
    pub prefix: String,
    /// What to tell the user about the settings.
    pub remarks: Vec<String>,
    /// What the other ranks have told them, if there are any.
    pub job: Option<Noticeboard>,
}

impl Plan {
    /// A fault in `overrides` is an error. Any other becomes a remark.
    pub fn new(overrides: &[(String, String)], earlier_run: Option<&str>) -> Result<Self, String> {
        let environment = Environment::current();
        let launch = Launch::current(&environment);
        let loaded = load(overrides, &environment, &launch);
        if let Some(problem) = loaded.problems.iter().find(|problem| problem.origin == Origin::Override) {
            return Err(problem.to_string());
        }
        let remarks = loaded.problems.iter().map(ToString::to_string).chain(loaded.note()).collect();
        let mut settings = loaded.settings;
        if let Some(setting) =
            Setting::find("PERFETTO_FILE").filter(|_| settings.perfetto_file.contains(['%', '$', '~']))
        {
            settings.assign(setting, &settings.expand(&settings.perfetto_file, &launch, &environment));
        }

        let (mut folder, prefix) = settings.output(&launch, &environment);
        let mut run = earlier_run.map(Into::into).or_else(|| launch.run(&environment));
        if settings.records()
            && environment.get("OMNITRACE_RUN_ID").is_none()
            && let Some((journal, header)) = recording_ancestor(launch.pid)
        {
            let theirs = Settings::from_pairs(&header.settings);
            let same_place = [&theirs, &Settings::default()].into_iter().any(|other| {
                (&other.output_path, &other.output_prefix) == (&settings.output_path, &settings.output_prefix)
            });
            folder = journal.parent().filter(|_| same_place).map_or(folder, Into::into);
            run = Some(header.run);
        }
        let run = run
            .unwrap_or_else(|| format!("{}-{}-{}", host(), launch.pid, os::clock_ns(libc::CLOCK_REALTIME)));
        let folder = std::path::absolute(&folder).unwrap_or(folder);
        let mut plan = Self { folder, prefix, run, settings, launch, remarks, job: None };
        plan.join_job(&environment);
        Ok(plan)
    }

    /// Finds the other ranks, if the process has a rank.
    pub fn join_job(&mut self, environment: &Environment) {
        let find = || Noticeboard::of(&self.settings, &self.launch, environment, &self.run);
        self.job = self.job.take().or_else(find);
    }

    /// Creates the journal's folder under a name that none of the standard files has yet.
    pub fn claim(&self) -> io::Result<PathBuf> {
        // The standard library takes a folder that it cannot look at for something else in its place.
        match fs::create_dir_all(&self.folder) {
            Err(error)
                if error.kind() == io::ErrorKind::AlreadyExists && self.folder.metadata()?.is_dir() => {}
            outcome => outcome?,
        }
        let id = if self.settings.use_pid { format!("-{}", self.launch.id()) } else { String::new() };
        for attempt in 1.. {
            let suffix = if attempt == 1 { id.clone() } else { format!("{id}-{attempt}") };
            let naming = Naming { folder: self.folder.clone(), prefix: self.prefix.clone(), suffix };
            if naming.is_taken(Path::new(&self.settings.perfetto_file))? {
                continue;
            }
            match fs::create_dir(naming.journal()) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                outcome => return outcome.map(|()| naming.journal()),
            }
        }
        Err(io::ErrorKind::AlreadyExists.into())
    }

    /// The header's fields that do not depend on the recording itself.
    pub fn header(&self) -> Header {
        let folder = std::env::current_dir().unwrap_or_default();
        let facts = [
            ("LAUNCH_DATE", local_time(self.launch.unix_seconds, "%F")),
            ("LAUNCH_TIME", local_time(self.launch.unix_seconds, "%T %z")),
            ("PWD", folder.to_string_lossy().into_owned()),
            ("SYSTEM_VERSION", os::read_trimmed("/proc/sys/kernel/osrelease")),
            ("SYSTEM_PROCESSOR", std::env::consts::ARCH.into()),
        ];
        let tests = std::env::var(TEST_RUN).ok().map(|id| (TEST_RUN, id));
        let events = crate::component::selection::papi_names(&self.settings);
        let events = events.map(|(label, name)| (format!("{}{label}", Header::PAPI_NAME), name.clone()));
        Header {
            run: self.run.clone(),
            host: host(),
            boot: Header::this_boot(),
            pid: self.launch.pid,
            rank: self.launch.rank,
            command: self.launch.command.clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            shape: omnitrace_recorder::keeper::shape(&self.settings),
            settings: self.settings.to_pairs(),
            facts: facts
                .into_iter()
                .chain(tests)
                .map(|(key, value)| (key.into(), value))
                .chain(events)
                .collect(),
            ..Header::default()
        }
    }
}

fn host() -> String {
    os::read_trimmed("/proc/sys/kernel/hostname")
}

/// The journal of the nearest ancestor that records, found by the lock that it has mapped. An environment
/// variable would be simpler, but setting one changes the host and is not safe among threads.
fn recording_ancestor(pid: u32) -> Option<(PathBuf, Header)> {
    const GENERATIONS: usize = 16;
    let parent = |&pid: &u32| Launch::stat(pid).get(1)?.parse().ok().filter(|&parent| parent > 0);
    std::iter::successors(parent(&pid), parent).take(GENERATIONS).find_map(|ancestor| {
        os::maps::of(ancestor).iter().find_map(|mapped| {
            let file = Some(Path::new(&mapped.path)).filter(|file| file.ends_with(layout::LOCK))?;
            let journal = file.parent().filter(|journal| Naming::of(journal).is_some())?;
            Some((journal.into(), Header::read(journal).ok().filter(|header| header.pid == ancestor)?))
        })
    })
}
