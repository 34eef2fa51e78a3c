//! The calls of patched functions, which are known by where their frames end.
//!
//! Such a call can be left without an end, by `longjmp` or a switch of stacks, and can come in a signal handler. A function
//! that another has jumped to shares that one's frame. It is kept inside it, with an end that is one byte lower.

use super::Thread;
use crate::abi::{Call, Ended, Token};
use crate::names::Name;
use crate::os::{self, call_frame};
use crate::stack::{self, flag};

/// So many tail calls nest. Any more follow one another, since a loop can be made of them. Frames are 8 bytes apart.
pub const MOST_TAIL_CALLS: usize = 7;
/// Spreads the serial numbers in tokens evenly, so that no rhythm of the program matches the calls that are timed.
pub const SPREAD: u32 = 0x009e_3779;

impl Call {
    /// Whether the call that has got this token is one of those to be timed.
    pub fn is_timed(self, token: Token) -> bool {
        (token.0 as u32).wrapping_mul(SPREAD) < self.timed_below
    }
}

impl Thread {
    /// Whether the next begin or end could need the allocator. Any component could.
    pub fn may_allocate(&self, is_begin: bool) -> bool {
        let is_new = self.is_behind() || self.is_wanted_for_work() || !self.announced && !self.is_paused();
        is_new
            || !self.bundle().is_empty()
            || is_begin && !self.stack.has_room()
            || !self.ring.fits(4) && self.ring.renewal_allocates()
    }

    /// Ends the calls that have been left, and begins this one.
    pub fn begin_patched(&mut self, name: &'static Name, call: Call) -> Token {
        let Call { frame_end, is_tail, .. } = call;
        if !self.stack.has_room() {
            // The thread's first question about its stack allocates.
            os::protect_host(|| os::uncancellable(|| call_frame::are_on_main_stack([frame_end; 2])));
        }
        let innermost = frame_end - MOST_TAIL_CALLS;
        let left_up_to = if is_tail { innermost } else { frame_end };
        let top = self.innermost_frame_end();
        if top <= left_up_to
            && (self.stack.find_frame(innermost..=frame_end, left_up_to).is_some()
                || os::protect_host(|| call_frame::are_on_main_stack([top - 1, frame_end - 1])) == Some(true))
        {
            while self.innermost_frame_end() <= left_up_to {
                self.end_innermost();
            }
        }
        let top = self.innermost_frame_end();
        let end = if is_tail && (innermost + 1..=frame_end).contains(&top) { top - 1 } else { frame_end };
        let token = self.begin(name, &[], true);
        if token == stack::PAST_LIMIT {
            self.end_token(token, &[]);
            return Token::NONE;
        }
        let timed = if call.is_timed(token) { flag::TIMED } else { 0 };
        self.stack.make_call(Token(token.0 | timed), end);
        token
    }

    /// Ends the calls in the frame that ends here, and all inside them.
    pub fn end_patched(&mut self, frame_end: usize) -> Ended {
        let frame = frame_end - MOST_TAIL_CALLS..=frame_end;
        let Some(innermost) = self.stack.find_frame(frame.clone(), usize::MAX) else { return Ended::Plain };
        let open = &self.stack.open()[..=innermost];
        let calls = || open.iter().rev().take_while(|it| frame.contains(&it.frame_end()));
        let (depth, is_timed) = (open.len() - calls().count(), calls().any(|it| it.is_timed()));
        self.end_at(depth, &[]);
        if is_timed { Ended::Timed } else { Ended::Plain }
    }
}
