//! Writing the figures of some runs into the manual.

use std::{fs, path::Path};

use anyhow::{Result, ensure};

use crate::{
    chart,
    report::{Row, size},
};

/// Rewrites the table of `performance.md` with a column for each run, and draws the first run.
///
/// The page chooses the rows: it names a case in the first cell, and some sizes in the third.
pub fn publish(runs: &[Vec<Row>]) -> Result<()> {
    ensure!(runs.iter().all(|run| !run.is_empty()), "a run has no rows");
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs");
    let (path, mut page) = (docs.join("performance.md"), String::new());
    let mut in_table = false;
    for line in fs::read_to_string(&path)?.lines() {
        in_table =
            line.starts_with("| Case | What is timed |") || in_table && line.starts_with('|');
        if in_table {
            let mut cells = Vec::from_iter(line.split('|').skip(1).take(3).map(str::trim));
            let figures = runs.iter().map(|run| cell(run, &cells));
            let figures = figures.collect::<Result<Vec<_>>>()?;
            cells.extend(figures.iter().map(String::as_str));
            page += &format!("| {} |\n", cells.join(" | "));
        } else {
            page += &format!("{line}\n");
        }
    }
    chart::draw(&runs[0], &docs.join("bandwidth.svg"))?;
    Ok(fs::write(path, page)?)
}

/// Returns a run's cell in the line that starts with `cells`.
fn cell(run: &[Row], cells: &[&str]) -> Result<String> {
    let &[case, _, sizes] = cells else {
        anyhow::bail!("a line of the table has too few cells: {cells:?}");
    };
    let ratio = |row: &Row| row.best_peer_s.map(|seconds| seconds / row.ours_s);
    Ok(match case {
        "Case" => run[0].device.clone(),
        "---" => case.into(),
        _ => {
            let figure = |wanted: &str| {
                let is_it = |row: &&Row| {
                    row.name() == case.trim_matches('`') && size(row.bytes) == wanted.trim()
                };
                match run.iter().find(is_it).and_then(ratio) {
                    Some(ratio) if ratio < 2.0 => format!("{ratio:.2}"),
                    Some(ratio) => format!("{ratio:.1}"),
                    None => "not run".into(),
                }
            };
            Vec::from_iter(sizes.split('/').map(figure)).join(" / ")
        }
    })
}
