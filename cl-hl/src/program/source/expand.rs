//! Replaces each `#include` by the file's text.
//!
//! The driver then needs no include folder, whose quoting differs between drivers, and no file
//! system. What is hashed for the cache is exactly what is compiled.
//!
//! Conditions are not evaluated: an include is pasted wherever it stands, and one that cannot be
//! pasted becomes an `#error`, which matters only if the compiler reaches it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    Loaded, Unit,
    lines::{Line, Open, lines},
    marks::{end_line, mark_line, quoted},
};
use crate::Result;

/// Begins the `#error` that stands for an include which was not pasted.
pub(crate) const UNRESOLVED: &str = "cannot include";

/// How much text may be pasted more than once. Headers that include each other multiply.
const MAX_REPEATED_BYTES: usize = 4 << 20;
const MAX_DEPTH: usize = 64;

/// Source that depends on no file.
#[derive(Default)]
pub(crate) struct Expanded {
    pub(crate) text: Vec<u8>,
    /// Whether it names something that changes from one build to the next, such as `__TIME__`.
    pub(crate) volatile: bool,
    /// Whether it pastes tokens, which could form such a name.
    pub(crate) pastes: bool,
}

impl Loaded<'_> {
    /// Pastes the includes, or gives `None` if only a full preprocessor can tell what they are.
    pub(crate) fn expand(&self) -> Result<Option<Expanded>> {
        let mut expander = Expander {
            source: self,
            out: Expanded::default(),
            seen: Vec::new(),
            stack: Vec::new(),
            repeated: 0,
            gave_up: false,
        };
        lines(&self.defines).for_each(|line| expander.inspect(&line));
        expander.out.text.extend(&self.defines);
        for unit in &self.units {
            let id = expander.identify(unit);
            expander.paste(unit, id)?;
        }
        Ok((!expander.gave_up).then_some(expander.out))
    }
}

struct Expander<'a> {
    source: &'a Loaded<'a>,
    out: Expanded,
    /// The real path or the name of each unit met, and whether it is a file. An index is an ID.
    seen: Vec<(PathBuf, bool)>,
    /// The IDs of the units being pasted.
    stack: Vec<usize>,
    repeated: usize,
    gave_up: bool,
}

impl Expander<'_> {
    fn identify(&mut self, unit: &Unit) -> usize {
        let identity = match &unit.path {
            Some(path) => (fs::canonicalize(path).unwrap_or(path.clone()), true),
            None => (unit.name.clone().unwrap_or_default().into(), false),
        };
        if let Some(id) = self.seen.iter().position(|seen| *seen == identity) {
            self.repeated += unit.text.len().max(1024);
            return id;
        }
        self.seen.push(identity);
        self.seen.len() - 1
    }

    fn paste(&mut self, unit: &Unit, id: usize) -> Result<()> {
        let lines: Vec<_> = lines(&unit.text).collect();
        let is_once = |line: &Line| line.directive() == Some((b"pragma", b"once"));
        let guard = (lines.iter().any(is_once)).then(|| format!("CL_HL_ONCE_{id}"));
        if let Some(guard) = &guard {
            self.write_line(&format!("#ifndef {guard}"));
        }
        unit.begin(&mut self.out.text);
        self.stack.push(id);
        let (mut next, mut shifted, mut renumbered) = (1, false, false);
        for line in &lines {
            self.inspect(line);
            next += line.height;
            let (name, rest) = line.directive().unwrap_or_default();
            renumbered |= name == b"line" || name.first().is_some_and(u8::is_ascii_digit);
            match &guard {
                _ if self.gave_up => return Ok(()),
                _ if name == b"include" => self.include(unit, rest)?,
                Some(guard) if is_once(line) => self.write_line(&format!("#define {guard}")),
                _ => {
                    self.out.text.extend(line.raw);
                    // A `#line` in a skipped branch has no effect, so repeat it after each.
                    if !(shifted && (name.starts_with(b"el") || name == b"endif")) {
                        continue;
                    }
                }
            }
            shifted = true;
            // The unit's own `#line` would be undone.
            self.gave_up |= renumbered;
            mark_line(&mut self.out.text, next, unit.name.as_deref());
        }
        self.stack.pop();
        if guard.is_some() {
            self.write_line("#endif");
        }
        Ok(())
    }

    /// Notes what a line means for pasting and for caching.
    fn inspect(&mut self, line: &Line) {
        for word in line.words() {
            match word {
                b"__DATE__" | b"__TIME__" | b"__TIMESTAMP__" | b"incbin" => {
                    self.out.volatile = true
                }
                b"__has_include"
                | b"__has_include_next"
                | b"__has_embed"
                | b"__INCLUDE_LEVEL__" => {
                    self.gave_up = true;
                }
                b"_Pragma" => self.gave_up |= line.words().any(|word| word == b"once"),
                _ => {}
            }
        }
        let name = line.directive().map(|(name, _)| name);
        self.out.pastes |= name.is_some() && line.code.windows(2).any(|it| it == b"##");
        self.gave_up |= line.open == Some(Open::BlockComment)
            || matches!(name, Some(b"include_next" | b"import" | b"embed"))
            || (line.raw.windows(3)).any(|it| matches!(it, [b'?', b'?', b'=' | b'/']));
    }

    fn include(&mut self, parent: &Unit, operand: &[u8]) -> Result<()> {
        let Some((name, in_quotes)) = header_name(operand) else {
            self.gave_up = true;
            return Ok(());
        };
        let Some(unit) = self.find(name, in_quotes.then_some(parent))? else {
            self.fail(name, "no include folder has it");
            return Ok(());
        };
        let id = self.identify(&unit);
        if self.repeated > MAX_REPEATED_BYTES || self.stack.len() > MAX_DEPTH {
            self.gave_up = true;
        } else if self.stack.iter().filter(|open| **open == id).count() < 2 {
            self.paste(&unit, id)?;
        } else {
            // An include guard stops the compiler at the second copy.
            self.fail(name, "it includes itself");
        }
        Ok(())
    }

    /// Looks among the named headers, beside `parent`, in the folders, and in the current one.
    fn find(&self, name: &str, parent: Option<&Unit>) -> Result<Option<Unit>> {
        let beside = |path: &Path| Some(path.parent()?.join(name));
        let sibling = parent.and_then(|parent| beside(parent.name.as_ref()?.as_ref()));
        for wanted in sibling.as_deref().into_iter().chain([Path::new(name)]) {
            let mut headers = self.source.headers.iter();
            if let Some((name, text)) = headers.find(|(name, _)| Path::new(name) == wanted) {
                return Ok(Some(Unit::of_text(Some(name.clone()), text)));
            }
        }
        let neighbour = parent.and_then(|parent| beside(parent.path.as_ref()?));
        let in_folders = self.source.folders.iter().map(|folder| folder.join(name));
        let mut paths = neighbour.into_iter().chain(in_folders).chain([name.into()]);
        let found = paths.find(|path| path.is_file());
        found.map(|path| Unit::read(&path)).transpose()
    }

    fn fail(&mut self, name: &str, reason: &str) {
        let name = quoted(name);
        self.out
            .text
            .extend(format!("#error {UNRESOLVED} {name}: {reason}\n").bytes());
    }

    fn write_line(&mut self, line: &str) {
        end_line(&mut self.out.text);
        self.out.text.extend(line.bytes().chain([b'\n']));
    }
}

/// Returns the name that an `#include` spells out, and whether it is in quotes.
fn header_name(operand: &[u8]) -> Option<(&str, bool)> {
    let (name, close) = match operand {
        [b'"', name @ .., close @ b'"'] | [b'<', name @ .., close @ b'>'] => (name, *close),
        _ => return None,
    };
    let name = str::from_utf8(name).ok()?;
    (!name.contains(char::from(close))).then_some((name, close == b'"'))
}
