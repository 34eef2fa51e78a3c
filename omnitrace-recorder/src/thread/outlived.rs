//! Notices a guard that outlives the region around it, as one that is held across `.await` does.
//!
//! Its region was ended with that outer one, so the times of both are wrong, and the report must say so.

use crate::abi::Token;
use crate::names::{self, Name};
use crate::stack::{Open, PAST_LIMIT};

/// So many regions are remembered, and so many names told.
const MOST: usize = 8;

pub struct Outlived {
    /// The newest regions that were ended along with one around them.
    cut: [(Token, &'static Name); MOST],
    next: usize,
    told: [u32; MOST],
}

impl Outlived {
    pub const fn new() -> Self {
        Self { cut: [(Token::NONE, &names::NONE); MOST], next: 0, told: [u32::MAX; MOST] }
    }

    pub fn remember(&mut self, token: Token, name: &'static Name) {
        (self.cut[self.next], self.next) = ((token, name), (self.next + 1) % MOST);
    }

    /// For the end of a region that is not open: its name, if it was cut and that is news.
    pub fn recognize(&mut self, token: Token) -> Option<&'static Name> {
        let name =
            self.cut.iter().find(|it| it.0 == token && token != PAST_LIMIT && Open::is_in_profile(token))?.1;
        let place = self.told.iter_mut().find(|id| [name.id, u32::MAX].contains(id))?;
        (std::mem::replace(place, name.id) != name.id).then_some(name)
    }
}
