//! VTune, and any other tool that collects ITT.

use std::ffi::{CStr, c_int};
use std::path::Path;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use omnitrace_sys::itt::__itt_id;

use super::collector::{self, Functions, functions, if_on};
use super::tool::{Busy, Takes, Tool};
use crate::component::Tag;

/// Calls a function of the collector's, if it has that.
macro_rules! notify {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: the arguments are C strings, and handles that the collector has made.
        functions().$function.map(|function| unsafe { function($($argument),*) })
    };
}

/// The part that all four have in common.
macro_rules! through_itt {
    ($label:literal, $description:literal) => {
        const LABEL: &'static str = $label;
        const DESCRIPTION: &'static str = $description;
        const TAG: Tag = Tag::Intel;

        fn load() -> Result<(), String> {
            collector::load().map(drop)
        }
    };
}

fn connect(what: &str, has_them: fn(&Functions) -> bool) -> Result<(), String> {
    if has_them(collector::connect()?) { Ok(()) } else { Err(format!("the collector takes no {what}")) }
}

pub struct Tasks;

static DOMAIN: AtomicUsize = AtomicUsize::new(0);

impl Tool for Tasks {
    through_itt!("vtune_task", "Sends each region to VTune as a task.");

    fn start_process(_: &Path) -> Result<(), String> {
        connect("tasks", |it| {
            it.task_begin.is_some() && it.domain_create.is_some() && it.string_handle_create.is_some()
        })?;
        DOMAIN.store(collector::domain(c"omnitrace"), Relaxed);
        Ok(())
    }

    fn start_child() -> bool {
        true
    }

    fn define(name: &CStr) -> usize {
        notify!(string_handle_create(name.as_ptr())).unwrap_or(0)
    }

    fn begin(name: usize) {
        const NO_ID: __itt_id = __itt_id { d1: 0, d2: 0, d3: 0 };
        if_on(DOMAIN.load(Relaxed)).and_then(|domain| notify!(task_begin(domain, NO_ID, NO_ID, name)));
    }

    fn end(_: usize) {
        if_on(DOMAIN.load(Relaxed)).and_then(|domain| notify!(task_end(domain)));
    }
}

pub struct Events;

impl Tool for Events {
    through_itt!("vtune_event", "Sends each region to VTune as an event.");

    fn start_process(_: &Path) -> Result<(), String> {
        connect("events", |it| it.event_create.is_some() && it.event_start.is_some())
    }

    fn start_child() -> bool {
        true
    }

    fn define(name: &CStr) -> usize {
        notify!(event_create(name.as_ptr(), name.count_bytes() as c_int)).unwrap_or(0) as usize
    }

    fn begin(name: usize) {
        notify!(event_start(name as c_int));
    }

    fn end(name: usize) {
        notify!(event_end(name as c_int));
    }
}

pub struct Frames;

impl Tool for Frames {
    through_itt!("vtune_frame", "Sends each region to VTune as a frame, in a domain of its name.");
    const TAKES: Takes = Takes::NoRecursion;

    fn start_process(_: &Path) -> Result<(), String> {
        connect("frames", |it| it.frame_begin_v3.is_some() && it.domain_create.is_some())
    }

    fn start_child() -> bool {
        true
    }

    fn define(name: &CStr) -> usize {
        collector::domain(name)
    }

    fn begin(name: usize) {
        if_on(name).and_then(|domain| notify!(frame_begin_v3(domain, ptr::null())));
    }

    fn end(name: usize) {
        if_on(name).and_then(|domain| notify!(frame_end_v3(domain, ptr::null())));
    }
}

/// A pause holds for all processes that VTune watches, so a child leaves it alone.
pub struct Profiler;

static BUSY: Busy = Busy::new();

impl Tool for Profiler {
    through_itt!("vtune_profiler", "Has VTune collect only while some thread is in a region.");
    const TAKES: Takes = Takes::Outermost;

    fn start_process(_: &Path) -> Result<(), String> {
        connect("pauses", |it| it.pause.is_some() && it.resume.is_some())
    }

    fn begin(_: usize) {
        BUSY.enter(|| _ = notify!(resume()));
    }

    fn end(_: usize) {
        BUSY.leave(|| _ = notify!(pause()));
    }
}
