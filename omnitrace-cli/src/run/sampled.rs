//! Records a program for a command that goes on to read the recording.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result, ensure};
use omnitrace_settings::Environment;

use super::child;
use crate::settings::pair;

/// Runs it with samples of its work and its waits, into the folder or the settings' own. Returns the folder, and how the program ended.
pub fn record(folder: Option<&Path>, program: &[OsString]) -> Result<(PathBuf, ExitStatus)> {
    let environment = Environment::current();
    let launch = crate::settings::launch_of(program, &environment);
    ensure!(
        launch.rank.is_none(),
        "one rank cannot explain a job: put `omnitrace explain --` before the launcher"
    );
    let flags = Vec::from_iter(folder.map(|it| pair("OUTPUT_PATH", &*it.to_string_lossy())));
    let mut settings = crate::settings::load(&flags, &environment, &launch)?.settings;
    ensure!(settings.records(), "the settings turn recording off, so there would be nothing to explain");
    let looks_at_waits = !settings.says_whether_to_sample_waits();
    settings.time_output = false;
    let folder = settings.output(&launch, &environment).0;
    let mut run = Command::new(std::env::current_exe()?);
    run.args(["run", "--sample", "--journal-only"]).args(looks_at_waits.then_some("--sampling-waits"));
    run.arg("-o").arg(&folder).arg("--").args(program);
    Ok((folder, child::run(&mut run).context("cannot start `omnitrace run`")?.1))
}
