//! Programs that must not compile. `TRYBUILD=overwrite` renews the expected messages.

#[test]
fn each_broken_rule_is_a_compile_error() {
    // A pattern that matches nothing would pass.
    assert!(std::fs::read_dir("compile_fail").unwrap().count() > 0);
    trybuild::TestCases::new().compile_fail("compile_fail/*.rs");
}
