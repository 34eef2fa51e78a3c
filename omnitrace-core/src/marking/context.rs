//! Contexts: work that another thread or task does for a call counts below that call.
//!
//! A context spells out its whole path, so replay needs nothing from the thread that it came from.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::sync::Arc;

use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::name::USER;
use omnitrace_recorder::abi::Token;
use smallvec::SmallVec;

use crate::link::{self, Handle};

/// A context has at most this many of the outermost regions.
const DEEPEST: usize = 1024;

thread_local! {
    /// The id of the innermost future that the thread works for, or 0.
    static FUTURE: Cell<u64> = const { Cell::new(0) };
    /// The innermost context that it has entered, and the token of that one's slice.
    static ENTERED: RefCell<Option<(Arc<Caller>, Token)>> = const { RefCell::new(None) };
}

/// Makes this the future that the thread works for, and returns the one before.
#[inline(always)]
pub(super) fn swap_future(id: u64) -> u64 {
    FUTURE.replace(id)
}

#[derive(Debug)]
struct Caller {
    /// As in a [`Value::Context`].
    words: SmallVec<[u64; 8]>,
    /// What the slices that work for it are called.
    name: Handle,
    /// The innermost region at the capture. Directly inside that one, there is nothing to enter.
    origin: Option<Token>,
}

/// A place in the call tree, which other threads and tasks can work in.
///
/// Regions inside an entered context count below the regions that were open where it was captured, and not below
/// whatever the thread has open itself. A context does nothing while nothing is recorded.
///
/// ```
/// # use omnitrace_core as omnitrace;
/// let _request = omnitrace::region("request");
/// let context = omnitrace::Context::current();
/// std::thread::spawn(move || {
///     let _entered = context.enter();
///     let _render = omnitrace::region("render"); // request > render
/// });
/// ```
#[derive(Clone, Debug, Default)]
pub struct Context(Option<Arc<Caller>>);

/// Keeps a [`Context`] entered until it is dropped. Like a region, it must not be held across `.await`.
#[must_use = "the context is left when this guard is dropped; bind it, as in `let _entered = ...`"]
#[derive(Debug)]
pub struct Entered {
    /// `None` if there was nothing to enter.
    restore: Option<Restore>,
    thread: PhantomData<*const ()>,
}

#[derive(Debug)]
struct Restore {
    token: Token,
    future: u64,
    outer: Option<(Arc<Caller>, Token)>,
}

impl Context {
    /// The place at which the calling thread is now.
    #[inline]
    pub fn current() -> Self {
        Self(if link::is_awake() { capture() } else { None })
    }

    /// Goes there.
    #[inline]
    pub fn enter(&self) -> Entered {
        Entered { restore: self.0.as_ref().and_then(enter), thread: PhantomData }
    }
}

/// The context of a future or 0, with this path from the outermost.
pub fn context_of(future: u64, path: &[Handle]) -> Context {
    let words = [future].into_iter().chain(path.iter().take(DEEPEST).map(|name| name.id().into())).collect();
    Context(path.last().map(|&name| Caller { words, name, origin: None }.into()))
}

fn with_entered<R>(work: impl FnOnce(&mut Option<(Arc<Caller>, Token)>) -> Option<R>) -> Option<R> {
    ENTERED.try_with(|entered| work(&mut *entered.try_borrow_mut().ok()?)).ok()?
}

fn capture() -> Option<Arc<Caller>> {
    let (origin, entered) = (link::innermost()?, with_entered(|it| it.clone()));
    let mut inner = SmallVec::<[Handle; 32]>::new();
    let is_entered =
        link::path_inside(entered.as_ref().map_or(Token::NONE, |it| it.1), &mut |name| inner.push(name));
    let outer = entered.filter(|_| is_entered).map(|it| it.0);
    let name = inner.last().copied().or(outer.as_ref().map(|it| it.name));
    let path = outer
        .iter()
        .flat_map(|it| it.words[1..].iter().copied())
        .chain(inner.iter().map(|it| it.id().into()));
    let words = [FUTURE.get()].into_iter().chain(path.take(DEEPEST)).collect();
    let name = name.or_else(|| link::intern(USER, b"(other work)"))?;
    Some(Caller { words, name, origin: Some(origin) }.into())
}

fn enter(caller: &Arc<Caller>) -> Option<Restore> {
    if !link::is_awake() || link::innermost().is_none_or(|it| Some(it) == caller.origin) {
        return None;
    }
    let mut attachments = Attachments::default();
    attachments.push(0, Value::Context(&caller.words));
    let token = link::begin_bare(caller.name, attachments.words());
    let outer = with_entered(|it| it.replace((caller.clone(), token)));
    Some(Restore { token, future: swap_future(caller.words[0]), outer })
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        if let Some(Restore { token, future, outer }) = self.restore.take() {
            link::end_with(token, &[]);
            swap_future(future);
            with_entered(|it| std::mem::replace(it, outer));
        }
    }
}
