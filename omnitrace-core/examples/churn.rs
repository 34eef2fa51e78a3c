//! Sessions come and go, and fold, while threads do. ThreadSanitizer watches this one.

use omnitrace_core::{Session, Span, counter, region};

fn main() {
    let work = || {
        for number in 0..20_000 {
            let _region = region(&format!("name {}", number % 700));
            Span::begin("span").end();
            counter("number", f64::from(number));
        }
    };
    for _ in 0..3 {
        let builder =
            Session::builder().set("PERFETTO_BUFFER_SIZE_KB", 600).set("PROCESS_SAMPLING_FREQ", 1000);
        let session = builder.start().unwrap();
        (0..3)
            .map(|_| std::thread::spawn(work))
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|it| it.join().unwrap());
        assert!(session.finish().unwrap().call_tree().find(&["span"]).is_some_and(|it| it.count() >= 60_000));
        // This one is still at work when the next session starts.
        std::thread::spawn(work);
    }
}
