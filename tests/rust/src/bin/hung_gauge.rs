//! A gauge whose second reading never returns, as that of a hung GPU driver.

use std::sync::mpsc::{Sender, channel};

use omnitrace::gauge::{Gauge, Tracks};

struct Hangs(Sender<()>, bool);

impl Gauge for Hangs {
    const LABEL: &'static str = "hangs";

    fn read(&mut self, tracks: &mut Tracks) {
        while std::mem::replace(&mut self.1, true) {
            self.0.send(()).ok();
            std::thread::park();
        }
        tracks.set("First reading", 1.0);
    }
}

fn main() {
    let (hangs, has_hung) = channel();
    omnitrace::gauge::register(Hangs(hangs, false));
    let _region = omnitrace::region!("work");
    has_hung.recv().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(100));
    // The region stays open.
    std::process::exit(0);
}
