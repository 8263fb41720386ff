//! The `#line` marks that keep a log's positions those of the user's own text.

/// Ends the current line, even if it has no line ending or asks to be continued.
pub(super) fn end_line(text: &mut Vec<u8>) {
    if !text.is_empty() {
        text.extend(b"\n\n");
    }
}

/// Tells the compiler which line of which file comes next.
pub(super) fn mark_line(text: &mut Vec<u8>, number: usize, name: Option<&str>) {
    end_line(text);
    text.extend(format!("#line {number} {}\n", quoted(name.unwrap_or("<source>"))).bytes());
}

/// Quotes a file's name for a log. Compilers differ on escapes here, so none is used.
fn quoted(name: &str) -> String {
    let plain = name.chars().map(|letter| match letter {
        '\\' => '/',
        '"' | '?' => '_',
        _ if letter.is_control() => '_',
        _ => letter,
    });
    format!("\"{}\"", String::from_iter(plain))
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

fn read_mark(line: &str) -> Option<(usize, &str)> {
    let (number, name) = line.strip_prefix("#line ")?.split_once(" \"")?;
    Some((number.parse().ok()?, name.strip_suffix('"')?))
}
