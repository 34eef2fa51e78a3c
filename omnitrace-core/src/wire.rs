//! The rare requests to the recorder, and its replies. Later releases only add variants.
//!
//! Two requests carry addresses that the recorder calls, so none of this leaves the crate.

use serde::{Deserialize, Serialize};

#[cfg(records)]
pub const INTERRUPTED: &str = "the recorder is already running on this thread";

/// A component that the run-time bundle may take.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    pub label: String,
    pub tags: Vec<String>,
    /// The encoded name of its values.
    pub definition: Vec<u8>,
    /// For `AnyComponent::from_addresses`.
    pub addresses: [usize; 3],
}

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
    /// The calling thread has just started.
    ThreadStarts,
    /// Say where the running recording's journal is.
    Journal,
    /// One of ROCm's runtimes is about to look for tools.
    RocmStarts,
    /// A library has been loaded that is no GPU's runtime, and stacks are sampled.
    CodeLoaded,
}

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
    /// The running recording's journal is here.
    Running(Vec<u8>),
}
