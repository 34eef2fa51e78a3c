//! How `omnitrace causal` steers a program: it puts one round of experiments into a folder, and finds the results there.
//!
//! Both ends are of one installation, and nothing here is kept. What counts afterwards is the journal.

use std::path::Path;
use std::{fs, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::format::codec;
use crate::format::experiment::{Experiment, Goal, Target};

/// Names the folder.
pub const VARIABLE: &str = "OMNITRACE_CAUSAL_ORDERS";
/// The most progress points.
pub const MOST_POINTS: usize = 8;

/// What there is to experiment on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    /// Processes of other programs take no part.
    pub program: String,
    /// Its point is the first of `points`.
    pub goal: Goal,
    /// The names of the progress points.
    pub points: Vec<String>,
    /// What may be selected.
    pub targets: Vec<Target>,
    /// Where the functions and lines among them are.
    pub code: Vec<Code>,
}

/// The targets in one file of machine code, or in one function of Python.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Code {
    /// The text of its name in a journal, and the file and the line of that name's origin.
    pub module: (String, String, u32),
    /// In order: a first and a last address, and a bit for each target that they belong to.
    pub ranges: Vec<[u64; 3]>,
}

/// One experiment to make.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Step {
    pub target: u8,
    pub percent: u8,
    pub grade: u8,
    /// How long the program may settle, and how long it is then measured. An end-to-end experiment has neither.
    pub lengths_ns: [u64; 2],
}

/// One round.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Orders {
    /// From 1.
    pub round: u32,
    pub series: String,
    pub subject: Subject,
    pub steps: Vec<Step>,
}

/// What a process has made of a round. It has fewer experiments than steps if the progress has stopped.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Results {
    pub round: u32,
    pub experiments: Vec<Experiment>,
}

/// A file in the folder, which is replaced in one step.
pub trait Message: Serialize + DeserializeOwned {
    /// Its name.
    const FILE: &str;

    /// None unless it is there.
    fn read(folder: &Path) -> Option<Self> {
        codec::from_bytes(&fs::read(folder.join(Self::FILE)).ok()?).ok()
    }

    /// Takes the place of the last one.
    fn write(&self, folder: &Path) -> io::Result<()> {
        let draft = folder.join(format!("draft-{}", std::process::id()));
        fs::write(&draft, codec::to_bytes(self))?;
        fs::rename(draft, folder.join(Self::FILE))
    }
}

impl Message for Orders {
    const FILE: &str = "orders";
}

impl Message for Results {
    const FILE: &str = "results";
}
