//! Misuse of the macros gets a clear compile error. `TRYBUILD=overwrite` rewrites the expected messages.

#[test]
fn misuse_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
