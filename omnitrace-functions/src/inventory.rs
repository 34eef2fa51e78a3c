//! A binary's stretches of code, from its unwind tables and its symbols. Even a stripped one keeps the tables.

use std::ops::Range;

use gimli::CallFrameInstruction::*;
use gimli::{BaseAddresses, CieOrFde, EhFrame, EndianSlice, LittleEndian, UnwindSection};
use object::{Object, ObjectSection};
use omnitrace_symbols::SymbolTable;

use crate::binary::{Elf, Image, Unfit};

type Slice<'a> = EndianSlice<'a, LittleEndian>;

/// Where a frame ends: at an offset from a register, by DWARF's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameEnd {
    pub register: u16,
    pub offset: i32,
}

impl FrameEnd {
    const UNUSUAL: Self = Self { register: u16::MAX, offset: 0 };
}

/// A function, or a part that the compiler has split off from one.
pub struct Stretch<'a> {
    pub range: Range<u64>,
    pub symbol: Option<&'a str>,
    /// Its place in the unwind tables, which keep the compiler's order. None if it is not in them.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    pub order: Option<usize>,
    /// Its entries in [`Inventory::rows`].
    pub rows: Range<usize>,
}

pub struct Inventory<'a> {
    /// In the order of addresses.
    pub stretches: Vec<Stretch<'a>>,
    /// The ends of frames, each from an address on.
    pub rows: Vec<(u64, FrameEnd)>,
}

impl<'a> Inventory<'a> {
    /// `is_idle` says whether some instructions do nothing. Older compilers start a table only after those.
    pub fn of(
        file: &Elf,
        image: &Image,
        symbols: &'a SymbolTable,
        is_idle: fn(&[u8]) -> bool,
    ) -> Result<Self, Unfit> {
        let mut all = Self { stretches: Vec::new(), rows: Vec::new() };
        if let Some(section) = file.section_by_name(".eh_frame") {
            let unreadable = |error| Unfit::damaged(format!("its unwind tables cannot be read: {error}"));
            all.read_tables(section.address(), section.data()?).map_err(unreadable)?;
        }
        let is_code = |range: &Range<u64>| image.section(range.start).is_some_and(|it| range.end <= it.end);
        all.stretches.retain(|it| !it.range.is_empty() && is_code(&it.range));
        all.stretches.sort_by_key(|it| it.range.start);
        all.stretches.dedup_by_key(|it| it.range.start);
        let (mut at, mut without_table) = (0, Vec::new());
        for (start, size, name) in symbols.functions() {
            let range = start..start.saturating_add(size);
            at += all.stretches[at..].iter().take_while(|it| it.range.start < start).count();
            match all.stretches.get_mut(at) {
                Some(it)
                    if it.symbol.is_none()
                        && range.contains(&it.range.start)
                        && is_idle(image.bytes(start..it.range.start)) =>
                {
                    (it.range.start, it.symbol) = (start, Some(name));
                }
                _ if is_code(&range) => {
                    without_table.push(Stretch { range, symbol: Some(name), order: None, rows: 0..0 })
                }
                _ => {}
            }
        }
        all.stretches.extend(without_table);
        all.stretches.sort_by_key(|it| it.range.start);
        Ok(all)
    }

    /// Where a stretch's frame ends as it is entered.
    pub fn first_frame_end(&self, stretch: &Stretch) -> Option<FrameEnd> {
        self.rows[stretch.rows.clone()].first().map(|it| it.1)
    }

    fn read_tables(&mut self, address: u64, bytes: &[u8]) -> gimli::Result<()> {
        let (mut tables, bases) =
            (EhFrame::new(bytes, LittleEndian), BaseAddresses::default().set_eh_frame(address));
        tables.set_vendor(if cfg!(target_arch = "aarch64") {
            gimli::Vendor::AArch64
        } else {
            gimli::Vendor::Default
        });
        let mut entries = tables.entries(&bases);
        while let Some(entry) = entries.next()? {
            let CieOrFde::Fde(entry) = entry else { continue };
            let (entry, first_row) = (entry.parse(EhFrame::cie_from_offset)?, self.rows.len());
            if entry.is_signal_trampoline() || self.read_rows(&entry, &tables, &bases).is_err() {
                self.rows.truncate(first_row);
                self.rows.push((0, FrameEnd::UNUSUAL));
            }
            let (range, order) = (entry.initial_address()..entry.end_address(), Some(self.stretches.len()));
            self.stretches.push(Stretch { range, symbol: None, order, rows: first_row..self.rows.len() });
        }
        Ok(())
    }

    /// gimli's own rows have every register, and take several times as long.
    fn read_rows(
        &mut self,
        entry: &gimli::FrameDescriptionEntry<Slice>,
        tables: &EhFrame<Slice>,
        bases: &BaseAddresses,
    ) -> gimli::Result<()> {
        let (common, first_row) = (entry.cie(), self.rows.len());
        let (mut at, mut end, mut remembered) = (entry.initial_address(), FrameEnd::UNUSUAL, Vec::new());
        let scaled = |offset: i64| offset.wrapping_mul(common.data_alignment_factor()) as i32;
        let mut has_return_address = true;
        for mut instructions in [common.instructions(tables, bases), entry.instructions(tables, bases)] {
            while let Some(instruction) = instructions.next()? {
                let from = at;
                match instruction {
                    SetLoc { address } => at = address,
                    AdvanceLoc { delta } => {
                        at = at.wrapping_add(common.code_alignment_factor().wrapping_mul(delta.into()))
                    }
                    DefCfa { register, offset } => {
                        end = FrameEnd { register: register.0, offset: offset as i32 }
                    }
                    DefCfaSf { register, factored_offset } => {
                        end = FrameEnd { register: register.0, offset: scaled(factored_offset) }
                    }
                    DefCfaRegister { register } => end.register = register.0,
                    DefCfaOffset { offset } => end.offset = offset as i32,
                    DefCfaOffsetSf { factored_offset } => end.offset = scaled(factored_offset),
                    DefCfaExpression { .. } => end = FrameEnd::UNUSUAL,
                    RememberState => remembered.push(end),
                    RestoreState => end = remembered.pop().unwrap_or(FrameEnd::UNUSUAL),
                    Undefined { register }
                    | Register { dest_register: register, .. }
                    | Expression { register, .. }
                    | ValExpression { register, .. } => {
                        has_return_address &=
                            register != common.return_address_register() || self.rows.len() > first_row;
                    }
                    _ => {}
                }
                if at != from && self.rows[first_row..].last().is_none_or(|it| it.1 != end) {
                    self.rows.push((from, end));
                }
            }
        }
        self.rows.push((at, end));
        if !has_return_address {
            self.rows[first_row].1 = FrameEnd::UNUSUAL;
        }
        Ok(())
    }
}

/// What a CPU's module has found out about a stretch.
pub struct Verdict {
    pub instructions: u32,
    /// None for a part of another function.
    pub patch: Option<Result<crate::function::Patch, crate::function::Reason>>,
}

impl Stretch<'_> {
    /// Whether its name says that it is a part of another function, which jumps to it.
    pub fn is_named_as_part(&self) -> bool {
        self.symbol.is_some_and(|it| {
            it.split('.').skip(1).any(|it| ["cold", "eh"].contains(&it)) && !is_outlined(it)
        })
    }
}

/// LLVM can also make a cold part a function of its own, and calls it `f.cold.1`. Old GCCs number theirs too, but those are
/// told by their frames or by the jumps to them.
fn is_outlined(symbol: &str) -> bool {
    symbol.rsplit_once(".cold.").is_some_and(|it| it.1.parse::<u32>().is_ok())
}
