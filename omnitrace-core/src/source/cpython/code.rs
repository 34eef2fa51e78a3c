//! What a frame runs: the name and the file of its code object, and the line.

use super::interpreter::Interpreter;
use super::layout::{BYTES_DATA, Calls, LENGTH, OWNED_BY_GENERATOR, STRING_STATE, TYPE};
use super::lines;
use crate::source::memory::Reader;

/// Room for a name and a path together.
pub const TEXT_BYTES: usize = 2048;
/// A line that lies further into its table takes too long to find.
const MOST_TABLE_BYTES: u64 = 1 << 20;

/// The value of so many bytes, which lie within one word.
pub(super) fn field(read: &mut impl Reader, address: u64, bytes: u64) -> Option<u64> {
    Some(read(address & !7).ok()? >> (address % 8 * 8) & u64::MAX >> (64 - 8 * bytes))
}

/// The address of an object that has this type and has not been freed.
fn object(read: &mut impl Reader, address: u64, its_type: u64) -> Option<u64> {
    // An allocator puts a pointer in place of the count of references. Flags may stand above the count.
    let count = read(address).ok()?;
    (count as u32 != 0 && (count >> 32) as u16 == 0 && read(address + TYPE) == Ok(its_type))
        .then_some(address)
}

/// So many characters or bytes of a width, from the start of a word.
fn items(read: &mut impl Reader, start: u64, count: u64, width: u64) -> impl Iterator<Item = u32> {
    let mut word = 0;
    (0..count).map_while(move |at| {
        let offset = at * width;
        if offset.is_multiple_of(8) {
            word = read(start + offset).ok()?;
        }
        Some((word >> (offset % 8 * 8) & u64::MAX >> (64 - 8 * width)) as u32)
    })
}

/// UTF-8 that needs no allocation. What it does not use of its last word is zero.
pub struct Text {
    bytes: [u8; TEXT_BYTES],
    length: usize,
}

impl Text {
    pub fn new() -> Self {
        Self { bytes: [0; _], length: 0 }
    }

    pub fn clear(&mut self) {
        self.bytes[..self.length].fill(0);
        self.length = 0;
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    pub fn words(&self) -> impl ExactSizeIterator<Item = u64> {
        self.bytes.as_chunks().0[..self.length.div_ceil(8)].iter().map(|it| u64::from_le_bytes(*it))
    }

    pub fn push(&mut self, bytes: &[u8]) -> Option<()> {
        self.bytes.get_mut(self.length..self.length + bytes.len())?.copy_from_slice(bytes);
        self.length += bytes.len();
        Some(())
    }
}

/// The code of a frame, and how far it has come.
#[derive(Clone, Copy)]
pub struct Running {
    python: &'static Interpreter,
    code: u64,
    /// None before the first.
    instruction: Option<u64>,
    /// Python itself shows no frame that is still being set up.
    pub(super) has_begun: bool,
}

impl Running {
    pub(super) fn of(python: &'static Interpreter, read: &mut impl Reader, frame: u64) -> Option<Self> {
        let layout = python.layout;
        // The low bits are tags from 3.14 on.
        let code = read(frame + layout.frame_code).ok()? & !3;
        let code = object(read, code, python.code_type)?;
        if layout.calls == Calls::OnePerFrame {
            let index = field(read, frame + layout.frame_instruction, 4)? as i32;
            return Some(Self { python, code, instruction: index.try_into().ok(), has_begun: true });
        }
        let pointer = read(frame + layout.frame_instruction).ok()?;
        let index = pointer.wrapping_sub(code + layout.code_instructions) as i64 >> 1;
        (-1..read(code + LENGTH).ok()? as i64).contains(&index).then_some(())?;
        let has_begun = index >= field(read, code + layout.code_first_traceable, 4)? as i64
            || field(read, frame + layout.frame_owner, 1)? == OWNED_BY_GENERATOR;
        Some(Self { python, code, instruction: index.try_into().ok(), has_begun })
    }

    pub fn first_line(&self, read: &mut impl Reader) -> Option<u32> {
        field(read, self.code + self.python.layout.code_first_line, 4).map(|it| it as u32)
    }

    pub fn line(&self, read: &mut impl Reader) -> Option<u32> {
        let (layout, first) = (self.python.layout, self.first_line(read)?);
        let Some(instruction) = self.instruction else { return Some(first) };
        let table = read(self.code + layout.code_lines).ok()?;
        let length = object(read, table, self.python.bytes_type).and_then(|it| read(it + LENGTH).ok())?;
        let table = items(read, table + BYTES_DATA, length.min(MOST_TABLE_BYTES), 1).map(|it| it as u8);
        let distance = match layout.calls {
            Calls::OnePerFrame => lines::in_pairs(table, instruction),
            _ => lines::in_locations(table, instruction),
        };
        // A module starts in line 0.
        (i64::from(first) + distance?).max(1).try_into().ok()
    }

    pub fn push_name(&self, read: &mut impl Reader, text: &mut Text) -> Option<()> {
        self.push_string(read, self.python.layout.code_name, text)
    }

    pub fn push_file(&self, read: &mut impl Reader, text: &mut Text) -> Option<()> {
        self.push_string(read, self.python.layout.code_file, text)
    }

    fn push_string(&self, read: &mut impl Reader, offset: u64, text: &mut Text) -> Option<()> {
        const COMPACT: u64 = 1 << 5;
        const ASCII: u64 = 1 << 6;
        let string = read(self.code + offset).ok()?;
        let string = object(read, string, self.python.string_type)?;
        let (length, state) = (read(string + LENGTH).ok()?, read(string + STRING_STATE).ok()?);
        let (width, [ascii, others]) = (state >> 2 & 7, self.python.layout.string_data);
        if state & COMPACT == 0 || !width.is_power_of_two() || length > TEXT_BYTES as u64 {
            return None;
        }
        if state & ASCII != 0 {
            return (0..length).step_by(8).try_for_each(|at| {
                text.push(&read(string + ascii + at).ok()?.to_le_bytes()[..(length - at).min(8) as usize])
            });
        }
        let mut characters = items(read, string + others, length, width);
        (0..length).try_for_each(|_| {
            let character = char::from_u32(characters.next()?).unwrap_or(char::REPLACEMENT_CHARACTER);
            text.push(character.encode_utf8(&mut [0; 4]).as_bytes())
        })
    }
}
