//! The ranges of other interfaces, such as ROCTx, NVTX, OMPT and Kokkos: pushed ones are regions, and started ones
//! are spans.

use std::cell::RefCell;

use omnitrace_journal::format::name::USER;
use omnitrace_journal::format::record::Kind;

use super::mark::mark_text;
use super::span::{begin_span_as, end_span};
use crate::link::{self, Handle};
use omnitrace_recorder::abi::Token;

/// Stands for an empty text.
const UNNAMED: &[u8] = b"(unnamed)";

thread_local! {
    /// A pop names no range, so each is kept with its domain.
    static PUSHED: RefCell<Vec<(usize, Token)>> = const { RefCell::new(Vec::new()) };
}

/// The name with this category and text, if a hook should record.
pub fn name(category: &[u8], text: &[u8]) -> Option<Handle> {
    let text = if text.is_empty() { UNNAMED } else { text };
    link::intern(link::is_listening().then(|| link::intern(USER, category))??.id(), text)
}

/// A domain is any number or address that is the interface's own. Returns how many ranges are around this one.
pub fn push(domain: usize, category: &[u8], text: &[u8], attachments: &[u64]) -> i32 {
    let token = name(category, text).map_or(Token::NONE, |name| link::begin_with(name, attachments));
    let push = |pushed: &mut Vec<_>| (pushed.len() as i32, pushed.push((domain, token))).0;
    PUSHED.try_with(|pushed| push(&mut pushed.borrow_mut())).unwrap_or(0)
}

/// Returns how many ranges were around it, or -1 if there is none.
pub fn pop(domain: usize) -> i32 {
    let pop = |pushed: &mut Vec<(usize, Token)>| {
        pushed.iter().rposition(|it| it.0 == domain).map(|at| (at, pushed.remove(at).1))
    };
    let Ok(Some((depth, token))) = PUSHED.try_with(|pushed| pop(&mut pushed.borrow_mut())) else { return -1 };
    if token != Token::NONE {
        link::end_with(token, &[]);
    }
    depth as i32
}

/// Marks an instant.
pub fn mark(category: &[u8], text: &[u8], attachments: &[u64]) {
    if let Some(category) = link::is_listening().then(|| link::intern(USER, category)).flatten() {
        mark_text(category.id(), if text.is_empty() { UNNAMED } else { text }, attachments);
    }
}

/// Begins a span.
pub fn start(id: u64, category: &[u8], text: &[u8]) {
    name(category, text).inspect(|&name| begin_span_as(id, Kind::SPAN_BEGIN, name, &[]));
}

/// Ends a span.
pub fn stop(id: u64) {
    if link::is_listening() {
        end_span(id, &[]);
    }
}
