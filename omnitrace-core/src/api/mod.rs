//! What programs call.

mod call_tree;
mod error;
mod fields;
mod function_name;
mod future;
#[doc(hidden)]
pub mod ranges;
mod region;
mod session;
mod site;
mod span;

pub use call_tree::{CallTree, Node};
pub use error::Error;
pub use region::{Region, counter, mark, region};
pub use session::{Builder, Run, Session};
pub use span::{Flow, Span};

/// What the macros expand to. Not for programs: it changes with the macros.
#[doc(hidden)]
pub mod expansion {
    pub use super::fields::{Field, Fields, Number};
    pub use super::future::Call;
    pub use super::session::main_session;
    pub use super::site::{Key, Site};
    pub use crate::component::bundle::{Bundles, Measured};
}

/// What the C ABI and the integrations are built from. Not for programs.
#[doc(hidden)]
pub mod foreign {
    pub use omnitrace_journal::format::attachment::{Attachments, Value};
    pub use omnitrace_journal::format::name::{Origin, USER};
    pub use omnitrace_journal::format::record::Kind;

    pub use super::fields::{push_argument, push_formatted};
    pub use super::ranges;
    pub use super::site::define;
    pub use super::span::{begin_flow, begin_span, begin_span_as, end_flow, end_span, mark_flow, wanted};
    #[cfg(all(records, feature = "gpu"))]
    pub use crate::gpu::nvtx::inject as inject_nvtx;
    pub use crate::link::*;
    #[cfg(all(records, feature = "sampling"))]
    pub use crate::sampling::functions;

    /// The settings of the environment and the config files.
    pub fn settings() -> omnitrace_settings::Settings {
        let environment = omnitrace_settings::Environment::current();
        omnitrace_settings::load(&[], &environment, &omnitrace_settings::Launch::current(&environment))
            .settings
    }

    /// Attachments that hold one argument.
    pub fn argument(key: &str, value: Value<'_>) -> Attachments {
        let mut attachments = Attachments::default();
        is_listening()
            .then(|| plain(USER, key.as_bytes()))
            .flatten()
            .inspect(|key| push_argument(&mut attachments, key.id(), value));
        attachments
    }

    pub use crate::message::{Reply, Request, Status, Token};
}

/// What `omnitrace avail` lists. Not for programs.
#[doc(hidden)]
#[cfg(records)]
pub mod avail;
