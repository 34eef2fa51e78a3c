//! Bundles: components that run together, with static dispatch.

use std::any::TypeId;
use std::marker::PhantomData;

use omnitrace_journal::format::attachment::{Attachments, Value};

use super::catalog::Entry;
use super::{Component, WallClock};
use crate::link::{self, Handle};
use omnitrace_recorder::abi::Token;
use omnitrace_recorder::chain::Chain;

/// A component, an `Option` of one, or a tuple of up to twelve bundles.
///
/// Members start in order and stop in reverse. `Option<C>` is optional: it runs only if
/// `OMNITRACE_TIMEMORY_COMPONENTS` selects `C`. A member that is not available drops out.
pub trait Bundle: Members {}

impl<B: Members> Bundle for B {}

/// One place in a bundle.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub(crate) entry: &'static Entry,
    pub(crate) optional: bool,
}

/// What makes a [`Bundle`]. Programs cannot name it, so it may change.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a component, nor an `Option` or a tuple of them")]
pub trait Members: 'static {
    const COUNT: usize;
    type Running;
    fn list(members: &mut Vec<Member>);
    fn start(members: &[Member], region: &str, wanted: &impl Fn(&Member) -> bool) -> Self::Running;
    fn stop(running: Self::Running, members: &[Member], take: &mut impl FnMut(&'static Entry, f64));
}

#[diagnostic::do_not_recommend]
impl<C: Component> Members for C {
    const COUNT: usize = 1;
    type Running = Option<C>;

    fn list(members: &mut Vec<Member>) {
        members.push(Member { entry: Entry::of::<C>(), optional: false });
    }

    #[inline(always)]
    fn start(members: &[Member], region: &str, wanted: &impl Fn(&Member) -> bool) -> Option<C> {
        members.first().filter(|it| wanted(it) && it.entry.is_ready()).map(|_| C::start_region(region))
    }

    #[inline(always)]
    fn stop(running: Option<C>, members: &[Member], take: &mut impl FnMut(&'static Entry, f64)) {
        if let (Some(value), Some(member)) = (running.and_then(C::stop), members.first()) {
            take(member.entry, value);
        }
    }
}

#[diagnostic::do_not_recommend]
impl<C: Component> Members for Option<C> {
    const COUNT: usize = 1;
    type Running = Option<C>;

    fn list(members: &mut Vec<Member>) {
        members.push(Member { entry: Entry::of::<C>(), optional: true });
    }

    #[inline(always)]
    fn start(members: &[Member], region: &str, wanted: &impl Fn(&Member) -> bool) -> Option<C> {
        <C as Members>::start(members, region, wanted)
    }

    #[inline(always)]
    fn stop(running: Option<C>, members: &[Member], take: &mut impl FnMut(&'static Entry, f64)) {
        <C as Members>::stop(running, members, take)
    }
}

impl Members for () {
    const COUNT: usize = 0;
    type Running = ();

    fn list(_: &mut Vec<Member>) {}
    fn start(_: &[Member], _: &str, _: &impl Fn(&Member) -> bool) {}
    fn stop((): (), _: &[Member], _: &mut impl FnMut(&'static Entry, f64)) {}
}

/// A tuple is its first member and the tuple of the others.
macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[diagnostic::do_not_recommend]
        impl<$first: Members, $($rest: Members),*> Members for ($first, $($rest,)*) {
            const COUNT: usize = $first::COUNT + <($($rest,)*)>::COUNT;
            type Running = ($first::Running, <($($rest,)*) as Members>::Running);

            fn list(members: &mut Vec<Member>) {
                $first::list(members);
                <($($rest,)*)>::list(members);
            }

            #[inline(always)]
            fn start(members: &[Member], region: &str, wanted: &impl Fn(&Member) -> bool) -> Self::Running {
                let first = $first::start(members, region, wanted);
                (first, <($($rest,)*)>::start(&members[$first::COUNT..], region, wanted))
            }

            #[inline(always)]
            fn stop(running: Self::Running, members: &[Member], take: &mut impl FnMut(&'static Entry, f64)) {
                <($($rest,)*)>::stop(running.1, &members[$first::COUNT..], take);
                $first::stop(running.0, members, take);
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);

/// The members of the bundles that one call site has run. Only a generic function's site has more than one.
#[derive(Debug)]
pub struct Bundles(Chain<(TypeId, Vec<Member>)>);

impl Bundles {
    /// None so far.
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(Chain::new())
    }

    #[inline]
    fn of<B: Bundle>(&self) -> &[Member] {
        let list = |_| {
            let mut members = Vec::new();
            B::list(&mut members);
            members.iter().filter(|member| member.optional).for_each(|member| member.entry.offer());
            (TypeId::of::<B>(), members)
        };
        &self.0.find_or_add(|known| known.0 == TypeId::of::<B>(), list).1
    }
}

/// The guard of a region with components of its own.
#[must_use = "the region ends when this guard is dropped; bind it, as in `let _region = ...`"]
pub struct Measured<B: Bundle> {
    token: Token,
    running: Option<(B::Running, &'static [Member])>,
    thread: PhantomData<*const ()>,
}

impl<B: Bundle> Measured<B> {
    /// A guard that does nothing.
    #[inline(always)]
    pub(crate) fn none() -> Self {
        Self::plain(Token::NONE)
    }

    /// The guard of a region that has begun without components of its own.
    #[inline(always)]
    pub(crate) fn plain(token: Token) -> Self {
        Self { token, running: None, thread: PhantomData }
    }

    #[inline]
    pub(crate) fn begin(name: Handle, text: &str, attachments: &[u64], bundles: &'static Bundles) -> Self {
        let token = link::begin_bare(name, attachments);
        let start = || {
            let members = bundles.of::<B>();
            // A region's own time is its wall clock.
            let wanted = |member: &Member| {
                member.entry.label != WallClock::LABEL
                    && (!member.optional || member.entry.metric().is_some_and(link::measures))
            };
            (B::start(members, text, &wanted), members)
        };
        let running = token.is_recorded().then(|| link::protect_host(start)).flatten();
        Self { token, running, thread: PhantomData }
    }

    /// Its token, unless it measures anything.
    #[inline]
    pub(crate) fn plain_token(&self) -> Option<Token> {
        self.running.is_none().then_some(self.token)
    }

    #[inline(never)]
    fn end(&mut self) {
        self.end_with(&mut Attachments::default());
    }

    /// Ends it now, with these attachments beside what it has measured.
    pub(crate) fn end_with(&mut self, attachments: &mut Attachments) {
        if let Some((running, members)) = self.running.take() {
            let mut take = |entry: &Entry, value: f64| {
                if let Some(metric) = entry.metric().filter(|_| !value.is_nan()) {
                    attachments.push(metric.id(), Value::Metric(value));
                }
            };
            link::protect_host(|| B::stop(running, members, &mut take));
        }
        link::end_with(std::mem::replace(&mut self.token, Token::NONE), attachments.words());
    }
}

impl<B: Bundle> Drop for Measured<B> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.token != Token::NONE {
            self.end();
        }
    }
}
