//! The encoding of everything that is not on the hot path: bincode's standard configuration.
//!
//! bincode is positional, so a stored type never changes. Something new goes into a new kind of record or
//! frame. Bytes after a value are ignored.

use serde::{Serialize, de::DeserializeOwned};

use super::FRAME_LIMIT;
use crate::Error;

/// Encodes a value.
pub fn to_bytes(value: &(impl Serialize + ?Sized)) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, bincode::config::standard())
        .expect("stored types hold only what bincode can encode")
}

/// Encodes a value after what `out` holds.
#[inline]
pub fn append(value: &impl Serialize, out: &mut Vec<u8>) {
    bincode::serde::encode_into_std_write(value, out, bincode::config::standard())
        .expect("stored types hold only what bincode can encode");
}

/// Encodes a value as a record's payload.
pub fn to_words(value: &(impl Serialize + ?Sized)) -> Vec<u64> {
    pad(&to_bytes(value))
}

/// Pads encoded bytes to whole words.
pub fn pad(bytes: &[u8]) -> Vec<u64> {
    let mut words = vec![0; bytes.len().div_ceil(8)];
    bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
    words
}

/// Decodes a value.
pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    match bincode::serde::decode_from_slice(bytes, bincode::config::standard().with_limit::<FRAME_LIMIT>()) {
        Ok((value, _)) => Ok(value),
        Err(_) => Err(Error::Damaged("a value does not decode")),
    }
}

/// Decodes a value that this process has encoded, so without a limit. Also gives its length.
#[inline]
pub fn first<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, usize), Error> {
    bincode::serde::decode_from_slice(bytes, bincode::config::standard())
        .map_err(|_| Error::Damaged("a value does not decode"))
}

/// Decodes a record's or a frame's payload.
pub fn from_words<T: DeserializeOwned>(words: &[u64]) -> Result<T, Error> {
    from_bytes(bytemuck::cast_slice(words))
}
