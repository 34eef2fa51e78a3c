//! Our two ways to record `tracing`.

use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;

/// Installs the one that the last argument names: `layer` or `subscriber`.
pub fn install() {
    match std::env::args().next_back().as_deref() {
        Some("layer") => tracing_subscriber::registry().with(omnitrace::tracing::Layer::default()).init(),
        Some("subscriber") => omnitrace::tracing::Subscriber::default().with(LevelFilter::INFO).init(),
        other => panic!("no way to record tracing is called {other:?}"),
    }
}

/// Spans that cross threads, outlive their parents' handles, end out of order, and begin before the recording.
pub fn span_lives() {
    install();
    let early = tracing::info_span!("early").entered();
    assert_eq!(tracing::Span::current().id(), early.id());
    let _session = omnitrace::Session::start().unwrap();
    drop(early);
    let (sender, receiver) = std::sync::mpsc::sync_channel::<tracing::Span>(300);
    let worker = std::thread::spawn(|| receiver.into_iter().for_each(|span| span.in_scope(|| ())));
    for _ in 0..5000 {
        let parent = tracing::info_span!("parent").entered();
        sender.send(tracing::info_span!("child")).unwrap();
        assert_eq!(tracing::Span::current().id(), parent.id());
    }
    drop(sender);
    worker.join().unwrap();
    let (first, second) = (tracing::info_span!("first").entered(), tracing::info_span!("second").entered());
    drop(first);
    assert_eq!(tracing::Span::current().id(), second.id());
    drop(second);
    assert!(tracing::Span::current().is_none());
}
