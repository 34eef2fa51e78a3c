//! The files that `omnitrace report` can write. Adding one is a module here and an arm in `report`.

mod call_path;
pub mod causal;
pub mod collectives;
pub mod coz;
pub mod csv;
pub mod diagnosis;
pub mod folded;
pub mod gpus;
mod lacks;
mod latency;
pub mod mpi;
pub mod otf2;
pub mod page;
pub mod perfetto;
pub mod pprof;
pub mod prediction;
pub mod source;
pub mod table;
pub mod text;

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    /// timemory's, with a tree for each process
    Json,
    Csv,
    /// One trace for all processes; gzipped if the name ends in .gz
    Perfetto,
    /// Folded stacks, in nanoseconds
    Folded,
    Pprof,
    Html,
    /// An archive for Vampir and Scalasca; needs libotf2
    Otf2,
}

/// The formats of the other commands' answers.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum TextOrJson {
    Text,
    Json,
}

impl Format {
    /// Whether it holds the events, and not their sums.
    pub fn is_timeline(self) -> bool {
        matches!(self, Self::Perfetto | Self::Otf2)
    }

    /// The format that a file's name suggests.
    pub fn of(path: &Path) -> Self {
        let name = path.to_string_lossy().to_lowercase();
        match name.trim_end_matches(".gz").rsplit('.').next() {
            Some("json") => Self::Json,
            Some("csv") => Self::Csv,
            Some("proto" | "pftrace" | "perfetto") => Self::Perfetto,
            Some("folded") => Self::Folded,
            Some("pprof" | "pb") => Self::Pprof,
            Some("html" | "htm") => Self::Html,
            Some("otf2") => Self::Otf2,
            _ => Self::Text,
        }
    }
}

/// Writes to stdout, or to a file that is replaced only once the new one is whole.
pub fn deliver(path: Option<&Path>, content: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let write = |out: &mut dyn Write| {
        let mut out = BufWriter::new(out);
        content(&mut out).and_then(|()| Ok(out.flush()?))
    };
    let Some(path) = path else { return write(&mut io::stdout()) };
    let outcome = if path.symlink_metadata().is_ok_and(|facts| !facts.is_file()) {
        File::create(path).map_err(Into::into).and_then(|mut file| write(&mut file))
    } else {
        let draft =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder_of(path));
        draft
            .map_err(Into::into)
            .and_then(|mut draft| write(&mut draft).and_then(|()| Ok(draft.persist(path).map(drop)?)))
    };
    outcome.with_context(|| format!("cannot write {}", path.display()))
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
