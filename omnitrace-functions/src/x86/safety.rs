//! Which stretches of code are functions, and which of those can be patched.

use iced_x86::{Decoder, DecoderOptions, Mnemonic};
use object::{Object, ObjectSymbol};
use rustc_hash::FxHashSet;

use super::moving::{self, JUMP_BYTES};
use super::survey::{AT_ENTRY, Survey};
use crate::binary::{Elf, Image, relocations};
use crate::function::{Patch, Reason};
use crate::inventory::{Inventory, Verdict};

const ENDBR64: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];
/// The C library's functions whose results depend on the address that they return to.
const READERS: [&str; 4] = ["dlopen", "dlmopen", "dlsym", "dlvsym"];

/// Whether these instructions do nothing.
pub fn is_idle(code: &[u8]) -> bool {
    let does_nothing = |it: iced_x86::Instruction| matches!(it.mnemonic(), Mnemonic::Nop | Mnemonic::Endbr64);
    code.is_empty() || Decoder::new(64, code, DecoderOptions::NONE).into_iter().all(does_nothing)
}

/// One for each stretch.
pub fn judge(file: &Elf, image: &Image, inventory: &Inventory, threads: usize) -> Vec<Verdict> {
    let (stretches, mut survey) = (&inventory.stretches, Survey::of(image, inventory, threads));
    let mut readers = FxHashSet::default();
    for relocation in relocations(file) {
        relocation.symbol.is_empty().then(|| survey.targets.add(relocation.addend));
        readers.extend(READERS.contains(&relocation.symbol).then_some(relocation.slot));
    }
    for symbol in file.dynamic_symbols().filter(|it| it.is_definition()) {
        survey.targets.add(symbol.address());
        survey.called.add(symbol.address());
    }
    file.symbols().filter(|it| it.is_global()).for_each(|it| survey.targets.add(it.address()));
    let links = Links::of(image, inventory, &survey, &readers);

    let mut covered = 0;
    let verdict = |at: usize| {
        let (stretch, behaviour) = (&stretches[at], &survey.behaviour[at]);
        let (start, end) = (stretch.range.start, stretch.range.end);
        let next = stretches.get(at + 1).map_or(u64::MAX, |it| it.range.start);
        let overlaps = start < covered || next < end;
        covered = covered.max(end);
        let reasons = [
            (Reason::Overlaps, overlaps),
            (Reason::NoUnwindTable, stretch.order.is_none()),
            (
                Reason::NotCalled,
                inventory.first_frame_end(stretch) != Some(AT_ENTRY) || start == file.entry(),
            ),
            (Reason::Undecodable, behaviour.is_undecodable),
            (Reason::ReadsReturnAddress, behaviour.uses_return_address),
            (Reason::JumpsToReader, links.reaches_reader[at]),
            (Reason::Flags, survey.passing_flags.contains(&start)),
            (Reason::RedZone, links.inherits_red_zone[at]),
            (Reason::Loops, links.is_restarted[at]),
        ];
        let limit = image.section(start).map_or(end, |it| it.end).min(next).min(start + 64);
        let patch = || match reasons.iter().find(|it| it.1) {
            Some(&(reason, _)) => Err(reason),
            None => prologue(image.bytes(start..limit), start, end, &survey, behaviour.jumps_to_own_start),
        };
        Verdict { instructions: behaviour.instructions, patch: (!links.is_part[at]).then(patch) }
    };
    (0..stretches.len()).map(verdict).collect()
}

fn prologue(code: &[u8], start: u64, end: u64, survey: &Survey, own_jumps: u8) -> Result<Patch, Reason> {
    // An indirect call must still land on the mark.
    let skipped = if code.starts_with(ENDBR64) { ENDBR64.len() } else { 0 };
    let at = start + skipped as u64;
    if own_jumps & (1 | 1 << skipped) != 0 {
        return Err(Reason::Loops);
    }
    let patch = moving::patch(at, &code[skipped..], end.saturating_sub(at) as usize)?;
    let is_entered = (at + 1..at + JUMP_BYTES as u64).any(|it| survey.targets.has(it));
    if is_entered { Err(Reason::Entered) } else { Ok(patch) }
}

/// What follows from the jumps between stretches, for each of them.
struct Links {
    is_part: Vec<bool>,
    /// A part of its own jumps to its start.
    is_restarted: Vec<bool>,
    inherits_red_zone: Vec<bool>,
    reaches_reader: Vec<bool>,
}

impl Links {
    fn of(image: &Image, inventory: &Inventory, survey: &Survey, readers: &FxHashSet<u64>) -> Self {
        let (stretches, behaviour) = (&inventory.stretches, &survey.behaviour);
        let holder = |address: u64| {
            let at = stretches.partition_point(|it| it.range.start <= address).checked_sub(1)?;
            stretches[at].range.contains(&address).then_some(at)
        };
        let jumps = Vec::from_iter(survey.jumps.iter().map(|it| (it, holder(it.to))));
        let is_called = |at: usize| survey.called.has(stretches[at].range.start);
        // The compiler describes a function's cold part right after the function, and the linker puts it before.
        let follows = |cold: usize, hot: usize| {
            !is_called(cold) && stretches[hot].order.is_some_and(|it| stretches[cold].order == Some(it + 1))
        };
        let has_frame =
            |it| inventory.first_frame_end(it).is_some_and(|it| it != AT_ENTRY && it.register != u16::MAX);
        let is_part = stretches
            .iter()
            .map(|it| it.is_named_as_part() || has_frame(it) && !survey.called.has(it.range.start));
        let none = vec![false; stretches.len()];
        let mut all = Self {
            is_part: is_part.collect(),
            is_restarted: none.clone(),
            inherits_red_zone: none.clone(),
            reaches_reader: none,
        };

        for (jump, from, to) in jumps.iter().filter_map(|&(jump, to)| Some((jump, jump.from, to?))) {
            let is_to_start = jump.to == stretches[to].range.start;
            let may_be_part = |at: usize| stretches[at].symbol.is_none_or(|it| it.contains(".cold"));
            all.is_part[to] |= may_be_part(to) && follows(to, from) && (jump.is_conditional || !is_to_start);
            all.is_part[from] |= may_be_part(from) && follows(from, to) && !is_to_start;
            all.inherits_red_zone[to] |= behaviour[from].uses_red_zone && !is_called(to);
        }
        let mut by_order = Vec::from_iter((0..stretches.len()).filter(|&at| stretches[at].order.is_some()));
        by_order.sort_unstable_by_key(|&at| stretches[at].order);
        for (&hot, &cold) in by_order.iter().zip(by_order.iter().skip(1)) {
            // A table can be all that leads to a cold part.
            let is_suspect = cold < hot && follows(cold, hot) && stretches[cold].symbol.is_none();
            all.inherits_red_zone[cold] |=
                is_suspect && behaviour[hot].uses_red_zone && behaviour[hot].jumps_indirectly;
        }

        let mut sources = Vec::new();
        let mut pending =
            Vec::from_iter((0..stretches.len()).filter(|&at| behaviour[at].uses_return_address));
        for &(jump, to) in &jumps {
            if let Some(to) = to {
                all.is_restarted[to] |=
                    all.is_part[jump.from] && follows(jump.from, to) && jump.to == stretches[to].range.start;
                sources.push((to, jump.from));
            } else if !readers.is_empty() && readers.contains(&slot_of(image, jump.to)) {
                all.reaches_reader[jump.from] = true;
                pending.push(jump.from);
            }
        }
        sources.sort_unstable();
        while let Some(reader) = pending.pop() {
            let first = sources.partition_point(|it| it.0 < reader);
            for &(_, from) in sources[first..].iter().take_while(|it| it.0 == reader) {
                pending.extend((!std::mem::replace(&mut all.reaches_reader[from], true)).then_some(from));
            }
        }
        all
    }
}

/// The word that an entry of a procedure linkage table jumps through. Any other address stays as it is.
fn slot_of(image: &Image, address: u64) -> u64 {
    let entry =
        Decoder::with_ip(64, image.bytes(address..address.saturating_add(16)), address, DecoderOptions::NONE);
    let jump =
        entry.into_iter().take(2).find(|it| it.is_jmp_near_indirect() && it.is_ip_rel_memory_operand());
    jump.map_or(address, |it| it.ip_rel_memory_address())
}
