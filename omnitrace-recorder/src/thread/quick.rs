//! The quick forms: a few compares, one read of the CPU's counter and a few stores.
//!
//! They apply while the thread records everything, measures nothing but time, and has room in its ring.

use omnitrace_journal::format::record::{self, Kind, Long};

use super::Thread;
use crate::abi::Token;
use crate::clock::{self, Clock};
use crate::names::Name;
use crate::ring::Producer;
use crate::stack::Open;

impl Thread {
    #[inline(always)]
    pub fn quick(&self) -> u32 {
        self.quick
    }

    #[inline(always)]
    pub fn begin_quickly(&mut self, name: &'static Name) -> Option<Token> {
        self.stack
            .push(name, || append_quickly(&mut self.ring, &self.high, &name.begin, true).then_some(true))
    }

    /// The same for the call of a function, which has a frame of so many bytes or else was inlined. It declines if the
    /// innermost region may be a call that was left without its hook.
    #[inline(always)]
    pub fn begin_call_quickly(
        &mut self,
        name: &'static Name,
        stack_pointer: usize,
        bytes: usize,
    ) -> Option<()> {
        let (top, end) = (self.stack.top(), stack_pointer + bytes);
        let end = top.reaches_above(end).then(|| if bytes > 0 { end } else { top.frame_end() })?;
        self.stack.push_call(name, end, || {
            append_quickly(&mut self.ring, &self.high, &name.begin, true).then_some(true)
        })
    }

    /// Ends the innermost region if it `matches`.
    #[inline(always)]
    pub fn end_quickly(&mut self, matches: impl FnOnce(&Open) -> bool) -> Option<()> {
        self.stack.pop_plain(
            #[inline(always)]
            |top| matches(top) && append_quickly(&mut self.ring, &self.high, &record::END, false),
        )
    }

    /// The same for the region with this token.
    #[inline(always)]
    pub fn end_token_quickly(&mut self, token: Token) -> Option<()> {
        self.stack.pop_token(token, || append_quickly(&mut self.ring, &self.high, &record::END, false))
    }

    /// Appends the end of a region that has left the stack.
    #[inline(always)]
    pub(super) fn append_end_quickly(&mut self) -> bool {
        self.clock == Clock::Counter && append_quickly(&mut self.ring, &self.high, &record::END, false)
    }

    /// Ends the innermost region with attachments, if it has this token.
    #[inline(always)]
    pub fn end_quickly_with(&mut self, token: Token, attachments: &[u64]) -> Option<()> {
        self.stack.pop_plain(
            #[inline(always)]
            |top| {
                top.token == token
                    && append_long_quickly(&mut self.ring, &mut self.high, Kind::END, 0, attachments)
            },
        )
    }

    /// Begins a region, and gives the ticks at which it has.
    #[inline(always)]
    pub fn begin_quickly_at(&mut self, name: &'static Name) -> Option<(Token, u64)> {
        let (high, low) = clock::counter();
        let word = (high == self.high).then(|| name.begin + record::short(0, 0, low));
        let token = self.stack.push(name, || self.ring.append_word(true, || word).then_some(true))?;
        Some((token, ticks((high, low))))
    }

    /// Begins a future and its first poll at one reading of the counter.
    #[inline(always)]
    pub fn begin_future_quickly(&mut self, name: &'static Name, payload: &[u64]) -> Option<Token> {
        let (token, ticks) = self.ring.fits(3 + payload.len()).then(|| self.begin_quickly_at(name))??;
        self.ring.append_if_fits(payload, || {
            Long { kind: Kind::FUTURE_BEGIN, name: name.id, ticks, payload }.head()
        });
        Some(token)
    }

    /// Ends a future and its only poll in the same way.
    #[inline(always)]
    pub fn end_future_quickly(&mut self, token: Token, id: u64) -> Option<()> {
        let (high, low) = clock::counter();
        let word = (high == self.high && self.ring.fits(4)).then(|| record::short(record::END, 0, low));
        self.stack.pop_plain(|top| top.token == token && self.ring.append_word(false, || word))?;
        let end = Long { kind: Kind::SPAN_END, name: 0, ticks: ticks((high, low)), payload: &[id] };
        self.ring.append_if_fits(end.payload, || end.head()).then_some(())
    }

    /// Appends a long record that neither begins nor ends a region.
    #[inline(always)]
    pub fn event_quickly(&mut self, kind: Kind, name: u32, payload: &[u64]) -> Option<()> {
        append_long_quickly(&mut self.ring, &mut self.high, kind, name, payload).then_some(())
    }
}

/// Appends a short record that lacks only its ticks, unless their high half has changed.
#[inline(always)]
fn append_quickly(ring: &mut Producer, known_high: &u32, record: &u64, is_begin: bool) -> bool {
    ring.append_word(is_begin, || {
        let (high, low) = clock::counter();
        (high == *known_high).then(|| record + record::short(0, 0, low))
    })
}

#[inline(always)]
fn append_long_quickly(
    ring: &mut Producer,
    known_high: &mut u32,
    kind: Kind,
    name: u32,
    payload: &[u64],
) -> bool {
    ring.append_if_fits(payload, || {
        let (high, low) = clock::counter();
        *known_high = high;
        Long { kind, name, ticks: ticks((high, low)), payload }.head()
    })
}

#[inline(always)]
fn ticks((high, low): (u32, u32)) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}
