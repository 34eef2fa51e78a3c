//! The types of a payload's entries.

use omnitrace_journal::format::attachment::Value;
use omnitrace_sys::nvtx_extensions::*;

use super::schemas::{self, Schema, Structure};

/// Each number is a size in bytes.
#[derive(Clone, Copy)]
pub enum Type {
    Signed(usize),
    Unsigned(usize),
    Float(usize),
    /// The high half of an `f32`.
    BrainFloat,
    Address,
    /// One unit of a string.
    Character(usize),
    RegisteredString,
    Registered(&'static Schema),
}

impl Type {
    #[rustfmt::skip]
    pub fn of(domain: usize, kind: u64) -> Option<Self> {
        Some(match kind {
            NVTX_PAYLOAD_ENTRY_TYPE_CHAR | NVTX_PAYLOAD_ENTRY_TYPE_INT8 => Self::Signed(1),
            NVTX_PAYLOAD_ENTRY_TYPE_SHORT | NVTX_PAYLOAD_ENTRY_TYPE_INT16 => Self::Signed(2),
            NVTX_PAYLOAD_ENTRY_TYPE_INT | NVTX_PAYLOAD_ENTRY_TYPE_INT32 => Self::Signed(4),
            NVTX_PAYLOAD_ENTRY_TYPE_LONG | NVTX_PAYLOAD_ENTRY_TYPE_LONGLONG
            | NVTX_PAYLOAD_ENTRY_TYPE_INT64 => Self::Signed(8),
            NVTX_PAYLOAD_ENTRY_TYPE_INT128 => Self::Signed(16),
            NVTX_PAYLOAD_ENTRY_TYPE_UCHAR | NVTX_PAYLOAD_ENTRY_TYPE_UINT8
            | NVTX_PAYLOAD_ENTRY_TYPE_BYTE | NVTX_PAYLOAD_ENTRY_TYPE_CHAR8 => Self::Unsigned(1),
            NVTX_PAYLOAD_ENTRY_TYPE_USHORT | NVTX_PAYLOAD_ENTRY_TYPE_UINT16
            | NVTX_PAYLOAD_ENTRY_TYPE_CHAR16 => Self::Unsigned(2),
            NVTX_PAYLOAD_ENTRY_TYPE_UINT | NVTX_PAYLOAD_ENTRY_TYPE_UINT32
            | NVTX_PAYLOAD_ENTRY_TYPE_WCHAR | NVTX_PAYLOAD_ENTRY_TYPE_CHAR32
            | NVTX_PAYLOAD_ENTRY_TYPE_CATEGORY | NVTX_PAYLOAD_ENTRY_TYPE_COLOR_ARGB
            | NVTX_PAYLOAD_ENTRY_TYPE_PID_UINT32 | NVTX_PAYLOAD_ENTRY_TYPE_TID_UINT32 => Self::Unsigned(4),
            NVTX_PAYLOAD_ENTRY_TYPE_ULONG | NVTX_PAYLOAD_ENTRY_TYPE_ULONGLONG
            | NVTX_PAYLOAD_ENTRY_TYPE_UINT64 | NVTX_PAYLOAD_ENTRY_TYPE_SIZE
            | NVTX_PAYLOAD_ENTRY_TYPE_RANGE_ID | NVTX_PAYLOAD_ENTRY_TYPE_SCOPE_ID
            | NVTX_PAYLOAD_ENTRY_TYPE_PID_UINT64 | NVTX_PAYLOAD_ENTRY_TYPE_TID_UINT64 => Self::Unsigned(8),
            NVTX_PAYLOAD_ENTRY_TYPE_UINT128 => Self::Unsigned(16),
            NVTX_PAYLOAD_ENTRY_TYPE_FLOAT16 => Self::Float(2),
            NVTX_PAYLOAD_ENTRY_TYPE_BF16 => Self::BrainFloat,
            NVTX_PAYLOAD_ENTRY_TYPE_FLOAT | NVTX_PAYLOAD_ENTRY_TYPE_FLOAT32
            | NVTX_PAYLOAD_ENTRY_TYPE_TF32 => Self::Float(4),
            NVTX_PAYLOAD_ENTRY_TYPE_DOUBLE | NVTX_PAYLOAD_ENTRY_TYPE_FLOAT64 => Self::Float(8),
            NVTX_PAYLOAD_ENTRY_TYPE_LONGDOUBLE | NVTX_PAYLOAD_ENTRY_TYPE_FLOAT128 => Self::Float(16),
            NVTX_PAYLOAD_ENTRY_TYPE_ADDRESS => Self::Address,
            NVTX_PAYLOAD_ENTRY_TYPE_CSTRING | NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF8 => Self::Character(1),
            NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF16 => Self::Character(2),
            NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF32 => Self::Character(4),
            NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE => Self::RegisteredString,
            _ => Self::Registered(schemas::find(domain, kind)?),
        })
    }

    /// 0 if it varies.
    pub fn size(self) -> usize {
        match self {
            Self::Signed(size) | Self::Unsigned(size) | Self::Float(size) | Self::Character(size) => size,
            Self::BrainFloat => 2,
            Self::Address | Self::RegisteredString => size_of::<usize>(),
            Self::Registered(&Schema::Structure(Structure { size, .. }) | &Schema::Enumeration(size, _)) => {
                size
            }
        }
    }

    /// The value in exactly its bytes, if it is a number of at most 64 bits.
    pub fn number(self, data: &[u8]) -> Option<Value<'static>> {
        let (word, unused_bits) = (word(data)?, 64 - 8 * data.len());
        Some(match self {
            Self::Signed(_) => Value::Int((word as i64) << unused_bits >> unused_bits),
            Self::Unsigned(_) | Self::Registered(Schema::Enumeration(..)) => Value::Uint(word),
            Self::BrainFloat => Value::Float(f32::from_bits((word as u32) << 16).into()),
            Self::Float(2) => Value::Float(half(word)),
            Self::Float(4) => Value::Float(f32::from_bits(word as u32).into()),
            Self::Float(_) => Value::Float(f64::from_bits(word)),
            Self::Address => Value::Pointer(word),
            _ => return None,
        })
    }

    /// The product of the integers, as an array's dimensions give its length. One below 0 counts as 0.
    pub fn product(self, data: &[u8]) -> Option<usize> {
        data.chunks_exact(self.size().max(1)).try_fold(1usize, |product, it| match self.number(it)? {
            Value::Int(factor) => product.checked_mul(factor.max(0) as usize),
            Value::Uint(factor) => product.checked_mul(factor as usize),
            _ => None,
        })
    }
}

pub fn word(data: &[u8]) -> Option<u64> {
    let mut word = [0; 8];
    word.get_mut(..data.len()).filter(|it| !it.is_empty())?.copy_from_slice(data);
    Some(u64::from_le_bytes(word))
}

/// IEEE 754's binary16.
fn half(bits: u64) -> f64 {
    let (exponent, fraction) = ((bits >> 10 & 31) as i32, (bits & 1023) as f64 / 1024.0);
    let magnitude = match exponent {
        0 => fraction / f64::from(1 << 14),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1.0 + fraction) * f64::from(1 << exponent) / f64::from(1 << 15),
    };
    if bits >> 15 == 0 { magnitude } else { -magnitude }
}
