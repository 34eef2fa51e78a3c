//! One pass over all of a binary's instructions, for where they jump and what they do with their frames.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};
use rustc_hash::FxHashSet;

use crate::binary::Image;
use crate::inventory::{FrameEnd, Inventory};

/// The frame's end as a function is entered. 7 is DWARF's number of the stack pointer, and 6 that of `rbp`.
pub const AT_ENTRY: FrameEnd = FrameEnd { register: 7, offset: 8 };

/// A set of addresses in the code.
pub struct Addresses {
    start: u64,
    bits: Vec<u64>,
}

impl Addresses {
    pub fn new(span: Range<u64>) -> Self {
        Self { start: span.start, bits: vec![0; (span.end - span.start).div_ceil(64) as usize] }
    }

    pub fn add(&mut self, address: u64) {
        let at = address.wrapping_sub(self.start);
        self.bits.get_mut((at / 64) as usize).into_iter().for_each(|it| *it |= 1 << (at % 64));
    }

    fn add_all(&mut self, other: &Self) {
        self.bits.iter_mut().zip(&other.bits).for_each(|(ours, theirs)| *ours |= theirs);
    }

    pub fn has(&self, address: u64) -> bool {
        let at = address.wrapping_sub(self.start);
        self.bits.get((at / 64) as usize).is_some_and(|it| it >> (at % 64) & 1 != 0)
    }
}

/// What one stretch does.
#[derive(Clone, Default)]
pub struct Behaviour {
    pub instructions: u32,
    pub is_undecodable: bool,
    pub uses_return_address: bool,
    pub uses_red_zone: bool,
    pub jumps_indirectly: bool,
    /// It jumps to one of its first five bytes that the bit stands for.
    pub jumps_to_own_start: u8,
}

/// A jump that leaves its stretch.
pub struct Jump {
    pub from: usize,
    /// For a jump through a word at a fixed address, that address.
    pub to: u64,
    pub is_conditional: bool,
}

pub struct Survey {
    /// For each stretch.
    pub behaviour: Vec<Behaviour>,
    pub jumps: Vec<Jump>,
    /// Whatever some instruction or table leads to, or takes the address of.
    pub targets: Addresses,
    pub called: Addresses,
    /// Functions that read the flags before they set them, or whose callers do.
    pub passing_flags: FxHashSet<u64>,
}

impl Survey {
    pub fn of(image: &Image, inventory: &Inventory, threads: usize) -> Self {
        /// Less code is not worth a thread.
        const LEAST_BYTES: u64 = 1 << 18;
        let (span, stretches) = (image.span(), &inventory.stretches);
        let share = (span.end - span.start).div_ceil(threads as u64).max(LEAST_BYTES);
        let later = (span.start + share..span.end).step_by(share as usize);
        let firsts = later.map(|address| stretches.partition_point(|it| it.range.start < address));
        let bounds = Vec::from_iter([0].into_iter().chain(firsts).chain([stretches.len()]));
        let part = |at: usize| Self::of_part(image, inventory, bounds[at]..bounds[at + 1]);
        let mut all = std::thread::scope(|scope| {
            let start = |at| (at, std::thread::Builder::new().spawn_scoped(scope, move || part(at)));
            let others = Vec::from_iter((1..bounds.len() - 1).map(start));
            let mut all = part(0);
            for (at, thread) in others {
                all.append(thread.ok().and_then(|it| it.join().ok()).unwrap_or_else(|| part(at)));
            }
            all
        });
        let mut covered = 0;
        for stretch in stretches {
            all.read_gaps(image, covered..stretch.range.start);
            covered = covered.max(stretch.range.end);
        }
        all.read_gaps(image, covered..u64::MAX);
        all
    }

    fn of_part(image: &Image, inventory: &Inventory, stretches: Range<usize>) -> Self {
        let (targets, called) = (Addresses::new(image.span()), Addresses::new(image.span()));
        let (behaviour, jumps, passing_flags) = Default::default();
        let mut part = Self { behaviour, jumps, targets, called, passing_flags };
        for stretch in &inventory.stretches[stretches] {
            let behaviour = part.read(image, stretch.range.clone(), &inventory.rows[stretch.rows.clone()]);
            part.behaviour.push(behaviour);
        }
        part
    }

    /// Adds the survey of the stretches that come next.
    fn append(&mut self, next: Self) {
        self.jumps
            .extend(next.jumps.into_iter().map(|it| Jump { from: it.from + self.behaviour.len(), ..it }));
        self.behaviour.extend(next.behaviour);
        self.targets.add_all(&next.targets);
        self.called.add_all(&next.called);
        self.passing_flags.extend(next.passing_flags);
    }

    /// Code that no table describes can jump too.
    fn read_gaps(&mut self, image: &Image, gap: Range<u64>) {
        let first = image.code.partition_point(|it| it.end <= gap.start);
        for section in image.code[first..].iter().take_while(|it| it.start < gap.end) {
            let range = gap.start.max(section.start)..gap.end.min(section.end);
            let code = Decoder::with_ip(64, image.bytes(range.clone()), range.start, DecoderOptions::NONE);
            code.into_iter()
                .filter(|it| it.op0_kind() == OpKind::NearBranch64)
                .for_each(|it| self.targets.add(it.near_branch_target()));
        }
    }

    fn read(&mut self, image: &Image, range: Range<u64>, mut rows: &[(u64, FrameEnd)]) -> Behaviour {
        let mut decoder = Decoder::with_ip(64, image.bytes(range.clone()), range.start, DecoderOptions::NONE);
        let (mut behaviour, mut it, mut tables) = (Behaviour::default(), Instruction::default(), Vec::new());
        // The function that the flags are from, or for.
        let mut flags_of = Some(range.start);
        while decoder.can_decode() {
            decoder.decode_out(&mut it);
            behaviour.instructions += 1;
            behaviour.is_undecodable |= it.is_invalid();
            while rows.get(1).is_some_and(|next| next.0 <= it.ip()) {
                rows = &rows[1..];
            }
            if let Some(function) = flags_of {
                self.passing_flags.extend((it.rflags_read() & ARITHMETIC_FLAGS != 0).then_some(function));
                flags_of =
                    flags_of.filter(|_| it.rflags_modified() == 0 && it.flow_control() == FlowControl::Next);
            }
            rows.first().inspect(|row| look_at_stack(&it, row.1, &mut behaviour));
            let target = it.near_branch_target();
            match it.flow_control() {
                FlowControl::Next => self.look_at_addresses(&it, &range, &mut tables),
                FlowControl::Call if it.is_call_near() => {
                    // A call into its own middle is made for the address that it pushes.
                    behaviour.uses_return_address |= range.contains(&target) && target > range.start + 4;
                    self.targets.add(target);
                    self.called.add(target);
                    flags_of = Some(target);
                }
                flow @ (FlowControl::UnconditionalBranch
                | FlowControl::ConditionalBranch
                | FlowControl::XbeginXabortXend) => {
                    self.jumps_to(target, &range, &mut behaviour);
                    let is_conditional = flow != FlowControl::UnconditionalBranch;
                    let jump = Jump { from: self.behaviour.len(), to: target, is_conditional };
                    self.jumps.extend((!range.contains(&target)).then_some(jump));
                }
                FlowControl::IndirectBranch if it.is_ip_rel_memory_operand() => {
                    self.jumps.push(Jump {
                        from: self.behaviour.len(),
                        to: it.ip_rel_memory_address(),
                        is_conditional: false,
                    });
                }
                FlowControl::IndirectBranch => {
                    behaviour.jumps_indirectly = true;
                    self.look_at_addresses(&it, &range, &mut tables);
                }
                _ => {}
            }
        }
        if behaviour.jumps_indirectly {
            tables.sort_unstable();
            tables.dedup();
            self.read_tables(image, &range, &tables, &mut behaviour);
        }
        behaviour
    }

    fn jumps_to(&mut self, target: u64, own: &Range<u64>, behaviour: &mut Behaviour) {
        self.targets.add(target);
        if let offset @ 0..=4 = target.wrapping_sub(own.start)
            && own.contains(&target)
        {
            behaviour.jumps_to_own_start |= 1 << offset;
        }
    }

    /// Any address that it takes may be that of a label, or of a table of those.
    fn look_at_addresses(&mut self, it: &Instruction, own: &Range<u64>, tables: &mut Vec<u64>) {
        if it.mnemonic() == Mnemonic::Lea && it.is_ip_rel_memory_operand() {
            self.targets.add(it.ip_rel_memory_address());
            tables.push(it.ip_rel_memory_address());
        } else if it.memory_index_scale() >= 4 && it.memory_base() == Register::None {
            tables.push(it.memory_displacement64());
        } else if matches!(it.op1_kind(), OpKind::Immediate32 | OpKind::Immediate32to64)
            && own.contains(&it.immediate(1))
        {
            self.targets.add(it.immediate(1));
        }
    }

    /// A table has addresses, or distances from itself or from a label. It ends at the next, or where it leaves the code.
    fn read_tables(&mut self, image: &Image, own: &Range<u64>, tables: &[u64], behaviour: &mut Behaviour) {
        const MOST_ENTRIES: usize = 1 << 12;
        let (span, label) = (image.span(), tables.iter().find(|it| own.contains(it) && **it != own.start));
        for (at, &table) in tables.iter().enumerate().filter(|it| !own.contains(it.1)) {
            let bytes = image.bytes(table..tables.get(at + 1).copied().unwrap_or(u64::MAX));
            let mut add = |entries: &mut dyn Iterator<Item = u64>, least: u64| {
                let inside = entries.take(MOST_ENTRIES).take_while(|it| span.contains(it));
                inside
                    .filter(|it| (least..own.end).contains(it))
                    .for_each(|it| self.jumps_to(it, own, behaviour));
            };
            // A table of functions can hold the one that reads it.
            add(&mut bytes.as_chunks().0.iter().map(|it| u64::from_le_bytes(*it)), own.start + 1);
            for base in [table].iter().chain(label) {
                let distances = bytes.as_chunks().0.iter().map(|it| i32::from_le_bytes(*it));
                add(&mut distances.map(|it| base.wrapping_add_signed(it.into())), own.start);
            }
        }
    }
}

/// All but the direction flag and those of the system.
const ARITHMETIC_FLAGS: u32 = {
    use iced_x86::RflagsBits as Flag;
    Flag::OF | Flag::SF | Flag::ZF | Flag::CF | Flag::PF
};

fn look_at_stack(it: &Instruction, end: FrameEnd, behaviour: &mut Behaviour) {
    let register = match it.memory_base() {
        Register::RSP => 7,
        Register::RBP => 6,
        _ => return behaviour.uses_return_address |= end == AT_ENTRY && it.mnemonic() == Mnemonic::Pop,
    };
    let offset = it.memory_displacement64() as i64;
    behaviour.uses_red_zone |= register == 7 && offset < 0;
    // A locked no-op on the top of the stack is a fence. An address there can be the end of an array.
    let is_access =
        it.memory_index() == Register::None && !it.has_lock_prefix() && it.mnemonic() != Mnemonic::Lea;
    behaviour.uses_return_address |=
        is_access && register == end.register && offset == i64::from(end.offset) - 8;
}
