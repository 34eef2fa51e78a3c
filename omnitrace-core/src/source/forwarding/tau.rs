//! TAU. It names its files by a process's node number.

use std::path::Path;
use std::ptr::with_exposed_provenance;

use omnitrace_recorder::os;
use omnitrace_settings::{Environment, Launch};
use omnitrace_sys::profilers::tau::{self, TAU_EXCLUDE_PARENT_DATA};

use super::tool::{Tool, call};
use crate::component::Tag;

pub struct Tau;

impl Tool for Tau {
    const LABEL: &'static str = "tau_marker";
    const DESCRIPTION: &'static str = "Sends each region to TAU.";
    const TAG: Tag = Tag::Tau;

    fn load() -> Result<(), String> {
        tau::api().map(drop)
    }

    fn start_process(_: &Path) -> Result<(), String> {
        // SAFETY: the call takes no arguments, and may be repeated.
        tau::api()?.Tau_init_initializeTAU.map(|initialize| unsafe { initialize() });
        let rank = Launch::current(&Environment::current()).rank.unwrap_or(0) as i32;
        call!(tau::Tau_set_node(rank));
        Ok(())
    }

    /// Under its parent's number it would overwrite that one's files.
    fn start_child() -> bool {
        call!(tau::Tau_register_fork(std::process::id() as i32, TAU_EXCLUDE_PARENT_DATA)).is_some()
    }

    fn start_thread() {
        if os::tid() != std::process::id() {
            call!(tau::Tau_register_thread());
        }
    }

    fn begin(name: usize) {
        call!(tau::Tau_start(with_exposed_provenance(name)));
    }

    fn end(name: usize) {
        call!(tau::Tau_stop(with_exposed_provenance(name)));
    }
}
