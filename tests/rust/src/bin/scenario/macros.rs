//! Every shape of item that `#[instrument]` goes on, and every kind of field.

use std::fmt::Display;
use std::num::ParseIntError;

use omnitrace::instrument;

#[instrument]
fn generic<T: Display>(value: T, more: impl Display) -> impl Iterator<Item = String> {
    [value.to_string(), more.to_string()].into_iter()
}

#[instrument]
fn fallible(text: &str) -> Result<&str, ParseIntError> {
    if text.is_empty() {
        return Ok("empty");
    }
    text.parse::<u8>()?;
    Ok(text)
}

#[instrument]
fn unwinds() {
    let _inner = omnitrace::region!("inner");
    std::panic::resume_unwind(Box::new(()));
}

#[instrument(category = "grid")]
mod solver {
    pub struct Grid<T>(pub T);

    impl<T> Grid<T> {
        pub const fn new(cells: T) -> Self {
            Self(cells)
        }

        pub fn step(&mut self) -> &mut T {
            self.skipped();
            &mut self.0
        }

        #[omnitrace::instrument(skip)]
        fn skipped(&self) {
            self.renamed();
        }

        #[omnitrace::instrument(name = "cg")]
        fn renamed(&self) {}
    }

    impl<T> Drop for Grid<T> {
        fn drop(&mut self) {}
    }
}

#[omnitrace::main]
pub fn shapes() {
    assert_eq!(generic(1, "a").chain(generic('b', 2.5)).collect::<Vec<_>>(), ["1", "a", "b", "2.5"]);
    assert_eq!(["", "x", "7"].map(|text| fallible(text).ok()), [Some("empty"), None, Some("7")]);
    assert!(std::panic::catch_unwind(unwinds).is_err());
    assert_eq!(*solver::Grid::new(3).step(), 3);
    let _made = omnitrace::region(&format!("phase {}", 2));
}

#[instrument(name = "cg", category = "solver", fields(n, ratio, on, label, ?mode, %path, twice = 2 * n))]
fn with_fields(n: i32, ratio: f32, on: bool, label: &str, mode: Option<u8>, path: impl Display) {
    omnitrace::counter!("residual", ratio);
    omnitrace::counter!("residual", n);
    omnitrace::mark!("checkpoint", fields(n));
}

#[omnitrace::main]
pub fn fields() {
    with_fields(-3, 0.5, true, "é\n", Some(1), "a/b");
}
