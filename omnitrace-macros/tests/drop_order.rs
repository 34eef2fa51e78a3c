//! A function drops the same values in the same order with `#[instrument]` and without, and gets no warning.
//! tests/test_rust_api.py builds this file in edition 2021 too.

#![deny(warnings)]

use std::cell::RefCell;
use std::future::Future;
use std::pin::pin;
use std::task::{Context, Waker};

thread_local!(static EVENTS: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) });

fn log(event: &'static str) {
    EVENTS.with_borrow_mut(|events| events.push(event));
}

struct Loud(&'static str);

impl Loud {
    fn len(&self) -> usize {
        self.0.len()
    }
}

impl Drop for Loud {
    fn drop(&mut self) {
        log(self.0);
    }
}

struct Unit;

impl Drop for Unit {
    fn drop(&mut self) {
        log("unit");
    }
}

struct Pair {
    left: Loud,
    right: Loud,
}

fn pair() -> Pair {
    Pair { left: Loud("left"), right: Loud("right") }
}

/// Is pending once.
async fn pause() {
    let mut waited = false;
    std::future::poll_fn(|_| match std::mem::replace(&mut waited, true) {
        true => std::task::Poll::Ready(()),
        false => std::task::Poll::Pending,
    })
    .await;
    log("resumed");
}

/// Drops the future after so many polls. Two finish it.
fn poll(future: impl Future, times: usize) {
    let mut future = pin!(future);
    for _ in 0..times {
        let poll = future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        log(if poll.is_ready() { "ready" } else { "pending" });
    }
}

#[async_trait::async_trait]
trait Boxed {
    async fn boxed(self, first: Loud, _: Loud, last: Loud);
}

/// Defines `events`, which calls a function of each kind. Those with `$with_fields` read their patterns' variables.
macro_rules! functions {
    ($(#[$mark:meta])? fields: $(#[$with_fields:meta])? $left:ident $count:ident) => {
        use super::*;

        $(#[$mark])?
        async fn named(a: Loud, _b: Loud, mut c: Loud, _: Loud, d: Loud, Unit: Unit) {
            let _local = Loud("local");
            c.0 = "changed";
            pause().await;
            let _used = (&d, &a, &c);
        }

        $(#[$mark])?
        async fn moved(a: Loud, b: Loud, c: Loud, early: bool) -> Option<Loud> {
            pause().await;
            if early {
                return Some(b);
            }
            drop(a);
            (c.len() == 0).then_some(c)
        }

        $(#[$with_fields])?
        async fn patterns(
            (_, mut second, _third): (Loud, Loud, Loud),
            Pair { $left, .. }: Pair,
            [.., ref mut last]: [Loud; 2],
            &$count: &u8,
            #[cfg(any())] (_absent, _): (Loud, Loud),
            #[expect(unused_variables)] unused: Loud,
        ) -> usize {
            pause().await;
            std::mem::swap(&mut second, last);
            $left.len() + usize::from($count)
        }

        $(#[$mark])?
        async fn temporary(_parameter: Loud) -> usize {
            let _local = Loud("local");
            pause().await;
            Loud("temporary").len()
        }

        $(#[$mark])?
        async fn panics(_a: Loud, _: Loud, c: Loud) {
            let _local = Loud("local");
            pause().await;
            std::panic::resume_unwind(Box::new(c.len()));
        }

        #[rustfmt::skip]
        $(#[$mark])?
        async fn one_line(a: Loud, _b: Loud) -> impl Sized { (pause().await, a.len()) }

        $(#[$mark])?
        fn at_once(a: Loud, _: Loud, (_, _c): (Loud, Loud)) -> usize {
            let _local = Loud("local");
            Loud("temporary").len() + a.len()
        }

        struct Owner(Pair);

        $(#[$mark])?
        impl Owner {
            async fn partly(mut self, _other: Loud) {
                pause().await;
                drop(std::mem::replace(&mut self.0.right, Loud("changed")));
            }

            async fn unused(self: Box<Self>, other: Loud) {
                pause().await;
                let _used = &other;
            }

            async fn borrowed(&mut self, other: Loud) -> &Loud {
                pause().await;
                self.0.left = other;
                &self.0.left
            }
        }

        $(#[$mark])?
        #[async_trait::async_trait]
        impl Boxed for Owner {
            async fn boxed(self, _first: Loud, _: Loud, last: Loud) {
                fn nested(_: &Loud, _: &Loud) {}
                pause().await;
                nested(&last, &self.0.right);
            }
        }

        struct Inverse(Pair);

        #[async_trait::async_trait]
        $(#[$mark])?
        impl Boxed for Inverse {
            async fn boxed(self, _first: Loud, _: Loud, last: Loud) {
                pause().await;
                let _used = (&last, &self.0.right);
            }
        }

        pub fn events(polls: usize) -> Vec<Vec<&'static str>> {
            let calls: [&dyn Fn(); 13] = [
                &|| poll(named(Loud("a"), Loud("b"), Loud("c"), Loud("_"), Loud("d"), Unit), polls),
                &|| poll(moved(Loud("a"), Loud("b"), Loud("c"), true), polls),
                &|| poll(moved(Loud("a"), Loud("b"), Loud("c"), false), polls),
                &|| {
                    let (tuple, array) = ((Loud("1"), Loud("2"), Loud("3")), [Loud("4"), Loud("5")]);
                    poll(patterns(tuple, pair(), array, &7, Loud("unused")), polls)
                },
                &|| poll(temporary(Loud("parameter")), polls),
                &|| drop(std::panic::catch_unwind(|| poll(panics(Loud("a"), Loud("_"), Loud("c")), polls))),
                &|| poll(one_line(Loud("a"), Loud("b")), polls),
                &|| _ = at_once(Loud("a"), Loud("_"), (Loud("b"), Loud("c"))),
                &|| poll(Owner(pair()).partly(Loud("other")), polls),
                &|| poll(Box::new(Owner(pair())).unused(Loud("other")), polls),
                &|| poll(Owner(pair()).borrowed(Loud("other")), polls),
                &|| poll(Owner(pair()).boxed(Loud("first"), Loud("_"), Loud("last")), polls),
                &|| poll(Inverse(pair()).boxed(Loud("first"), Loud("_"), Loud("last")), polls),
            ];
            Vec::from(calls.map(|call| {
                call();
                EVENTS.take()
            }))
        }
    };
}

mod plain {
    functions!(fields: left count);
}

mod marked {
    functions!(
        #[omnitrace::instrument]
        fields: #[omnitrace::instrument(fields(length = seen(left.len() + count as usize)))] left count
    );
}

thread_local!(static FIELDS: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) });

fn seen(value: usize) -> usize {
    FIELDS.with_borrow_mut(|fields| fields.push(value));
    value
}

#[test]
fn whether_it_finishes_is_cancelled_or_is_never_polled() {
    let compare =
        || (0..=2).for_each(|polls| assert_eq!(marked::events(polls), plain::events(polls), "{polls} polls"));
    assert_eq!(
        plain::events(2)[0],
        ["pending", "resumed", "local", "unit", "d", "_", "changed", "b", "a", "ready"]
    );
    compare();
    assert!(FIELDS.take().is_empty());

    let folder =
        std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("drops-{}", std::process::id()));
    let session = omnitrace::Session::builder().output_path(&folder).set("VERBOSE", -1).start().unwrap();
    compare();
    drop(session);
    std::fs::remove_dir_all(folder).unwrap();
    assert_eq!(FIELDS.take(), [11, 11]);
}
