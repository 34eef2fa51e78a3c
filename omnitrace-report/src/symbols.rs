//! The names of sampled frames. Once found they are kept in the journal, so a rebuild does not lose them.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use omnitrace_journal::Error;
use omnitrace_journal::format::frame::{self, Frames, Kind};
use omnitrace_journal::format::record::Frame;
use omnitrace_journal::format::{codec, layout};
use omnitrace_journal::replay::Names;

/// The names of one journal's frames.
#[derive(Default)]
pub struct Symbols {
    path: PathBuf,
    /// What is in the file, or belongs there.
    found: BTreeMap<u64, Vec<String>>,
    stored: usize,
    /// Why the file cannot be read. Then it is not replaced either.
    failure: Option<io::Error>,
    /// The files that could not give names, each with the reason.
    lacking: BTreeMap<String, String>,
    #[cfg(feature = "symbols")]
    modules: BTreeMap<u32, Option<crate::elf::Module>>,
}

impl fmt::Debug for Symbols {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.found.fmt(f)
    }
}

impl Symbols {
    /// Starts from those that the journal has.
    pub fn open(journal: &Path) -> Self {
        let mut symbols = Self { path: journal.join(layout::SYMBOLS), ..Self::default() };
        match symbols.read() {
            Err(Error::Io(error)) if error.kind() != io::ErrorKind::NotFound => symbols.failure = Some(error),
            // What a damaged file lacks is looked up again.
            _ => symbols.stored = symbols.found.len(),
        }
        symbols
    }

    fn read(&mut self) -> Result<(), Error> {
        let mut frames = Frames::new(File::open(&self.path)?)?;
        while let Some(frame) = frames.read()? {
            if frame.kind == Kind::SYMBOLS {
                self.found.extend(codec::from_words::<Vec<(u64, Vec<String>)>>(frame.payload)?);
            }
        }
        Ok(())
    }

    /// The files whose functions were asked for in vain, each with the reason.
    pub(crate) fn lacking(&self) -> Vec<(String, String)> {
        let reason = |own: &String| match &self.failure {
            Some(error) => format!("the journal's names cannot be read: {error}"),
            None => own.clone(),
        };
        self.lacking.iter().map(|(file, own)| (file.clone(), reason(own))).collect()
    }

    /// The frame's function and those inlined into it; failing that, its file's name in brackets.
    pub fn functions(&mut self, frame: u64, names: &Names) -> Vec<String> {
        let (id, module) = (Frame(frame).module(), names.get(Frame(frame).module()));
        #[cfg(feature = "symbols")]
        if id != 0 && !self.found.contains_key(&frame) {
            let (path, build_id) =
                (Path::new(&*module.text), module.origin.as_ref().map_or("", |it| &it.function));
            let open = || {
                let beside = self
                    .path
                    .parent()
                    .map(|journal| journal.with_file_name(path.file_name().unwrap_or_default()));
                let opened = crate::elf::Module::open(path, build_id).or_else(|error| {
                    // Without a build id there is no telling whether a file in another place is the same.
                    let beside = beside.filter(|_| !build_id.is_empty());
                    beside.and_then(|beside| crate::elf::Module::open(&beside, build_id).ok()).ok_or(error)
                });
                // The kernel's own code, and code that was made at run time, never had a file.
                if let (Err(error), true) =
                    (&opened, path.is_absolute() && !module.text.starts_with("/memfd:"))
                {
                    self.lacking.insert(module.text.to_string(), error.to_string());
                }
                opened.ok()
            };
            let module = self.modules.entry(id).or_insert_with(open).as_ref();
            self.found.extend(module.map(|module| (frame, module.functions(Frame(frame).address()))));
        }
        let file = if id == 0 { "unknown" } else { module.text.rsplit('/').next().unwrap_or_default() };
        let found = self.found.get(&frame).filter(|functions| !functions.is_empty());
        found.cloned().unwrap_or_else(|| vec![format!("({file})")])
    }

    pub(crate) fn store(&self) -> io::Result<()> {
        if self.found.len() == self.stored || self.failure.is_some() {
            return Ok(());
        }
        let all = Vec::from_iter(&self.found);
        frame::commit(&self.path, |out| {
            all.chunks(64).try_for_each(|batch| frame::write(out, Kind::SYMBOLS, batch).map(drop))
        })
    }
}
