//! The files of a journal, and the names of the reports beside it.
//!
//! A journal is a folder `<prefix>journal-<id>`. Creating it claims `<id>` for every report file too.

use std::ffi::OsStr;
use std::io::ErrorKind::{NotADirectory, PermissionDenied};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The file that holds the header.
pub const HEADER: &str = "header";
/// An empty file, locked for as long as the recording process runs.
pub const LOCK: &str = "lock";
/// The mapped file of rings. A finished session removes it.
pub const RINGS: &str = "rings";
/// How the name of the rings file starts when it is in a temporary folder.
pub const RINGS_ELSEWHERE: &str = "omnitrace-rings-";
/// The state of replay after the newest segment that was removed.
pub const SNAPSHOT: &str = "snapshot";
/// The names of the sampled frames, which the first report adds.
pub const SYMBOLS: &str = "symbols";
/// The start of the trace, while the process records.
pub const EARLY_TRACE: &str = "trace.draft";
/// A folder with a file for each report that was written from less than the journal may yet give.
pub const PROVISIONAL: &str = "provisional";

const STEM: &str = "journal";
const SEGMENT: &str = "segment-";
const SLOW_CALLS: &str = "slow-calls-";

/// The path of a segment.
pub fn segment(journal: &Path, index: u64) -> PathBuf {
    journal.join(format!("{SEGMENT}{index:06}"))
}

/// The indices of the segments that exist, in order.
pub fn segments(journal: &Path) -> io::Result<Vec<u64>> {
    numbered(journal, SEGMENT)
}

/// The path of the slow calls that ended in a segment which is gone.
pub fn slow_calls(journal: &Path, segment: u64) -> PathBuf {
    journal.join(format!("{SLOW_CALLS}{segment:06}"))
}

/// The indices of the segments that have such a file, in order.
pub fn segments_with_slow_calls(journal: &Path) -> io::Result<Vec<u64>> {
    numbered(journal, SLOW_CALLS)
}

fn numbered(journal: &Path, prefix: &str) -> io::Result<Vec<u64>> {
    let mut indices = Vec::new();
    for entry in fs::read_dir(journal)? {
        let name = entry?.file_name();
        indices.extend(name.to_str().and_then(|name| name.strip_prefix(prefix)?.parse::<u64>().ok()));
    }
    indices.sort_unstable();
    Ok(indices)
}

/// How one session's files are named: `<folder>/<prefix><stem><suffix>.<extension>`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Naming {
    /// The output folder.
    pub folder: PathBuf,
    /// The user's prefix.
    pub prefix: String,
    /// Usually `-<id>`.
    pub suffix: String,
}

impl Naming {
    /// The naming that a journal's path implies, if it is named as one.
    pub fn of(journal: &Path) -> Option<Self> {
        let (prefix, suffix) = journal.file_name()?.to_str()?.rsplit_once(STEM)?;
        Some(Self { folder: journal.parent()?.into(), prefix: prefix.into(), suffix: suffix.into() })
    }

    /// The journal's folder.
    pub fn journal(&self) -> PathBuf {
        self.folder.join(format!("{}{STEM}{}", self.prefix, self.suffix))
    }

    /// The path of a report.
    pub fn file(&self, stem: &str, extension: &str) -> PathBuf {
        self.folder.join(format!("{}{stem}{}.{extension}", self.prefix, self.suffix))
    }

    /// Whether a journal or a standard file has these names. `trace` is the name that the user chose for that.
    pub fn is_taken(&self, trace: &Path) -> io::Result<bool> {
        let files = [("metadata", "json"), ("wall_clock", "txt"), ("wall_clock", "json")];
        let files = files.into_iter().map(|(stem, extension)| self.file(stem, extension));
        for path in files.chain([self.chosen(trace), self.journal()]) {
            match path.try_exists() {
                Ok(false) => {}
                // A place that is closed to us holds nothing that could be taken for ours.
                Err(error) if matches!(error.kind(), PermissionDenied | NotADirectory) => {}
                taken => return taken,
            }
        }
        Ok(false)
    }

    /// The path of a report whose name the user chose. An absolute name leaves the output folder.
    pub fn chosen(&self, name: &Path) -> PathBuf {
        let text = |part: Option<&OsStr>| part.unwrap_or_default().to_string_lossy().into_owned();
        let prefix = if name.is_absolute() { "" } else { &self.prefix };
        let dot = if name.extension().is_some() { "." } else { "" };
        let file =
            format!("{prefix}{}{}{dot}{}", text(name.file_stem()), self.suffix, text(name.extension()));
        self.folder.join(name.with_file_name(file))
    }
}
