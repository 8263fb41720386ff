//! The Chrome trace format, which Perfetto opens.

use std::{
    fmt::{self, Write as _},
    fs,
    path::Path,
    sync::Arc,
    time::Duration,
};

use super::{Span, Timeline};
use crate::{ErrorKind, Result};

impl Timeline {
    /// Waits for the recorded commands, and returns the kept spans as a Chrome trace in JSON.
    ///
    /// Each queue name is a track. Commands that overlap under one name go to further tracks.
    ///
    /// # Errors
    /// Fails if waiting for a command does.
    pub fn chrome_trace(&self) -> Result<String> {
        // Each track's queue, and the end of its last span.
        let mut tracks: Vec<(Arc<str>, Duration)> = Vec::new();
        let mut events = Vec::new();
        for Span {
            name,
            queue,
            start,
            duration,
        } in self.spans()?
        {
            let free = tracks
                .iter()
                .position(|(owner, end)| *owner == queue && *end <= start);
            let track = free.unwrap_or_else(|| {
                let (id, title) = (tracks.len() + 1, Quoted(&queue));
                events.push(format!(r#"{{"ph":"M","pid":1,"tid":{id},"name":"thread_name","args":{{"name":{title}}}}}"#));
                tracks.push((queue.clone(), start));
                id - 1
            });
            tracks[track].1 = start + duration;
            let (id, name, start, duration) =
                (track + 1, Quoted(&name), Micros(start), Micros(duration));
            events.push(format!(
                r#"{{"ph":"X","pid":1,"tid":{id},"name":{name},"ts":{start},"dur":{duration}}}"#
            ));
        }
        Ok(format!(
            "{{\"traceEvents\":[\n{}\n]}}\n",
            events.join(",\n")
        ))
    }

    /// Writes [`chrome_trace`](Self::chrome_trace) to a file.
    ///
    /// # Errors
    /// Fails if waiting for a command does, or the file cannot be written.
    pub fn save_chrome_trace(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        fs::write(path, self.chrome_trace()?).map_err(|cause| {
            ErrorKind::Io {
                path: path.into(),
                cause: cause.into(),
            }
            .into()
        })
    }
}

/// Text as a JSON string.
struct Quoted<'a>(&'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        self.0.chars().try_for_each(|c| match c {
            '"' | '\\' | '\0'..' ' => write!(f, "\\u{:04x}", u32::from(c)),
            _ => f.write_char(c),
        })?;
        f.write_char('"')
    }
}

/// A time in the format's unit, without rounding.
struct Micros(Duration);

impl fmt::Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}.{:03}",
            self.0.as_micros(),
            self.0.subsec_nanos() % 1000
        )
    }
}
