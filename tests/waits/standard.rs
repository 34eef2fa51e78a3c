//! The main thread waits once on each of the standard library's means, for a thread named after it.

use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::sync::{Condvar, Mutex, RwLock, mpsc};
use std::thread;
use std::time::Duration;

fn until_main_is_asleep() {
    let mut times = 0;
    while times < 5 {
        let state = std::fs::read_to_string("/proc/self/stat").unwrap();
        times = if state.contains(") S ") { times + 1 } else { 0 };
        thread::sleep(Duration::from_millis(2));
    }
}

/// The other thread drops what `hold` gives, and then runs `release`. If `wait` does not wait, the scope does.
fn wait_for<T>(name: &str, hold: impl FnOnce() -> T + Send, release: impl FnOnce() + Send, wait: impl FnOnce()) {
    let step = AtomicU8::new(0);
    let reach = |wanted| while step.load(SeqCst) != wanted { thread::yield_now() };
    thread::scope(|scope| {
        let other = thread::Builder::new().name(name.into()).spawn_scoped(scope, || {
            let held = hold();
            step.store(1, SeqCst);
            reach(2);
            until_main_is_asleep();
            drop(held);
            release();
        });
        reach(1);
        step.store(2, SeqCst);
        wait();
        (name != "scope").then(|| other.unwrap().join().unwrap());
    });
}

fn main() {
    let (mutex, lock, condition, main) = (Mutex::new(()), RwLock::new(()), Condvar::new(), thread::current());
    let (sender, receiver) = mpsc::channel();
    wait_for("mutex", || mutex.lock(), || (), || drop(mutex.lock()));
    wait_for("writer", || lock.write(), || (), || drop(lock.read()));
    wait_for("reader", || lock.read(), || (), || drop(lock.write()));
    // The third of these sleeps on the same value as a mutex does.
    for name in ["condvar 0", "condvar 1", "condvar 2"] {
        wait_for(name, || (), || condition.notify_one(), || drop(condition.wait(mutex.lock().unwrap())));
    }
    wait_for("channel", || (), || sender.send(()).unwrap(), || receiver.recv().unwrap());
    // The end of a scope may have left a token.
    thread::park_timeout(Duration::ZERO);
    wait_for("park", || (), || main.unpark(), thread::park);
    wait_for("scope", || (), || (), || ());
}
