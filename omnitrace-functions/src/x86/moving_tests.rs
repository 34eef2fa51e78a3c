//! Moved instructions do what they did in their place. The CPU itself is the judge.

#![allow(unsafe_code)]

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use super::*;

// The places in a scratch mapping.
const FUNCTION: usize = 0x1000;
const ELSEWHERE: usize = 0x1060;
const CALLEE: usize = 0x1100;
const DATA: usize = 0x3000;
const POINTERS: usize = 0x3100;
const ENTRY: usize = 0x5000;
const SIZE: usize = 0x10_0000;

/// An instruction, and where in it a distance to some place goes, with its size.
type Template = (&'static [u8], Option<(usize, usize, usize)>);

/// They use `rax`, `rcx`, `rdx`, `rsi` and `rdi`, where the test has put numbers, and in `r8` the callee's address.
const TEMPLATES: &[Template] = &[
    (&[0x90], None),
    (&[0x48, 0x97], None),                                                // xchg rax, rdi
    (&[0x96], None),                                                      // xchg eax, esi
    (&[0xf9], None),                                                      // stc
    (&[0x85, 0xff], None),                                                // test edi, edi
    (&[0x39, 0xf7], None),                                                // cmp edi, esi
    (&[0x48, 0x11, 0xf0], None),                                          // adc rax, rsi
    (&[0x48, 0xb8, 0xe9, 0xff, 0xe8, 4, 5, 6, 7, 8], None),               // mov rax, constant
    (&[0x48, 0x8d, 0x05, 0, 0, 0, 0], Some((3, 4, DATA))),                // lea rax, [data]
    (&[0x03, 0x05, 0, 0, 0, 0], Some((2, 4, DATA))),                      // add eax, [data]
    (&[0x83, 0x3d, 0, 0, 0, 0, 7], Some((2, 4, DATA))),                   // cmp dword [data], 7
    (&[0x48, 0x81, 0x05, 0, 0, 0, 0, 1, 2, 3, 4], Some((3, 4, DATA))),    // add qword [data], constant
    (&[0xf0, 0x0f, 0xc1, 0x3d, 0, 0, 0, 0], Some((4, 4, DATA + 8))),      // lock xadd [data], edi
    (&[0x66, 0x0f, 0x3a, 0x20, 0x05, 0, 0, 0, 0, 0], Some((5, 4, DATA))), // pinsrb xmm0, [data], 0
    (&[0x74, 0], Some((1, 1, ELSEWHERE))),                                // je
    (&[0x72, 0], Some((1, 1, ELSEWHERE))),                                // jb
    (&[0x3e, 0x7f, 0], Some((2, 1, ELSEWHERE))),                          // jg, with a hint
    (&[0xe3, 0], Some((1, 1, ELSEWHERE))),                                // jrcxz
    (&[0xe2, 0], Some((1, 1, ELSEWHERE))),                                // loop
    (&[0x0f, 0x85, 0, 0, 0, 0], Some((2, 4, ELSEWHERE))),                 // jne
    (&[0xeb, 0], Some((1, 1, ELSEWHERE))),                                // jmp
    (&[0xe9, 0, 0, 0, 0], Some((1, 4, ELSEWHERE))),                       // jmp
    (&[0xff, 0x25, 0, 0, 0, 0], Some((2, 4, POINTERS + 8))),              // jmp [pointer]
    (&[0xe8, 0, 0, 0, 0], Some((1, 4, CALLEE))),                          // call
    (&[0x67, 0xe8, 0, 0, 0, 0], Some((2, 4, CALLEE))),                    // call, as the linker relaxes it
    (&[0xff, 0x15, 0, 0, 0, 0], Some((2, 4, POINTERS))),                  // call [pointer]
    (&[0x41, 0xff, 0xd0], None),                                          // call r8
    (&[0xc3], None),
];

/// The function's code: these instructions and a `ret`.
fn assemble(templates: &[Template]) -> Vec<u8> {
    let mut code = Vec::new();
    for &(bytes, distance) in templates {
        let start = code.len();
        code.extend(bytes);
        if let Some((at, size, place)) = distance {
            let distance = (place - FUNCTION - code.len()).to_le_bytes();
            code[start + at..][..size].copy_from_slice(&distance[..size]);
        }
    }
    [code, vec![0xc3]].concat()
}

struct Scratch(&'static mut [u8]);

impl Scratch {
    fn new() -> Self {
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the mapping is new, and stays.
        let mut all = Self(unsafe {
            std::slice::from_raw_parts_mut(
                libc::mmap(std::ptr::null_mut(), SIZE, access, flags, -1, 0).cast(),
                SIZE,
            )
        });
        // lea rdx, [rdx + 2 * rdx + 1]; ret
        all.put(ELSEWHERE, &[0x48, 0x8d, 0x54, 0x52, 1, 0xc3]);
        // The callee adds the address that it returns to: add rdx, [rsp]; ret
        all.put(CALLEE, &[0x48, 0x03, 0x14, 0x24, 0xc3]);
        all.put(POINTERS, [CALLEE, ELSEWHERE].map(|it| all.address(it).to_le_bytes()).as_flattened());
        all.put(ENTRY, &all.address(ENTRY + 8).to_le_bytes());
        // The recorder's stand-in goes to the address that is the record: ret
        all.put(ENTRY + 8, &[0xc3]);
        all
    }

    fn address(&self, place: usize) -> u64 {
        (self.0.as_ptr().expose_provenance() + place) as u64
    }

    fn put(&mut self, place: usize, bytes: &[u8]) {
        self.0[place..][..bytes.len()].copy_from_slice(bytes);
    }

    /// The registers, the flags and the data after a call of the function.
    fn call(&mut self, [mut rax, mut rcx, mut rdx, mut rsi, mut rdi]: [u64; 5]) -> ([u64; 7], Vec<u8>) {
        self.put(DATA, &[7; 16]);
        let (mut flags, mut xmm0) = (0u64, 0i64);
        // SAFETY: the templates touch only these registers and the data, and come to a `ret`.
        unsafe {
            std::arch::asm!(
                "cmp rax, rcx", "call {function}", "pushfq", "pop {flags}",
                function = in(reg) self.address(FUNCTION), flags = inout(reg) flags, in("r8") self.address(CALLEE),
                inout("rax") rax, inout("rcx") rcx, inout("rdx") rdx, inout("rsi") rsi, inout("rdi") rdi, inout("xmm0") xmm0,
            );
        }
        ([rax, rcx, rdx, rsi, rdi, xmm0 as u64, flags & 0x8c5], self.0[DATA..][..16].to_vec())
    }
}

fn runner(cases: u32) -> TestRunner {
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::XorShift))
}

#[test]
fn a_patched_function_computes_what_it_did() {
    let (scratch, patched) = (std::cell::RefCell::new(Scratch::new()), std::cell::Cell::new(0));
    let functions = prop::collection::vec(prop::sample::select(TEMPLATES), 0..5);
    let cases = (functions, prop::array::uniform5(0..3u64), 0x6000 / 64..SIZE / 64, any::<bool>());
    let check = |(templates, registers, slot, is_bypassed): (Vec<Template>, _, usize, bool)| {
        let (mut scratch, code) = (scratch.borrow_mut(), assemble(&templates));
        let padded = [&code[..], &[0xcc; 8]].concat();
        scratch.put(FUNCTION, &padded);
        let Ok(patch) = patch(FUNCTION as u64, &padded, code.len()) else { return Ok(()) };
        let (bare, bias, place) = (scratch.call(registers), scratch.address(0), scratch.address(slot * 64));
        let moved = trampoline(&patch, bias, place, place + MOVED as u64, scratch.address(ENTRY)).unwrap();
        scratch.put(slot * 64, &moved);
        scratch.put(slot * 64, if is_bypassed { bypass().0 } else { &[] });
        scratch.put(FUNCTION, &jump(bias + FUNCTION as u64, place).unwrap());
        prop_assert_eq!(scratch.call(registers), bare);
        patched.set(patched.get() + 1);
        Ok(())
    };
    runner(20_000).run(&cases, check).unwrap();
    assert!(patched.get() > 15_000, "only {} were patched", patched.get());
}

#[test]
fn each_instruction_of_a_trampoline_stands_for_one_of_the_program() {
    let check = |templates: Vec<Template>| {
        let (code, at, place) = (assemble(&templates), FUNCTION as u64, 0x9000);
        let Ok(patch) = patch(at, &[&code[..], &[0x90; 8]].concat(), code.len()) else { return Ok(()) };
        let moved = trampoline(&patch, 0, place, 0, 0).unwrap();
        let own = Vec::from_iter(Decoder::with_ip(64, &code, at, DecoderOptions::NONE));
        let steps = Decoder::with_ip(64, &moved[..RETURN_ADDRESS], place, DecoderOptions::NONE);
        let mut pushed = 0;
        for step in steps.into_iter().take_while(|it| it.mnemonic() != Mnemonic::Int3 && !it.is_invalid()) {
            let (address, extra) = origin(&patch, 0, (&moved, place), (step.ip() - place) as usize);
            if step.is_jmp_near() {
                prop_assert_eq!((address, extra), (step.near_branch_target(), 0));
            } else {
                prop_assert!(own.iter().any(|it| it.ip() == address) && extra == pushed);
            }
            pushed = if step.mnemonic() == Mnemonic::Push { 8 } else { 0 };
        }
        Ok(())
    };
    runner(5000).run(&prop::collection::vec(prop::sample::select(TEMPLATES), 0..5), check).unwrap();
}

#[test]
fn any_bytes_are_refused_or_keep_their_meaning() {
    let check = |code: [u8; 24]| {
        let (at, place) = (1 << 32, (1 << 32) - 4096);
        let Some(moved) = patch(at, &code, 24).ok().and_then(|it| trampoline(&it, 0, place, 0, place)) else {
            return Ok(());
        };
        let old = Decoder::with_ip(64, &code, at, DecoderOptions::NONE)
            .into_iter()
            .take_while(|it| it.ip() < at + 5);
        let new = Decoder::with_ip(64, &moved[MOVED..], place + MOVED as u64, DecoderOptions::NONE);
        // Instructions are equal if they differ only in their places.
        for (old, new) in old.zip(new).take_while(|it| it.0.flow_control() == FlowControl::Next) {
            prop_assert_eq!(old, new);
        }
        Ok(())
    };
    runner(50_000).run(&any::<[u8; 24]>(), check).unwrap();
}
