//! The code that is mapped: tables to unwind it, and which file each address is in.
//!
//! A sample has its addresses as *places* at once, since their library may be gone when it is recorded. A place is a
//! [`Frame`] with the number of a [`Described`] module, from 1. An address that no known module has stays as it is, with
//! its top bit set. A Python frame has the next bit set, the number of its function, and its line.

use std::collections::HashMap;
use std::fs::File;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use framehop::{
    ExplicitModuleSectionInfo, FrameAddress, MustNotAllocateDuringUnwind, UnwindRegsNative, Unwinder as _,
    UnwinderNative,
};
use object::{Object, ObjectSection, ObjectSegment};
use omnitrace_journal::format::name::Origin;
use omnitrace_journal::format::record::Frame;
use omnitrace_recorder::os;
use omnitrace_recorder::os::maps::{self, Mapped};

use super::unwind::{Cache, Registers};
use crate::source::memory::Reader;

pub const UNPLACED: u64 = 1 << 63;
pub const PYTHON: u64 = 1 << 62;
const MOST_MODULES: usize = (1 << 20) - 1;
/// Code without a file is described in windows of this many bits, since its mappings come and go.
const WINDOW_BITS: u32 = 32;

/// What is mapped at one time.
#[derive(Default)]
pub struct Code {
    unwinder: UnwinderNative<&'static [u8], MustNotAllocateDuringUnwind>,
    /// In the order of addresses.
    spans: Vec<Span>,
}

#[derive(Clone)]
struct Span {
    range: Range<u64>,
    /// What the loader has added to the file's addresses.
    bias: u64,
    number: u32,
    tables: Option<framehop::Module<&'static [u8]>>,
}

/// A module's path and its origin, as the journal has them.
pub type Described = (String, Origin);

static CODE: AtomicPtr<Code> = AtomicPtr::new(ptr::null_mut());
static USERS: AtomicUsize = AtomicUsize::new(0);

/// Safe in a signal handler.
fn with_code<R>(work: impl FnOnce(&Code) -> R) -> Option<R> {
    USERS.fetch_add(1, SeqCst);
    // SAFETY: one that was replaced is freed only when it has been seen to have no users.
    let result = unsafe { CODE.load(SeqCst).as_ref() }.map(work);
    USERS.fetch_sub(1, SeqCst);
    result
}

/// Gives the addresses on a stack from the innermost, until `each` returns none. With each comes where its frame ends on
/// the stack, or 0 for the last. Safe in a signal handler.
pub fn unwind<R: Reader>(
    (address, mut registers): Registers,
    cache: &mut Cache,
    read: &mut R,
    mut each: impl FnMut(&mut R, &Code, u64, u64) -> Option<()>,
) {
    with_code(|code| -> Option<()> {
        let unpatched = |address, registers: &mut UnwindRegsNative| {
            let [address, stack_pointer] = os::sanitizers::without_patches([address, registers.sp()]);
            registers.set_sp(stack_pointer);
            address
        };
        let mut address = FrameAddress::from_instruction_pointer(unpatched(address, &mut registers));
        loop {
            let caller = code.unwinder.unwind_frame(address, &mut registers, cache, read).ok().flatten();
            each(read, code, address.address_for_lookup(), caller.map_or(0, |_| registers.sp()))?;
            address = FrameAddress::from_return_address(unpatched(caller?, &mut registers))?;
        }
    });
}

impl Code {
    pub fn place(&self, address: u64) -> u64 {
        let span = self.spans[..self.spans.partition_point(|it| it.range.start <= address)].last();
        let span = span.filter(|it| it.range.contains(&address));
        span.map_or(UNPLACED | address, |it| Frame::new(it.number, address.wrapping_sub(it.bias)).0)
    }
}

#[derive(Default)]
pub struct Modules {
    /// Each executable mapping, in the order of addresses.
    mapped: Vec<(Mapped, Span)>,
    /// Our own mappings of the files, by inode and path. They stay, whatever the program unloads.
    files: HashMap<(u64, String), Option<&'static [u8]>>,
    pub described: Vec<Described>,
    numbers: HashMap<[String; 3], u32>,
    /// When the mappings were read, and how long that took.
    refreshed: Option<(Instant, Duration)>,
    /// How often the program has loaded something, and whether it has since they were read.
    loads: u32,
    is_stale: bool,
    replaced: Vec<AtomicPtr<Code>>,
}

impl Modules {
    /// It takes no more than one part in so many of the time.
    fn refresh_now_and_then(&mut self, one_part_in: u32) {
        if self.refreshed.is_none_or(|(time, cost)| time.elapsed() >= cost * one_part_in) {
            self.refresh();
        }
    }

    /// The program has loaded something. One that loads hundreds of plug-ins must not wait for us each time.
    pub fn refresh_after_load(&mut self) {
        const PROMPT_LOADS: u32 = 16;
        (self.loads, self.is_stale) = (self.loads.saturating_add(1), true);
        self.refresh_now_and_then(if self.loads <= PROMPT_LOADS { 0 } else { 20 });
    }

    /// Catches up with what the program has loaded, and with what it has mapped unseen.
    pub fn refresh_in_turn(&mut self) {
        self.refresh_now_and_then(if self.is_stale { 5 } else { 500 });
    }

    /// Looks again for an address that had no module. If it still has none, it is unknown code.
    pub fn settle(&mut self, place: u64) -> u64 {
        let find = || with_code(|code| code.place(place & !UNPLACED)).filter(|it| it & UNPLACED == 0);
        let again = || (self.refresh_now_and_then(20), find()).1;
        if place & UNPLACED == 0 { place } else { find().or_else(again).unwrap_or(0) }
    }

    pub fn refresh(&mut self) {
        let start = Instant::now();
        let code = Vec::from_iter(maps::of("self").into_iter().filter(|mapped| mapped.executable));
        // They could not be read.
        self.is_stale = code.is_empty();
        self.refreshed = Some((start, start.elapsed().min(Duration::from_millis(2))));
        if code.is_empty() || code.iter().eq(self.mapped.iter().map(|it| &it.0)) {
            return;
        }
        let (known, mut new): (HashMap<_, _>, _) = (self.mapped.drain(..).collect(), Code::default());
        for mapped in code {
            let span = known.get(&mapped).cloned().unwrap_or_else(|| self.load(&mapped));
            span.tables.iter().for_each(|tables| new.unwinder.add_module(tables.clone()));
            new.spans.push(span.clone());
            self.mapped.push((mapped, span));
        }
        self.replaced.push(CODE.swap(Box::into_raw(Box::new(new)), SeqCst).into());
        if USERS.load(SeqCst) == 0 {
            let unused = self.replaced.drain(..).map(AtomicPtr::into_inner).filter(|old| !old.is_null());
            // SAFETY: each came from a box, and whoever comes now gets the new one.
            unused.for_each(|old| drop(unsafe { Box::from_raw(old) }));
        }
    }

    fn number(&mut self, path: &str, origin: Origin) -> u32 {
        if self.described.len() >= MOST_MODULES {
            return 0;
        }
        *self.numbers.entry([path.into(), origin.function.clone(), origin.file.clone()]).or_insert_with(
            || {
                self.described.push((path.into(), origin));
                self.described.len() as u32
            },
        )
    }

    fn load(&mut self, mapped: &Mapped) -> Span {
        let (path, range) = (mapped.path.trim_end_matches(" (deleted)"), mapped.range.clone());
        let image = *self.files.entry((mapped.inode, path.into())).or_insert_with(|| image(mapped, path));
        if let Some((id, bias, tables)) = image.and_then(|it| tables(it, mapped)) {
            let number = self.number(path, Origin { function: id, ..Origin::default() });
            return Span { range, bias, number, tables: Some(tables) };
        }
        if path.starts_with('/') && !["/memfd:", "/dev/zero"].iter().any(|it| path.starts_with(it)) {
            let (bias, number) =
                (range.start.wrapping_sub(mapped.offset), self.number(path, Origin::default()));
            return Span { range, bias, number, tables: None };
        }
        let (bias, map) =
            (range.start >> WINDOW_BITS << WINDOW_BITS, format!("/tmp/perf-{}.map", std::process::id()));
        Span {
            range,
            bias,
            number: self.number(&map, Origin { file: format!("{bias:x}"), ..Origin::default() }),
            tables: None,
        }
    }
}

/// The whole of a mapping's file. The reports at the exit get it too, since the program may delete the file.
fn image(mapped: &Mapped, path: &str) -> Option<&'static [u8]> {
    let Range { start, end } = mapped.range;
    let (bytes, inode) = match path {
        // SAFETY: the kernel keeps this one mapped.
        "[vdso]" => (
            unsafe {
                std::slice::from_raw_parts(
                    ptr::with_exposed_provenance(start as usize),
                    (end - start) as usize,
                )
            },
            0,
        ),
        _ if !path.starts_with('/') => return None,
        _ => os::with_private_files(|| {
            // Only a privileged process may open a file that is deleted already.
            let by_mapping = format!("/proc/self/map_files/{start:x}-{end:x}");
            let file = File::open(if path == mapped.path { path } else { &by_mapping }).ok()?;
            let inode = file.metadata().ok().filter(|it| it.is_file())?.ino();
            // SAFETY: the program has the same file mapped, so it counts on the file's staying as it is, too. Our
            // mapping is never removed.
            unsafe {
                let mapping = memmap2::Mmap::map(&file)
                    .ok()
                    .filter(|it| it.starts_with(b"\x7fELF"))
                    .map(ManuallyDrop::new)?;
                Some((std::slice::from_raw_parts(mapping.as_ptr(), mapping.len()), inode))
            }
        })?,
    };
    omnitrace_report::keep_binary(path, inode, bytes);
    Some(bytes)
}

/// The build id, the bias and the unwind tables.
fn tables(image: &'static [u8], mapped: &Mapped) -> Option<(String, u64, framehop::Module<&'static [u8]>)> {
    let (elf, offset) = (object::File::parse(image).ok()?, mapped.offset);
    let is_code = |flags| matches!(flags, object::SegmentFlags::Elf { p_flags, .. } if p_flags.contains(object::elf::PF_X));
    let code =
        elf.segments().find(|it| is_code(it.flags()) && it.file_range().0 + it.file_range().1 > offset)?;
    let bias = (mapped.range.start + code.file_range().0).wrapping_sub(offset + code.address());
    let section = |name| elf.section_by_name(name);
    let addresses = |name| section(name).map(|it| it.address()..it.address() + it.size());
    let sections = ExplicitModuleSectionInfo {
        text_svma: addresses(".text"),
        got_svma: addresses(".got"),
        eh_frame_svma: addresses(".eh_frame"),
        eh_frame: section(".eh_frame").and_then(|it| it.data().ok()),
        eh_frame_hdr_svma: addresses(".eh_frame_hdr"),
        eh_frame_hdr: section(".eh_frame_hdr").and_then(|it| it.data().ok()),
        ..Default::default()
    };
    let tables = framehop::Module::new(mapped.path.clone(), mapped.range.clone(), bias, sections);
    Some((omnitrace_symbols::build_id(&elf), bias, tables))
}
