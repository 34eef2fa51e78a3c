//! OpenMP, through the callbacks of its tool interface.
//!
//! | Module | Job |
//! |---|---|
//! | `constructs` | The callbacks for parallel regions, work sharing, barriers and tasks |
//! | `locks` | Those for locks, critical sections and `ordered` |
//! | `stack` | The constructs that a thread is in, and the waits among them |
//! | `places` | The function, file and line of a construct |

mod constructs;
mod locks;
mod places;
mod stack;

use std::ffi::c_int;
use std::time::Duration;

use omnitrace_recorder::os::{self, NewChild};
use omnitrace_settings::Settings;

use super::interface::{Service, Source};
use crate::link;

/// Gives our callbacks to a runtime's `ompt_set_callback`.
pub fn register(set: extern "C" fn(c_int, *const ()) -> c_int, follows_locks: bool) {
    extern "C" fn process_exits() {
        os::protect_host(stack::record_idle_workers);
    }
    places::set_runtime(set as usize);
    locks::follow(follows_locks);
    // The numbers are those of `ompt_callbacks_t`.
    let callbacks = [
        (2, constructs::thread_end as *const ()),
        (3, constructs::parallel_begin as _),
        (4, constructs::parallel_end as _),
        (5, constructs::task_create as _),
        (6, constructs::task_schedule as _),
        (7, constructs::implicit_task as _),
        (16, constructs::sync_region_wait as _),
        (17, locks::released as _),
        (20, constructs::work as _),
        (21, constructs::masked as _),
        (23, constructs::sync_region as _),
        (26, locks::acquire as _),
        (27, locks::acquired as _),
        (30, constructs::cancel as _),
    ];
    callbacks.into_iter().for_each(|(event, callback)| _ = set(event, callback));
    // Only the recorder's copy has services.
    if !link::is_recorder() {
        os::at_exit(process_exits);
    }
}

pub struct OpenMp;

impl Source for OpenMp {
    fn services(&self, _: &Settings) -> Vec<Box<dyn Service>> {
        vec![Box::new(IdleWorkers)]
    }

    fn forked(&self, child: NewChild) {
        places::forget_parent(child);
        stack::forget_parent(child);
    }
}

/// Ends the last parallel region for the workers, before the recording ends or is killed.
struct IdleWorkers;

impl Service for IdleWorkers {
    fn turn(&mut self) -> Duration {
        stack::record_idle_workers();
        Duration::from_millis(500)
    }
}
