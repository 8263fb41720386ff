//! Splits OpenCL C into logical lines, as the first phases of its preprocessor do.

/// One logical line, which continuations and block comments may spread over several.
pub(super) struct Line<'a> {
    /// The text as written, with its line ending.
    pub(super) raw: &'a [u8],
    /// The text without continuations, and with a space for each comment.
    pub(super) code: Vec<u8>,
    /// How many line endings `raw` has.
    pub(super) height: usize,
    /// What is still open at its end.
    pub(super) open: Option<Open>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Open {
    Literal(u8),
    BlockComment,
    LineComment,
}

impl Line<'_> {
    /// Returns a directive's name and what follows it.
    pub(super) fn directive(&self) -> Option<(&[u8], &[u8])> {
        let code = self.code.trim_ascii();
        let rest = (code.strip_prefix(b"#")).or_else(|| code.strip_prefix(b"%:"))?;
        let rest = rest.trim_ascii_start();
        let (name, rest) = rest.split_at(rest.iter().take_while(|byte| in_word(byte)).count());
        Some((name, rest.trim_ascii_start()))
    }

    /// Returns the file that the directive spells out, and whether in quotes.
    pub(super) fn file_name(&self) -> Option<(&str, bool)> {
        let (name, close) = match self.directive()?.1 {
            [b'"', name @ .., close @ b'"'] | [b'<', name @ .., close @ b'>'] => (name, *close),
            _ => return None,
        };
        let name = str::from_utf8(name).ok()?;
        (!name.contains(char::from(close))).then_some((name, close == b'"'))
    }

    /// Returns the identifiers and numbers, and the words inside literals.
    pub(super) fn words(&self) -> impl Iterator<Item = &[u8]> {
        self.code.split(|byte| !in_word(byte))
    }
}

pub(super) fn in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// Iterates over the logical lines of `text`.
pub(super) fn lines(mut text: &[u8]) -> impl Iterator<Item = Line<'_>> {
    std::iter::from_fn(move || {
        let line = (!text.is_empty()).then(|| first_line(text))?;
        text = &text[line.raw.len()..];
        Some(line)
    })
}

fn first_line(text: &[u8]) -> Line<'_> {
    let mut cursor = Cursor {
        rest: text,
        height: 0,
    };
    let (mut code, mut open) = (Vec::with_capacity(128), None);
    while let Some(byte) = cursor.next() {
        match (open, byte) {
            (Some(Open::BlockComment), b'*') if cursor.take(b'/') => open = None,
            (Some(Open::BlockComment), _) => {}
            (_, b'\n') => break,
            (Some(Open::LineComment), _) => {}
            (None, b'/') if cursor.take(b'/') => open = Some(Open::LineComment),
            (None, b'/') if cursor.take(b'*') => {
                open = Some(Open::BlockComment);
                code.push(b' ');
            }
            (Some(Open::Literal(quote)), b'\\') => {
                code.push(byte);
                code.extend([quote, b'\\'].into_iter().find(|&it| cursor.take(it)));
            }
            _ => {
                code.push(byte);
                match open {
                    None if matches!(byte, b'"' | b'\'') => open = Some(Open::Literal(byte)),
                    Some(Open::Literal(quote)) if quote == byte => open = None,
                    _ => {}
                }
            }
        }
    }
    Line {
        raw: &text[..text.len() - cursor.rest.len()],
        code,
        height: cursor.height,
        open: open.filter(|open| *open != Open::LineComment),
    }
}

/// Reads bytes, skipping continuations and giving `\n` for every kind of line ending.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    rest: &'a [u8],
    height: usize,
}

impl Cursor<'_> {
    fn next(&mut self) -> Option<u8> {
        loop {
            match self.rest {
                [] => return None,
                [b'\r', b'\n', rest @ ..] | [b'\r' | b'\n', rest @ ..] => {
                    (self.rest, self.height) = (rest, self.height + 1);
                    return Some(b'\n');
                }
                [b'\\', rest @ ..] => {
                    // Compilers allow blanks between the backslash and the end of the line.
                    let blanks = rest.iter().take_while(|byte| b" \t\x0B\x0C".contains(byte));
                    let ([b'\r', b'\n', next @ ..] | [b'\r' | b'\n', next @ ..]) =
                        &rest[blanks.count()..]
                    else {
                        self.rest = rest;
                        return Some(b'\\');
                    };
                    (self.rest, self.height) = (next, self.height + 1);
                }
                [byte, rest @ ..] => {
                    self.rest = rest;
                    return Some(*byte);
                }
            }
        }
    }

    /// Consumes the next byte if it is `expected`.
    fn take(&mut self, expected: u8) -> bool {
        let mut ahead = *self;
        let found = ahead.next() == Some(expected);
        if found {
            *self = ahead;
        }
        found
    }
}

pub(super) fn contains(text: &[u8], part: &[u8]) -> bool {
    text.windows(part.len())
        .any(|it| it[0] == part[0] && it == part)
}

/// Whether the text may have a raw string of C++ for OpenCL, which [`lines`] would misread.
pub(super) fn has_raw_string(text: &[u8]) -> bool {
    let is_prefix = |before: u8| !before.is_ascii_alphabetic() || b"uUL".contains(&before);
    (text.windows(3)).any(|it| matches!(*it, [before, b'R', b'"'] if is_prefix(before)))
}
