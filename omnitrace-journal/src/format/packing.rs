//! How a frame of events stores its words: a short record usually takes two to four bytes.
//!
//! ```text
//! payload   number of words: u32, then a block for every 64 words, then zeros up to a whole word
//! block     a column of the words' low halves, then a column of the steps between their high halves
//! column    bytes for each value (1, 2 or 4): u8, then the values
//! ```
//!
//! The first step counts from 0, and steps wrap. Records play no part, so any words come back as they were.
//! Each loop is simple enough to become vector code: packing costs less than the writes that it saves.

use crate::Error;

const BLOCK: usize = 64;

/// Appends the payload for `words` to `out`.
pub fn pack(words: &[u64], out: &mut Vec<u8>) {
    let start = out.len();
    out.extend((words.len() as u32).to_le_bytes());
    let (mut low, mut high, mut steps) = ([0; BLOCK], [0; BLOCK + 1], [0; BLOCK]);
    for block in words.chunks(BLOCK) {
        for ((low, high), &word) in low.iter_mut().zip(&mut high[1..]).zip(block) {
            (*low, *high) = (word as u32, (word >> 32) as u32);
        }
        for (step, pair) in steps.iter_mut().zip(high.windows(2)) {
            *step = pair[1].wrapping_sub(pair[0]);
        }
        high[0] = high[BLOCK];
        put_column(&low[..block.len()], out);
        put_column(&steps[..block.len()], out);
    }
    out.resize(start + (out.len() - start).next_multiple_of(8), 0);
}

#[inline(always)]
fn put_column(values: &[u32], out: &mut Vec<u8>) {
    match values.iter().fold(0, |bits, value| bits | value) {
        ..0x100 => {
            out.push(1);
            out.extend(values.iter().map(|&value| value as u8));
        }
        0x100..0x1_0000 => {
            out.push(2);
            out.extend(values.iter().flat_map(|&value| (value as u16).to_le_bytes()));
        }
        _ => {
            out.push(4);
            out.extend_from_slice(bytemuck::cast_slice(values));
        }
    }
}

/// The words of a payload. `room` is reused from call to call.
pub fn unpack<'a>(payload: &[u64], room: &'a mut Vec<u64>) -> Result<&'a [u64], Error> {
    let mut blocks = || {
        let (&count, mut rest) = bytemuck::cast_slice(payload).split_first_chunk()?;
        let count = Some(u32::from_le_bytes(count) as usize).filter(|&count| count <= rest.len() / 2)?;
        room.resize(room.len().max(count), 0);
        let (mut low, mut steps, mut high) = ([0; BLOCK], [0; BLOCK], 0u32);
        for block in room[..count].chunks_mut(BLOCK) {
            rest = take_column(rest, &mut low[..block.len()])?;
            rest = take_column(rest, &mut steps[..block.len()])?;
            for ((word, low), step) in block.iter_mut().zip(low).zip(steps) {
                high = high.wrapping_add(step);
                *word = u64::from(high) << 32 | u64::from(low);
            }
        }
        Some(count)
    };
    let count = blocks().ok_or(Error::Damaged("events do not unpack"))?;
    Ok(&room[..count])
}

/// Returns the bytes that follow the column.
#[inline(always)]
fn take_column<'a>(bytes: &'a [u8], values: &mut [u32]) -> Option<&'a [u8]> {
    fn widen<const WIDTH: usize>(column: &[u8], values: &mut [u32], read: impl Fn([u8; WIDTH]) -> u32) {
        values.iter_mut().zip(column.as_chunks().0).for_each(|(value, &bytes)| *value = read(bytes));
    }
    let (&width, rest) = bytes.split_first()?;
    let (column, rest) = rest.split_at_checked(usize::from(width) * values.len())?;
    match width {
        1 => widen(column, values, |[byte]| byte.into()),
        2 => widen(column, values, |bytes| u16::from_le_bytes(bytes).into()),
        4 => widen(column, values, u32::from_le_bytes),
        _ => return None,
    }
    Some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_of_every_width_and_number_come_back() {
        for (count, low, step) in [0, 1, 63, 64, 65, 200]
            .into_iter()
            .flat_map(|count| {
                [0xff, 0x100, 0xffff, 0x1_0000, u32::MAX].map(|most| [(count, most, 3), (count, 3, most)])
            })
            .flatten()
        {
            let word = |at: u32| u64::from(at.wrapping_mul(step)) << 32 | u64::from(low - at % 3);
            let (words, mut bytes) = (Vec::from_iter((0..count).map(word)), vec![0; 3]);
            pack(&words, &mut bytes);
            // A write that has failed half way leaves any number of bytes before it.
            assert_eq!(bytes.len() % 8, 3);
            let payload = super::super::codec::pad(&bytes[3..]);
            assert_eq!(unpack(&payload, &mut vec![7; 100]).unwrap(), words);
            assert!(unpack(&payload[..payload.len() - 1], &mut Vec::new()).is_err());
        }
    }
}
