//! The files are shared out by their number, and worker 1 gets the large ones. The fix goes by size.

#[macro_use]
mod corpus;

#[inline(never)]
fn hash_files(megabytes: f64) {
    compute!(megabytes);
}

fn main() {
    corpus::timed(|fixed| {
        let lack = if fixed { 0.0 } else { 130.0 };
        let share = |number| if number == 1 { 190.0 + lack * (corpus::workers() - 1) as f64 } else { 190.0 - lack };
        std::thread::scope(|scope| {
            for (number, megabytes) in (0..corpus::workers()).map(share).enumerate() {
                corpus::spawn(scope, &format!("worker-{number}"), move || hash_files(megabytes));
            }
        });
    });
}
