//! An instrumented `async fn`: a region for each poll, and a span for its life.

use std::future::poll_fn;
use std::pin::Pin;

use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::record::Kind;

use super::fields::{Fields, Key};
use super::site::Site;
use super::span::{begin_span, end_span};
use crate::component::Bundle;
use crate::component::bundle::{Bundles, Measured};
use crate::link::{self, Local};

/// One call of an `async fn`, from its first poll.
#[derive(Debug)]
pub struct Call {
    site: &'static Site,
    fields: Vec<u64>,
    /// The id of its span; 0 until a poll is recorded, and after its end.
    span: u64,
}

impl Call {
    /// A call with these fields, if they were evaluated.
    #[inline]
    pub fn new(site: &'static Site, fields: Option<Fields>) -> Self {
        Self { site, fields: fields.map(|fields| fields.words().into()).unwrap_or_default(), span: 0 }
    }

    /// Polls the function's body. With `bundles`, each poll has the components `B` and no others.
    #[inline]
    pub fn run<'a, B: Bundle, F: Future>(
        mut self,
        mut body: Pin<&'a mut F>,
        bundles: Option<&'static Bundles>,
    ) -> impl Future<Output = F::Output> + use<'a, B, F> {
        poll_fn(move |context| {
            let region = if link::is_awake() { self.begin_poll::<B>(bundles) } else { Measured::none() };
            let poll = body.as_mut().poll(context);
            drop(region);
            if poll.is_ready() {
                end_span(std::mem::take(&mut self.span), &[]);
            }
            poll
        })
    }

    #[inline(never)]
    fn begin_poll<B: Bundle>(&mut self, bundles: Option<&'static Bundles>) -> Measured<B> {
        let Some(name) = self.site.wanted() else { return Measured::none() };
        let mut region = match bundles {
            Some(bundles) => Measured::begin(name, self.site.text(), &[], bundles),
            None => Measured::plain(link::begin(Local::current(), name)),
        };
        region.resumed = self.span != 0;
        if self.span == 0 {
            self.span = begin_span(Kind::FUTURE_BEGIN, name, &self.fields);
        }
        region
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        static CANCELLED: Key = Key::new("cancelled");
        if self.span != 0 {
            let mut attachments = Attachments::default();
            CANCELLED.id().into_iter().for_each(|key| attachments.push(key, Value::Bool(true)));
            end_span(self.span, attachments.words());
        }
    }
}
