//! Fields: the values that a region or a mark carries into the trace.

use std::borrow::Cow;
use std::fmt::{self, Write};

use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::name::{TEXT_LIMIT, USER};
use omnitrace_journal::format::record::Kind;
use omnitrace_journal::format::tally::Tally;
use smallvec::SmallVec;

use super::region::Region;
use crate::link::{self, Handle, Slot};

/// The name of a field.
#[derive(Debug)]
pub struct Key(Slot, &'static str);

impl Key {
    /// A key with this text.
    pub const fn new(text: &'static str) -> Self {
        Self(Slot::new(), text)
    }

    #[inline]
    pub(crate) fn id(&self) -> Option<u32> {
        self.0.get_or(|| link::intern(USER, self.1.as_bytes())).map(Handle::id)
    }
}

/// An event that is about to be recorded.
#[derive(Debug)]
pub struct Fields {
    pub(super) name: Handle,
    attachments: Attachments,
}

impl Fields {
    #[inline(always)]
    pub(super) fn new(name: Handle) -> Self {
        Self { name, attachments: Attachments::default() }
    }

    /// Adds a number, a boolean or a string.
    #[inline]
    pub fn add(&mut self, key: &Key, value: &(impl Field + ?Sized)) {
        if let Some(key) = key.id() {
            push_argument(&mut self.attachments, key, value.value());
        }
    }

    /// Adds what `Debug` or `Display` makes of a value.
    pub fn add_formatted(&mut self, key: &Key, value: fmt::Arguments<'_>) {
        if let Some(key) = key.id() {
            push_formatted(&mut self.attachments, key, value);
        }
    }

    #[inline(always)]
    pub(super) fn words(&self) -> &[u64] {
        self.attachments.words()
    }

    /// Begins the region.
    #[inline]
    pub fn enter(&self) -> Region {
        Region::new(link::begin_with(self.name, self.attachments.words()))
    }

    /// Records the mark.
    #[inline]
    pub fn mark(&self) {
        link::event(Kind::MARK, self.name, self.attachments.words());
    }
}

/// Appends an argument. A string past the limit is cut, and counted.
#[inline]
pub fn push_argument(attachments: &mut Attachments, key: u32, mut value: Value<'_>) {
    if let Value::Text(text) = &mut value
        && text.len() > TEXT_LIMIT
    {
        link::count(Tally::CUT_TEXTS);
        *text = &text[..TEXT_LIMIT];
    }
    attachments.push(key, value);
}

/// Appends a string argument. Formatting stops at the limit.
pub fn push_formatted(attachments: &mut Attachments, key: u32, value: fmt::Arguments<'_>) {
    struct Bounded(SmallVec<[u8; 256]>);
    impl Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.extend_from_slice(&text.as_bytes()[..text.len().min(TEXT_LIMIT + 1 - self.0.len())]);
            if self.0.len() > TEXT_LIMIT { Err(fmt::Error) } else { Ok(()) }
        }
    }
    let mut text = Bounded(SmallVec::new());
    text.write_fmt(value).ok();
    push_argument(attachments, key, Value::Text(&text.0));
}

/// A value that can be a field as it is.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field as it is",
    label = "not a number, a boolean or a string",
    note = "write `?value` to record it with `Debug`, or `%value` with `Display`"
)]
pub trait Field {
    /// How it is stored.
    fn value(&self) -> Value<'_>;
}

macro_rules! fields {
    ($($($type:ty),+ => |$it:ident| $value:expr;)+) => {$($(
        #[diagnostic::do_not_recommend]
        impl Field for $type {
            #[inline]
            #[allow(clippy::unnecessary_cast)]
            fn value(&self) -> Value<'_> {
                let $it = self;
                $value
            }
        }
    )+)+};
}

fields! {
    i8, i16, i32, i64, isize => |it| Value::Int(*it as i64);
    u8, u16, u32, u64, usize => |it| Value::Uint(*it as u64);
    i128 => |it| i64::try_from(*it).map_or(Value::Float(*it as f64), Value::Int);
    u128 => |it| u64::try_from(*it).map_or(Value::Float(*it as f64), Value::Uint);
    f32, f64 => |it| Value::Float(*it as f64);
    bool => |it| Value::Bool(*it);
    str, String, Cow<'_, str>, Box<str>, std::rc::Rc<str>, std::sync::Arc<str> => |it| Value::Text(it.as_bytes());
}

#[diagnostic::do_not_recommend]
impl<T: Field + ?Sized> Field for &T {
    fn value(&self) -> Value<'_> {
        T::value(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Field + ?Sized> Field for &mut T {
    fn value(&self) -> Value<'_> {
        T::value(self)
    }
}

/// A value that a counter can take.
#[diagnostic::on_unimplemented(message = "a counter takes a number, and `{Self}` is none")]
pub trait Number {
    /// How it is stored.
    fn to_f64(&self) -> f64;
}

macro_rules! numbers {
    ($($type:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl Number for $type {
            #[inline]
            fn to_f64(&self) -> f64 {
                *self as f64
            }
        }
    )+};
}

numbers!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f32, f64);

#[diagnostic::do_not_recommend]
impl<T: Number> Number for &T {
    fn to_f64(&self) -> f64 {
        T::to_f64(self)
    }
}
