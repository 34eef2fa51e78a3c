//! The general form of the hooks. The quick one is the recorder's, in `by_address`.
//!
//! In the recorder's copy, what a thread knows of each function is in its state, where the quick form finds it. Any
//! other copy keeps that by itself, and records through the table.

use std::cell::RefCell;

use omnitrace_journal::format::codec;
use omnitrace_journal::format::name::{THROTTLED, USER};
use omnitrace_journal::format::record::Kind;
use omnitrace_journal::format::tally::Tally;
use omnitrace_recorder::abi::Token;
use omnitrace_recorder::chain::Chain;
use omnitrace_recorder::function_table::{Entering, FunctionTable};
use omnitrace_recorder::thread::Thread;
use omnitrace_recorder::{local, names, os};
use omnitrace_settings::Settings;

use super::naming::wanted_name;
use super::throttle::{Throttle, first_seen, recorded_name};
use super::unwound::standing;
use crate::environment;
use crate::link::{self, Handle};

const CATEGORY: &[u8] = b"host";

/// A function is entered.
pub fn enter(entering: Entering) {
    if link::is_active() {
        hook(|thread| enter_in_recorder(thread, entering), |guest| guest.enter(entering));
    }
}

/// The function at this address returns.
pub fn exit(address: usize) {
    hook(|thread| exit_in_recorder(thread, address), |guest| guest.exit(address));
}

fn hook(
    in_recorder: impl FnOnce(&mut Thread) -> Option<()>,
    in_guest: impl FnOnce(&mut Guest) -> Option<()>,
) {
    thread_local!(static GUEST: RefCell<Option<Guest>> = const { RefCell::new(None) });
    let done = if link::is_recorder() {
        local::with(|thread| os::protect_host(|| in_recorder(thread))).is_some()
    } else {
        let work = |guest: &RefCell<Option<Guest>>| {
            guest.try_borrow_mut().map(|mut guest| in_guest(guest.get_or_insert_with(Guest::new))).is_ok()
        };
        // Registering the destructor allocates, and an instrumented allocator comes back here.
        !os::is_our_work() && os::protect_host(|| GUEST.try_with(work)) == Some(Ok(true))
    };
    if !done {
        link::count(Tally::REENTRANT_CALLS);
    }
}

fn function_name(address: usize, settings: &Settings) -> Option<String> {
    os::with_room(|| os::uncancellable(|| wanted_name(address, settings)))
}

fn throttled(name: &str) -> Vec<u64> {
    codec::to_words(&(format!("{THROTTLED}{name}"), ""))
}

fn enter_in_recorder(thread: &mut Thread, entering: Entering) -> Option<()> {
    let address = entering.function;
    thread.met_in_hook();
    if thread.functions.get(address).is_none() {
        let settings = thread.settings()?;
        let text = function_name(address, settings);
        let name = text.and_then(|text| names::intern(names::intern(USER, CATEGORY)?.id, text.as_bytes()));
        thread.functions.add(first_seen(address, name));
    }
    let (throttle, innermost_end) = (Throttle::new(thread.settings()?), thread.innermost_frame_end());
    let function = thread.functions.get(address)?;
    let name = recorded_name(function)?;
    let standing = standing(function, entering, innermost_end);
    let is_being_timed = function.timed_depth > 0;
    while thread.innermost_frame_end() <= standing.left_up_to {
        thread.end_innermost();
    }
    let is_inside_timed = is_being_timed && thread.is_inside(name);
    throttle.enter(thread.functions.get(address)?, is_inside_timed);
    thread.begin_call(name, standing.frame_end.unwrap_or(thread.innermost_frame_end()));
    Some(())
}

fn exit_in_recorder(thread: &mut Thread, address: usize) -> Option<()> {
    local::follow_gate(thread).then_some(())?;
    let (name, is_last) = Throttle::new(thread.settings()?).exit(thread.functions.get(address)?)?;
    if is_last {
        thread.append(Kind::FACT, 0, &throttled(&String::from_utf8_lossy(name.text())));
    }
    thread.end_function(name);
    Some(())
}

/// A thread's functions in a copy that is not the recorder.
struct Guest {
    settings: &'static Settings,
    functions: FunctionTable<Handle>,
    open: Vec<OpenCall>,
}

struct OpenCall {
    function: usize,
    token: Token,
    frame_end: usize,
}

impl Guest {
    fn new() -> Self {
        static SETTINGS: Chain<Settings> = Chain::new();
        let settings =
            SETTINGS.find_or_add(|_| true, |_| os::with_room(|| os::uncancellable(environment::settings)));
        Self { settings, functions: FunctionTable::new(), open: Vec::new() }
    }

    fn innermost_frame_end(&self) -> usize {
        self.open.last().map_or(usize::MAX, |call| call.frame_end)
    }

    fn enter(&mut self, entering: Entering) -> Option<()> {
        let (address, innermost_end) = (entering.function, self.innermost_frame_end());
        if self.functions.get(address).is_none() {
            let category = link::intern(USER, CATEGORY)?.id();
            let name = function_name(address, self.settings)
                .and_then(|text| link::intern(category, text.as_bytes()));
            self.functions.add(first_seen(address, name));
        }
        let function = self.functions.get(address)?;
        let name = recorded_name(function)?;
        let standing = standing(function, entering, innermost_end);
        while let Some(left) = self.open.pop_if(|call| call.frame_end <= standing.left_up_to) {
            link::end(link::Local::nearest(), left.token);
        }
        let is_inside_timed =
            function.timed_depth > 0 && self.open.iter().rev().any(|it| it.function == address);
        Throttle::new(self.settings).enter(function, is_inside_timed);
        let frame_end = standing.frame_end.unwrap_or(self.innermost_frame_end());
        self.open.push(OpenCall { function: address, token: link::begin_with(name, &[]), frame_end });
        Some(())
    }

    fn exit(&mut self, address: usize) -> Option<()> {
        let (name, is_last) = Throttle::new(self.settings).exit(self.functions.get(address)?)?;
        if let Some(text) = is_last.then(|| function_name(address, self.settings)).flatten() {
            link::event(Kind::FACT, name, &throttled(&text));
        }
        let depth = self.open.iter().rposition(|call| call.function == address)?;
        link::end(link::Local::nearest(), self.open.drain(depth..).next()?.token);
        Some(())
    }
}
