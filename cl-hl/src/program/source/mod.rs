//! The text that a driver compiles: defines, declarations and sources, joined into one.

mod define;
mod includes;
mod lines;
mod marks;
mod paste;
mod search;

use std::{
    fs, io,
    path::{self, Path, PathBuf},
    sync::Arc,
};

pub use define::MacroValue;
pub(super) use define::string_literal;
pub(super) use includes::{Digest, Survey};
use lines::contains;
pub(super) use marks::renumber;
use search::Search;

use crate::{Error, ErrorKind, Result, util::c_string};

/// One piece of a program's source, as the user gave it.
#[derive(Clone, Debug)]
pub(super) enum Part {
    Text { name: Option<String>, text: String },
    File(PathBuf),
}

/// Everything that goes into the text, before any file is read.
#[derive(Clone, Debug, Default)]
pub(super) struct Source {
    pub(super) parts: Vec<Part>,
    pub(super) defines: Vec<(String, String)>,
    /// Pairs of an alias, or else a type's name, and the text that declares it.
    pub(super) types: Vec<(String, String)>,
    /// Pairs of name and text, with each name once.
    pub(super) headers: Vec<(String, String)>,
}

/// A source or a header that has been read.
struct Unit {
    /// What the log calls it.
    name: Option<String>,
    path: Option<PathBuf>,
    /// Bytes, since a compiler takes comments and literals in any 8-bit encoding.
    text: Vec<u8>,
}

/// What the driver is given.
pub(super) struct Assembled {
    pub(super) text: Vec<u8>,
    /// Pairs of name and text.
    pub(super) headers: Vec<(String, Vec<u8>)>,
    /// Where includes are searched for, in order, before the current folder.
    pub(super) folders: Vec<PathBuf>,
}

impl Source {
    /// Reads and checks the parts, and joins them.
    pub(super) fn assemble(&self, mut folders: Vec<PathBuf>) -> Result<Assembled> {
        let mut text = Vec::new();
        for (name, code) in &self.defines {
            text.extend(define::directive(name, code)?);
        }
        for (name, declaration) in &self.types {
            if !define::is_identifier(name) {
                return Err(Error::invalid(format!(
                    "{name:?} is not a name for a type, such as `real`"
                )));
            }
            text.extend(declaration.bytes());
        }
        for (name, text) in &self.headers {
            c_string("a header's name", &**name)?;
            c_string("a header", &**text)?;
            // Drivers write a named header to a file of that name in a folder of their own.
            if name.contains(['"', '\n', '\r'])
                || (name.split(['/', '\\'])).any(|step| matches!(step, "" | "." | ".."))
            {
                return Err(Error::invalid(format!(
                    "{name:?} is not a header's name, such as `util.h` or `math/util.h`"
                )));
            }
        }
        let mut units = Vec::new();
        for (index, part) in self.parts.iter().enumerate() {
            units.push(match part {
                Part::Text { name, text } => {
                    c_string("the source", &**text)?;
                    let numbered = || (index > 0).then(|| format!("<source {}>", index + 1));
                    Unit::of_text(name.clone().or_else(numbered), text)
                }
                Part::File(path) => {
                    let folder = path.parent().filter(|it| !it.as_os_str().is_empty());
                    folders.push(folder.unwrap_or(Path::new(".")).to_owned());
                    Unit::read(path)?
                }
            });
        }
        // The compiler may run again after the current folder has changed.
        let folders = folders.iter().filter_map(|it| path::absolute(it).ok());
        let folders: Vec<_> = folders.filter(|it| it.is_dir()).collect();
        let search = Search::new(&self.headers, &folders);
        let includes = |it: &Unit| {
            ["include", "once"]
                .iter()
                .any(|word| contains(&it.text, word.as_bytes()))
        };
        let pasted =
            (units.iter().any(includes)).then(|| paste::paste(text.clone(), &units, &search));
        if let Some(Some(text)) = pasted {
            let headers = Vec::new();
            return Ok(Assembled {
                text,
                headers,
                folders,
            });
        }
        for unit in &units {
            unit.begin(&mut text);
            search.append(unit, &mut text);
        }
        let header = |(name, text): &(String, String)| {
            let (unit, mut text) = (Unit::of_text(Some(name.clone()), text), Vec::new());
            search.append(&unit, &mut text);
            (search.name_for_driver(name), text)
        };
        let headers = self.headers.iter().map(header).collect();
        Ok(Assembled {
            text,
            headers,
            folders,
        })
    }
}

const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

impl Unit {
    fn of_text(name: Option<String>, text: &str) -> Self {
        Self {
            name,
            path: None,
            text: without_mark(text.as_bytes()).to_vec(),
        }
    }

    fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).map_err(|cause| match cause.kind() {
            io::ErrorKind::OutOfMemory => {
                Error::host_resources(format_args!("no memory to read {}", path.display()))
            }
            _ => Error::from(ErrorKind::Io {
                // A relative path does not show where it was looked for.
                path: path::absolute(path).unwrap_or_else(|_| path.to_owned()),
                cause: Arc::new(cause),
            }),
        })?;
        if let Some(position) = bytes.iter().position(|byte| *byte == 0) {
            return Err(Error::invalid(format!(
                "{} contains a NUL at byte {position}; if it is UTF-16 or UTF-32, save it as UTF-8",
                path.display()
            )));
        }
        Ok(Self {
            name: Some(path.display().to_string()),
            path: Some(path.to_owned()),
            text: without_mark(&bytes).to_vec(),
        })
    }

    /// Makes what is appended next count as this unit's first line.
    fn begin(&self, text: &mut Vec<u8>) {
        if !text.is_empty() || self.name.is_some() {
            marks::mark_line(text, 1, self.name.as_deref());
        }
    }
}

fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)
}
