//! A function's trampoline: it goes to the recorder, which comes back to the moved instructions.
//!
//! ```text
//!  0  push [record]
//!  6  jmp [entry]      a word that all trampolines share
//! 12  the moved instructions, each at its old distance from the first
//!     jmp back         unless the last one leaves
//!     jmp target       for each short branch, which now leads here
//! 48  the return address of a moved call
//! 56  record
//! ```
//!
//! A moved call pushes its old return address and jumps, so that unwinders see the function as it was.

use iced_x86::{Code, Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, Register};

use crate::function::{Patch, Reason};

/// The size of the jump to a trampoline.
pub const JUMP_BYTES: usize = 5;
/// The size of a trampoline, and its alignment.
pub const TRAMPOLINE_BYTES: usize = 64;
/// How far a trampoline can be from its function.
pub const REACH: u64 = (1 << 31) - (1 << 16);

const MOVED: usize = 12;
const RETURN_ADDRESS: usize = 48;
const RECORD: usize = 56;
const JMP: u8 = 0xe9;

type Trampoline = [u8; TRAMPOLINE_BYTES];

fn distance(from: u64, to: u64) -> Option<[u8; 4]> {
    Some(i32::try_from(to.wrapping_sub(from) as i64).ok()?.to_le_bytes())
}

/// The instruction that jumps from one address to another.
pub fn jump(from: u64, to: u64) -> Option<[u8; JUMP_BYTES]> {
    let [a, b, c, d] = distance(from + JUMP_BYTES as u64, to)?;
    Some([JMP, a, b, c, d])
}

/// What a trampoline can start with in order to record nothing, and the offset at which that goes on.
pub fn bypass() -> (&'static [u8], usize) {
    (&[0xeb, MOVED as u8 - 2], MOVED)
}

/// Whether the next instruction is reached only from elsewhere.
fn leaves(instruction: &Instruction) -> bool {
    !matches!(instruction.flow_control(), FlowControl::Next | FlowControl::ConditionalBranch)
}

fn is_movable(instruction: &Instruction) -> bool {
    match instruction.flow_control() {
        FlowControl::Next => instruction.memory_base() != Register::EIP,
        FlowControl::Return => instruction.code() == Code::Retnq,
        FlowControl::Call => instruction.code() == Code::Call_rel32_64,
        FlowControl::IndirectCall => {
            let stack = [instruction.memory_base(), instruction.op0_register()].contains(&Register::RSP);
            instruction.code() == Code::Call_rm64 && !stack && instruction.len() <= 7
        }
        FlowControl::IndirectBranch => instruction.code() == Code::Jmp_rm64,
        FlowControl::UnconditionalBranch | FlowControl::ConditionalBranch => instruction.len() <= 6,
        // The handler of a trap is told where it was.
        _ => false,
    }
}

/// The patch for the function at this address, of which `code` has the `size` bytes and then all until the next.
pub(crate) fn patch(at: u64, code: &[u8], size: usize) -> Result<Patch, Reason> {
    let (mut decoder, mut has_left) = (Decoder::with_ip(64, code, at, DecoderOptions::NONE), false);
    let mut length = 0;
    while length < JUMP_BYTES {
        let instruction = decoder.decode();
        let is_padding = matches!(instruction.mnemonic(), Mnemonic::Nop | Mnemonic::Int3);
        let is_call = matches!(instruction.flow_control(), FlowControl::Call | FlowControl::IndirectCall);
        let end = length + instruction.len();
        match () {
            // Whatever follows within the function is reached in some way, if only by an exception.
            () if has_left && length < size => return Err(Reason::Entered),
            () if has_left && is_padding => {}
            () if has_left || end > size || instruction.is_invalid() => return Err(Reason::TooShort),
            () if !is_movable(&instruction) => return Err(Reason::Unmovable),
            () if is_call && end < JUMP_BYTES => return Err(Reason::Entered),
            () => {}
        }
        length = if has_left { end.min(JUMP_BYTES) } else { end };
        has_left |= leaves(&instruction);
    }
    Ok(Patch::new(at, &code[..length]))
}

/// The trampoline at the address `place`, for a patch in a binary that the loader has moved by `bias`. It hands `record` to
/// the code whose address is stored at `entry`. There is none if something is out of reach from there.
pub fn trampoline(patch: &Patch, bias: u64, place: u64, record: u64, entry: u64) -> Option<Trampoline> {
    let (original, at) = (patch.original(), patch.at.wrapping_add(bias));
    let mut code = [0xcc; TRAMPOLINE_BYTES];
    let mut put = |offset: usize, bytes: &[u8]| {
        code[offset..][..bytes.len()].copy_from_slice(bytes);
        offset + bytes.len()
    };
    let address = |offset: usize| place + offset as u64;
    let through = |opcode: u8, offset: usize, word: u64| {
        distance(address(offset + 6), word).map(|[a, b, c, d]| [0xff, opcode, a, b, c, d])
    };
    put(0, &through(0x35, 0, address(RECORD))?);
    put(6, &through(0x25, 6, entry)?);
    put(RECORD, &record.to_le_bytes());

    let mut decoder = Decoder::with_ip(64, original, at, DecoderOptions::NONE);
    let (mut end, mut short_branches) = (MOVED, [None; 3]);
    loop {
        if !decoder.can_decode() {
            end = put(end, &jump(address(end), decoder.ip())?);
            break;
        }
        let instruction = decoder.decode();
        let (flow, constants) = (instruction.flow_control(), decoder.get_constant_offsets(&instruction));
        let bytes = &original[(instruction.ip() - at) as usize..][..instruction.len()];
        if matches!(flow, FlowControl::Call | FlowControl::IndirectCall) {
            put(RETURN_ADDRESS, &instruction.next_ip().to_le_bytes());
            end = put(end, &through(0x35, end, address(RETURN_ADDRESS))?);
        }
        let (start, target) = (end, instruction.near_branch_target());
        if matches!(flow, FlowControl::Call | FlowControl::UnconditionalBranch) {
            end = put(start, &jump(address(start), target)?);
            break;
        }
        end = put(start, bytes);
        if instruction.is_ip_rel_memory_operand() {
            put(
                start + constants.displacement_offset(),
                &distance(address(end), instruction.ip_rel_memory_address())?,
            );
        }
        match flow {
            FlowControl::IndirectCall => {
                // The byte after the opcode says whether it calls or jumps. No prefix is 0xff.
                let form = bytes.iter().position(|&it| it == 0xff)? + 1;
                put(start + form, &[bytes[form] ^ 0x30]);
            }
            FlowControl::ConditionalBranch if instruction.is_jcc_near() => {
                _ = put(end - 4, &distance(address(end), target)?)
            }
            FlowControl::ConditionalBranch => {
                *short_branches.iter_mut().find(|it| it.is_none())? = Some((end, target))
            }
            _ => {}
        }
        if leaves(&instruction) {
            break;
        }
    }
    for (after, target) in short_branches.into_iter().flatten() {
        put(after - 1, &[(end - after) as u8]);
        end = put(end, &jump(address(end), target)?);
    }
    (end <= RETURN_ADDRESS).then_some(code)
}

/// For an instruction at this offset in the trampoline at `place`: where the program would be without the patch, and how many
/// bytes are on the stack that would not be. Safe in a signal handler.
pub fn origin(patch: &Patch, bias: u64, (code, place): (&Trampoline, u64), offset: usize) -> (u64, u64) {
    let at = patch.at.wrapping_add(bias);
    let call_end = u64::from_le_bytes(std::array::from_fn(|it| code[RETURN_ADDRESS + it]));
    let is_after_push = || call_end == at + patch.original().len() as u64 && offset >= MOVED + 6;
    match code[offset..] {
        _ if offset < MOVED => (at, if offset == 0 { 0 } else { 8 }),
        [JMP, a, b, c, d, ..] => (
            (place + (offset + JUMP_BYTES) as u64)
                .wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into()),
            0,
        ),
        _ if is_after_push() => (at + (offset - MOVED - 6) as u64, 8),
        _ => (at + (offset - MOVED) as u64, 0),
    }
}

#[cfg(test)]
#[path = "moving_tests.rs"]
mod tests;
