//! What a profiler must provide to be handed regions.

use std::ffi::CStr;
use std::path::Path;
use std::sync::Mutex;

use omnitrace_recorder::os;

use crate::component::Tag;

/// Which of a thread's regions a tool is told of.
#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    All,
    /// Not one that is inside another of its name.
    NoRecursion,
    /// Only the outermost. Such a tool is a switch, and gets no names.
    Outermost,
}

/// A tool can count on this order: `load`, `start_process`, and then on each thread `start_thread` and begins and ends
/// that nest. Each name is defined on a thread before its first begin there. What is open when a thread ends is ended
/// on that thread.
#[allow(unused_variables)]
pub trait Tool: 'static {
    /// Under timemory's name.
    const LABEL: &'static str;
    const DESCRIPTION: &'static str;
    const TAG: Tag;
    const TAKES: Takes = Takes::All;

    /// Loads its library, or says why it cannot be used. It starts nothing, and may be asked again.
    fn load() -> Result<(), String>;

    /// A file of its own belongs beside the `journal`.
    fn start_process(journal: &Path) -> Result<(), String> {
        Ok(())
    }

    /// In place of that, in the child of a process that has started it. Returns whether it goes on there. The regions
    /// that were open at the fork are never ended in the child.
    fn start_child() -> bool {
        false
    }

    fn start_thread() {}

    /// What stands for a name. By default it is the name's address, which stays valid while the thread lives.
    fn define(name: &CStr) -> usize {
        name.as_ptr().expose_provenance()
    }

    fn begin(name: usize);

    fn end(name: usize);

    /// At the exit, unless the tool was left behind in a parent.
    fn end_process() {}
}

/// For a switch of the whole process: it is on while any thread is in a region.
pub struct Busy(Mutex<usize>);

impl Busy {
    pub const fn new() -> Self {
        Self(Mutex::new(0))
    }

    pub fn enter(&self, turn_on: impl FnOnce()) {
        let mut threads = os::lock(&self.0);
        (*threads == 0).then(turn_on);
        *threads += 1;
    }

    pub fn leave(&self, turn_off: impl FnOnce()) {
        let mut threads = os::lock(&self.0);
        *threads -= 1;
        (*threads == 0).then(turn_off);
    }
}

/// Calls a function of a tool's library, which [`Tool::load`] has found.
macro_rules! call {
    ($library:ident::$function:ident($($argument:expr),*)) => {
        // SAFETY: the tool is called in the order that it needs, with C strings and with handles of its own.
        $library::loaded().map(|api| unsafe { (api.$function)($($argument),*) })
    };
}
pub(super) use call;
