//! The files that a journal's frames lie in.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use omnitrace_journal::format::function::Function;
use omnitrace_journal::format::name::Name;
use omnitrace_journal::format::record::Frame;
use omnitrace_symbols::{Folders, Module, PerfMap};

/// A path and a build id.
type Build = (PathBuf, String);
/// A path, an inode and the file's bytes.
type Kept = (PathBuf, u64, &'static [u8]);

/// The binaries that this process has loaded. A fork may come at any time, so there is no lock.
static KEPT: [OnceLock<Kept>; 1024] = [const { OnceLock::new() }; _];
static KEPT_COUNT: AtomicUsize = AtomicUsize::new(0);
static SHARED: OnceLock<Shared> = OnceLock::new();

/// What the journals of a command have in common.
struct Shared {
    folders: Arc<Folders>,
    /// The ranks of a job run the same binaries.
    modules: Mutex<BTreeMap<Build, Arc<Mutex<Module>>>>,
}

/// Offers a binary as this process has loaded it, in case its file is gone or replaced by the time of the reports.
pub fn keep_binary(path: &str, inode: u64, bytes: &'static [u8]) {
    KEPT.get(KEPT_COUNT.fetch_add(1, Relaxed)).map(|place| place.set((path.into(), inode, bytes)));
}

/// From now on, moved binaries and debug files are looked for in these folders, and each binary is read only once.
/// This is for a command, since what is read is never freed.
pub fn search_for_binaries_in(folders: Vec<PathBuf>) {
    SHARED.get_or_init(|| Shared { folders: Arc::new(Folders::new(folders)), modules: Mutex::default() });
}

enum Binary {
    Elf(Arc<Mutex<Module>>),
    /// With the address that its frames count from.
    Generated(PerfMap, u64),
    /// With the reason, if there ever was a file.
    Missing(Option<String>),
}

/// What a binary tells of a frame.
#[derive(Default)]
pub struct Answer {
    /// None if there is no binary to ask.
    pub functions: Vec<Function>,
    pub complaint: Option<String>,
    /// The complaint is of more than a file that was shipped without its debug information.
    pub has_fault: bool,
}

/// By the id of a module's name.
#[derive(Default)]
pub struct Binaries(BTreeMap<u32, Binary>);

impl Binaries {
    pub fn ask(&mut self, frame: Frame, module: &Name, journal: &Path) -> Answer {
        match self.0.entry(frame.module()).or_insert_with(|| open(module, journal)) {
            Binary::Elf(module) => {
                let mut module = module.lock().unwrap_or_else(PoisonError::into_inner);
                let functions = module.functions(frame.address());
                Answer { functions, complaint: module.complaint(), has_fault: !module.is_stripped() }
            }
            Binary::Generated(map, base) => {
                let name = map.name(base.wrapping_add(frame.address()));
                Answer {
                    functions: Vec::from_iter(name.map(|it| Function::named(it.into()))),
                    ..Answer::default()
                }
            }
            Binary::Missing(reason) => Answer { complaint: reason.clone(), ..Answer::default() },
        }
    }
}

fn open(module: &Name, journal: &Path) -> Binary {
    let (path, origin) = (Path::new(&*module.text), module.origin.clone().unwrap_or_default());
    if let Ok(base) = u64::from_str_radix(&origin.file, 16) {
        return PerfMap::read(path).map_or(Binary::Missing(None), |map| Binary::Generated(map, base));
    }
    let (shared, key) = (SHARED.get(), (path.to_owned(), origin.function));
    let mut modules = shared.map(|it| it.modules.lock().unwrap_or_else(PoisonError::into_inner));
    if let Some(module) = modules.as_ref().and_then(|it| it.get(&key)) {
        return Binary::Elf(module.clone());
    }
    let (inode, kept) = (path.metadata().ok().map(|it| it.ino()), KEPT.iter().filter_map(OnceLock::get));
    let kept = Vec::from_iter(kept.filter(|it| it.0 == path && Some(it.1) != inode).map(|it| it.2));
    let beside = journal.with_file_name(path.file_name().unwrap_or_default());
    let folders = shared.map(|it| it.folders.clone()).unwrap_or_default();
    match Module::open((path, &key.1), &kept, Some(&beside), &folders) {
        Ok(module) => {
            let module = Arc::new(Mutex::new(module));
            modules.as_mut().map(|it| it.insert(key, module.clone()));
            Binary::Elf(module)
        }
        // The kernel's own code, and code that was made at run time, never had a file.
        Err(_) if !path.is_absolute() || module.text.starts_with("/memfd:") => Binary::Missing(None),
        Err(error) => Binary::Missing(Some(error.to_string())),
    }
}
