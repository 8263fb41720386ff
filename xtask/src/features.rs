//! What the tests recorded about features: the check that none was passed over, and the table.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use xshell::Shell;

use crate::table::{Feature, Runtime};

const PAGE: &str = "docs/features.md";
const BEGIN: &str = "<!-- begin: cargo xtask features -->\n";
const END: &str = "<!-- end: cargo xtask features -->\n";

/// For each runtime, the table's cell under each feature's title.
type Columns = BTreeMap<Runtime, BTreeMap<String, String>>;

fn kept(runtime: Runtime) -> PathBuf {
    crate::root().join("target/features").join(runtime.name())
}

/// Keeps the `record` of a full run that passed, in place of the last one, and fails if it lacks
/// a feature that the runtime must offer.
pub(crate) fn keep(sh: &Shell, runtime: Runtime, record: Option<&Path>) -> Result<()> {
    sh.remove_path(kept(runtime))?;
    let Some(record) = record else { return Ok(()) };
    // Under Wine, tests name the driver in place of the runtime.
    let rename = |line: &str| {
        let (_, rest) = line.split_once('\t').unwrap_or_default();
        format!("{}\t{rest}\n", runtime.name())
    };
    let record: String = sh.read_file(record)?.lines().map(rename).collect();
    sh.write_file(kept(runtime), &record)?;
    for (feature, tests) in skipped(&record) {
        eprintln!(
            "{} lacks \"{feature}\", so these skipped their tests of it:",
            runtime.name()
        );
        tests.iter().for_each(|test| eprintln!("    {test}"));
    }
    let missing = never_ran(runtime, &from_record(&record)?);
    ensure!(
        missing.is_empty(),
        "{} must offer {missing:?}, but no such test ran",
        runtime.name()
    );
    Ok(())
}

/// Lists the tests of a record that found a feature absent, under that feature's title.
fn skipped(record: &str) -> BTreeMap<&str, BTreeSet<&str>> {
    let mut skipped = BTreeMap::<_, BTreeSet<_>>::new();
    for line in record.lines() {
        if let [_, feature, "absent", test] = line.split('\t').collect::<Vec<_>>()[..] {
            skipped.entry(feature).or_default().insert(test);
        }
    }
    skipped
}

fn never_ran(runtime: Runtime, columns: &Columns) -> Vec<Feature> {
    let ran = |feature: Feature| {
        columns
            .get(&runtime)
            .and_then(|cells| cells.get(feature.title()))
            .is_some_and(|cell| cell != "no")
    };
    Feature::ALL
        .iter()
        .copied()
        .filter(|&feature| feature.expected_on(runtime) && !ran(feature))
        .collect()
}

/// Rewrites the table, or with `check` compares it. A runtime without a record keeps its column.
pub(crate) fn publish(check: bool, brought: &[PathBuf]) -> Result<()> {
    let path = crate::root().join(PAGE);
    let page = fs::read_to_string(&path).context(PAGE)?;
    let parts = page
        .split_once(BEGIN)
        .and_then(|(head, rest)| Some((head, rest.split_once(END)?)));
    let (head, (table, tail)) =
        parts.with_context(|| format!("{PAGE} lacks the lines\n{BEGIN}{END}"))?;

    let mut columns = from_table(table)?;
    let local = Runtime::ALL
        .iter()
        .map(|&runtime| kept(runtime))
        .filter(|record| record.exists());
    for record in local.chain(brought.iter().cloned()) {
        let read = || from_record(&fs::read_to_string(&record)?);
        columns.extend(read().with_context(|| record.display().to_string())?);
    }
    columns.remove(&Runtime::System);

    let fresh = to_table(&columns);
    if check {
        ensure!(
            fresh == table,
            "{PAGE} is out of date; `cargo xtask features` would write\n{fresh}"
        );
    } else {
        fs::write(path, [head, BEGIN, &fresh, END, tail].concat())?;
    }
    Ok(())
}

fn runtime(name: &str) -> Result<Runtime> {
    name.parse().map_err(|error: String| anyhow!(error))
}

fn from_record(record: &str) -> Result<Columns> {
    let mut columns = Columns::new();
    for line in record.lines() {
        let (name, feature, outcome) = match line.split('\t').collect::<Vec<_>>()[..] {
            [name, feature, "ran", _] => (name, feature, "yes"),
            [name, feature, "absent", _] => (name, feature, "no"),
            _ => bail!("not a line of a test record: {line:?}"),
        };
        let cell = columns
            .entry(runtime(name)?)
            .or_default()
            .entry(feature.into())
            .or_insert(outcome.into());
        if cell != outcome {
            *cell = "partly".into();
        }
    }
    Ok(columns)
}

fn from_table(table: &str) -> Result<Columns> {
    let mut rows = table
        .lines()
        .map(|row| row.trim_matches('|').split('|').map(str::trim));
    let runtimes: Vec<_> = rows
        .next()
        .into_iter()
        .flatten()
        .skip(1)
        .map(runtime)
        .collect::<Result<_>>()?;
    let mut columns = Columns::new();
    for mut row in rows.skip(1) {
        let feature = row.next().unwrap_or_default();
        for (&runtime, cell) in runtimes.iter().zip(row) {
            columns
                .entry(runtime)
                .or_default()
                .insert(feature.into(), cell.into());
        }
    }
    Ok(columns)
}

fn to_table(columns: &Columns) -> String {
    let row = |first: &str, cells: Vec<&str>| {
        format!("| {} |\n", [vec![first], cells].concat().join(" | "))
    };
    let mut table = row(
        "Feature",
        columns.keys().map(|runtime| runtime.name()).collect(),
    );
    table += &row("---", vec!["---"; columns.len()]);
    for title in Feature::ALL.iter().map(|feature| feature.title()) {
        table += &row(
            title,
            columns
                .values()
                .map(|cells| cells.get(title).map_or("untested", String::as_str))
                .collect(),
        );
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expected_feature_is_missing_until_a_test_runs_it_on_that_runtime() {
        let missing = |record| {
            never_ran(Runtime::Intel, &from_record(record).unwrap()).contains(&Feature::Pipes)
        };
        assert!(missing(""));
        assert!(missing("intel\tPipes\tabsent\ta\npocl\tPipes\tran\ta\n"));
        assert!(!missing("intel\tPipes\tran\ta\n"));
    }

    #[test]
    fn a_column_without_a_new_record_is_kept() {
        let old = from_record("nvidia\tPipes\tabsent\ta\nintel\tImages\tran\ta\n").unwrap();
        let mut columns = from_table(&to_table(&old)).unwrap();
        columns.extend(from_record("intel\tPipes\tran\ta\nintel\tPipes\tabsent\tb\n").unwrap());
        let table = to_table(&columns);
        assert!(
            table.starts_with("| Feature | intel | nvidia |\n"),
            "{table}"
        );
        assert!(
            table.contains("| Pipes | partly | no |\n| Images | untested | untested |\n"),
            "{table}"
        );
    }
}
