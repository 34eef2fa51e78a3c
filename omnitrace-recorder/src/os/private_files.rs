//! A thread with a table of descriptors of its own, which opens files for our background thread.
//!
//! In the process's table, a descriptor that we hold for a moment is the one that the host expects to get next. If the
//! host closes it and gets the number again meanwhile, we would read and close the host's file.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, transmute};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use super::locks::lock;
use super::worker::Worker;

enum Job {
    None,
    Waiting(&'static mut (dyn FnMut() + Send)),
    Running,
    Quit,
}

struct Shared(Mutex<Job>, Condvar);

impl Shared {
    fn put(&self, job: Job) {
        *lock(&self.0) = job;
        self.1.notify_one();
    }

    /// Waits for a job that `is_wanted`, and leaves `next` in its place.
    fn take(&self, is_wanted: fn(&Job) -> bool, next: Job) -> Job {
        Worker::resting(|| {
            let job = self.1.wait_while(lock(&self.0), |job| !is_wanted(job));
            std::mem::replace(&mut *job.unwrap_or_else(PoisonError::into_inner), next)
        })
    }
}

/// Runs the work that it is given.
type Around = fn(&dyn Fn());

enum Opener {
    /// This thread opens its own files.
    Itself,
    /// No file has been asked for yet.
    Unstarted(Around),
    Started(Arc<Shared>, Worker),
}

thread_local! {
    // Without a destructor, whose registration would take the dynamic loader's lock.
    static OPENER: RefCell<ManuallyDrop<Opener>> = const { RefCell::new(ManuallyDrop::new(Opener::Itself)) };
}

impl Opener {
    fn replace(self) -> Self {
        OPENER.with_borrow_mut(|opener| std::mem::replace(&mut **opener, self))
    }

    fn start(around: Around) -> Self {
        let shared = Arc::new(Shared(Mutex::new(Job::None), Condvar::new()));
        let jobs = shared.clone();
        let serve = move || {
            leave_shared_table();
            let is_new = |job: &Job| matches!(job, Job::Waiting(_) | Job::Quit);
            while let Job::Waiting(job) = jobs.take(is_new, Job::Running) {
                job();
                jobs.put(Job::None);
            }
        };
        let worker = Worker::spawn(c"omnitrace-files", move || around(&serve));
        worker.map_or(Self::Itself, |worker| Self::Started(shared, worker))
    }

    /// Where this thread's jobs go, if to another.
    fn jobs() -> Option<Arc<Shared>> {
        let opener = Self::Itself.replace();
        if let Self::Unstarted(around) = opener {
            around(&|| _ = Self::start(around).replace());
        } else {
            opener.replace();
        }
        OPENER.with_borrow(|opener| match &**opener {
            Self::Started(shared, _) => Some(shared.clone()),
            _ => None,
        })
    }
}

/// While it lives, the calls of [`with_private_files`] on the thread that made it go to such a thread. The first call
/// starts that.
pub struct PrivateFiles(PhantomData<*const ()>);

impl PrivateFiles {
    /// The new thread is started inside `around`, and does its work there.
    pub fn new(around: Around) -> Self {
        Opener::Unstarted(around).replace();
        Self(PhantomData)
    }
}

impl Drop for PrivateFiles {
    fn drop(&mut self) {
        if let Opener::Started(shared, worker) = Opener::Itself.replace() {
            shared.put(Job::Quit);
            worker.join();
        }
    }
}

/// Runs work that opens files and closes them again. It may run on another thread, so it records nothing and uses no
/// descriptor that it has not opened.
pub fn with_private_files<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    let Some(shared) = Opener::jobs() else { return work() };
    let (mut work, mut result) = (Some(work), None);
    let job: &mut (dyn FnMut() + Send) =
        &mut || result = work.take().map(|it| catch_unwind(AssertUnwindSafe(it)));
    // SAFETY: the other thread is done with the reference when the wait below ends.
    shared
        .put(Job::Waiting(unsafe { transmute::<&mut (dyn FnMut() + Send), &mut (dyn FnMut() + Send)>(job) }));
    shared.take(|job| matches!(job, Job::None), Job::None);
    result.expect("the work has run").unwrap_or_else(|panic| resume_unwind(panic))
}

/// Where a sandbox forbids both ways, the thread stays in the process's table.
fn leave_shared_table() {
    // The raw calls, since a sanitizer or a tracer would take the descriptors as closed for all threads.
    // SAFETY: they take only numbers, and close only this thread's copies.
    unsafe {
        if libc::syscall(libc::SYS_close_range, 0, u32::MAX, libc::CLOSE_RANGE_UNSHARE) != 0
            && libc::unshare(libc::CLONE_FILES) == 0
        {
            // Linux before 5.9 makes copies, and a copy of a pipe would keep its reader waiting.
            libc::syscall(libc::SYS_close, 0);
            let files = std::fs::read_dir("/proc/thread-self/fd").into_iter().flatten().flatten();
            let numbers = Vec::from_iter(files.filter_map(|it| it.file_name().to_str()?.parse::<i32>().ok()));
            numbers.into_iter().for_each(|number| _ = libc::syscall(libc::SYS_close, number));
        }
    }
}
