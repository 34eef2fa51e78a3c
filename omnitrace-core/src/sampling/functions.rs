//! The hooks of `-finstrument-functions`: a region for each call, named by the function's address.
//!
//! Each thread keeps what it knows of each function. Now and then it times a call, and a function that proves
//! short and frequent is recorded no more.

use std::collections::HashMap;
use std::ffi::{CStr, c_char};
use std::sync::{Mutex, MutexGuard};

use omnitrace_journal::format::codec;
use omnitrace_journal::format::name::{THROTTLED, USER};
use omnitrace_journal::format::record::Kind;
use omnitrace_journal::format::tally::Tally;
use omnitrace_report::SymbolTable;
use omnitrace_settings::Settings;
use regex_lite::Regex;

use crate::control::wake;
use crate::link::{self, Local};
use crate::os;
use crate::recorder::names::{self, Name};
use crate::recorder::thread::Thread;
use crate::recorder::{local, tallies};

/// One call in this many is timed. It is prime, so that no rhythm of the program matches it.
const TIMED_EVERY: u32 = 1021;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Function {
    /// 0 in an empty slot.
    address: usize,
    name: Option<&'static Name>,
    /// Calls until the next that is timed; 0 also while one is, and once it is no longer recorded.
    countdown: u32,
    /// Open calls that are not recorded. They are the innermost, since a function is never recorded again.
    skipped: u32,
    /// Open calls from the one that is being timed inwards.
    timed_depth: u32,
    timings: u32,
    /// The sum of the timed calls' ends, less their begins.
    timed_ns: u64,
    off: bool,
}

/// An open-addressed table that is never more than half full.
pub(crate) struct Functions(Vec<Function>, usize);

impl Functions {
    pub const fn new() -> Self {
        Self(Vec::new(), 0)
    }

    pub fn clear(&mut self) {
        *self = Self::new();
    }

    /// The function's slot, or the empty one that would be.
    #[inline(always)]
    fn slot(&mut self, address: usize) -> Option<&mut Function> {
        let (mut at, mask) = (address.wrapping_mul(0x4f1b_bcdd) >> 24, self.0.len().wrapping_sub(1));
        while self.0.get(at & mask)?.address != address {
            rarely();
            if self.0[at & mask].address == 0 {
                break;
            }
            at += 1;
        }
        self.0.get_mut(at & mask)
    }

    fn add(&mut self, function: Function) {
        self.1 += 1;
        if 2 * self.1 > self.0.len() {
            let old = std::mem::replace(
                &mut self.0,
                vec![Function::default(); (4 * self.1).next_power_of_two().max(256)],
            );
            old.into_iter()
                .filter(|it| it.address != 0)
                .for_each(|it| _ = self.slot(it.address).map(|slot| *slot = it));
        }
        self.slot(function.address).into_iter().for_each(|slot| *slot = function);
    }
}

/// Moves its branch out of the straight path.
#[cold]
fn rarely() {}

/// The quick form of [`enter`].
#[inline(always)]
pub fn enter_quickly(here: &Local, address: usize) -> Option<()> {
    here.quickly(
        #[inline(always)]
        |thread| match thread.functions.slot(address)? {
            Function { countdown: countdown @ 1.., name: Some(name), .. } => {
                *countdown -= 1;
                let name = *name;
                thread.begin_quickly(name).map(drop)
            }
            function => {
                rarely();
                function.off.then(|| function.skipped += 1)
            }
        },
    )
}

/// The quick form of [`exit`].
#[inline(always)]
pub fn exit_quickly(here: &Local, address: usize) -> Option<()> {
    here.quickly(
        #[inline(always)]
        |thread| match thread.functions.slot(address)? {
            Function { skipped: 0, timed_depth: 0, name: Some(name), .. } => {
                let name = *name;
                thread.end_quickly(|top| std::ptr::eq(top.name, name))
            }
            function => {
                rarely();
                (function.skipped > 0).then(|| function.skipped -= 1)
            }
        },
    )
}

fn on_thread(work: impl FnOnce(&mut Thread) -> Option<()>) {
    if link::is_recorder() && local::with(|thread| os::contained(|| work(thread))).is_none() {
        tallies::count(Tally::REENTRANT_CALLS);
    }
}

/// The function at this address is entered.
pub fn enter(address: usize) {
    on_thread(|thread| {
        wake(thread).then_some(())?;
        if thread.functions.slot(address).is_none_or(|slot| slot.address == 0) {
            let settings = thread.settings()?;
            let name = os::uncancellable(|| resolve(address, settings));
            thread.functions.add(Function {
                address,
                name,
                countdown: name.map_or(0, |_| TIMED_EVERY),
                off: name.is_none(),
                ..Default::default()
            });
        }
        let throttles = thread.settings()?.throttle_count.0 > 0;
        let function = thread.functions.slot(address)?;
        let Some(name) = function.name.filter(|_| !function.off) else {
            function.skipped += 1;
            return None;
        };
        match function.countdown {
            0 if function.timed_depth > 0 => function.timed_depth += 1,
            0 if throttles => {
                (function.timed_depth, function.timed_ns) = (1, function.timed_ns.wrapping_sub(now()))
            }
            0 => function.countdown = u32::MAX,
            _ => function.countdown -= 1,
        }
        thread.begin(name, &[], true);
        Some(())
    });
}

/// The function at this address returns.
pub fn exit(address: usize) {
    on_thread(|thread| {
        thread.follow_gate().then_some(())?;
        let [count, short_ns] =
            thread.settings().map(|it| [it.throttle_count.0 as u64, it.throttle_value.0 as u64])?;
        let function = thread.functions.slot(address)?;
        if function.skipped > 0 {
            function.skipped -= 1;
            return None;
        }
        let (name, was_timed) = (function.name?, function.timed_depth == 1);
        function.timed_depth = function.timed_depth.saturating_sub(1);
        if was_timed {
            (function.timings, function.timed_ns) =
                (function.timings + 1, function.timed_ns.wrapping_add(now()));
            let timings = u64::from(function.timings);
            function.off =
                timings * u64::from(TIMED_EVERY) >= count && function.timed_ns / timings < short_ns;
            function.countdown = if function.off { 0 } else { TIMED_EVERY };
            if function.off {
                let fact = (format!("{THROTTLED}{}", String::from_utf8_lossy(name.text)), "");
                thread.append(Kind::FACT, 0, &codec::to_words(&fact));
            }
        }
        thread.end_function(name);
        Some(())
    });
}

fn now() -> u64 {
    os::clock_ns(libc::CLOCK_MONOTONIC)
}

/// What all threads share.
#[derive(Default)]
pub(crate) struct Known {
    tables: HashMap<String, SymbolTable>,
    patterns: HashMap<String, Option<Regex>>,
}

pub(crate) fn known() -> MutexGuard<'static, Option<Known>> {
    static KNOWN: Mutex<Option<Known>> = Mutex::new(None);
    os::lock(&KNOWN)
}

/// The function's name, unless the patterns leave it out.
fn resolve(address: usize, settings: &Settings) -> Option<&'static Name> {
    const RTLD_DL_LINKMAP: libc::c_int = 2;
    // SAFETY: a link map starts with the object's bias and its name.
    let (bias, path) = unsafe {
        let mut map = std::ptr::null_mut();
        libc::dladdr1(
            std::ptr::without_provenance(address),
            &mut std::mem::zeroed(),
            &mut map,
            RTLD_DL_LINKMAP,
        );
        let [bias, name] =
            map.cast::<[usize; 2]>().as_ref().copied().unwrap_or([0, c"".as_ptr().expose_provenance()]);
        (bias, CStr::from_ptr(std::ptr::with_exposed_provenance::<c_char>(name)).to_string_lossy())
    };
    let mut known = known();
    let Known { tables, patterns } = known.get_or_insert_default();
    let file = if path.is_empty() { "/proc/self/exe" } else { &path };
    let table =
        tables.entry(file.into()).or_insert_with(|| SymbolTable::read(file.as_ref()).unwrap_or_default());
    let offset = (address - bias) as u64;
    let text = table
        .function(offset)
        .unwrap_or_else(|| format!("{}+{offset:#x}", path.rsplit('/').next().unwrap_or_default()));
    let mut matches = |pattern: &String| {
        let regex = patterns
            .entry(pattern.clone())
            .or_insert_with(|| Regex::new(pattern).ok().filter(|_| !pattern.is_empty()));
        regex.as_ref().map(|regex| regex.is_match(&text))
    };
    let wanted = matches(&settings.function_include.0) != Some(false)
        && matches(&settings.function_exclude.0) != Some(true);
    drop(known);
    wanted.then(|| names::plain(names::plain(USER, b"host")?.id, text.as_bytes()))?
}
