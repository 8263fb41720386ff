//! Programs that must not compile. `TRYBUILD=overwrite` renews the expected messages.

#[test]
fn each_broken_rule_is_a_compile_error() {
    trybuild::TestCases::new().compile_fail("compile_fail/*.rs");
}
