//! The journal's header: who recorded, when, and with which settings.

use std::fs::File;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::frame::{self, Frames, Kind};
use super::{codec, layout};
use crate::Error;

/// Everything that is known when a session starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// Shared by the processes of one launch.
    pub run: String,
    /// The host's name.
    pub host: String,
    /// The kernel's boot id. Monotonic times compare only within one boot.
    pub boot: String,
    /// The process id.
    pub pid: u32,
    /// The rank in a parallel job.
    pub rank: Option<u32>,
    /// Counts the sessions of the process from 0.
    pub session: u32,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The release of omnitrace that recorded.
    pub version: String,
    /// What ticks count: `tsc`, `cntvct` or `monotonic`.
    pub clock: String,
    /// The start, in nanoseconds of the monotonic clock.
    pub start_ns: u64,
    /// The same moment, in nanoseconds since 1970.
    pub start_unix_ns: u64,
    /// Where the rings are, if not in the journal's folder.
    pub rings: Option<String>,
    /// How replay builds the call tree. A snapshot cannot be reshaped, so this is fixed here.
    pub shape: Shape,
    /// The settings that were given, as keys and values.
    pub settings: Vec<(String, String)>,
    /// More for the metadata, as keys and values.
    pub facts: Vec<(String, String)>,
    /// In a frame of its own, which the journals of release 1.0 lack. So do their rings a [cover](super::cover).
    #[serde(skip)]
    pub holder: Option<Holder>,
}

/// What tells whether the recording process is still there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    /// Whether it has locked the journal's lock file. Some file systems have no locks.
    pub has_lock: bool,
    /// The namespace in which its process id has a meaning; empty if that is not known.
    pub pid_namespace: String,
}

impl Holder {
    /// The namespace of the calling process, if the ids in `/proc` are of that one.
    pub fn pid_namespace() -> String {
        let read = |path| std::fs::read_link(path).unwrap_or_default().to_string_lossy().into_owned();
        if read("/proc/self") == std::process::id().to_string() {
            read("/proc/self/ns/pid")
        } else {
            String::new()
        }
    }
}

/// How replay builds the call tree.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// Regions nested deeper get no node; their time stays with the ancestor.
    pub max_depth: u32,
    /// Every call gets a node of its own.
    pub node_per_call: bool,
}

impl Default for Shape {
    fn default() -> Self {
        Self { max_depth: 256, node_per_call: false }
    }
}

impl Header {
    /// Before a counter's label, the key of a fact: the name that PAPI has for it, if the settings use that.
    pub const PAPI_NAME: &str = "PAPI_NAME ";

    /// The name of the benchmark that the process repeats, if it does.
    pub fn benchmark(&self) -> Option<&str> {
        self.settings.iter().find(|it| it.0 == "BENCHMARK").map(|it| &*it.1)
    }

    /// The program's name without its folder.
    pub fn program(&self) -> &str {
        self.command.first().and_then(|path| path.rsplit('/').next()).unwrap_or("program")
    }

    /// The running kernel's boot id.
    pub fn this_boot() -> String {
        std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim_end().into()
    }

    /// Whether it is known to come from the running kernel.
    pub fn is_of_this_boot(&self) -> bool {
        !self.boot.is_empty() && self.boot == Self::this_boot()
    }

    /// Reads the header of the journal in `folder`.
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let mut frames = Frames::new(File::open(folder.join(layout::HEADER))?)?;
        let (mut header, mut holder) = (None, None);
        while let Some(frame) = frames.read()? {
            match frame.kind {
                Kind::HEADER => header = Some(codec::from_words(frame.payload)?),
                Kind::HOLDER => holder = Some(codec::from_words(frame.payload)?),
                _ => {}
            }
        }
        Ok(Self { holder, ..header.ok_or(Error::CutOff)? })
    }

    /// Writes or replaces the header of the journal in `folder`.
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        frame::commit(&folder.join(layout::HEADER), |out| {
            frame::write(out, Kind::HEADER, self)?;
            self.holder.iter().try_for_each(|holder| frame::write(out, Kind::HOLDER, holder).map(drop))
        })
    }
}
