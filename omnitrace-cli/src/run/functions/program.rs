//! A program's file, and the libraries that it starts with.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use omnitrace_functions::marks::Marks;
use omnitrace_functions::{Binary, Plan, Reading, Selection};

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
    let plan = |binary: &Binary| -> Result<Plan> {
        let reading =
            Reading::of(binary, cores()).map_err(|why| anyhow!("{} {why}", binary.real_path().display()))?;
        Ok(Plan::of(binary, reading, selection))
    };
    let mut plans = vec![plan(binary)?];
    for path in chosen_libraries(binary, selection) {
        plans.push(plan(&Binary::open(&path).map_err(|why| anyhow!("{} {why}", path.display()))?)?);
    }
    Ok(plans)
}

/// Reads those binaries on all cores. The program would take one, since no thread may be started as it loads.
pub fn read_ahead(binary: &Binary, selection: &Selection, marks: &Marks) {
    let read = |binary: &Binary| _ = marks.reading(binary, cores());
    std::thread::scope(|scope| {
        let own = std::thread::Builder::new().spawn_scoped(scope, || read(binary));
        chosen_libraries(binary, selection)
            .iter()
            .filter_map(|it| Binary::open(it).ok())
            .for_each(|it| read(&it));
        own.map(|it| it.join().ok()).ok();
    });
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, |it| it.get().min(8))
}

fn chosen_libraries(binary: &Binary, selection: &Selection) -> Vec<PathBuf> {
    libraries(binary).into_iter().filter(|it| selection.wants_library(it, &binary.needed)).collect()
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
