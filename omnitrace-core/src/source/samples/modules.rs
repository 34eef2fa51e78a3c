//! The code that is mapped: tables to unwind it, and the names that the journal knows its files by.

use std::collections::HashMap;
use std::fs::File;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use framehop::{ExplicitModuleSectionInfo, MustNotAllocateDuringUnwind, Unwinder as _, UnwinderNative};
use object::{Object, ObjectSection, ObjectSegment};
use omnitrace_journal::format::name::Origin;
use omnitrace_journal::format::record::Frame;

use crate::marking::site::define;
use omnitrace_recorder::os;
use omnitrace_recorder::os::maps::{self, Mapped};

type Unwinder = UnwinderNative<&'static [u8], MustNotAllocateDuringUnwind>;

static UNWINDER: AtomicPtr<Unwinder> = AtomicPtr::new(ptr::null_mut());
static USERS: AtomicUsize = AtomicUsize::new(0);

/// Safe in a signal handler.
pub fn with_unwinder(work: impl FnOnce(&Unwinder)) {
    USERS.fetch_add(1, SeqCst);
    // SAFETY: one that was replaced is freed only when it has been seen to have no users.
    unsafe { UNWINDER.load(SeqCst).as_ref() }.map(work);
    USERS.fetch_sub(1, SeqCst);
}

#[derive(Clone)]
struct Module {
    range: Range<u64>,
    /// What the loader has added to the file's addresses.
    bias: u64,
    name: u32,
    tables: framehop::Module<&'static [u8]>,
}

#[derive(Default)]
pub struct Modules {
    /// Each executable mapping, in the order of addresses.
    mapped: Vec<(Mapped, Option<Module>)>,
    /// Our own mappings of the files, by inode and path. They stay, whatever the program unloads.
    files: HashMap<(u64, String), Option<&'static [u8]>>,
    refreshed: Option<Instant>,
    replaced: Vec<AtomicPtr<Unwinder>>,
}

impl Modules {
    pub fn refresh_if_old(&mut self) {
        self.refresh_after(Duration::from_secs(1));
    }

    pub fn frame(&mut self, address: u64) -> Frame {
        let find = |modules: &Self| {
            let module = modules.mapped.iter().flat_map(|it| &it.1).find(|it| it.range.contains(&address))?;
            Some(Frame::new(module.name, address - module.bias))
        };
        let again = |modules: &mut Self| {
            modules.refresh_after(Duration::from_millis(50));
            find(modules)
        };
        find(self).or_else(|| again(self)).unwrap_or(Frame::new(0, 0))
    }

    fn refresh_after(&mut self, age: Duration) {
        if self.refreshed.is_some_and(|time| time.elapsed() < age) {
            return;
        }
        self.refreshed = Some(Instant::now());
        let code = Vec::from_iter(maps::of("self").into_iter().filter(|mapped| mapped.executable));
        if code.iter().eq(self.mapped.iter().map(|it| &it.0)) {
            return;
        }
        let known: HashMap<_, _> = self.mapped.drain(..).collect();
        let mut unwinder = Unwinder::new();
        for mapped in code {
            let module = known.get(&mapped).cloned().unwrap_or_else(|| self.load(&mapped));
            module.iter().for_each(|module| unwinder.add_module(module.tables.clone()));
            self.mapped.push((mapped, module));
        }
        self.replaced.push(UNWINDER.swap(Box::into_raw(Box::new(unwinder)), SeqCst).into());
        if USERS.load(SeqCst) == 0 {
            // SAFETY: each came from a box, and whoever comes now gets the new one.
            self.replaced
                .drain(..)
                .map(AtomicPtr::into_inner)
                .filter(|old| !old.is_null())
                .for_each(|old| drop(unsafe { Box::from_raw(old) }));
        }
    }

    fn load(&mut self, mapped: &Mapped) -> Option<Module> {
        let (range, offset, path) = (mapped.range.clone(), mapped.offset, &*mapped.path);
        let map = || match path {
            // SAFETY: the kernel keeps this one mapped.
            "[vdso]" => Some(unsafe {
                std::slice::from_raw_parts(
                    ptr::with_exposed_provenance(range.start as usize),
                    (range.end - range.start) as usize,
                )
            }),
            // SAFETY: the program has the same file mapped, so it counts on the file's staying as it is, too. Our
            // mapping is never removed.
            _ => os::with_private_files(|| unsafe {
                let file = ManuallyDrop::new(memmap2::Mmap::map(&File::open(path).ok()?).ok()?);
                Some(std::slice::from_raw_parts(file.as_ptr(), file.len()))
            }),
        };
        let elf = object::File::parse((*self.files.entry((mapped.inode, path.into())).or_insert_with(map))?)
            .ok()?;
        let is_code = |flags| matches!(flags, object::SegmentFlags::Elf { p_flags, .. } if p_flags.contains(object::elf::PF_X));
        let code = elf
            .segments()
            .find(|it| is_code(it.flags()) && it.file_range().0 + it.file_range().1 > offset)?;
        let bias = (range.start + code.file_range().0).wrapping_sub(offset + code.address());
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
        let origin = Origin { function: omnitrace_report::build_id(&elf), ..Origin::default() };
        let name = define(b"module", || (path.into(), origin))?.id();
        Some(Module {
            tables: framehop::Module::new(path.into(), range.clone(), bias, sections),
            range,
            bias,
            name,
        })
    }
}
