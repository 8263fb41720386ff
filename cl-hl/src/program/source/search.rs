//! Makes the sources' own includes mean the same to every driver.
//!
//! A driver is given text, not the file that it came from, and drivers differ on whether the current
//! folder and the named headers come before the include folders. So an `#include` in a source or a
//! named header is spelled out in full where that could matter. No other text is touched.

use std::{
    collections::BTreeSet,
    path::{self, Path, PathBuf},
};

use super::{
    Unit,
    lines::{Line, contains, lines},
};

pub(super) struct Search<'a> {
    headers: BTreeSet<&'a str>,
    folders: &'a [PathBuf],
}

impl<'a> Search<'a> {
    pub(super) fn new(headers: &'a [(String, String)], folders: &'a [PathBuf]) -> Self {
        let headers = headers.iter().map(|(name, _)| &**name).collect();
        Self { headers, folders }
    }

    /// Appends the unit's text, with as many lines as it has.
    pub(super) fn append(&self, unit: &Unit, text: &mut Vec<u8>) {
        if !contains(&unit.text, b"include") {
            return text.extend(&unit.text);
        }
        for line in lines(&unit.text) {
            match self.respelled(unit, &line) {
                Some(name) => {
                    let endings = "\n".repeat(line.height);
                    text.extend(format!("#include \"{name}\"{endings}").bytes());
                }
                None => text.extend(line.raw),
            }
        }
    }

    /// Returns a named header's name, or one of its own if a file could take its place.
    pub(super) fn name_for_driver(&self, name: &str) -> String {
        let is_contested = files_named(name, None, self.folders).next().is_some();
        format!("{}{name}", if is_contested { "cl-hl/" } else { "" })
    }

    fn respelled(&self, unit: &Unit, line: &Line) -> Option<String> {
        line.directive().filter(|(name, _)| *name == b"include")?;
        let (name, in_quotes) = line.file_name()?;
        let includer = unit.name.as_deref().filter(|_| in_quotes);
        if let Some(header) = header_named(name, includer, |it| self.headers.contains(it)) {
            // Oclgrind and Rusticl find no named header between angle brackets.
            return Some(self.name_for_driver(&header)).filter(|it| !(in_quotes && it == name));
        }
        let beside = unit.path.as_ref().filter(|_| in_quotes);
        let files = files_named(name, beside.and_then(|it| it.parent()), self.folders);
        let mut files = files.filter_map(|it| path::absolute(it).ok());
        let first = files.next()?;
        files.find(|other| *other != first)?;
        let path = first.to_str()?.replace(path::MAIN_SEPARATOR, "/");
        (!path.contains(['"', '\\', '\n', '\r']) && !path.contains("??")).then_some(path)
    }
}

/// Returns the named header that `name` means in `includer`: one beside it, or else of that name.
pub(super) fn header_named(
    name: &str,
    includer: Option<&str>,
    exists: impl Fn(&str) -> bool,
) -> Option<String> {
    let folder = includer.and_then(|it| it.rsplit_once('/'));
    let beside = folder.map(|(folder, _)| format!("{folder}/{name}"));
    let candidates = beside.as_deref().into_iter().chain([name]);
    candidates.filter_map(without_dots).find(|it| exists(it))
}

fn without_dots(name: &str) -> Option<String> {
    let mut steps = Vec::new();
    for step in name.split('/') {
        match step {
            "." => {}
            ".." => drop(steps.pop()?),
            _ => steps.push(step),
        }
    }
    Some(steps.join("/"))
}

/// Returns each file that `name` could mean: in `beside`, in the folders, and in the current one.
pub(super) fn files_named<'a>(
    name: &'a str,
    beside: Option<&'a Path>,
    folders: &'a [PathBuf],
) -> impl Iterator<Item = PathBuf> + 'a {
    let places = beside
        .into_iter()
        .chain(folders.iter().map(PathBuf::as_path));
    let paths = places.chain([Path::new(".")]).map(move |it| it.join(name));
    paths.filter(|path| path.is_file())
}
