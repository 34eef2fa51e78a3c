//! Attachments: the arguments, metrics and flows in a long record's payload.
//!
//! ```text
//! 63             32 31           8 7      0
//! | value bytes    | key: name id | type   |
//! | value, padded to whole words ...       |
//! ```
//!
//! A reader skips types that it does not know.

use smallvec::SmallVec;

/// The value of one attachment.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// A signed argument.
    Int(i64),
    /// An unsigned argument.
    Uint(u64),
    /// A floating-point argument.
    Float(f64),
    /// A boolean argument.
    Bool(bool),
    /// An address as an argument.
    Pointer(u64),
    /// A string argument; not always UTF-8.
    Text(&'a [u8]),
    /// On an end: what a component measured. The key's name declares the unit and the merge rule.
    Metric(f64),
    /// The slice is a step of the flow with this id, which is unique in the process.
    Flow(u64),
    /// The slice is the last step of the flow with this id.
    FlowEnd(u64),
    /// On an end: the slice went on with a call that was already counted.
    Resumed,
    /// First on a mark: its text, which has no name id. The mark's name, which is also the key, gives only its category.
    Title(&'a [u8]),
    /// What a wrapper saw of a call: the words of a [`Fact`](super::fact::Fact). Its key is 0 and names nothing.
    Fact(&'a [u64]),
    /// On an end: the slice was a later poll of the future with this id.
    Poll(u64),
    /// On a begin: the slice does work for a call elsewhere. The words are the id of the future there or 0, and then the
    /// name ids of that call's path, from the outermost.
    Context(&'a [u64]),
    /// On a future's end: for how many nanoseconds it was woken and not yet polled.
    Runnable(u64),
    /// First on a future's begin: the ticks at which its life began, if that was before the poll that is open.
    Began(u64),
}

impl Value<'_> {
    /// Whether the program gave it as a field or an annotation.
    pub fn is_argument(&self) -> bool {
        use Value::*;
        matches!(self, Int(_) | Uint(_) | Float(_) | Bool(_) | Pointer(_) | Text(_))
    }
}

/// Attachments being built. A dozen numbers fit without allocation.
#[derive(Debug, Default)]
pub struct Attachments(SmallVec<[u64; 32]>);

impl Attachments {
    /// Appends one attachment.
    #[inline(always)]
    pub fn push(&mut self, key: u32, value: Value<'_>) {
        let head = |code: u64, bytes: usize| (bytes as u64) << 32 | u64::from(key) << 8 | code;
        let (code, word) = match value {
            Value::Int(value) => (1, value as u64),
            Value::Uint(value) => (2, value),
            Value::Float(value) => (3, value.to_bits()),
            Value::Bool(value) => (4, value.into()),
            Value::Pointer(value) => (5, value),
            Value::Text(text) | Value::Title(text) => {
                self.0.push(head(if matches!(value, Value::Text(_)) { 6 } else { 11 }, text.len()));
                let start = self.0.len();
                self.0.resize(start + text.len().div_ceil(8), 0);
                return bytemuck::cast_slice_mut(&mut self.0[start..])[..text.len()].copy_from_slice(text);
            }
            Value::Metric(value) => (7, value.to_bits()),
            Value::Flow(id) => (8, id),
            Value::FlowEnd(id) => (9, id),
            Value::Resumed => return self.0.push(head(10, 0)),
            Value::Fact(words) | Value::Context(words) => {
                self.0.push(head(if matches!(value, Value::Fact(_)) { 12 } else { 14 }, size_of_val(words)));
                return self.extend(words);
            }
            Value::Poll(id) => (13, id),
            Value::Runnable(ns) => (15, ns),
            Value::Began(ticks) => (16, ticks),
        };
        self.0.push(head(code, 8));
        self.0.push(word);
    }

    /// Appends attachments that are already encoded. They are few, and a call of `memmove` would cost more.
    #[inline(always)]
    pub fn extend(&mut self, words: &[u64]) {
        for &word in words {
            self.0.push(word);
        }
    }

    /// The encoded form.
    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.0
    }
}

/// The keys and values in a payload, up to the first one that overruns it.
#[inline]
pub fn decode(mut words: &[u64]) -> impl Iterator<Item = (u32, Value<'_>)> {
    std::iter::from_fn(
        #[inline(always)]
        move || {
            loop {
                let (&head, rest) = words.split_first()?;
                let bytes = (head >> 32) as usize;
                let (body, rest) = rest.split_at_checked(bytes.div_ceil(8))?;
                words = rest;
                let value = match (head as u8, body) {
                    (1, &[word]) => Value::Int(word as i64),
                    (2, &[word]) => Value::Uint(word),
                    (3, &[word]) => Value::Float(f64::from_bits(word)),
                    (4, &[word]) => Value::Bool(word != 0),
                    (5, &[word]) => Value::Pointer(word),
                    (6, _) => Value::Text(&bytemuck::cast_slice(body)[..bytes]),
                    (7, &[word]) => Value::Metric(f64::from_bits(word)),
                    (8, &[word]) => Value::Flow(word),
                    (9, &[word]) => Value::FlowEnd(word),
                    (10, _) => Value::Resumed,
                    (11, _) => Value::Title(&bytemuck::cast_slice(body)[..bytes]),
                    (12, _) => Value::Fact(body),
                    (13, &[word]) => Value::Poll(word),
                    (14, _) => Value::Context(body),
                    (15, &[word]) => Value::Runnable(word),
                    (16, &[word]) => Value::Began(word),
                    _ => continue,
                };
                return Some((head as u32 >> 8, value));
            }
        },
    )
}

/// The first eight arguments of a call's begin and end, with strings cut at 128 bytes.
pub fn first_arguments(payloads: [&[u64]; 2]) -> Attachments {
    let mut kept = Attachments::default();
    for (key, value) in payloads.into_iter().flat_map(decode).filter(|it| it.1.is_argument()).take(8) {
        kept.push(
            key,
            if let Value::Text(text) = value { Value::Text(&text[..text.len().min(128)]) } else { value },
        );
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::{Value::*, *};

    #[test]
    fn every_type_comes_back_and_unknown_types_are_skipped() {
        let values = [
            Int(-1),
            Uint(u64::MAX),
            Float(0.5),
            Bool(true),
            Pointer(16),
            Text(b""),
            Text(b"nine byte"),
            Metric(2.0),
            Flow(3),
            FlowEnd(3),
            Resumed,
            Title(b"mark"),
            Fact(&[1, 2, 3]),
        ];
        let mut attachments = Attachments::default();
        for (key, value) in (0..).zip(values) {
            attachments.push(key, value);
            attachments.extend(&[9 << 32 | 200, 1, 2]);
        }
        assert_eq!(decode(attachments.words()).collect::<Vec<_>>(), (0..).zip(values).collect::<Vec<_>>());
    }
}
