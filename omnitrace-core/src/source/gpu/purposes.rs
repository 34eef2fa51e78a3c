//! What a library has said a kernel is for, kept until the device reports that kernel.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omnitrace_journal::format::attachment::Attachments;
use omnitrace_recorder::os;

/// A kernel that is only captured into a graph is never reported, so the oldest make room.
const MOST: usize = 1 << 14;

/// Fields, by the id of the launch.
static WAITING: Mutex<BTreeMap<u64, Box<[u64]>>> = Mutex::new(BTreeMap::new());
static IS_USED: AtomicBool = AtomicBool::new(false);

/// A kernel that has several purposes keeps the first.
pub fn give(launch: u64, fields: &Attachments) {
    IS_USED.store(true, Relaxed);
    let mut waiting = os::lock(&WAITING);
    waiting.entry(launch).or_insert_with(|| fields.words().into());
    if waiting.len() > MOST {
        waiting.pop_first();
    }
}

pub fn take(launch: u64, fields: &mut Attachments) {
    if let Some(words) = IS_USED.load(Relaxed).then(|| os::lock(&WAITING).remove(&launch)).flatten() {
        fields.extend(&words);
    }
}
