//! The `#line` marks that keep a log's positions those of the user's own text.

use super::string_literal;

/// Ends the current line, even if it has no line ending or asks to be continued.
pub(super) fn end_line(text: &mut Vec<u8>) {
    if !text.is_empty() {
        text.extend(b"\n\n");
    }
}

/// Tells the compiler which line, of which file, comes next.
pub(super) fn mark_line(text: &mut Vec<u8>, number: usize, name: Option<&str>) {
    end_line(text);
    let name = string_literal(name.unwrap_or("<source>"));
    text.extend(format!("#line {number} {name}\n").bytes());
}

/// Applies the marks of `source` to a log that ignored them, and calls the source `whole`.
pub(in crate::program) fn renumber(log: &str, whole: &str, source: &str) -> String {
    let source = source.replace("\r\n", "\n");
    let lines = source.split(['\n', '\r']).zip(1..);
    let marks: Vec<_> = lines
        .filter_map(|(line, at)| Some((at, read_mark(line)?)))
        .collect();
    let moved = |line: &str| {
        let (number, rest) = line
            .strip_prefix(whole)?
            .strip_prefix(':')?
            .split_once(':')?;
        let number: usize = number.parse().ok()?;
        let (at, (first, name)) = marks.iter().rfind(|(at, _)| *at < number)?;
        Some(format!(
            "{name}:{}:{rest}",
            first.checked_add(number - at - 1)?
        ))
    };
    let lines = log.split_inclusive('\n');
    lines
        .map(|line| moved(line).unwrap_or_else(|| line.to_owned()))
        .collect()
}

fn read_mark(line: &str) -> Option<(usize, String)> {
    let (number, literal) = line.strip_prefix("#line ")?.split_once(" \"")?;
    let mut pieces = literal.strip_suffix('"')?.split('\\');
    let mut name = Vec::from(pieces.next()?);
    for piece in pieces {
        let (octal, rest) = piece.split_at_checked(3)?;
        name.push(u8::from_str_radix(octal, 8).ok()?);
        name.extend(rest.bytes());
    }
    Some((number.parse().ok()?, String::from_utf8(name).ok()?))
}
