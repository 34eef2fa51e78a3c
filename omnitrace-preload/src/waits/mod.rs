//! The waits of threads for one another: only those that block, each with the thread that ended it.
//!
//! A wrapper looks at the object before it calls the C library, and is out of the way if nobody has to wait. It never
//! takes or tries a lock itself. So if a lock is taken between that look and the call, the wait is not seen.
//!
//! | Module | Job |
//! |---|---|
//! | `locks` | Mutexes, read-write locks and spin locks |
//! | `unlocks` | The regions of their unlocks |
//! | `signals` | Condition variables, semaphores and barriers |
//! | `futex` | `syscall`, through which Rust and C++ wait without the thread library |
//! | `export` | The entry points, which learn who calls |
//! | `blocked` | The region of a wait, and the table in which a release meets it |
//! | `meetings` | The same calls, as causal profiling sees them |
//! | `callers` | Whose waits are recorded |

mod blocked;
mod callers;
mod export;
mod futex;
mod locks;
pub mod meetings;
mod signals;
mod unlocks;

pub use callers::{admit_thread, look_at_libraries};
use omnitrace_settings::Settings;

/// On the main thread, as the program is loaded. A later search for a function could clear the program's `dlerror`, or
/// come in a signal handler.
pub fn start(settings: &Settings) {
    callers::set_asked(settings.trace_thread_waits == Some(true));
    meetings::turn_on(settings.use_causal);
    futex::start();
    locks::start();
    signals::start();
    // SAFETY: the call takes no arguments. It forgets the functions that an older C library lacks.
    unsafe { libc::dlerror() };
}
