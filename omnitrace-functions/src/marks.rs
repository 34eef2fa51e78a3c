//! What the processes of a run note about a binary's functions, in one file that they share.
//!
//! The file starts with the binary's path and a NUL. From [`FIRST`] on it has a byte for each function of the plan. Each is
//! written as it becomes known, so a kill loses nothing.
//!
//! Beside those files lie the binaries' readings. Whoever needs one first leaves it there for the others.

use std::fs::{self, File};
use std::hash::BuildHasher;
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use omnitrace_journal::format::codec;
use omnitrace_settings::{Environment, Launch, Settings};
use rustc_hash::FxBuildHasher;

use crate::binary::{Binary, Unfit};
use crate::function::Reason;
use crate::lists;
use crate::plan::Plan;
use crate::reading::Reading;
use crate::selection::Selection;

/// Where the first function's byte is.
pub const FIRST: u64 = 4096;

/// What can be noted of a function.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Mark {
    /// It has been called.
    Ran = 1,
    /// As the [`Reason`] of this name.
    Changed,
    /// As the [`Reason`] of this name.
    OutOfReach,
    /// The system allows no patch.
    Forbidden,
    /// Its binary was noticed only after it had started.
    Running,
}

/// The folder for the lists of functions.
pub fn folder(settings: &Settings, launch: &Launch, environment: &Environment) -> PathBuf {
    let folder = match settings.instrumentation_path.as_str() {
        "" => settings.output(launch, environment).0.join("instrumentation"),
        path => path.into(),
    };
    std::path::absolute(&folder).unwrap_or(folder)
}

/// The marks of one run.
pub struct Marks(PathBuf);

/// A binary that some process has patched.
pub struct Marked {
    /// With what could not be done.
    pub plan: Plan,
    /// For each function, whether it is known to have been called.
    pub ran: Vec<bool>,
}

impl Marks {
    /// `folder` is that of the lists.
    pub fn of_run(folder: &Path, run: &str) -> Self {
        Self(folder.join(format!("marks-{:016x}", FxBuildHasher.hash_one(run))))
    }

    /// Notes that a binary is being patched. Returns its file, and whether that is news.
    pub fn announce(&self, binary: &str) -> io::Result<(PathBuf, bool)> {
        fs::create_dir_all(&self.0)?;
        let path = self.0.join(format!("{:016x}", FxBuildHasher.hash_one(binary)));
        match File::create_new(&path) {
            Ok(file) => file.write_all_at(binary.as_bytes(), 0).map(|()| (path, true)),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok((path, false)),
            Err(error) => Err(error),
        }
    }

    /// The binary's reading. If the run has none yet, it is made on so many threads.
    pub fn reading(&self, binary: &Binary, threads: usize) -> Result<Reading, Unfit> {
        let file = binary.real_path().metadata()?;
        // An instrumented binary may bring the libraries of another release.
        let identity = (
            binary.real_path(),
            file.ino(),
            file.len(),
            file.ctime(),
            file.ctime_nsec(),
            env!("CARGO_PKG_VERSION"),
        );
        let path = self.0.join(format!("{:016x}.reading", FxBuildHasher.hash_one(identity)));
        if let Some((known, _)) = fs::read(&path).ok().and_then(|bytes| codec::first(&bytes).ok()) {
            return Ok(known);
        }
        let reading = Reading::of(binary, threads)?;
        let keep = |()| lists::replace(&path, |out| out.write_all(&codec::to_bytes(&reading)));
        fs::create_dir_all(&self.0).and_then(keep).ok();
        Ok(reading)
    }

    /// Plans each binary again, in the order of their paths. One that is gone by now comes with the cause.
    pub fn read(&self, selection: &Selection) -> Vec<Result<Marked, (String, Unfit)>> {
        let paths = fs::read_dir(&self.0).into_iter().flatten().filter_map(|it| Some(it.ok()?.path()));
        let files = paths.filter(|it| it.extension().is_none()).filter_map(|it| fs::read(it).ok());
        let mut files = Vec::from_iter(files.filter(|it| it.first().is_some_and(|&it| it != 0)));
        files.sort();
        let marked = |bytes: Vec<u8>| {
            let path = String::from_utf8_lossy(bytes.split(|&it| it == 0).next().unwrap_or_default());
            let plan = Binary::open(Path::new(&*path))
                .and_then(|it| Ok(Plan::of(&it, self.reading(&it, 1)?, selection)));
            let mut plan = plan.map_err(|why| (path.into_owned(), why))?;
            let marks = bytes.iter().skip(FIRST as usize).copied().chain(std::iter::repeat(0));
            let mut ran = Vec::new();
            for (function, mark) in plan.functions.iter_mut().zip(marks) {
                let reasons = [
                    (Mark::Changed, Reason::Changed),
                    (Mark::OutOfReach, Reason::OutOfReach),
                    (Mark::Forbidden, Reason::Binary("the system does not allow patching")),
                    (Mark::Running, Reason::Binary("its binary may have been running when it was noticed")),
                ];
                function.patch =
                    reasons.iter().find(|it| it.0 as u8 == mark).map_or(function.patch, |it| Err(it.1));
                ran.push(mark == Mark::Ran as u8);
            }
            Ok(Marked { plan, ran })
        };
        files.into_iter().map(marked).collect()
    }

    /// Once no process of the run is left to read them.
    pub fn remove(self) {
        fs::remove_dir_all(self.0).ok();
    }
}
