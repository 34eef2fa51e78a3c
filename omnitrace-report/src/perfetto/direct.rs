//! Event packets, written byte by byte. They are nearly all of a trace, and prost takes many times as long.
//!
//! ```text
//! 0a LEN  40 DELTA  50 SEQUENCE  5a LEN  TrackEvent fields...
//! ```

use omnitrace_journal::format::attachment::Value;
use prost::encoding::{encode_varint, encoded_len_varint};

use crate::spool::WINDOW;

pub const SLICE_BEGIN: u32 = 1;
pub const SLICE_END: u32 = 2;
pub const INSTANT: u32 = 3;
pub const COUNTER: u32 = 4;

/// The fields of a `TrackEvent`. Those that are 0 are left out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fields<'a> {
    pub kind: u32,
    pub category: u64,
    pub name: u64,
    /// In place of an interned name.
    pub title: &'a str,
    pub track: u64,
    pub location: u64,
    pub value: Option<f64>,
    /// Made by [`annotation`].
    pub annotations: &'a [u8],
    /// Made by [`flow`].
    pub flows: &'a [u8],
}

fn number(out: &mut Vec<u8>, field: u64, value: u64) {
    encode_varint(field << 3, out);
    encode_varint(value, out);
}

fn fixed(out: &mut Vec<u8>, field: u64, bits: u64) {
    encode_varint(field << 3 | 1, out);
    out.extend(bits.to_le_bytes());
}

/// Writes a field whose content `fill` appends. The length is nearly always one byte.
fn nested(out: &mut Vec<u8>, field: u8, fill: impl FnOnce(&mut Vec<u8>)) {
    out.extend([field << 3 | 2, 0]);
    let start = out.len();
    fill(out);
    match out.len() - start {
        length @ ..0x80 => out[start - 1] = length as u8,
        length => {
            let mut bytes = Vec::with_capacity(encoded_len_varint(length as u64));
            encode_varint(length as u64, &mut bytes);
            out.splice(start - 1..start, bytes);
        }
    }
}

/// Appends one `debug_annotations` entry, if the value is an argument.
pub fn annotation(out: &mut Vec<u8>, key: u64, value: Value<'_>) {
    let mut entry = |value: &dyn Fn(&mut Vec<u8>)| {
        nested(out, 4, |out| {
            number(out, 1, key);
            value(out);
        })
    };
    match value {
        Value::Bool(value) => entry(&|out| number(out, 2, value.into())),
        Value::Uint(value) => entry(&|out| number(out, 3, value)),
        Value::Int(value) => entry(&|out| number(out, 4, value as u64)),
        Value::Float(value) => entry(&|out| fixed(out, 5, value.to_bits())),
        Value::Text(text) => {
            entry(&|out| nested(out, 6, |out| out.extend(String::from_utf8_lossy(text).as_bytes())))
        }
        Value::Pointer(value) => entry(&|out| number(out, 7, value)),
        _ => {}
    }
}

/// Appends one `flow_ids` or `terminating_flow_ids` entry.
pub fn flow(out: &mut Vec<u8>, id: u64, last: bool) {
    fixed(out, if last { 48 } else { 47 }, id);
}

/// Appends the part of a packet that follows its time stamp.
fn tail(out: &mut Vec<u8>, sequence: u32, fields: &Fields) {
    let optional = |out: &mut Vec<u8>, field, value| {
        if value != 0 {
            number(out, field, value);
        }
    };
    number(out, 10, sequence.into());
    nested(out, 11, |out| {
        optional(out, 3, fields.category);
        out.extend_from_slice(fields.annotations);
        number(out, 9, fields.kind.into());
        optional(out, 10, fields.name);
        optional(out, 11, fields.track);
        if !fields.title.is_empty() {
            encode_varint(23 << 3 | 2, out);
            encode_varint(fields.title.len() as u64, out);
            out.extend(fields.title.as_bytes());
        }
        optional(out, 34, fields.location);
        if let Some(value) = fields.value {
            fixed(out, 44, value.to_bits());
        }
        out.extend_from_slice(fields.flows);
    });
}

/// Appends a whole packet.
pub fn packet(out: &mut Vec<u8>, delta_ns: u64, sequence: u32, fields: &Fields) {
    nested(out, 1, |out| {
        number(out, 8, delta_ns);
        tail(out, sequence, fields);
    });
}

/// A packet but for its time stamp, ready to be copied. For plain slices, whose fields always fit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Template {
    bytes: [u8; 31],
    length: u8,
}

impl Template {
    pub fn new(sequence: u32, fields: &Fields, scratch: &mut Vec<u8>) -> Self {
        scratch.clear();
        tail(scratch, sequence, fields);
        let mut template = Self { length: scratch.len() as u8, ..Self::default() };
        template.bytes[..scratch.len()].copy_from_slice(scratch);
        template
    }

    /// Writes the packet, and returns its size.
    #[inline(always)]
    pub fn stamp(&self, out: &mut [u8; WINDOW], delta_ns: u64) -> usize {
        let mut at = 3;
        if delta_ns < 1 << 14 {
            // Real programs mix one-byte and two-byte deltas at random, so this takes no branch on it.
            let long = delta_ns >= 1 << 7;
            out[3] = delta_ns as u8 & 0x7f | u8::from(long) << 7;
            out[4] = (delta_ns >> 7) as u8;
            at += 1 + usize::from(long);
        } else {
            let mut rest = &mut out[at..];
            encode_varint(delta_ns, &mut rest);
            at += encoded_len_varint(delta_ns);
        }
        out[at & 15..][..31].copy_from_slice(&self.bytes);
        let size = at + usize::from(self.length);
        out[..3].copy_from_slice(&[0x0a, size as u8 - 2, 0x40]);
        size
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::super::packets::{DebugAnnotation, Trace, TracePacket, TrackEvent};
    use super::*;

    fn by_prost(delta_ns: u64, sequence: u32, event: TrackEvent) -> Vec<u8> {
        let packet = TracePacket {
            timestamp: Some(delta_ns),
            trusted_packet_sequence_id: sequence,
            track_event: Some(event),
            ..Default::default()
        };
        Trace { packet: vec![packet] }.encode_to_vec()
    }

    #[test]
    fn templates_match_prost_at_every_varint_length() {
        for delta in (0..64).flat_map(|bits| [(1 << bits) - 1, 1 << bits]) {
            for (sequence, id) in [(1, 1), (128, 127), (u32::MAX, 1 << 22)] {
                let fields =
                    Fields { kind: SLICE_BEGIN, category: id, name: id, location: id, ..Fields::default() };
                let mut window = [0xff; WINDOW];
                let size = Template::new(sequence, &fields, &mut Vec::new()).stamp(&mut window, delta);
                let event = TrackEvent {
                    r#type: SLICE_BEGIN,
                    category_iids: vec![id],
                    name_iid: id,
                    source_location_iid: id,
                    ..Default::default()
                };
                assert_eq!(window[..size], by_prost(delta, sequence, event));
            }
        }
    }

    #[test]
    fn packets_with_every_field_match_prost() {
        let long = "é".repeat(9000);
        let entry = || DebugAnnotation { name_iid: 300, ..Default::default() };
        let (values, debug_annotations): (Vec<_>, Vec<_>) = [
            (Value::Bool(false), DebugAnnotation { bool_value: Some(false), ..entry() }),
            (Value::Uint(u64::MAX), DebugAnnotation { uint_value: Some(u64::MAX), ..entry() }),
            (Value::Int(-2), DebugAnnotation { int_value: Some(-2), ..entry() }),
            (Value::Float(0.0), DebugAnnotation { double_value: Some(0.0), ..entry() }),
            (Value::Text(long.as_bytes()), DebugAnnotation { string_value: Some(long.clone()), ..entry() }),
            (Value::Text(b"\xff"), DebugAnnotation { string_value: Some("\u{fffd}".into()), ..entry() }),
            (Value::Pointer(8), DebugAnnotation { pointer_value: Some(8), ..entry() }),
        ]
        .into_iter()
        .unzip();
        let (mut annotations, mut flows, mut out) = (Vec::new(), Vec::new(), Vec::new());
        values.into_iter().for_each(|value| annotation(&mut annotations, 300, value));
        flow(&mut flows, 5, false);
        flow(&mut flows, 6, true);
        let (annotations, flows) = (&annotations[..], &flows[..]);
        let fields = Fields {
            kind: COUNTER,
            track: u64::MAX,
            value: Some(-0.5),
            annotations,
            flows,
            ..Fields::default()
        };
        packet(&mut out, 7, 2, &fields);
        let event = TrackEvent {
            r#type: COUNTER,
            track_uuid: u64::MAX,
            double_counter_value: Some(-0.5),
            debug_annotations,
            flow_ids: vec![5],
            terminating_flow_ids: vec![6],
            ..Default::default()
        };
        assert_eq!(out, by_prost(7, 2, event));
    }
}
