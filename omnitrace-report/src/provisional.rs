//! Which standard files were written from less than their journal may yet give.
//!
//! The rings may be on another host, the program's file moved, or a process that seemed dead only asleep. A file that was
//! written meanwhile has a mark in the journal, which says what was known. A report that knows something else replaces it.
//! No other file is ever replaced.

use std::path::{Path, PathBuf};
use std::{fs, io};

use omnitrace_journal::Journal;
use omnitrace_journal::format::layout;

/// The marks of one journal.
pub(crate) struct Marks {
    folder: PathBuf,
    /// Nobody else writes a journal's files while its own process does.
    is_first_writer: bool,
    /// What is known now.
    pub knowledge: String,
    /// More may become known.
    pub is_provisional: bool,
}

impl Marks {
    pub fn new(journal: &Journal) -> Self {
        let folder = journal.path().join(layout::PROVISIONAL);
        let is_first_writer = journal.is_own() && !folder.try_exists().unwrap_or(true);
        Self { folder, is_first_writer, knowledge: String::new(), is_provisional: false }
    }

    /// Whether any file may have a mark.
    pub fn may_exist(&self) -> bool {
        !self.is_first_writer && self.folder.try_exists().unwrap_or(true)
    }

    fn mark(&self, file: &Path) -> PathBuf {
        self.folder.join(file.file_name().unwrap_or_default())
    }

    /// Whether the file is missing or outdated.
    pub fn is_due(&self, file: &Path) -> io::Result<bool> {
        match (!self.is_first_writer).then(|| fs::read(self.mark(file))) {
            Some(Ok(known)) if known != self.knowledge.as_bytes() || !self.is_provisional => Ok(true),
            Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => file.try_exists().map(|exists| !exists),
        }
    }

    /// Gives a draft its final name. Whenever this is cut short, the file is either right or marked as outdated.
    pub fn publish(&self, draft: &Path, file: &Path) -> io::Result<()> {
        if self.is_provisional {
            fs::create_dir_all(&self.folder)?;
            fs::write(self.mark(file), "")?;
            fs::rename(draft, file)?;
            fs::write(self.mark(file), &self.knowledge).ok();
        } else {
            fs::rename(draft, file)?;
            if !self.is_first_writer {
                fs::remove_file(self.mark(file)).and_then(|()| fs::remove_dir(&self.folder)).ok();
            }
        }
        Ok(())
    }
}
