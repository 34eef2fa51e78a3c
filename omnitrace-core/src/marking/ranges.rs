//! The ranges of other interfaces, such as ROCTx, NVTX, OMPT and Kokkos: pushed ones are regions, and started ones
//! are spans.

use std::cell::RefCell;

use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::name::USER;
use omnitrace_journal::format::record::Kind;

use super::mark::mark_text;
use super::span::{begin_span_as, end_span};
use crate::link::{self, Handle};
use omnitrace_recorder::abi::Token;

/// Stands for an empty text.
const UNNAMED: &[u8] = b"(unnamed)";

/// A range that is open. A pop names only its domain, and each domain nests by itself.
struct Pushed {
    domain: usize,
    /// How many ranges of its domain are around it.
    level: i32,
    name: Option<Handle>,
    token: Token,
    /// Whether its region has been cut, and has begun again.
    is_resumed: bool,
}

thread_local! {
    static PUSHED: RefCell<Vec<Pushed>> = const { RefCell::new(Vec::new()) };
}

impl Pushed {
    fn end(&self, attachments: &[u64]) {
        if self.token != Token::NONE {
            let mut all = Attachments::default();
            if self.is_resumed {
                all.push(0, Value::Resumed);
            }
            all.extend(attachments);
            link::end_with(self.token, all.words());
        }
    }

    fn resume(&mut self) {
        if let Some(name) = self.name.filter(|_| self.token != Token::NONE && link::is_listening()) {
            (self.token, self.is_resumed) = (link::begin_with(name, &[]), true);
        }
    }
}

/// The name with this category and text, if a hook should record.
pub fn name(category: &[u8], text: &[u8]) -> Option<Handle> {
    let text = if text.is_empty() { UNNAMED } else { text };
    link::intern(link::is_listening().then(|| link::intern(USER, category))??.id(), text)
}

/// A domain is any number or address that is the interface's own. Returns how many of its ranges are around this one.
pub fn push(domain: usize, category: &[u8], text: &[u8], attachments: &[u64]) -> i32 {
    let name = name(category, text);
    let token = name.map_or(Token::NONE, |name| link::begin_with(name, attachments));
    let push = |pushed: &mut Vec<Pushed>| {
        let level = pushed.iter().rfind(|it| it.domain == domain).map_or(0, |it| it.level.saturating_add(1));
        pushed.push(Pushed { domain, level, name, token, is_resumed: false });
        level
    };
    PUSHED.try_with(|pushed| push(&mut pushed.borrow_mut())).unwrap_or(0)
}

/// Returns how many of the domain's ranges were around it, or -1 if there is none.
///
/// A thread's regions must nest. So a later range of another domain is cut here, and goes on as the same call.
pub fn pop(domain: usize, attachments: &[u64]) -> i32 {
    // Ending a region may run the program's components, so the list is not borrowed meanwhile.
    let take = |pushed: &mut Vec<Pushed>| {
        let later = pushed.split_off(pushed.iter().rposition(|it| it.domain == domain)? + 1);
        Some((pushed.pop()?, later))
    };
    let Ok(Some((range, mut later))) = PUSHED.try_with(|pushed| take(&mut pushed.borrow_mut())) else {
        return -1;
    };
    let cut = if range.token == Token::NONE { &mut [] } else { &mut later[..] };
    cut.iter().rev().for_each(|it| it.end(&[]));
    range.end(attachments);
    cut.iter_mut().for_each(Pushed::resume);
    if !later.is_empty() {
        PUSHED.with_borrow_mut(|pushed| pushed.append(&mut later));
    }
    range.level
}

/// Marks an instant.
pub fn mark(category: &[u8], text: &[u8], attachments: &[u64]) {
    if let Some(category) = link::is_listening().then(|| link::intern(USER, category)).flatten() {
        mark_text(category.id(), if text.is_empty() { UNNAMED } else { text }, attachments);
    }
}

/// Begins a span.
pub fn start(id: u64, category: &[u8], text: &[u8], attachments: &[u64]) {
    name(category, text).inspect(|&name| begin_span_as(id, Kind::SPAN_BEGIN, name, attachments));
}

/// Ends a span.
pub fn stop(id: u64, attachments: &[u64]) {
    if link::is_listening() {
        end_span(id, attachments);
    }
}
