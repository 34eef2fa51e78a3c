//! The names of sampled frames. Once found they are kept in the journal, so a rebuild does not lose them.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::{fmt, io};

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
        if let Some(mut frames) = File::open(&symbols.path).ok().and_then(|file| Frames::new(file).ok()) {
            while let Ok(Some(frame)) = frames.read() {
                let batch = (frame.kind == Kind::SYMBOLS)
                    .then(|| codec::from_words::<Vec<(u64, Vec<String>)>>(frame.payload).ok());
                symbols.found.extend(batch.flatten().unwrap_or_default());
            }
        }
        symbols.stored = symbols.found.len();
        symbols
    }

    /// The frame's function and those inlined into it; failing that, its file's name in brackets.
    pub fn functions(&mut self, frame: u64, names: &Names) -> Vec<String> {
        let (id, module) = (Frame(frame).module(), names.get(Frame(frame).module()));
        #[cfg(feature = "symbols")]
        if id != 0 && !self.found.contains_key(&frame) {
            let build_id = module.origin.as_ref().map_or("", |origin| &origin.function);
            let open = || crate::elf::Module::open(Path::new(&*module.text), build_id);
            let functions = self
                .modules
                .entry(id)
                .or_insert_with(open)
                .as_ref()
                .map(|it| it.functions(Frame(frame).address()));
            self.found.extend(functions.map(|functions| (frame, functions)));
        }
        let file = if id == 0 { "unknown" } else { module.text.rsplit('/').next().unwrap_or_default() };
        let found = self.found.get(&frame).filter(|functions| !functions.is_empty());
        found.cloned().unwrap_or_else(|| vec![format!("({file})")])
    }

    pub(crate) fn store(&self) -> io::Result<()> {
        if self.found.len() == self.stored {
            return Ok(());
        }
        let all = Vec::from_iter(&self.found);
        frame::commit(&self.path, |out| {
            all.chunks(64).try_for_each(|batch| frame::write(out, Kind::SYMBOLS, batch).map(drop))
        })
    }
}
