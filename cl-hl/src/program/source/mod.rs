//! The text that a driver compiles: sources, defines and includes, joined into one.

mod define;
mod expand;
mod lines;
mod marks;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

pub use define::MacroValue;
pub(super) use define::string_literal;
pub(super) use expand::{Expanded, UNRESOLVED};
pub(super) use marks::renumber;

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

/// A [`Source`] whose parts have been read and checked.
pub(super) struct Loaded<'a> {
    defines: Vec<u8>,
    units: Vec<Unit>,
    pub(super) headers: &'a [(String, String)],
    /// Where includes are searched for, in order, before the current folder.
    pub(super) folders: Vec<PathBuf>,
}

impl Source {
    pub(super) fn load(&self, mut folders: Vec<PathBuf>) -> Result<Loaded<'_>> {
        let mut defines = Vec::new();
        for (name, code) in &self.defines {
            defines.extend(define::directive(name, code)?);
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
        Ok(Loaded {
            defines,
            units,
            headers: &self.headers,
            folders,
        })
    }
}

impl Loaded<'_> {
    /// Returns the defines and the parts, with their includes left to the driver.
    pub(super) fn joined(&self) -> Vec<u8> {
        let mut text = self.defines.clone();
        for unit in &self.units {
            unit.begin(&mut text);
            text.extend(&unit.text);
        }
        text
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
        let bytes = fs::read(path).map_err(|cause| ErrorKind::Io {
            // A relative path does not show where it was looked for.
            path: std::path::absolute(path).unwrap_or_else(|_| path.to_owned()),
            cause: Arc::new(cause),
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

pub(super) fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)
}
