//! What `omnitrace run` does about patched functions, before its program starts and after it has ended.

pub mod flags;
pub mod listing;
pub mod program;

use std::ffi::OsStr;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use omnitrace_functions::marks::{self, Marks};
use omnitrace_functions::{Binary, Plan, Selection, coverage};
use omnitrace_settings::{Environment, Launch, Setting, Settings};

use self::listing::Listing;
use crate::stderr::say;

/// The functions of one run.
pub struct Functions {
    folder: PathBuf,
    selection: Selection,
    listing: Listing,
}

impl Functions {
    /// None if no function is to be patched. The settings learn the folder, so that all processes agree on it.
    pub fn of(
        listing: Listing,
        settings: &mut Settings,
        launch: &Launch,
        environment: &Environment,
    ) -> Result<Option<Self>> {
        if !settings.patches_functions() {
            ensure!(!listing.is_simulated, "there is nothing to simulate, since OMNITRACE_ENABLED is off");
            return Ok(None);
        }
        let folder = marks::folder(settings, launch, environment);
        let text = folder.to_str().context("the path of the folder for the lists is not UTF-8")?;
        Setting::find("INSTRUMENTATION_PATH").map(|it| settings.assign(it, text));
        Ok(Some(Self { folder, selection: Selection::of(settings), listing }))
    }

    pub fn is_simulated(&self) -> bool {
        self.listing.is_simulated
    }

    /// Lists what would be patched in a program or a library, and in the libraries that a program starts with.
    pub fn simulate(&self, binary: &Binary, settings: &Settings) -> Result<Vec<Plan>> {
        let plans = program::plans(binary, &self.selection)?;
        self.listing.show(&plans, &self.selection, &self.folder, settings)?;
        Ok(plans)
    }

    /// Reads the program's code for it, or says that it has nothing to patch. It runs all the same, and may start others.
    pub fn prepare(&self, program: &OsStr, run: &str, rank: Option<u32>) {
        match program::find(program).is_ok().then(|| program::open(program)) {
            Some(Ok(binary)) if rank.is_none_or(|it| it == 0) => {
                program::read_ahead(&binary, &self.selection, &Marks::of_run(&self.folder, run));
            }
            Some(Err(error)) => say(format_args!("{error:#}; only programs that it starts are patched")),
            _ => {}
        }
    }

    /// Writes the lists, or the coverage, from what the processes have noted.
    pub fn finish(self, run: &str, rank: Option<u32>, settings: &Settings) -> Result<()> {
        let (marks, mut binaries) = (Marks::of_run(&self.folder, run), Vec::new());
        let is_first = rank.is_none_or(|it| it == 0);
        if !is_first && !settings.function_coverage {
            return Ok(());
        }
        for binary in marks.read(&self.selection) {
            binary.map_or_else(
                |(path, why)| say(format_args!("the lists lack {path}, which {why}")),
                |it| binaries.push(it),
            );
        }
        // The other ranks may still be running.
        (rank.is_none() || !settings.function_coverage).then(|| marks.remove());
        if binaries.is_empty() {
            return Ok(());
        }
        let written =
            settings.function_coverage.then(|| coverage::write(&self.folder, &binaries, &self.selection));
        let summary =
            written.transpose().with_context(|| format!("cannot write into {}", self.folder.display()))?;
        if is_first {
            let plans = Vec::from_iter(binaries.into_iter().map(|it| it.plan));
            self.listing.show(&plans, &self.selection, &self.folder, settings)?;
            summary.filter(|_| settings.verbose >= 0).into_iter().for_each(say);
        }
        Ok(())
    }
}
