//! What a call of a GPU runtime says of the order of its work. It is a fact of kind 65, on the end of the call.
//!
//! ```text
//! kind             byte 1   bits 32 to 63                further words
//! 65 DeviceOrder   verb     the name of a queue's track  event
//! ```

use super::attachment::Value;

const KIND: u8 = 65;

/// A queue is the id of its track's name, and an event the runtime's handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum DeviceOrder {
    /// From now on the event stands for the work that the queue has been given so far.
    Records { event: u64, queue: u32 },
    /// The queue's later work follows what the event stands for now.
    QueueAwaits { event: u64, queue: u32 },
    /// The call has waited for what the event stands for.
    AwaitsEvent { event: u64 },
    /// The call has waited for the queue's work.
    AwaitsQueue { queue: u32 },
}

impl DeviceOrder {
    /// The value of its attachment.
    pub fn words(&self) -> [u64; 2] {
        let (verb, queue, event) = match *self {
            Self::Records { event, queue } => (1, queue, event),
            Self::QueueAwaits { event, queue } => (2, queue, event),
            Self::AwaitsEvent { event } => (3, 0, event),
            Self::AwaitsQueue { queue } => (4, queue, 0),
        };
        [u64::from(KIND) | verb << 8 | u64::from(queue) << 32, event]
    }

    /// The one that an attachment is, if any.
    pub fn in_attachment(value: Value<'_>) -> Option<Self> {
        let Value::Fact(&[head, event, ..]) = value else { return None };
        let queue = (head >> 32) as u32;
        Some(match (head as u8, (head >> 8) as u8) {
            (KIND, 1) => Self::Records { event, queue },
            (KIND, 2) => Self::QueueAwaits { event, queue },
            (KIND, 3) => Self::AwaitsEvent { event },
            (KIND, 4) => Self::AwaitsQueue { queue },
            _ => return None,
        })
    }
}
