//! The functions of sampled frames. Once found they are kept in the journal, so a rebuild does not lose them.

#[cfg(feature = "symbols")]
mod binaries;
mod file;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use omnitrace_journal::format::function::Function;
use omnitrace_journal::format::python;
use omnitrace_journal::format::record::Frame;
use omnitrace_journal::replay::{Names, Samples, Step};
use rustc_hash::FxHashMap;

#[cfg(feature = "symbols")]
pub use self::binaries::{keep_binary, search_for_binaries_in};
use self::file::SymbolFile;

/// A file whose functions have less of the sampled time is not worth a complaint, unless it is missing altogether.
const NOTABLE_SHARE: f64 = 0.05;

/// An index into [`Symbols::all`]. It stands for a function at one of its lines.
pub type FunctionId = u32;

/// The functions of one journal's frames.
#[derive(Default)]
pub struct Symbols {
    file: SymbolFile,
    all: Vec<Function>,
    ids: FxHashMap<Function, FunctionId>,
    by_frame: FxHashMap<u64, Vec<FunctionId>>,
    /// By module: why a frame of it has no name or no line.
    complaints: BTreeMap<u32, Complaint>,
    #[cfg(feature = "symbols")]
    binaries: binaries::Binaries,
}

#[derive(Default)]
struct Complaint {
    text: String,
    /// The file itself could not be read.
    is_missing: bool,
    frames: Vec<u64>,
}

impl fmt::Debug for Symbols {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.all.fmt(f)
    }
}

impl Symbols {
    /// Starts from those that the journal has.
    pub fn open(journal: &Path) -> Self {
        Self { file: SymbolFile::open(journal), ..Self::default() }
    }

    /// Those that have been asked for.
    pub fn all(&self) -> &[Function] {
        &self.all
    }

    /// The function at a frame, and then those inlined into it. There is at least one.
    pub fn functions(&mut self, frame: u64, names: &Names) -> &[FunctionId] {
        if !self.by_frame.contains_key(&frame) {
            let ids = self.find(frame, names).into_iter().map(|function| self.intern(function)).collect();
            self.by_frame.insert(frame, ids);
        }
        &self.by_frame[&frame]
    }

    /// The name of the function at a frame, whatever was inlined into it.
    pub fn name(&mut self, frame: u64, names: &Names) -> &str {
        let id = self.functions(frame, names)[0];
        &self.all[id as usize].name
    }

    pub(crate) fn intern(&mut self, function: Function) -> FunctionId {
        *self.ids.entry(function).or_insert_with_key(|function| {
            self.all.push(function.clone());
            self.all.len() as FunctionId - 1
        })
    }

    fn find(&mut self, frame: u64, names: &Names) -> Vec<Function> {
        let (id, module) = (Frame(frame).module(), names.get(Frame(frame).module()));
        if id == 0 {
            return vec![Function { name: "(unknown)".into(), ..Function::default() }];
        }
        if let Some(function) = names.python_function(Frame(frame)) {
            return vec![python::function(Frame(frame), function)];
        }
        #[cfg(feature = "symbols")]
        self.look_up(frame, module);
        self.file.get(frame).map(<[_]>::to_vec).unwrap_or_else(|| {
            let file = module.text.rsplit('/').next().unwrap_or_default();
            match module.origin.as_ref().filter(|origin| !origin.file.is_empty()) {
                Some(_) => vec![Function { name: "(generated code)".into(), ..Function::default() }],
                None => vec![Function::unnamed(file, Frame(frame).address())],
            }
        })
    }

    /// Asks the binary, unless the journal has all that it could tell. Debug files may have come since.
    #[cfg(feature = "symbols")]
    fn look_up(&mut self, frame: u64, module: &omnitrace_journal::format::name::Name) {
        let worth = |functions: &[Function]| (functions[0].is_named, functions[0].line > 0);
        let stored = self.file.get(frame).map(worth);
        let has_build_id = module.origin.as_ref().is_some_and(|origin| !origin.function.is_empty());
        if stored.is_some_and(|(is_named, has_line)| is_named && (has_line || !has_build_id)) {
            return;
        }
        let answer = self.binaries.ask(Frame(frame), module, self.file.journal());
        let is_missing = answer.functions.is_empty() && stored.is_none();
        if !answer.functions.is_empty() && stored.is_none_or(|stored| worth(&answer.functions) > stored) {
            self.file.put(frame, answer.functions);
        }
        let is_lacking = self
            .file
            .get(frame)
            .map(worth)
            .is_none_or(|(is_named, has_line)| !is_named || !has_line && answer.has_fault);
        if let Some(text) = answer.complaint.filter(|_| is_lacking) {
            let complaint = self.complaints.entry(Frame(frame).module()).or_default();
            (complaint.text, complaint.is_missing) = (text, is_missing || complaint.is_missing);
            complaint.frames.push(frame);
        }
    }

    /// The files that could not tell enough of these samples, each with the reason.
    pub(crate) fn lacking(&self, samples: &Samples, names: &Names) -> Vec<(String, String)> {
        let (mut counts, mut all, mut are_waits) = (FxHashMap::<u64, f64>::default(), 0.0, Vec::new());
        for node in samples.nodes().iter().filter(|_| !self.complaints.is_empty()) {
            // Nobody needs the names of the functions in which MPI or OpenMP spins.
            let is_wait = match node.step {
                Step::Region(label) => {
                    let region = names.get(label);
                    &*names.get(region.category).text == "mpi" || region.text.starts_with("ompt_sync")
                }
                _ => are_waits.get(node.parent as usize) == Some(&true),
            };
            if let (Step::Frame(frame), false) = (node.step, is_wait) {
                *counts.entry(frame).or_default() += node.count as f64;
            }
            all += node.count as f64;
            are_waits.push(is_wait);
        }
        let is_notable = |it: &Complaint| {
            let count: f64 = it.frames.iter().filter_map(|it| counts.get(it)).sum();
            it.is_missing || count > NOTABLE_SHARE * all
        };
        let reason = |own: &Complaint| match self.file.failure() {
            Some(error) => format!("the journal's names cannot be read: {error}"),
            None => own.text.clone(),
        };
        let notable = self.complaints.iter().filter(|it| is_notable(it.1));
        notable.map(|(&module, it)| (names.get(module).text.to_string(), reason(it))).collect()
    }

    pub(crate) fn store(&self) -> std::io::Result<()> {
        self.file.store()
    }
}
