//! Finds a vendor's library. It is bound at once, keeps its symbols to itself unless told, and is never unloaded.

use std::ffi::{CStr, OsStr, OsString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use libloading::os::unix;

/// Where a vendor's libraries are.
#[derive(Clone, Copy, Debug)]
pub struct Toolkit {
    /// The variable that names its root.
    pub(crate) variable: &'static str,
    pub(crate) usual_root: &'static str,
    pub(crate) folders: &'static [&'static str],
    /// The runtime whose version they must have. Those beside the program's copy of it do.
    pub(crate) runtime: Option<&'static str>,
}

pub const ROCM: Toolkit = Toolkit {
    variable: "ROCM_PATH",
    usual_root: "/opt/rocm",
    folders: &["lib", "lib64"],
    runtime: Some("libamdhip64.so"),
};
pub const CUDA: Toolkit = Toolkit {
    variable: "CUDA_HOME",
    usual_root: "/usr/local/cuda",
    folders: &["lib64", "extras/CUPTI/lib64", "lib"],
    runtime: None,
};

#[derive(Clone, Copy, Debug)]
pub struct Library {
    /// The variable that overrides the search, or nothing.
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

/// The path of the loaded library whose file name starts so.
fn loaded_path(stem: &str) -> Option<PathBuf> {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, paths: *mut c_void) -> libc::c_int {
        // SAFETY: the loader describes an object, whose name is NULL or a C string. The list is the one below.
        unsafe {
            let path =
                (*object).dlpi_name.as_ref().map(|name| OsStr::from_bytes(CStr::from_ptr(name).to_bytes()));
            (*paths.cast::<Vec<PathBuf>>()).extend(path.map(PathBuf::from));
        }
        0
    }
    let mut paths = Vec::<PathBuf>::new();
    // SAFETY: the pointer is to a local value, of the type that the function takes.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut paths).cast()) };
    paths
        .into_iter()
        .find(|path| path.file_name().is_some_and(|name| name.as_bytes().starts_with(stem.as_bytes())))
}

impl Library {
    /// The copy that the process has. ROCm's sonames change with each release, so there any will do.
    pub fn loaded(&self) -> Option<Loaded> {
        let any = self.sonames.iter().find(|it| it.ends_with(".so") && self.toolkit.runtime.is_some());
        let mut names = self.sonames.iter().map(PathBuf::from).chain(any.and_then(|stem| loaded_path(stem)));
        names.find_map(|name| open(name, libc::RTLD_NOLOAD).ok())
    }

    /// The path that its variable gives.
    pub fn chosen(&self) -> Option<OsString> {
        std::env::var_os(self.variable).filter(|path| !path.is_empty())
    }

    /// For a library that is loaded: fails if its variable names another file.
    pub fn refuse_second_copy(&self) -> Result<(), String> {
        let is_other = self.chosen().is_some_and(|path| open(path, libc::RTLD_NOLOAD).is_err());
        let reason =
            || format!("{} names another copy than the program's, and two would crash it", self.variable);
        if is_other { Err(reason()) } else { Ok(()) }
    }

    /// Takes the variable's path, else the copy that is loaded, else the one beside the runtime, else the loader's
    /// choice, else the toolkit's.
    pub fn load(&self) -> Result<Loaded, String> {
        if let Some(path) = self.chosen() {
            return open(path, 0).map_err(|error| format!("{}: {error}", self.variable));
        }
        if let Some(loaded) = self.loaded() {
            return Ok(loaded);
        }
        let Toolkit { variable, usual_root, folders, runtime } = self.toolkit;
        let root = std::env::var_os(variable).map_or(usual_root.into(), PathBuf::from);
        let beside = runtime.and_then(loaded_path).and_then(|path| Some(path.parent()?.to_owned()));
        let folders =
            beside.into_iter().chain([PathBuf::new()]).chain(folders.iter().map(|it| root.join(it)));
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
    /// Lets every library find its symbols.
    pub fn share(&self) {
        // SAFETY: the library is loaded, so nothing runs.
        _ = unsafe {
            unix::Library::open(Some(&self.name), libc::RTLD_NOW | libc::RTLD_NOLOAD | libc::RTLD_GLOBAL)
        };
    }

    /// # Safety
    ///
    /// `F` must be the function's type.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F, String> {
        // SAFETY: the caller vouches for the type, and the library stays loaded.
        let symbol = unsafe { self.library.get::<F>(name.as_bytes()) };
        symbol.map(|symbol| *symbol).map_err(|_| format!("{} has no function {name}", self.name.display()))
    }
}
