//! What the C ABI and the integrations are built from. Not for programs.
//!
//! Nothing here lets safe code name an address that the recorder would call. The requests that carry one are
//! private:
//!
//! ```compile_fail,E0433
//! omnitrace_core::foreign::Request::AddGauge([8, 0]);
//! ```

pub use omnitrace_journal::format::attachment::{Attachments, Value, decode};
use omnitrace_journal::format::codec;
pub use omnitrace_journal::format::name::{Origin, USER};
pub use omnitrace_journal::format::record::Kind;
pub use omnitrace_recorder::abi::{Status, Token};
#[cfg(records)]
pub use omnitrace_recorder::function_table::Entering;
#[cfg(records)]
pub use omnitrace_recorder::os::{OwnStack, for_each_object, page_size, sanitizers, with_room};
#[cfg(records)]
pub use omnitrace_recorder::virtual_time::Meeting;

pub use crate::environment::settings;
use crate::link;
#[cfg(records)]
pub use crate::link::meet;
pub use crate::link::{
    GATE, Handle, Local, Slot, begin, begin_at, begin_marked, begin_text, begin_with, by_address, count, end,
    end_name, end_text, end_with, event, intern, is_active, is_awake, is_listening, is_our_work, new_id,
    protect_host, say, wants, with_file_io,
};
#[cfg(records)]
pub use crate::link::{begin_call, end_call};
pub use crate::marking::adapter::task;
pub use crate::marking::context::context_of;
pub use crate::marking::fields::{push_argument, push_formatted};
pub use crate::marking::future::push_later_poll;
#[cfg(records)]
pub use crate::marking::handover::{Handover, Seen, push_fact, with_facts};
pub use crate::marking::mark::mark_text;
pub use crate::marking::site::define;
pub use crate::marking::span::{
    begin_flow, begin_span, begin_span_as, end_flow, end_span, mark_flow, wanted,
};
pub use crate::marking::{ranges, roctx};
#[cfg(all(records, feature = "sampling"))]
pub use crate::source::functions::{enter as enter_function, exit as exit_function};
#[cfg(all(records, feature = "gpu"))]
pub use crate::source::gpu::nccl::Plugin as NcclPlugin;
#[cfg(all(records, feature = "gpu"))]
pub use crate::source::gpu::nvtx::{inject as inject_nvtx, inject_extension as inject_nvtx_extension};
#[cfg(all(records, feature = "forwarding"))]
pub use crate::source::itt::connect as connect_itt;
#[cfg(all(records, feature = "sampling"))]
pub use crate::source::openmp::register as register_with_openmp;
use crate::wire::{Reply, Request};

/// Whether the next call is sure not to start a recording.
#[cfg(records)]
pub fn is_decided() -> bool {
    omnitrace_recorder::gate::gate() != omnitrace_recorder::gate::UNDECIDED
}

/// An address in the file that holds the process's recorder.
#[cfg(records)]
pub fn recorder_address() -> usize {
    std::ptr::from_ref(link::table()).addr()
}

/// The folder of the journal that the process is recording into.
pub fn running_journal() -> Option<std::path::PathBuf> {
    match link::request(&Request::Journal) {
        #[cfg(records)]
        Reply::Running(path) => {
            Some(<std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(path).into())
        }
        _ => None,
    }
}

/// Adds a fact to the metadata.
pub fn note(key: &str, value: &str) {
    intern(USER, b"user").map(|name| event(Kind::FACT, name, &codec::to_words(&(key, value))));
}

/// Attachments that hold one argument.
pub fn argument(key: &str, value: Value<'_>) -> Attachments {
    let mut attachments = Attachments::default();
    if let Some(key) = is_listening().then(|| intern(USER, key.as_bytes())).flatten() {
        push_argument(&mut attachments, key.id(), value);
    }
    attachments
}

/// What the recorder can be told.
#[derive(Clone, Copy, Debug)]
pub enum Order {
    /// Start a session as if the environment had asked, unless one runs.
    Init,
    /// Finish the session that the environment or [`Order::Init`] started.
    Finalize,
    /// The environment has changed, and may now ask.
    Reconsider,
    /// Pause or resume new regions on all threads.
    Pause(bool),
    /// Pause or resume new regions on this thread.
    PauseThread(bool),
    /// The program or a library has been loaded, and may need a tracer.
    Loaded,
    /// CUDA's driver is calling as it starts.
    CudaStarts,
    /// MPI has told the process its rank and the number of ranks.
    Rank(u32, u32),
    /// The calling thread has just started, and stacks are sampled.
    ThreadStarts,
    /// One of ROCm's runtimes is about to look for tools.
    RocmStarts,
    /// A library has been loaded that is no GPU's runtime, and stacks are sampled.
    CodeLoaded,
}

/// Tells the recorder.
pub fn order(order: Order) -> Status {
    let request = match order {
        Order::Init => Request::Init,
        Order::Finalize => Request::Finalize,
        Order::Reconsider => Request::Reconsider,
        Order::Pause(paused) => Request::Pause(paused),
        Order::PauseThread(paused) => Request::PauseThread(paused),
        Order::Loaded => Request::Loaded { cuda_starts: false },
        Order::CudaStarts => Request::Loaded { cuda_starts: true },
        Order::RocmStarts => Request::RocmStarts,
        Order::CodeLoaded => Request::CodeLoaded,
        Order::Rank(rank, size) => Request::Rank(rank, size),
        Order::ThreadStarts => Request::ThreadStarts,
    };
    if matches!(link::request(&request), Reply::Done) { Status::DONE } else { Status::DORMANT }
}
