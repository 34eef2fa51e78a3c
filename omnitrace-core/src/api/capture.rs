//! The regions of one piece of code, while others in the process record too.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use super::call_tree::CallTree;
use super::error::Error;
use super::session::Session;
use crate::link;
use crate::marking::region::region;

/// How many captures run, and the session that the first of them has started, with its folder.
static SHARED: Mutex<(usize, Option<(Session, PathBuf)>)> = Mutex::new((0, None));

/// Keeps the process recording.
struct Share;

impl Share {
    fn new() -> Result<Self, Error> {
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        if !link::is_active() {
            let folder = std::env::temp_dir().join(format!("omnitrace-capture-{}", std::process::id()));
            let builder =
                Session::builder().output_path(&folder).trace(false).profile(true).set("VERBOSE", -1);
            shared.1 = Some((builder.start()?, folder));
        }
        shared.0 += 1;
        Ok(Self)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        shared.0 -= 1;
        if let Some((session, folder)) = (shared.0 == 0).then(|| shared.1.take()).flatten() {
            drop(session);
            std::fs::remove_dir_all(folder).ok();
        }
    }
}

/// Runs some code and gives the tree of its regions, so that each test can check its own under a parallel runner.
///
/// The tree has the regions of the calling thread, and those that others ran in its [`Context`](crate::Context). If the
/// process is not recording, it does so meanwhile, and leaves no files.
///
/// ```
/// # use omnitrace_core as omnitrace;
/// let tree = omnitrace::capture(|| (0..3).for_each(|_| drop(omnitrace::region("query"))))?;
/// assert_eq!(tree.find(&["query"]).map(|node| node.count()), Some(3));
/// # Ok::<(), omnitrace::Error>(())
/// ```
pub fn capture(code: impl FnOnce()) -> Result<CallTree, Error> {
    static CAPTURES: AtomicU64 = AtomicU64::new(1);
    let (_share, name) = (Share::new()?, format!("(capture {})", CAPTURES.fetch_add(1, Relaxed)));
    let around = region(&name);
    code();
    drop(around);
    Ok(CallTree::current()?.below(&name))
}
