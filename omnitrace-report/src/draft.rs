//! Files that get their final name only when they are whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// A file being written as `<name>.partial`. Dropped unpublished, it is removed; after a kill, the next
/// attempt takes it over.
pub(crate) struct Draft {
    pub file: File,
    draft: PathBuf,
    path: PathBuf,
}

impl Draft {
    /// Starts a draft, unless the file already exists.
    pub fn new(path: &Path) -> io::Result<Option<Self>> {
        if path.exists() {
            return Ok(None);
        }
        let mut draft = path.as_os_str().to_owned();
        draft.push(".partial");
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let file = File::options().write(true).create(true).truncate(false).open(&draft)?;
        // Two reports of one journal take turns. Without locks they would still write the same bytes.
        file.lock().ok();
        let draft = Self { file, draft: draft.into(), path: path.into() };
        if path.exists() {
            return Ok(None);
        }
        // On ext4, truncating makes the file's close wait for its blocks, so an empty draft is left alone.
        if draft.file.metadata()?.len() > 0 {
            draft.file.set_len(0)?;
        }
        Ok(Some(draft))
    }

    pub fn publish(self) -> io::Result<()> {
        fs::rename(&self.draft, &self.path)
    }

    /// Writes a whole file through a draft, unless it already exists.
    pub fn write(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let Some(draft) = Self::new(path)? else { return Ok(()) };
        let mut out = BufWriter::with_capacity(64 << 10, &draft.file);
        content(&mut out)?;
        out.flush()?;
        drop(out);
        draft.publish()
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        fs::remove_file(&self.draft).ok();
    }
}
