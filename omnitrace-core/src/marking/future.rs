//! One call of something asynchronous: a region for each poll, and a span for its life.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::record::Kind;

use super::context::swap_future;
use super::fields::{Fields, Key};
use super::relay::{self, Wakes};
use super::site::Site;
use super::span::begin_span_as;
use crate::component::Bundle;
use crate::component::bundle::{Bundles, Measured};
use crate::link::{self, Handle, Local};

#[derive(Clone, Copy, Debug, Default)]
enum Name {
    #[default]
    None,
    Site(&'static Site),
    Made(Handle),
}

/// One call of an `async fn`, from its first poll. The default records nothing.
#[derive(Debug, Default)]
pub struct Call {
    name: Name,
    fields: Option<Box<[u64]>>,
    /// The id of its span; 0 until a poll is recorded, and after its end.
    span: u64,
    is_resumed: bool,
    /// For a task, [the time](relay::now) at which it was spawned; else 0.
    spawned_ns: u64,
    wakes: Wakes,
}

/// The guard of a poll.
#[must_use]
pub struct Polling<B: Bundle> {
    region: Measured<B>,
    /// The future's id, if it was polled before.
    resumes: u64,
    outer_future: u64,
}

impl Call {
    /// A call without fields.
    #[inline(always)]
    pub fn new(site: &'static Site) -> Self {
        let (fields, wakes) = Default::default();
        Self { name: Name::Site(site), fields, span: 0, is_resumed: false, spawned_ns: 0, wakes }
    }

    /// Gives it these fields, if they were evaluated.
    #[inline(always)]
    pub fn with(mut self, fields: Option<Fields>) -> Self {
        fields.iter().for_each(|fields| self.fields = Some(fields.words().into()));
        self
    }

    /// One whose name was made at run time. The life of a task begins now, and not with its first poll.
    pub(super) fn named(name: Option<Handle>, is_task: bool) -> Self {
        let mut call = Self::default();
        call.name = name.map_or(Name::None, Name::Made);
        if let Some(ticks) = name.filter(|_| is_task).map(|_| link::ticks()).filter(|&it| it != 0) {
            let mut began = Attachments::default();
            began.push(0, Value::Began(ticks));
            (call.fields, call.spawned_ns) = (Some(began.words().into()), relay::now());
        }
        call
    }

    /// Polls the function's body. With `bundles`, each poll has the components `B` and no others.
    #[inline]
    pub fn run<'a, B: Bundle, F: Future>(
        &'a mut self,
        mut body: Pin<&'a mut F>,
        bundles: Option<&'static Bundles>,
    ) -> impl Future<Output = F::Output> + use<'a, B, F> {
        poll_fn(move |context| {
            self.poll::<B, _>(context, bundles, Poll::is_ready, |it| body.as_mut().poll(it))
        })
    }

    /// For a function that returns its future: what it does before that counts as a first poll.
    #[inline(always)]
    pub fn prelude<B: Bundle>(&mut self, bundles: Option<&'static Bundles>) -> Option<Polling<B>> {
        if link::is_awake() { self.begin_poll(bundles) } else { None }
    }

    /// Polls once. The call is over when a result `is_last`.
    #[inline]
    pub(super) fn poll<B: Bundle, T>(
        &mut self,
        context: &mut Context<'_>,
        bundles: Option<&'static Bundles>,
        is_last: impl Fn(&Poll<T>) -> bool,
        mut body: impl FnMut(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        if !link::is_awake() && self.span == 0 {
            return body(context);
        }
        let mut result = Poll::Pending;
        self.record::<B>(context, bundles, &mut |context| {
            result = body(context);
            is_last(&result)
        });
        result
    }

    #[inline(never)]
    fn record<B: Bundle>(
        &mut self,
        context: &mut Context<'_>,
        bundles: Option<&'static Bundles>,
        body: &mut dyn FnMut(&mut Context<'_>) -> bool,
    ) {
        let Some(polling) = self.prelude::<B>(bundles) else {
            return if body(context) {
                self.end(false)
            };
        };
        let mut is_over = false;
        self.wakes
            .lend(context.waker(), self.is_resumed, |waker| is_over = body(&mut Context::from_waker(waker)));
        let only_poll =
            polling.region.plain_token().filter(|_| is_over && !self.is_resumed && self.spawned_ns == 0);
        if only_poll.and_then(|token| link::end_future_quickly(token, self.span)).is_some() {
            self.span = 0;
            swap_future(polling.outer_future);
            return std::mem::forget(polling);
        }
        drop(polling);
        if is_over {
            self.end(false);
        }
    }

    #[inline(always)]
    fn begin_poll<B: Bundle>(&mut self, bundles: Option<&'static Bundles>) -> Option<Polling<B>> {
        let (name, site) = match self.name {
            Name::None => return None,
            Name::Site(site) => (site.handle()?, Some(site)),
            Name::Made(name) => (name, None),
        };
        let resumes = self.span;
        let id = if resumes == 0 { link::new_id() } else { resumes };
        let is_plain = resumes == 0 && bundles.is_none() && self.fields.is_none();
        let region = match is_plain.then(|| link::begin_future_quickly(name, &[id])).flatten() {
            Some(token) => Measured::plain(token),
            None => self.begin_any_poll(name, id, site.zip(bundles))?,
        };
        (self.span, self.is_resumed) = (id, resumes != 0);
        Some(Polling { region, resumes, outer_future: swap_future(id) })
    }

    #[inline(never)]
    fn begin_any_poll<B: Bundle>(
        &mut self,
        name: Handle,
        id: u64,
        measured: Option<(&Site, &'static Bundles)>,
    ) -> Option<Measured<B>> {
        let region = match measured {
            _ if !link::wants(name) => return None,
            Some((site, bundles)) => Measured::begin(name, site.text(), &[], bundles),
            None => Measured::plain(link::begin(Local::nearest(), name)),
        };
        if self.span == 0 {
            begin_span_as(id, Kind::FUTURE_BEGIN, name, self.fields.as_deref().unwrap_or_default());
            self.wakes.runnable_ns = if self.spawned_ns == 0 { 0 } else { relay::now() - self.spawned_ns };
        }
        Some(region)
    }

    #[inline(never)]
    fn end(&mut self, is_cancelled: bool) {
        static CANCELLED: Key = Key::new("cancelled");
        static RUNNABLE: Key = Key::new("runnable_ns");
        if self.span == 0 {
            return;
        }
        let mut attachments = Attachments::default();
        attachments.extend(&[std::mem::take(&mut self.span)]);
        if let Some(key) = is_cancelled.then(|| CANCELLED.id()).flatten() {
            attachments.push(key, Value::Bool(true));
        }
        if let Some(key) = (self.is_resumed || self.spawned_ns != 0).then(|| RUNNABLE.id()).flatten() {
            attachments.push(key, Value::Runnable(self.wakes.runnable_ns));
        }
        link::end_span(attachments.words());
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        if self.span != 0 {
            self.end(true);
        }
    }
}

impl<B: Bundle> Drop for Polling<B> {
    fn drop(&mut self) {
        swap_future(self.outer_future);
        if self.resumes != 0 {
            let mut attachments = Attachments::default();
            push_later_poll(&mut attachments, self.resumes);
            self.region.end_with(&mut attachments);
        }
    }
}

/// Appends what goes on the end of each poll of a future but its first.
#[inline(always)]
pub fn push_later_poll(attachments: &mut Attachments, future: u64) {
    attachments.push(0, Value::Resumed);
    attachments.push(0, Value::Poll(future));
}
