//! inferno, from folded stacks on stdin to a picture on stdout.

fn main() {
    inferno::flamegraph::from_reader(&mut Default::default(), std::io::stdin(), std::io::stdout()).unwrap();
}
