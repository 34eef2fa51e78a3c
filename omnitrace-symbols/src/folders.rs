//! Folders in which a user keeps binaries and debug files, under any names.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::images::{self, Images, build_id};

/// They are searched once, when a file is first looked for.
#[derive(Default)]
pub struct Folders {
    roots: Vec<PathBuf>,
    files: OnceLock<Files>,
}

#[derive(Default)]
struct Files {
    by_build_id: FxHashMap<String, Vec<PathBuf>>,
    all: Vec<PathBuf>,
}

fn build_id_of(path: &Path) -> std::io::Result<String> {
    let mut images = Images::default();
    Ok(build_id(&images::parse(images.map(path)?)?))
}

impl Folders {
    /// These, and all below them.
    pub fn new(roots: Vec<PathBuf>) -> Self {
        Self { roots, files: OnceLock::new() }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.roots.is_empty()
    }

    fn files(&self) -> &Files {
        self.files.get_or_init(|| {
            let (mut files, mut pending) = (Files::default(), self.roots.clone());
            while let Some(folder) = pending.pop() {
                // A link to a folder is not followed, so there is no circle.
                for entry in folder.read_dir().into_iter().flatten().flatten() {
                    if entry.file_type().is_ok_and(|it| it.is_dir()) {
                        pending.push(entry.path());
                    } else if let Ok(id) = build_id_of(&entry.path()) {
                        files.by_build_id.entry(id).or_default().push(entry.path());
                        files.all.push(entry.path());
                    }
                }
            }
            files.by_build_id.values_mut().chain([&mut files.all]).for_each(|paths| paths.sort());
            files
        })
    }

    /// Without a build id there is no telling whether a file in another place is the same.
    pub(crate) fn with_build_id(&self, id: &str) -> &[PathBuf] {
        self.files().by_build_id.get(id).filter(|_| !id.is_empty()).map_or(&[], |it| it)
    }

    /// The ELF files that are called like this one.
    pub(crate) fn named_like(&self, path: &Path) -> impl Iterator<Item = PathBuf> {
        self.files().all.iter().filter(move |it| it.file_name() == path.file_name()).cloned()
    }
}
