//! A program's file, and the libraries that it starts with.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use omnitrace_functions::{Binary, Plan, Selection};

/// As a shell would, and else in this folder, where a library may be meant.
pub fn find(name: &OsStr) -> Result<PathBuf> {
    let path = std::env::var_os("PATH").filter(|_| !name.as_encoded_bytes().contains(&b'/'));
    let on_path =
        path.iter().flat_map(std::env::split_paths).map(|it| it.join(name)).filter(|it| it.is_file());
    on_path
        .chain([name.into()])
        .find(|it| it.exists())
        .with_context(|| format!("{} is not there", name.display()))
}

pub fn open(name: &OsStr) -> Result<Binary> {
    Binary::open(&find(name)?).map_err(|why| anyhow!("{} {why}", name.display()))
}

/// The binary's own, and for a program those of the libraries that are chosen.
pub fn plans(binary: &Binary, selection: &Selection) -> Result<Vec<Plan>> {
    let plan = |binary: &Binary| {
        Plan::of(binary, selection).map_err(|why| anyhow!("{} {why}", binary.real_path().display()))
    };
    let mut plans = vec![plan(binary)?];
    for path in libraries(binary).iter().filter(|it| selection.wants_library(it, &binary.needed)) {
        plans.push(plan(&Binary::open(path).map_err(|why| anyhow!("{} {why}", path.display()))?)?);
    }
    Ok(plans)
}

/// Our own loader says where they are, as it does for `ldd`. Nothing of the program's runs, not even a loader that it names.
fn libraries(binary: &Binary) -> Vec<PathBuf> {
    let own = std::env::current_exe()
        .ok()
        .and_then(|it| Binary::open(&it).ok()?.interpreter)
        .filter(|_| binary.is_program);
    let list = |loader| {
        Command::new(loader).env("LD_TRACE_LOADED_OBJECTS", "1").arg(binary.real_path()).output().ok()
    };
    let listed = own.and_then(list).map(|it| it.stdout).unwrap_or_default();
    let path =
        |line: &str| Some(Path::new(line.rsplit(" => ").next()?.trim().rsplit_once(" (0x")?.0).to_owned());
    String::from_utf8_lossy(&listed).lines().filter_map(path).filter(|it| it.is_file()).collect()
}
