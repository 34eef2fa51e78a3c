//! `fork`: the child gets consistent locks, and none of its parent's recording.

use std::cell::Cell;
use std::mem::{self, ManuallyDrop};
use std::sync::MutexGuard;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Control;
use crate::os;
use crate::recorder::current::{self, Published};
use crate::recorder::local;
use crate::recorder::names::{self, Registry};

#[cfg(feature = "sampling")]
type Functions = MutexGuard<'static, Option<crate::sampling::functions::Known>>;
#[cfg(not(feature = "sampling"))]
type Functions = ();

fn functions() -> Functions {
    #[cfg(feature = "sampling")]
    crate::sampling::functions::known()
}

/// Every lock that outlives a recording, in the order of taking.
type Locks =
    (MutexGuard<'static, Control>, MutexGuard<'static, Registry>, MutexGuard<'static, Published>, Functions);

thread_local! {
    static HELD: Cell<Option<ManuallyDrop<Locks>>> = const { Cell::new(None) };
}

/// Installs the hooks, once.
pub fn prepare() {
    static INSTALLED: AtomicBool = AtomicBool::new(false);
    if !INSTALLED.swap(true, Relaxed) {
        os::at_fork(before, in_parent, in_child);
    }
}

extern "C" fn before() {
    // A signal handler that forks while we run on its thread may find a lock held by that very thread.
    if os::is_unknown_child() {
        return;
    }
    let locks = local::with(|_| {
        os::contained(|| (super::control(), names::registry(), current::published(), functions()))
    });
    HELD.set(locks.flatten().map(ManuallyDrop::new));
}

extern "C" fn in_parent() {
    HELD.take().map(ManuallyDrop::into_inner);
}

extern "C" fn in_child() {
    let Some((mut control, mut registry, mut published, _functions)) =
        HELD.take().map(ManuallyDrop::into_inner)
    else {
        return;
    };
    os::count_fork();
    local::with(|thread| thread.forget_parent());
    mem::forget(registry.detach());
    let parents = published.current.take();
    if let Some(active) = control.active.take() {
        let mut plan = active.abandon();
        plan.launch.pid = std::process::id();
        plan.settings.init_enabled = parents.as_ref().is_some_and(|current| !current.paused);
        control.inherited = Some(plan);
    }
    if control.inherited.is_some() {
        published.reopen();
    }
    mem::forget(parents);
}
