//! Files that get their final name only when they are whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use crate::provisional::Marks;

/// A file being written as `<name>.partial`. Dropped unpublished, it is removed; after a kill, the next
/// attempt takes it over.
pub(crate) struct Draft {
    pub file: File,
    /// `None` once it is published.
    draft: Option<PathBuf>,
    path: PathBuf,
}

impl Draft {
    /// Starts a draft, if the file is due.
    pub fn new(path: &Path, marks: &Marks) -> io::Result<Option<Self>> {
        if !marks.is_due(path)? {
            return Ok(None);
        }
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let draft = Self::open(path)?;
        if !marks.is_due(path)? {
            return Ok(None);
        }
        // On ext4, truncating makes the file's close wait for its blocks, so an empty draft is left alone.
        if draft.file.metadata()?.len() > 0 {
            draft.file.set_len(0)?;
        }
        Ok(Some(draft))
    }

    /// Takes over a file that is whole.
    pub fn of(whole: &Path, path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::open(whole)?, draft: Some(whole.into()), path: path.into() })
    }

    /// Two reports of one journal take turns. Without locks each has a draft of its own.
    fn open(path: &Path) -> io::Result<Self> {
        let name = |infix: &str| {
            let mut name = path.as_os_str().to_owned();
            name.push(format!("{infix}.partial"));
            PathBuf::from(name)
        };
        loop {
            let file = File::options().write(true).create(true).truncate(false).open(name(""))?;
            if file.lock().is_err() {
                fs::remove_file(name("")).ok();
                let moment = UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos();
                let own = name(&format!(".{}-{moment}", std::process::id()));
                return Ok(Self { file: File::create_new(&own)?, draft: Some(own), path: path.into() });
            }
            // Whoever had the lock before may have published or removed that file.
            if is_at(&file, &name(""))? {
                return Ok(Self { file, draft: Some(name("")), path: path.into() });
            }
        }
    }

    pub fn publish(mut self, marks: &Marks) -> io::Result<()> {
        if let Some(draft) = self.draft.as_ref().filter(|_| marks.is_due(&self.path).unwrap_or(true)) {
            marks.publish(draft, &self.path)?;
            self.draft = None;
        }
        Ok(())
    }

    /// Writes a whole file through a draft, if it is due.
    pub fn write(
        path: &Path,
        marks: &Marks,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let Some(draft) = Self::new(path, marks)? else { return Ok(()) };
        let mut out = BufWriter::with_capacity(64 << 10, &draft.file);
        content(&mut out)?;
        out.flush()?;
        drop(out);
        draft.publish(marks)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        self.draft.iter().for_each(|draft| _ = fs::remove_file(draft));
    }
}

/// Whether this open file is the one that has this path.
fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    #[cfg(unix)]
    let identity = |facts: fs::Metadata| std::os::unix::fs::MetadataExt::ino(&facts);
    #[cfg(not(unix))]
    let identity = |facts: fs::Metadata| facts.created().ok();
    match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        there => Ok(identity(there?) == identity(file.metadata()?)),
    }
}
