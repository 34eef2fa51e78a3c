//! Where values from C become Rust values, and where panics stop.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::panic::{AssertUnwindSafe, catch_unwind};

use omnitrace_core::foreign::{self, Status};
use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::name::USER;
use omnitrace_journal::format::tally::Tally;

use crate::categories::omnitrace_annotation;
use crate::types::OMNITRACE_USER_ERROR::OMNITRACE_USER_ERROR_INTERNAL;

/// C can pass any number as an enum, so enums enter as integers. The headers give these the enums' names.
pub type Category = c_uint;
pub type ConfigureMode = c_uint;

/// Runs the body of an exported function.
#[inline(always)]
pub fn entry(body: impl FnOnce() -> Status) -> c_int {
    catch_unwind(AssertUnwindSafe(body)).map_or(OMNITRACE_USER_ERROR_INTERNAL as c_int, |status| status.0)
}

/// A C string's bytes. NULL reads as empty.
#[inline(always)]
pub unsafe fn bytes<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: the caller passes NULL or a C string.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

/// The bytes of a string with a length. NULL reads as empty.
#[inline(always)]
pub unsafe fn counted_bytes<'a>(text: *const c_char, length: usize) -> &'a [u8] {
    // SAFETY: the caller passes NULL or this many bytes.
    if text.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(text.cast(), length) } }
}

/// A Fortran string without its trailing blanks, nor the NUL that Fortran code often adds out of habit.
#[inline(always)]
pub fn unpadded(mut text: &[u8]) -> &[u8] {
    // A blank and a NUL differ in one bit.
    while let Some((start, &last)) = text.split_last_chunk() {
        match u64::from_le_bytes(last) & !u64::from_le_bytes([b' '; 8]) {
            0 => text = start,
            rest => return &text[..text.len() - rest.leading_zeros() as usize / 8],
        }
    }
    while let [start @ .., b' ' | 0] = text {
        text = start;
    }
    text
}

/// An array of annotations, as C passes it.
#[derive(Clone, Copy)]
pub struct Annotations(*const omnitrace_annotation, usize);

impl Annotations {
    pub const NONE: Self = Self(std::ptr::null(), 0);

    /// The array, and all that it points to, must stay valid while the result is used.
    pub unsafe fn new(first: *const omnitrace_annotation, count: usize) -> Self {
        Self(first, count)
    }

    /// Copies the valid ones, and says whether all were.
    #[inline]
    pub fn encode(self, into: &mut Attachments) -> Status {
        let mut status = Status::DONE;
        let mut refuse = || {
            foreign::count(Tally::SKIPPED_ARGUMENTS);
            status = Status::BAD_VALUE;
        };
        let list = match self {
            Self(_, 0) => &[],
            Self(first, _) if first.is_null() => {
                refuse();
                &[]
            }
            // SAFETY: promised to `new`.
            Self(first, count) => unsafe { std::slice::from_raw_parts(first, count) },
        };
        for annotation in list.iter().filter(|it| !it.name.is_null() && !it.value.is_null() && it.r#type != 0)
        {
            // SAFETY: promised to `new`.
            match unsafe { (value(annotation), bytes(annotation.name)) } {
                (Some(value), name @ [_, ..]) => {
                    if let Some(key) = foreign::intern(USER, name) {
                        foreign::push_argument(into, key.id(), value);
                    }
                }
                _ => refuse(),
            }
        }
        status
    }
}

/// The numbers are those of `OMNITRACE_ANNOTATION_TYPE`.
unsafe fn value(annotation: &omnitrace_annotation) -> Option<Value<'_>> {
    let at = annotation.value;
    // SAFETY: the caller vouches that the value has the type that the annotation names.
    Some(unsafe {
        match annotation.r#type {
            1 => Value::Text(bytes(at.cast())),
            2 => Value::Uint(at.cast::<usize>().read_unaligned() as u64),
            3 => Value::Int(at.cast::<i64>().read_unaligned()),
            4 => Value::Uint(at.cast::<u64>().read_unaligned()),
            5 => Value::Float(at.cast::<f64>().read_unaligned()),
            6 => Value::Pointer(at.addr() as u64),
            7 => Value::Int(at.cast::<i32>().read_unaligned().into()),
            8 => Value::Uint(at.cast::<u32>().read_unaligned().into()),
            9 => Value::Float(at.cast::<f32>().read_unaligned().into()),
            10 => Value::Int(at.cast::<i16>().read_unaligned().into()),
            11 => Value::Uint(at.cast::<u16>().read_unaligned().into()),
            _ => return None,
        }
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn padding_of_any_length_is_dropped() {
        for (length, blanks) in (0..20).flat_map(|length| (0..20).map(move |blanks| (length, blanks))) {
            let name = &b"a b\x01c!d`e\xa0fghijklmnopq"[..length];
            let wanted = name.strip_suffix(b" ").unwrap_or(name);
            for end in ["", "\0"] {
                assert_eq!(super::unpadded(&[name, &b" ".repeat(blanks), end.as_bytes()].concat()), wanted);
            }
        }
    }
}
