//! Finds what an `#include` names, in the same order on every driver.
//!
//! A driver is given text, not the file that it came from, and drivers differ on whether the current
//! folder and the named headers come before the include folders. So where a driver is to search, an
//! `#include` in a source or a named header is spelled out in full if that could matter.

use std::path::{self, Path, PathBuf};

use super::{
    Unit,
    lines::{Line, lines},
};
use crate::util::Map;

pub(super) struct Search<'a> {
    headers: Map<&'a str, &'a str>,
    folders: &'a [PathBuf],
}

#[derive(PartialEq)]
pub(super) enum Found<'a> {
    /// With its name and text.
    Header(&'a str, &'a str),
    File(PathBuf),
}

impl<'a> Search<'a> {
    pub(super) fn new(headers: &'a [(String, String)], folders: &'a [PathBuf]) -> Self {
        let headers = headers
            .iter()
            .map(|(name, text)| (&**name, &**text))
            .collect();
        Self { headers, folders }
    }

    /// Returns all that `unit` could mean by a name, in quotes or not, starting with what it does.
    pub(super) fn find(&self, unit: &Unit, (name, in_quotes): (&str, bool)) -> Vec<Found<'a>> {
        let includer = unit.name.as_deref().filter(|_| in_quotes);
        let header = header_named(name, includer, |it| self.headers.contains_key(it));
        let header = header.and_then(|it| self.headers.get_key_value(&*it));
        let beside = unit.path.as_ref().filter(|_| in_quotes);
        let files = files_named(name, beside.and_then(|it| it.parent()), self.folders);
        let files = files
            .filter_map(|it| path::absolute(it).ok())
            .map(Found::File);
        (header
            .map(|(name, text)| Found::Header(name, text))
            .into_iter())
        .chain(files)
        .collect()
    }

    /// Appends the unit's text for a driver that is to search, with as many lines as it has.
    pub(super) fn append(&self, unit: &Unit, text: &mut Vec<u8>) {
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
        let mut found = self.find(unit, (name, in_quotes)).into_iter();
        let first = found.next()?;
        match &first {
            // Oclgrind and Rusticl find no named header between angle brackets.
            Found::Header(header, _) => {
                Some(self.name_for_driver(header)).filter(|it| !(in_quotes && it == name))
            }
            Found::File(path) => {
                found.find(|other| *other != first)?;
                let path = path.to_str()?.replace(path::MAIN_SEPARATOR, "/");
                (!path.contains(['"', '\\', '\n', '\r']) && !path.contains("??")).then_some(path)
            }
        }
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
