//! Learns of each binary before its constructors run, and has it patched.
//!
//! The start-up code of every program and library calls `__gmon_start__` if anybody defines it. By then the loader has
//! relocated all that it is loading, and none of that has run, so no thread can be in the bytes that change.

use std::ffi::{CStr, CString, OsStr};
use std::ops::Range;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use omnitrace_core::foreign::{self, Order, for_each_object};
use omnitrace_functions::marks::Mark;
use omnitrace_functions::rewrite::{SETTING, VARIABLE};
use omnitrace_functions::{Binary, Plan, Reading};
use omnitrace_journal::format::name::PATCHED;
use omnitrace_recorder::os::maps;

use super::patches::{Loaded, Trampolines};
use super::wishes::{self, Wishes};
use super::{calls, handlers, memory, objects, stubs, throttle, thunks};
use crate::dynamic::{DT_NEEDED, Dynamic};
use crate::next::{extent, object_of, real_dlopen};

/// What the loader says of a binary.
struct Object {
    path: PathBuf,
    extent: Range<usize>,
    bias: usize,
    code: Vec<Range<usize>>,
    needed: Vec<String>,
    /// Those of an instrumented one.
    settings: Vec<String>,
    variables: Vec<String>,
}

impl Object {
    fn of(object: &libc::dl_phdr_info) -> Option<Self> {
        // SAFETY: the loader describes a mapped object, whose names are C strings.
        unsafe {
            let dynamic = Dynamic::of(object).filter(|_| !object.dlpi_name.is_null())?;
            let strings = |tag| {
                dynamic
                    .values(tag)
                    .map(|it| CStr::from_ptr(dynamic.string(it)).to_string_lossy().into())
                    .collect()
            };
            // One that can be written to as well may be changed by the program.
            let code = dynamic
                .segments
                .iter()
                .filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & 7 == libc::PF_R | libc::PF_X);
            Some(Self {
                path: OsStr::from_bytes(CStr::from_ptr(object.dlpi_name).to_bytes()).into(),
                extent: extent(object),
                bias: dynamic.bias,
                code: code.map(|it| dynamic.addresses(it)).collect(),
                needed: strings(DT_NEEDED),
                settings: strings(SETTING),
                variables: strings(VARIABLE),
            })
        }
    }
}

/// A binary that has been looked at. It may be unloaded, and come back to the same place.
struct Seen {
    path: PathBuf,
    extent: Range<usize>,
    /// The file's inode and the time of its last change.
    version: Option<(u64, i64, i64)>,
    trampolines: Option<Trampolines>,
    was_gone: bool,
}

impl Seen {
    fn is(&self, object: &Object) -> bool {
        self.extent == object.extent && self.path == object.path
    }

    /// For one that is loaded: whether it is the file that was seen. If that has come back, it gets its patches again.
    fn still_serves(&mut self, occasion: Occasion) -> bool {
        let may_be_new = std::mem::take(&mut self.was_gone) || occasion.has_unloaded;
        let are_in_place = self.trampolines.filter(|_| may_be_new).and_then(Trampolines::are_in_place);
        if !may_be_new || are_in_place == Some(true) {
            return true;
        }
        let is_same = version(&self.path) == self.version;
        // SAFETY: it has just been loaded again.
        self.trampolines.filter(|_| is_same && are_in_place.is_some()).map(|it| unsafe { it.apply() });
        is_same
    }
}

/// Who wants a recording that has not been started yet.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Starter {
    #[default]
    Nobody,
    Environment,
    Binary,
}

struct Patcher {
    /// How many objects the loader has added, and removed.
    counts: (u64, u64),
    /// For the program and its libraries.
    wishes: Option<&'static Wishes>,
    seen: Vec<Seen>,
    starter: Starter,
    is_forbidden: bool,
}

static PATCHER: Mutex<Patcher> = Mutex::new(Patcher {
    counts: (0, 0),
    wishes: None,
    seen: Vec::new(),
    starter: Starter::Nobody,
    is_forbidden: false,
});

#[unsafe(no_mangle)]
extern "C" fn __gmon_start__() {
    unsafe extern "C" {
        static environ: *const *const libc::c_char;
    }
    // SAFETY: the pointer is only compared. A library that does not need the C library can start before that.
    if !unsafe { environ }.is_null() {
        foreign::protect_host(|| look(false));
    }
}

/// First in our library's constructor. If the program has a `__gmon_start__` of its own, this is the first that we learn of it.
pub fn prepare() {
    stubs::FIND_UNWIND_TABLE.address();
    look(true);
    let is_for_library = PATCHER.try_lock().is_ok_and(|it| it.wishes.is_none() && !it.seen.is_empty());
    if let Some((_, own)) = is_for_library.then(|| object_of(start as *const () as usize)).flatten() {
        // SAFETY: the name is the loader's. We stay when the library that has brought us in is unloaded.
        unsafe { real_dlopen(own.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE) };
    }
}

/// Last in our library's constructor.
pub fn start() {
    calls::HAS_STARTED.store(true, Relaxed);
    start_recording();
}

/// That takes the loader's lock, so it is not left to the first call: a constructor that holds the lock may wait for its thread.
fn start_recording() {
    if calls::HAS_STARTED.load(Relaxed) {
        match PATCHER.try_lock().map(|mut it| std::mem::take(&mut it.starter)) {
            Ok(Starter::Binary) => {
                foreign::order(Order::Init);
                foreign::note(PATCHED, "");
            }
            Ok(Starter::Environment) => _ = foreign::is_listening(),
            Ok(Starter::Nobody) | Err(_) => {}
        }
    }
}

/// `is_late` if libraries have run their constructors unseen.
fn look(is_late: bool) {
    let Ok(mut patcher) = PATCHER.try_lock() else { return };
    let (before, mut counts, mut has_instrumented) = (patcher.counts, (0, 0), false);
    for_each_object(|object| {
        counts = (object.dlpi_adds, object.dlpi_subs);
        // SAFETY: the loader describes a mapped object.
        has_instrumented |=
            counts != before && unsafe { Dynamic::of(object) }.is_some_and(|it| it.value(SETTING) != 0);
    });
    patcher.counts = counts;
    let is_asked =
        || patcher.wishes.is_some() || has_instrumented || before.0 == 0 && wishes::are_in_environment();
    if counts != before && is_asked() {
        let occasion = Occasion { is_first: before.0 == 0, is_late, has_unloaded: counts.1 != before.1 };
        let work = || handlers::without_signals(|_| foreign::with_room(|| patcher.look(occasion)));
        foreign::with_file_io(work);
        drop(patcher);
        start_recording();
    }
}

#[derive(Clone, Copy)]
struct Occasion {
    is_first: bool,
    is_late: bool,
    has_unloaded: bool,
}

fn version(path: &Path) -> Option<(u64, i64, i64)> {
    path.metadata().ok().map(|it| (it.ino(), it.mtime(), it.mtime_nsec()))
}

impl Patcher {
    fn look(&mut self, occasion: Occasion) {
        let mut all = Vec::new();
        for_each_object(|object| all.extend(Object::of(object)));
        objects::update(all.iter().map(|it| it.extent.clone()).collect());
        let Some(program) = all.first() else { return };
        if occasion.is_first && (!program.settings.is_empty() || wishes::are_in_environment()) {
            self.wishes = Wishes::read(&program.settings, &program.variables);
        }
        self.seen.iter_mut().for_each(|seen| seen.was_gone |= !all.iter().any(|it| seen.is(it)));
        let mapped = std::cell::LazyCell::new(|| maps::of("self"));
        for (at, object) in all.iter().enumerate() {
            if self.seen.iter_mut().rfind(|it| it.is(object)).is_some_and(|it| it.still_serves(occasion)) {
                continue;
            }
            let is_instrumented = !object.settings.is_empty();
            let wishes = match at {
                0 => self.wishes,
                _ if is_instrumented => Wishes::read(&object.settings, &object.variables),
                _ => self.wishes.filter(|it| it.selection.wants_library(&object.path, &program.needed)),
            };
            if wishes.is_some_and(|it| !it.settings.function_coverage) {
                self.starter =
                    self.starter.max(if is_instrumented { Starter::Binary } else { Starter::Environment });
            }
            // The loader's name may be relative to a folder that has been left, and the program has none.
            let file = || {
                mapped
                    .iter()
                    .find(|it| object.code.iter().any(|code| it.range.contains(&(code.start as u64))))
            };
            let is_fresh = |it: &Binary| {
                at == 0 || is_instrumented || !occasion.is_late && (occasion.is_first || it.announces_start)
            };
            let trampolines = wishes.and_then(|wishes| {
                let binary = Binary::open(file()?.path.as_ref()).ok()?;
                self.patch(object, &binary, is_fresh(&binary), wishes)
            });
            let (path, extent) = (object.path.clone(), object.extent.clone());
            self.seen.push(Seen { version: version(&path), path, extent, trampolines, was_gone: false });
        }
    }

    fn patch(
        &mut self,
        object: &Object,
        binary: &Binary,
        is_fresh: bool,
        wishes: &'static Wishes,
    ) -> Option<Trampolines> {
        let marks = wishes.marks.as_ref();
        let announced = marks.map(|it| it.announce(&binary.real_path().to_string_lossy())).transpose();
        let is_for_coverage = wishes.settings.function_coverage;
        let announced = announced.unwrap_or_else(|error| {
            is_for_coverage.then(|| {
                foreign::say(format_args!(
                    "the coverage of {} cannot be written: {error}",
                    binary.real_path().display()
                ))
            });
            None
        });
        let is_news = announced.as_ref().is_none_or(|it| it.1);
        let reading = marks.map_or_else(|| Reading::of(binary, 1), |it| it.reading(binary, 1)).ok()?;
        let loaded = &*Box::leak(Box::new(Loaded {
            plan: Plan::of(binary, reading, &wishes.selection),
            selection: &wishes.selection,
            bias: object.bias,
            code: object.code.clone(),
            marks: announced.and_then(|it| CString::new(it.0.into_os_string().into_vec()).ok()),
            is_for_coverage,
        }));
        let note_all = |mark: Mark| loaded.note(0, &vec![mark as u8; loaded.plan.functions.len()]);
        if !is_fresh {
            note_all(Mark::Running);
            return None;
        }
        throttle::start(&wishes.settings);
        let forbids = |error| format!("the system does not allow code to be changed ({error})");
        let apply = || {
            (!memory::has_shadow_stack()).then_some(()).ok_or("the program has a shadow stack")?;
            thunks::prepare()?;
            stubs::FIND_UNWIND_TABLE.address();
            stubs::prepare(thunks::stub).map_err(forbids)?;
            let trampolines = Trampolines::write(loaded, thunks::entry(is_for_coverage)).map_err(forbids)?;
            // SAFETY: none of its code has run.
            trampolines.map(|it| unsafe { it.apply() }).transpose().map_err(forbids)?;
            Ok(trampolines)
        };
        apply().unwrap_or_else(|why: String| {
            note_all(Mark::Forbidden);
            if !std::mem::replace(&mut self.is_forbidden, true) && is_news {
                foreign::say(format_args!(
                    "no function is patched, since {why}; `--sample` needs no patches"
                ));
            }
            None
        })
    }
}
