//! Uses the whole Rust API of release 1.0. What it prints and records is the same on every run.

mod components;
mod events;
mod features;
mod functions;
mod sessions;
mod traits;

use omnitrace::Session;

fn main() {
    traits::hold();
    sessions::refusals();

    let session = sessions::start();
    println!("a second session: {:?}", Session::start().map(drop).map_err(sessions::kind));
    functions::call_each();
    events::record_each();
    components::measure();
    features::use_each();
    sessions::print(&session.finish().unwrap());

    in_its_own_session();
    #[cfg(feature = "criterion")]
    features::benchmark();
}

#[omnitrace::main]
#[omnitrace::instrument]
fn in_its_own_session() {}
