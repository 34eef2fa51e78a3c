//! What passes between a copy of this crate and the recorder. Later releases only add variants.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use serde::{Deserialize, Serialize};

/// Stands for one open region of one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Token(pub u64);

impl Token {
    /// No region was opened.
    pub const NONE: Self = Self(0);

    /// Whether the region's begin went into the ring. A token's low byte says that in every release.
    #[inline(always)]
    pub fn is_recorded(self) -> bool {
        self.0 & 0x81 == 1
    }
}

/// A slice in C's terms.
#[repr(C)]
pub struct Slice<'a, T>(*const T, usize, PhantomData<&'a [T]>);

impl<'a, T> From<&'a [T]> for Slice<'a, T> {
    #[inline(always)]
    fn from(slice: &'a [T]) -> Self {
        Self(slice.as_ptr(), slice.len(), PhantomData)
    }
}

impl<'a, T> Slice<'a, T> {
    #[inline(always)]
    pub fn get(self) -> &'a [T] {
        // SAFETY: it was made from a slice with this lifetime.
        unsafe { std::slice::from_raw_parts(self.0, self.1) }
    }
}

/// Room for a running component.
pub type State = MaybeUninit<[u64; 4]>;

/// A component without its type, in C's terms.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    pub context: usize,
    /// Takes the context and the region's name. Returns whether it has filled the state.
    pub start: extern "C" fn(usize, &mut State, Slice<u8>) -> bool,
    /// Uses the state up. NaN is no value.
    pub stop: unsafe extern "C" fn(&mut State) -> f64,
}

impl Probe {
    pub fn addresses(self) -> [usize; 3] {
        [self.context, self.start as usize, self.stop as usize]
    }
}

/// A component that the run-time bundle may take.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    pub(crate) label: String,
    pub(crate) tags: Vec<String>,
    /// The encoded name of its values.
    pub(crate) definition: Vec<u8>,
    pub(crate) probe: [usize; 3],
}

#[cfg(records)]
impl Offer {
    #[allow(clippy::missing_transmute_annotations)]
    pub(crate) fn probe(&self) -> Probe {
        let [context, start, stop] = self.probe;
        // SAFETY: the addresses are those of a probe, whose library stays loaded.
        unsafe { Probe { context, start: std::mem::transmute(start), stop: std::mem::transmute(stop) } }
    }
}

/// How a recording call went. The numbers are those of the C API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(pub i32);

impl Status {
    /// It was taken.
    pub const DONE: Self = Self(0);
    /// No session runs.
    pub const DORMANT: Self = Self(1);
    /// An argument was wrong.
    pub const BAD_VALUE: Self = Self(2);
}

/// A rare request to the recorder.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Start a session that the caller owns, with these settings.
    Start(Vec<(String, String)>),
    /// Finish the session with this number.
    Finish(u32),
    /// Start a session as if the environment had asked, unless one runs.
    Init,
    /// Finish the session that the environment or [`Request::Init`] started.
    Finalize,
    /// The environment has changed, and may now ask.
    Reconsider,
    /// Pause or resume new regions on all threads.
    Pause(bool),
    /// Pause or resume new regions on this thread.
    PauseThread(bool),
    /// The run-time bundle may take this component.
    AddComponent(Offer),
    /// Read a gauge by calling the function at this address with this number.
    AddGauge([usize; 2]),
    /// The program or a library has been loaded, and may need a tracer.
    Loaded {
        /// CUDA's driver is calling as it starts.
        cuda_starts: bool,
    },
    /// MPI has told the process its rank and the number of ranks.
    Rank(u32, u32),
}

/// The recorder's answer.
#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    /// Nothing is being recorded.
    Dormant,
    /// The request was met.
    Done,
    /// The session with this number runs.
    Started(u32),
    /// The session is finished, and its journal is here.
    Finished(Vec<u8>),
    /// Another session runs.
    Busy,
    /// A setting is wrong.
    BadSetting(String),
    /// The system refused.
    Failed(String),
}

#[cfg(feature = "reports")]
pub use omnitrace_report::Report;

/// Without the feature there is never a report.
#[cfg(not(feature = "reports"))]
pub enum Report {}

/// A finished recording, as the copy that asked for its end gets it.
pub struct Finished {
    /// The journal's folder.
    pub journal: std::path::PathBuf,
    /// What it holds.
    pub report: Option<Report>,
}
