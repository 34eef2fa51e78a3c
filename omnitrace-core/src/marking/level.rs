//! Levels: regions and marks of fine detail can be left out at run time, or compiled away.

use omnitrace_recorder::abi::Token;

use super::future::Call;
use super::region::Region;
use crate::component::Bundle;
use crate::component::bundle::Measured;
use crate::link;

/// The finest level that is compiled in: 0 for `info`, 1 for `debug`, 2 for `trace`.
const FINEST: u8 = if cfg!(feature = "max-level-info") {
    0
} else if cfg!(feature = "max-level-debug") {
    1
} else {
    2
};

/// Whether a call site of this level is wanted now.
#[inline(always)]
pub fn wants_level(level: u8) -> bool {
    (0..=FINEST).contains(&level) && link::is_awake() && link::wants_level(level)
}

/// What a call site gives if its level is not wanted.
pub trait Inert {
    /// One that does nothing.
    fn inert() -> Self;
}

impl Inert for Region {
    #[inline(always)]
    fn inert() -> Self {
        Self::new(Token::NONE)
    }
}

impl<B: Bundle> Inert for Measured<B> {
    #[inline(always)]
    fn inert() -> Self {
        Self::none()
    }
}

impl Inert for Call {
    #[inline(always)]
    fn inert() -> Self {
        Self::default()
    }
}

impl Inert for () {
    #[inline(always)]
    fn inert() {}
}
