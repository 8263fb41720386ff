//! Holds cl-hl's imports against the table of layers in docs/architecture.md.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

/// Contexts, queues and events refer to each other in OpenCL itself.
const ONE_UNIT: [&str; 3] = ["context", "queue", "event"];

/// The modules in the table's order. A row is `| layer | `module` | job |`.
fn documented() -> Vec<String> {
    let page = fs::read_to_string("../docs/architecture.md").unwrap();
    let section = page.split("\n## Inside cl-hl").nth(1).unwrap();
    let cells = section.lines().filter_map(|row| row.split('|').nth(2));
    let names = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2));
    names.map(str::to_owned).collect()
}

/// The code under `path` without comments, with `super::` at a module's top spelled `crate::`.
fn code(path: &Path, depth: usize) -> Vec<(String, String)> {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        return (entries.flat_map(|entry| code(&entry.unwrap().path(), depth + 1))).collect();
    }
    if path.extension().is_none_or(|it| it != "rs") {
        return Vec::new();
    }
    let text = fs::read_to_string(path).unwrap();
    let lines = text.lines().filter(|it| !it.trim_start().starts_with("//"));
    let to_root = "super::".repeat(depth + usize::from(!path.ends_with("mod.rs")));
    let code = lines.collect::<Vec<_>>().join("\n");
    let code = code.replace(&format!("\nuse {to_root}"), "\nuse crate::");
    vec![(path.display().to_string(), code)]
}

fn first_word(text: &str) -> &str {
    let mut words = (text.trim_start()).split(|it: char| !(it.is_alphanumeric() || it == '_'));
    words.next().unwrap_or_default()
}

/// The names that follow `crate::`, alone or in a group.
fn imported(code: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for path in code.split("crate::").skip(1) {
        names.push(first_word(path));
        let mut depth = 0;
        for (at, letter) in path.char_indices() {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            match (depth, letter) {
                (0, _) => break,
                (1, '{' | ',') => names.push(first_word(&path[at + 1..])),
                _ => {}
            }
        }
    }
    names
}

fn defined(code: &str) -> impl Iterator<Item = &str> {
    code.lines().filter_map(|line| {
        let item = line
            .strip_prefix("pub ")
            .or(line.strip_prefix("pub(crate) "))?;
        let (keyword, rest) = item.trim_start_matches("unsafe ").split_once(' ')?;
        let is_definition = ["struct", "enum", "trait", "type", "fn", "const"].contains(&keyword);
        is_definition.then(|| first_word(rest))
    })
}

#[test]
fn each_module_is_documented_and_imports_only_from_those_above_it() {
    let mut modules = BTreeMap::new();
    for entry in fs::read_dir("../cl-hl/src").unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        modules.insert(name, code(&path, 0));
    }
    modules.remove("lib");
    let order = documented();
    assert_eq!(BTreeSet::from_iter(&order), modules.keys().collect());

    // A name that two modules define counts as the lower one's.
    let mut homes = BTreeMap::new();
    for (rank, module) in order.iter().enumerate().rev() {
        let names = modules[module].iter().flat_map(|(_, code)| defined(code));
        homes.extend(names.chain([module.as_str()]).map(|name| (name, rank)));
    }
    let (mut seen, mut upward) = (0, BTreeSet::new());
    for (rank, module) in order.iter().enumerate() {
        for (file, code) in &modules[module] {
            for name in imported(code) {
                let Some(&home) = homes.get(name) else {
                    continue;
                };
                seen += 1;
                let is_one_unit = [rank, home]
                    .iter()
                    .all(|&it| ONE_UNIT.contains(&&*order[it]));
                if home > rank && !is_one_unit {
                    upward.insert(format!("{file}: {name}, of {}", order[home]));
                }
            }
        }
    }
    assert!(seen > 500, "only {seen} imports were recognised");
    assert!(
        upward.is_empty(),
        "imports from a later module: {upward:#?}"
    );
}
