//! Programs that must not compile, in `compile_fail/`.
//!
//! A line that must be refused ends in `//~` and a part of the error's headline, usually its code.
//! The rest of a message is not compared, since it changes with the compiler.

use std::{collections::BTreeSet, fs, io, path::Path};

use cl_tests::child;

#[test]
fn each_broken_rule_is_a_compile_error() -> io::Result<()> {
    // trybuild writes the messages beside the cases, so it gets copies.
    let copies = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compile_fail");
    if child::is_child() {
        trybuild::TestCases::new().compile_fail(copies.join("*.rs"));
        return Ok(());
    }
    let _ = fs::remove_dir_all(&copies);
    fs::create_dir_all(&copies)?;
    let mut cases = Vec::new();
    for entry in fs::read_dir("compile_fail")? {
        let entry = entry?;
        let copy = copies.join(entry.file_name());
        fs::copy(entry.path(), &copy)?;
        cases.push(copy);
    }
    assert!(!cases.is_empty());
    // It also prints them all, so it runs in a child.
    let child = child::command().env("TRYBUILD", "overwrite").output()?;
    assert!(
        child.status.success(),
        "{}",
        String::from_utf8_lossy(&child.stderr)
    );

    for case in cases {
        let (source, messages) = (
            fs::read_to_string(&case)?,
            fs::read_to_string(case.with_extension("stderr"))?,
        );
        let errors = errors_by_line(&messages);
        let marks: Vec<_> = (1..)
            .zip(source.lines())
            .filter_map(|(line, text)| Some((line, text.split_once("//~ ")?.1)))
            .collect();
        let lines =
            |list: &[(usize, &str)]| list.iter().map(|(line, _)| *line).collect::<BTreeSet<_>>();
        assert_eq!(
            lines(&errors),
            lines(&marks),
            "{}:\n{messages}",
            case.display()
        );
        for (line, part) in marks {
            let found = errors
                .iter()
                .any(|(at, headline)| *at == line && headline.contains(part));
            assert!(found, "{}:{line} lacks {part}:\n{messages}", case.display());
        }
    }
    Ok(())
}

/// Returns each error's line number and headline.
fn errors_by_line(messages: &str) -> Vec<(usize, &str)> {
    let pairs = messages.lines().zip(messages.lines().skip(1));
    let errors = pairs.filter(|(headline, _)| headline.starts_with("error"));
    errors
        .filter_map(|(headline, place)| Some((place.rsplit(':').nth(1)?.parse().ok()?, headline)))
        .collect()
}
