//! `omnitrace instrument`: writes a binary that patches itself as it is loaded, or runs one as `omnitrace run --functions` does.

pub mod flags;

use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ArgMatches;
use omnitrace_functions::Binary;
use omnitrace_functions::rewrite::{self, SETTING, VARIABLE};
use omnitrace_settings::{Environment, Launch};

use crate::run::functions::flags::Requests;
use crate::run::functions::{self, Functions, program};
use crate::run::{self, hooks};
use crate::stderr::say;

/// The starts of the keys that only the patching reads. The others have to be in the environment, where the recorder looks.
const FOR_PATCHING: [&str; 4] = ["FUNCTION", "MODULE_", "MIN_", "INSTRUMENTATION_"];

pub fn run(matches: &ArgMatches) -> Result<ExitCode> {
    if matches.contains_id("pid") {
        bail!(
            "a running process cannot be attached to, since its threads may be in the bytes that a patch replaces; start it with `omnitrace run --functions`"
        );
    }
    let words = Vec::from_iter(matches.get_many::<OsString>("command").into_iter().flatten());
    let (binary, mut requests) =
        (program::open(words[0])?, functions::flags::read(matches, &["txt", "json"])?);
    requests.settings.splice(..0, flags::settings(matches));
    if matches.contains_id("output") {
        write(&binary, words[0], matches.get_one::<OsString>("output").map(Into::into), requests)?;
        return Ok(ExitCode::SUCCESS);
    }
    ensure!(
        binary.is_program || requests.listing.is_simulated,
        "{} is a library, and cannot run; -o writes a copy that records itself",
        words[0].display()
    );
    run::record(&words, requests, &[])
}

fn write(binary: &Binary, name: &OsStr, output: Option<PathBuf>, requests: Requests) -> Result<()> {
    let Requests { settings: flags, variables, listing } = requests;
    let output = output.unwrap_or_else(|| usual_output(binary, name));
    let input = binary.real_path().metadata()?;
    ensure!(
        !is_same(&output, &input),
        "{} is the input, which is never changed; give -o another name",
        output.display()
    );
    ensure!(
        !output.exists() || output.is_file(),
        "{} is no file; -o takes the name of the copy",
        output.display()
    );

    // What this shell happens to have set is not built in.
    let (environment, here) = (Environment::from_iter(variables.clone()), Environment::current());
    let launch = Launch { command: vec![output.to_string_lossy().into()], ..Launch::current(&here) };
    let loaded = crate::settings::load(&flags, &environment, &launch)?;
    let is_built_in = |key: &str| match key {
        "VERBOSE" | "INSTRUMENTATION_PATH" => environment.get(&format!("OMNITRACE_{key}")).is_some(),
        _ => key != "CONFIG_FILE",
    };
    let tag = |key: &str| if FOR_PATCHING.iter().any(|it| key.starts_with(it)) { SETTING } else { VARIABLE };
    let settings = loaded.settings.to_pairs().into_iter().filter(|it| is_built_in(&it.0));
    let mut additions =
        Vec::from_iter(settings.map(|(key, value)| (tag(&key), format!("OMNITRACE_{key}={value}"))));
    additions.extend(
        variables.iter().chain(&loaded.exports).map(|(name, value)| (VARIABLE, format!("{name}={value}"))),
    );

    let is_simulated = listing.is_simulated;
    let copy = || {
        let folder = hooks::folder().map_err(|why| anyhow!(why))?;
        let libraries =
            [hooks::PRELOAD, hooks::LIBRARY].map(|it| folder.join(it).to_string_lossy().into_owned());
        rewrite::with_libraries(binary, &libraries, &additions)
            .map_err(|why| anyhow!("{} {why}", name.display()))
    };
    let copy = (!is_simulated).then(copy).transpose()?;
    let mut settings = crate::settings::load(&flags, &here, &launch)?.settings;
    let functions =
        Functions::of(listing, &mut settings, &launch, &here)?.context("OMNITRACE_ENABLED is off")?;
    let plans = functions.simulate(binary, &settings)?;
    let Some(copy) = copy else { return Ok(()) };
    ensure!(
        plans.iter().any(|it| it.refusal.is_none()),
        "{} is not written, since it would record no function",
        output.display()
    );
    replace(&output, &copy, input.mode()).with_context(|| format!("cannot write {}", output.display()))?;
    (settings.verbose >= 0).then(|| say(format_args!("wrote {}", output.display())));
    Ok(())
}

fn is_same(path: &Path, file: &fs::Metadata) -> bool {
    path.metadata().is_ok_and(|it| (it.dev(), it.ino()) == (file.dev(), file.ino()))
}

/// The same name in this folder, unless that is taken. A library has to keep its name.
fn usual_output(binary: &Binary, name: &OsStr) -> PathBuf {
    let name = Path::new(Path::new(name).file_name().unwrap_or(name));
    match name.exists() {
        false => name.into(),
        true if binary.is_program => format!("{}.inst", name.display()).into(),
        true => Path::new("instrumented").join(name),
    }
}

/// An older copy may be running. The new one is never set-user-ID.
fn replace(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let folder = crate::formats::folder_of(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(mode & 0o777 | 0o600))
        .tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
