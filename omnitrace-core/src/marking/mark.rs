//! Marks whose text is made at run time.
//!
//! A name stays in memory for good, and the texts of marks often all differ, as lines of a log do. So once the process has
//! many names, such a mark carries its text with it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::name::TEXT_LIMIT;
use omnitrace_journal::format::record::Kind;
use omnitrace_recorder::abi::Status;

use crate::link;

/// From this id on, marks add no names.
const MANY_NAMES: u32 = 1 << 16;

static HAS_MANY_NAMES: AtomicBool = AtomicBool::new(false);

/// Marks an instant in the category with this id.
pub fn mark_text(category: u32, text: &[u8], attachments: &[u64]) -> Status {
    // Interning cuts a text that is too long, and counts it.
    if HAS_MANY_NAMES.load(Relaxed) && (1..=TEXT_LIMIT).contains(&text.len()) {
        return titled(category, text, attachments).unwrap_or(Status::DORMANT);
    }
    let Some(name) = link::intern(category, text) else { return Status::DORMANT };
    if name.id() >= MANY_NAMES {
        HAS_MANY_NAMES.store(true, Relaxed);
    }
    link::event(Kind::MARK, name, attachments)
}

#[cold]
fn titled(category: u32, text: &[u8], attachments: &[u64]) -> Option<Status> {
    let name = link::intern(category, b"(mark)")?;
    link::protect_host(|| {
        let mut all = Attachments::default();
        all.push(name.id(), Value::Title(text));
        all.extend(attachments);
        link::event(Kind::MARK, name, all.words())
    })
}
