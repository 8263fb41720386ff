//! Replaces each `#include` by the file's text, where that is sure to mean the same.
//!
//! The driver then needs no file and no named header. A remote one has neither, and PoCL's own cache
//! does not serve a build with named headers. Conditions are not evaluated, so a file is pasted into
//! a skipped branch too, which is harmless only if it is well formed. In any doubt nothing is pasted.

use std::{fs, path::PathBuf};

use super::{
    Unit,
    lines::{Line, Open, contains, has_raw_string, lines},
    marks::{end_line, mark_line},
    search::{Found, Search},
};

/// How much text may be pasted more than once. Headers that include each other multiply.
const MAX_REPEATED_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 64;
/// These can tell that text was pasted, or hide a directive.
const TELLTALES: [&[u8]; 5] = [
    b"__has_",
    b"__INCLUDE_LEVEL__",
    b"system_header",
    b"??=",
    b"??/",
];

/// Appends the units to `text`, or gives `None` if the driver must read the includes itself.
pub(super) fn paste(text: Vec<u8>, units: &[Unit], search: &Search) -> Option<Vec<u8>> {
    let mut paster = Paster {
        search,
        text,
        seen: Vec::new(),
        stack: Vec::new(),
        repeated: 0,
    };
    units.iter().try_for_each(|unit| paster.paste(unit))?;
    let text = paster.text;
    let is_plain = !has_raw_string(&text) && !TELLTALES.iter().any(|it| contains(&text, it));
    is_plain.then_some(text)
}

struct Paster<'a> {
    search: &'a Search<'a>,
    text: Vec<u8>,
    /// The real path of each file that was met, or else the unit's name. An index is an ID.
    seen: Vec<Result<PathBuf, Option<String>>>,
    /// The ID of each unit that is being pasted, with the macro that now keeps a second copy out.
    stack: Vec<(usize, Option<Vec<u8>>)>,
    repeated: usize,
}

/// An `#if` that is not closed yet.
#[derive(Default)]
struct Conditional {
    has_else: bool,
    /// Whether it holds pasted text, and so `#line` marks that the compiler may skip.
    is_shifted: bool,
    /// How many `#elif` have become an `#else` with an `#if` inside.
    nested: usize,
}

impl Paster<'_> {
    fn paste(&mut self, unit: &Unit) -> Option<()> {
        let id = self.identify(unit)?;
        if let Some((_, guard)) = self.stack.iter().find(|(open, _)| *open == id) {
            return guard.as_ref().map(drop);
        }
        let lines: Vec<_> = lines(&unit.text).collect();
        let is_once = |line: &Line| line.directive() == Some((b"pragma", b"once"));
        let once = (lines.iter().any(is_once)).then(|| format!("CL_HL_ONCE_{id}"));
        if let Some(once) = &once {
            self.write(format!("#ifndef {once}"));
        }
        unit.begin(&mut self.text);
        self.stack.push((id, guard(&lines)));
        let (mut open, mut next) = (Vec::<Conditional>::new(), 1);
        for line in &lines {
            let number = next;
            next += line.height;
            if let Some(once) = once.as_ref().filter(|_| is_once(line)) {
                self.write(format!("#define {once}"));
                self.stack.last_mut()?.1 = open.is_empty().then(|| once.clone().into());
            } else if let Some(included) = self.included(unit, line)? {
                self.paste(&included)?;
            } else if !self.copy(unit, line, number, &mut open)? {
                continue;
            }
            open.iter_mut().for_each(|it| it.is_shifted = true);
            mark_line(&mut self.text, next, unit.name.as_deref());
        }
        self.stack.pop();
        if once.is_some() {
            self.write("#endif");
        }
        open.is_empty().then_some(())
    }

    fn identify(&mut self, unit: &Unit) -> Option<usize> {
        let real = |path: &PathBuf| fs::canonicalize(path).unwrap_or_else(|_| path.clone());
        let identity = unit.path.as_ref().map(real).ok_or(unit.name.clone());
        let id = self.seen.iter().position(|seen| *seen == identity);
        match id {
            Some(_) => self.repeated += unit.text.len().max(1024),
            None => self.seen.push(identity),
        }
        let is_bounded = self.repeated <= MAX_REPEATED_BYTES && self.stack.len() < MAX_DEPTH;
        is_bounded.then(|| id.unwrap_or(self.seen.len() - 1))
    }

    /// Returns what a line includes. A name that is not found is left for the driver to judge.
    fn included(&self, unit: &Unit, line: &Line) -> Option<Option<Unit>> {
        if line.directive().is_none_or(|(name, _)| name != b"include") {
            return Some(None);
        }
        Some(
            match self.search.find(unit, line.file_name()?).into_iter().next() {
                Some(Found::Header(name, text)) => Some(Unit::of_text(Some(name.to_owned()), text)),
                Some(Found::File(path)) => Some(Unit::read(&path).ok()?),
                None => None,
            },
        )
    }

    /// Appends any other line, and says whether the next one needs a mark.
    fn copy(
        &mut self,
        unit: &Unit,
        line: &Line,
        number: usize,
        open: &mut Vec<Conditional>,
    ) -> Option<bool> {
        let hides_once = line.words().any(|it| it == b"_Pragma") && contains(&line.code, b"once");
        if hides_once || line.open == Some(Open::BlockComment) {
            return None;
        }
        let (name, rest) = line.directive().unwrap_or_default();
        let mut is_shifted = false;
        match name {
            b"if" | b"ifdef" | b"ifndef" => open.push(Conditional::default()),
            b"elif" | b"else" => {
                let conditional = open.last_mut().filter(|it| !it.has_else)?;
                (conditional.has_else, is_shifted) = (name == b"else", conditional.is_shifted);
                if is_shifted && name == b"elif" {
                    // Its condition needs the right line, and a mark must be in a branch that is taken.
                    conditional.nested += 1;
                    self.write("#else");
                    mark_line(&mut self.text, number, unit.name.as_deref());
                    let at = line.raw.windows(4).position(|it| it == b"elif")?;
                    let (start, end) = (&line.raw[..at], &line.raw[at + 4..]);
                    self.text.extend([start, b"  if", end].concat());
                    return (start.trim_ascii() == b"#").then_some(false);
                }
            }
            b"endif" => {
                let conditional = open.pop()?;
                (0..conditional.nested).for_each(|_| self.write("#endif"));
                is_shifted = conditional.is_shifted;
            }
            b"undef" | b"pragma" => {
                let is_named = |guard: &mut Vec<u8>| line.words().any(|word| word == guard);
                self.stack
                    .iter_mut()
                    .for_each(|(_, guard)| drop(guard.take_if(is_named)));
            }
            b"define" | b"include" | b"error" | b"warning" => {}
            b"" if rest.is_empty() => {}
            _ => return None,
        }
        self.text.extend(line.raw);
        Some(is_shifted)
    }

    fn write(&mut self, line: impl AsRef<[u8]>) {
        end_line(&mut self.text);
        self.text.extend(line.as_ref().iter().chain(b"\n"));
    }
}

/// Returns the macro of an include guard that surrounds all of the lines.
fn guard(lines: &[Line]) -> Option<Vec<u8>> {
    let filled = lines.iter().filter(|it| !it.code.trim_ascii().is_empty());
    let mut directives = filled.map(|it| it.directive().unwrap_or_default());
    let ((b"ifndef", guard), (b"define", defined)) = (directives.next()?, directives.next()?)
    else {
        return None;
    };
    let mut depth = 1;
    for (name, _) in directives {
        match (depth, name) {
            (0, _) | (1, b"else" | b"elif") => return None,
            (_, b"if" | b"ifdef" | b"ifndef") => depth += 1,
            (_, b"endif") => depth -= 1,
            _ => {}
        }
    }
    (defined.split(u8::is_ascii_whitespace).next() == Some(guard)).then(|| guard.to_vec())
}
