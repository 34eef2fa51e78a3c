//! A rank's entry into an operation of a collective library for GPUs. It is a fact of kind 64, on a mark that has the
//! operation's name.
//!
//! ```text
//! kind                  byte 1    bits 32 to 63   further words
//! 64 DeviceCollective   pattern   rank            communicator, members, sequence, bytes, bus bytes, launch
//! ```

use super::attachment::Value;
use super::fact::Pattern;

const KIND: u8 = 64;

/// One rank's view of the operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceCollective {
    /// The same in all its members.
    pub communicator: u64,
    /// How many it has.
    pub members: u32,
    /// This one's number among them.
    pub rank: u32,
    /// How many operations of this name came before on the communicator.
    pub sequence: u64,
    /// A send and a receive are [`Pattern::Loose`], and each rank counts its own.
    pub pattern: Pattern,
    /// The size of its larger buffer.
    pub bytes: u64,
    /// The least that must cross each rank's link for that.
    pub bus_bytes: u64,
    /// The id of its kernel's launch; 0 if that is not known.
    pub launch: u64,
}

impl DeviceCollective {
    /// The value of its attachment.
    pub fn words(&self) -> [u64; 7] {
        let head = u64::from(KIND) | (self.pattern as u64) << 8 | u64::from(self.rank) << 32;
        [head, self.communicator, self.members.into(), self.sequence, self.bytes, self.bus_bytes, self.launch]
    }

    /// The one that an attachment is, if any.
    pub fn in_attachment(value: Value<'_>) -> Option<Self> {
        let Value::Fact(&[head, communicator, members, sequence, bytes, bus_bytes, launch, ..]) = value
        else {
            return None;
        };
        let patterns = [Pattern::All, Pattern::FromRoot, Pattern::ToRoot, Pattern::Loose];
        let pattern = patterns.into_iter().find(|&it| head as u8 == KIND && it as u8 == (head >> 8) as u8)?;
        let (members, rank) = (members as u32, (head >> 32) as u32);
        Some(Self { communicator, members, rank, sequence, pattern, bytes, bus_bytes, launch })
    }
}
