//! The name of the function at an address, and whether the settings want it.

#![allow(unsafe_code)]

use std::collections::HashMap;
use std::ffi::{CStr, c_char};

use omnitrace_recorder::os::{ForkMutex, NewChild};
use omnitrace_settings::Settings;
use omnitrace_symbols::SymbolTable;
use regex_lite::Regex;

/// What all threads share.
#[derive(Default)]
struct Known {
    tables: HashMap<String, SymbolTable>,
    patterns: HashMap<String, Option<Regex>>,
}

static KNOWN: ForkMutex<Option<Known>> = ForkMutex::new(None);

pub fn forget_parent(child: NewChild) {
    KNOWN.reset(child, None);
}

/// The function's name, unless the patterns leave it out.
pub fn wanted_name(address: usize, settings: &Settings) -> Option<String> {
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
    let mut known = KNOWN.lock();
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
    wanted.then_some(text)
}
