//! The callbacks for parallel regions, work sharing, barriers and tasks. The numbers are those of `omp-tools.h`.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_uint};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::fact::{Fact, Primitive};
use omnitrace_journal::format::name::USER;
use omnitrace_recorder::os;

use super::places::{CATEGORY, Directive, Place};
use super::stack::{self, Construct, Label, Member, Open, Stack, Team};
use crate::link;
use crate::marking::fields::push_argument;
use crate::marking::handover::Seen;
use crate::marking::handover::with_facts;
use crate::marking::ranges;

/// `ompt_data_t`: the word that the runtime keeps for us with a parallel region or a task.
type Data<'a> = Option<&'a AtomicU64>;

const BEGIN: c_int = 1;
const END: c_int = 2;
const INITIAL_TASK: c_int = 1;
const EXPLICIT_TASK: c_int = 4;
const TASKLOOP: c_int = 7;
const TASKGROUP: c_int = 6;

fn plain() -> Attachments {
    Attachments::default()
}

pub extern "C" fn thread_end() {
    stack::thread_ends();
}

pub extern "C" fn parallel_begin(_: Data<'_>, _: usize, data: Data<'_>, _: c_uint, _: c_int, address: usize) {
    stack::with(|stack| {
        let (id, place) = (link::new_id(), stack.place(Directive::Parallel, address));
        let (fork, progress, ended_ns) = Default::default();
        let team = Arc::new(Team { id, place, fork, progress, ended_ns });
        data.inspect(|data| data.store(Arc::as_ptr(&team).expose_provenance() as u64, Relaxed));
        stack.push_at(Construct::Parallel, place, &plain());
        team.fork.release(stack.tid);
        stack.begun.push(team);
    });
}

pub extern "C" fn parallel_end() {
    stack::with(|stack| {
        stack.pop(|it| it == Construct::Parallel, &plain());
        stack.begun.pop();
    });
}

pub extern "C" fn implicit_task(
    endpoint: c_int,
    team: Data<'_>,
    _: usize,
    _: c_uint,
    index: c_uint,
    flags: c_int,
) {
    if flags & INITIAL_TASK == 0 {
        stack::with(|stack| if endpoint == BEGIN { join(stack, team, index != 0) } else { leave(stack) });
    }
}

fn join(stack: &mut Stack, data: Data<'_>, is_worker: bool) {
    let team = ptr::with_exposed_provenance::<Team>(data.map_or(0, |it| it.load(Relaxed)) as usize);
    // SAFETY: `parallel_begin` stored it, and its thread keeps the team until all have reached the region's end.
    let shared = || unsafe {
        Arc::increment_strong_count(team);
        Arc::from_raw(team)
    };
    let team = if is_worker { (!team.is_null()).then(shared) } else { stack.begun.last().cloned() };
    let Some(team) = team else { return };
    if is_worker {
        let fork = with_facts(team.fork.since(Seen::default()).map(Fact::Forked));
        stack.push_at(Construct::ImplicitTask, team.place, &fork);
    } else {
        stack.push(Construct::ImplicitTask, None, &plain());
    }
    stack.memberships.push(Member { team, is_worker, barriers: 0 });
}

fn leave(stack: &mut Stack) {
    let Some(member) = stack.memberships.pop() else { return };
    if !member.is_worker {
        member.team.ended_ns.store(os::clock_ns(libc::CLOCK_MONOTONIC), Relaxed);
    }
    stack.pop(|it| it == Construct::ImplicitTask, &with_facts(member.late_ns().map(|ns| Fact::Late { ns })));
}

/// An endpoint is a begin, an end, or both.
fn scope(endpoint: c_int, construct: Construct, label: &Label) {
    stack::with(|stack| {
        (endpoint & BEGIN != 0).then(|| stack.push(construct, label.name(), &plain()));
        (endpoint & END != 0).then(|| stack.pop(|it| it == construct, &plain()));
    });
}

/// A label that is a static of its own.
macro_rules! label {
    ($text:literal) => {{
        static LABEL: Label = Label::new($text);
        &LABEL
    }};
}

pub extern "C" fn masked(endpoint: c_int) {
    scope(endpoint, Construct::Masked, label!("ompt_masked"));
}

pub extern "C" fn work(kind: c_int, endpoint: c_int) {
    const LOOP: c_int = 1;
    let (kind, label) = match kind {
        // For a program from GCC the runtime reports no end of a `single`, so that one is only marked.
        3 if endpoint & BEGIN != 0 => {
            os::protect_host(|| ranges::mark(CATEGORY, b"ompt_work_single_executor", &[]));
            return;
        }
        3 | 4 => return,
        // The runtime may end sections as a loop.
        2 => (LOOP, label!("ompt_work_sections")),
        5 => (kind, label!("ompt_work_workshare")),
        6 => (kind, label!("ompt_work_distribute")),
        TASKLOOP => (kind, label!("ompt_work_taskloop")),
        8 => (kind, label!("ompt_work_scope")),
        _ => (LOOP, label!("ompt_work_loop")),
    };
    scope(endpoint, Construct::Work(kind), label);
}

/// The other kinds are nothing but their waits.
pub extern "C" fn sync_region(kind: c_int, endpoint: c_int) {
    if kind == TASKGROUP {
        scope(endpoint, Construct::Taskgroup, label!("ompt_sync_region_taskgroup"));
    }
}

pub extern "C" fn sync_region_wait(kind: c_int, endpoint: c_int) {
    let (on, label) = match kind {
        1 => (Primitive::Barrier, label!("ompt_sync_region_barrier")),
        3 => (Primitive::Barrier, label!("ompt_sync_region_barrier_explicit")),
        4 => (Primitive::Barrier, label!("ompt_sync_region_barrier_implementation")),
        5 => (Primitive::Tasks, label!("ompt_sync_region_taskwait")),
        TASKGROUP => (Primitive::Tasks, label!("ompt_wait_taskgroup")),
        7 => return,
        _ => (Primitive::Barrier, label!("ompt_sync_region_barrier_implicit")),
    };
    stack::with(|stack| {
        if endpoint & BEGIN != 0 {
            // No barrier is inside a loop, so one that is still open was cancelled.
            if on == Primitive::Barrier {
                stack.pop(|it| matches!(it, Construct::Work(1)), &plain());
            }
            stack.begin_wait(label.name(), on, false);
        }
        if endpoint & END != 0 {
            end_wait(stack);
        }
    });
}

fn end_wait(stack: &mut Stack) {
    let Some(&Open { construct: wait @ Construct::Wait { on, seen }, .. }) = stack.open.last() else {
        return;
    };
    let late_ns = stack.memberships.last().and_then(Member::late_ns);
    let facts =
        stack.cause(seen, late_ns.unwrap_or(0)).into_iter().chain(late_ns.map(|ns| Fact::Late { ns }));
    stack.pop(|it| it == wait, &with_facts(facts));
    if let Some(member) = stack.memberships.last_mut().filter(|_| on == Primitive::Barrier) {
        member.barriers += 1;
    }
}

pub extern "C" fn task_create(_: Data<'_>, _: usize, data: Data<'_>, flags: c_int, _: c_int, address: usize) {
    if let Some(data) = data.filter(|_| flags & EXPLICIT_TASK != 0) {
        stack::with(|stack| {
            data.store(
                ptr::from_ref(stack.place(Directive::Task, address)).expose_provenance() as u64,
                Relaxed,
            );
            stack.progress();
        });
    }
}

pub extern "C" fn task_schedule(prior: Data<'_>, status: c_int, next: Data<'_>) {
    const YIELD: c_int = 2;
    const SWITCH: c_int = 7;
    const FULFILLED: [c_int; 2] = [5, 6];
    let address = |data: Data<'_>| data.map_or(0, |it| ptr::from_ref(it).addr());
    stack::with(|stack| {
        let goes_on = status == YIELD || status == SWITCH;
        // An untied task may hand the thread back before it is done.
        let ends = |it| {
            matches!(it, Construct::Task { data, resumes }
                if data == address(prior) && (!goes_on || resumes == address(next)))
        };
        let running = stack.open.iter().rfind(|it| matches!(it.construct, Construct::Task { .. }));
        if FULFILLED.contains(&status) {
            stack.progress();
        } else if running.is_some_and(|it| ends(it.construct)) {
            let mut attachments = plain();
            goes_on.then(|| attachments.push(0, Value::Resumed));
            stack.pop(ends, &attachments);
            stack.progress();
            stack.resume_wait();
        } else if let Some(place) = place_of(next).filter(|_| goes_on) {
            stack.interrupt_wait();
            stack.push_at(Construct::Task { data: address(next), resumes: address(prior) }, place, &plain());
        }
    });
}

fn place_of(task: Data<'_>) -> Option<&'static Place> {
    // SAFETY: a task's word is 0, or what `task_create` stored.
    unsafe { ptr::with_exposed_provenance::<Place>(task?.load(Relaxed) as usize).as_ref() }
}

pub extern "C" fn cancel(_: Data<'_>, flags: c_int) {
    let word = |words: &[&'static str], flags: c_int| words.get(flags.trailing_zeros() as usize).copied();
    let construct = word(&["parallel", "sections", "loop", "taskgroup"], flags);
    let event = word(&["activated", "detected", "discarded task"], flags >> 4);
    os::protect_host(|| {
        let mut attachments = plain();
        for (key, text) in [("construct", construct), ("event", event)] {
            if let Some((key, text)) = link::intern(USER, key.as_bytes()).zip(text) {
                push_argument(&mut attachments, key.id(), Value::Text(text.as_bytes()));
            }
        }
        ranges::mark(CATEGORY, b"ompt_cancel", attachments.words());
    });
}
