//! Finds a vendor's library. It is bound at once, keeps its symbols to itself, and is never unloaded.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use libloading::os::unix;

/// Where a vendor's toolkit is: the variable that says so, the usual place, and the folders of libraries in it.
#[derive(Clone, Copy, Debug)]
pub struct Toolkit(&'static str, &'static str, &'static [&'static str]);

pub const ROCM: Toolkit = Toolkit("ROCM_PATH", "/opt/rocm", &["lib", "lib64"]);
pub const CUDA: Toolkit = Toolkit("CUDA_HOME", "/usr/local/cuda", &["lib64", "extras/CUPTI/lib64", "lib"]);

#[derive(Clone, Copy, Debug)]
pub struct Library {
    /// The variable that overrides the search.
    pub variable: &'static str,
    /// In the order of preference.
    pub sonames: &'static [&'static str],
    pub toolkit: Toolkit,
}

#[derive(Debug)]
pub struct Loaded {
    library: std::mem::ManuallyDrop<unix::Library>,
    /// What it was loaded by.
    pub name: PathBuf,
}

fn open(name: impl AsRef<OsStr>, flags: libc::c_int) -> Result<Loaded, String> {
    let flags = flags | libc::RTLD_NOW | libc::RTLD_LOCAL | libc::RTLD_NODELETE;
    // SAFETY: this runs the library's constructors, which the vendor means to be run.
    let library = unsafe { unix::Library::open(Some(&name), flags) }.map_err(|error| error.to_string())?;
    Ok(Loaded { library: std::mem::ManuallyDrop::new(library), name: name.as_ref().into() })
}

impl Library {
    /// Takes the variable's path, else the copy that is loaded, else the loader's choice, else the toolkit's.
    pub fn load(&self) -> Result<Loaded, String> {
        if let Some(path) = std::env::var_os(self.variable).filter(|path| !path.is_empty()) {
            return open(path, 0).map_err(|error| format!("{}: {error}", self.variable));
        }
        if let Some(loaded) = self.sonames.iter().find_map(|soname| open(soname, libc::RTLD_NOLOAD).ok()) {
            return Ok(loaded);
        }
        let Toolkit(variable, usual, folders) = self.toolkit;
        let root = std::env::var_os(variable).map_or(usual.into(), PathBuf::from);
        let folders = [PathBuf::new()].into_iter().chain(folders.iter().map(|folder| root.join(folder)));
        let mut reason = None;
        for path in folders.flat_map(|folder| self.sonames.iter().map(move |soname| folder.join(soname))) {
            match open(&path, 0) {
                Ok(loaded) => return Ok(loaded),
                // A library that is there and does not load tells more than the ones that are missing.
                Err(error) if !is_missing(&error, &path) => reason = reason.or(Some(error)),
                Err(_) => {}
            }
        }
        Err(reason.unwrap_or_else(|| match self.sonames {
            [] => format!("{} is not set", self.variable),
            [soname, ..] => format!("{soname} was not found; set {variable} or {}", self.variable),
        }))
    }
}

fn is_missing(error: &str, path: &Path) -> bool {
    error.starts_with(&format!("{}: cannot open", path.display()))
}

impl Loaded {
    /// # Safety
    ///
    /// `F` must be the function's type.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F, String> {
        // SAFETY: the caller vouches for the type, and the library stays loaded.
        let symbol = unsafe { self.library.get::<F>(name.as_bytes()) };
        symbol.map(|symbol| *symbol).map_err(|_| format!("{} has no function {name}", self.name.display()))
    }
}
