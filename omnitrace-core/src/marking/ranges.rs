//! The ranges of other interfaces, such as ROCTx, NVTX, OMPT and Kokkos: pushed ones are regions, and started ones
//! are spans.

use std::cell::RefCell;

use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::name::USER;
use omnitrace_journal::format::record::Kind;
use omnitrace_journal::format::tally::Tally;

use super::mark::mark_text;
use super::span::{begin_span_as, end_span};
use crate::link::{self, Handle};
use omnitrace_recorder::abi::Token;

/// Stands for an empty text.
const UNNAMED: &[u8] = b"(unnamed)";
/// As many as a thread can have regions open. A program that never pops gets that far.
const LIMIT: usize = 65_535;

/// A range that is open. A pop names only its domain, and each domain nests by itself.
struct Pushed {
    domain: usize,
    /// How many ranges of its domain are around it.
    level: i32,
    name: Option<Handle>,
    token: Token,
    /// Whether its region has been cut, and has begun again.
    is_resumed: bool,
    /// How many ranges of its domain are open inside it and past the limit.
    unrecorded: i32,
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
    let past_limit = |pushed: &mut Vec<Pushed>| {
        let last = (pushed.len() >= LIMIT).then(|| pushed.iter_mut().rfind(|it| it.domain == domain))??;
        last.unrecorded = last.unrecorded.saturating_add(1);
        link::count(Tally::REGIONS_PAST_LIMIT);
        Some(last.level.saturating_add(last.unrecorded))
    };
    if let Ok(Some(level)) = PUSHED.try_with(|pushed| past_limit(&mut pushed.borrow_mut())) {
        return level;
    }
    let name = name(category, text);
    let token = name.map_or(Token::NONE, |name| link::begin_with(name, attachments));
    let push = |pushed: &mut Vec<Pushed>| {
        let level = pushed.iter().rfind(|it| it.domain == domain);
        let level = level.map_or(0, |it| it.level.saturating_add(it.unrecorded).saturating_add(1));
        pushed.push(Pushed { domain, level, name, token, is_resumed: false, unrecorded: 0 });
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
        let at = pushed.iter().rposition(|it| it.domain == domain).ok_or(-1)?;
        if let Pushed { level, unrecorded: inside @ 1.., .. } = pushed[at] {
            pushed[at].unrecorded -= 1;
            return Err(level.saturating_add(inside));
        }
        let later = pushed.split_off(at + 1);
        Ok((pushed.swap_remove(at), later))
    };
    let (range, mut later) = match PUSHED.try_with(|pushed| take(&mut pushed.borrow_mut())).unwrap_or(Err(-1))
    {
        Ok(taken) => taken,
        Err(level) => return level,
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
