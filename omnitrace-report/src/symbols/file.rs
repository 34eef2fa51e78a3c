//! The journal's file of the functions that have been found.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use omnitrace_journal::Error;
use omnitrace_journal::format::frame::{self, Frames, Kind};
use omnitrace_journal::format::function::Function;
use omnitrace_journal::format::{codec, layout};

#[derive(Default)]
pub struct SymbolFile {
    journal: PathBuf,
    /// What is in the file, or belongs there.
    found: BTreeMap<u64, Vec<Function>>,
    has_news: bool,
    /// Why the file cannot be read. Then it is not replaced either.
    failure: Option<io::Error>,
}

impl SymbolFile {
    pub fn open(journal: &Path) -> Self {
        let mut file = Self { journal: journal.into(), ..Self::default() };
        // What a damaged file lacks is looked up again.
        if let Err(Error::Io(error)) = file.read() {
            file.failure = Some(error).filter(|it| it.kind() != io::ErrorKind::NotFound);
        }
        file.found.retain(|_, functions| !functions.is_empty());
        file
    }

    fn read(&mut self) -> Result<(), Error> {
        let mut frames = Frames::new(File::open(self.journal.join(layout::SYMBOLS))?)?;
        while let Some(frame) = frames.read()? {
            if frame.kind == Kind::FUNCTIONS {
                self.found.extend(codec::from_words::<Vec<(u64, Vec<Function>)>>(frame.payload)?);
            } else if frame.kind == Kind::SYMBOLS {
                let named = codec::from_words::<Vec<(u64, Vec<String>)>>(frame.payload)?.into_iter();
                self.found.extend(named.map(|(at, it)| (at, it.into_iter().map(Function::named).collect())));
            }
        }
        Ok(())
    }

    pub fn failure(&self) -> Option<&io::Error> {
        self.failure.as_ref()
    }

    /// At least one function, if any.
    pub fn get(&self, frame: u64) -> Option<&[Function]> {
        self.found.get(&frame).map(|it| &**it)
    }

    #[cfg(feature = "symbols")]
    pub fn journal(&self) -> &Path {
        &self.journal
    }

    #[cfg(feature = "symbols")]
    pub fn put(&mut self, frame: u64, functions: Vec<Function>) {
        self.found.insert(frame, functions);
        self.has_news = true;
    }

    pub fn store(&self) -> io::Result<()> {
        if !self.has_news || self.failure.is_some() {
            return Ok(());
        }
        let all = Vec::from_iter(&self.found);
        frame::commit(&self.journal.join(layout::SYMBOLS), |out| {
            all.chunks(64).try_for_each(|batch| frame::write(out, Kind::FUNCTIONS, batch).map(drop))
        })
    }
}
