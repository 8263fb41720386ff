//! The results, as JSON and as a Markdown table.

use std::{fmt, fs, path::Path};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{Case, GIB, KIB, MIB, race::Timing};

pub const HEADER: &str = "\
| case                   |       size |      ours |   GB/s | best peer |         | peer/ours |       raw | raw/ours | spread |
|------------------------|-----------:|----------:|-------:|----------:|---------|----------:|----------:|---------:|-------:|";

/// One case at one size. Times are medians, in seconds.
#[derive(Deserialize, Serialize)]
pub struct Row {
    pub case: String,
    pub variant: String,
    pub bytes: usize,
    pub ours_s: f64,
    pub best_peer_s: Option<f64>,
    pub raw_s: Option<f64>,
    pub best_peer: Option<String>,
    /// How far apart two timings of ours were, as a fraction.
    pub spread: f64,
    pub device: String,
}

impl Row {
    pub fn new(case: &Case, bytes: usize, timing: &Timing, device: &str) -> Self {
        Self {
            case: case.name.into(),
            variant: case.variant.into(),
            bytes,
            ours_s: timing.ours,
            best_peer_s: timing.peer.map(|(_, seconds)| seconds),
            raw_s: timing.raw,
            best_peer: timing.peer.map(|(name, _)| name.into()),
            spread: timing.spread,
            device: device.into(),
        }
    }

    /// The case and its variant.
    pub fn name(&self) -> String {
        format!("{} {}", self.case, self.variant).trim_end().into()
    }
}

/// Reads what `--json` printed.
pub fn load(path: &Path) -> Result<Vec<Row>> {
    let read = || -> Result<_> {
        let text = fs::read_to_string(path)?;
        let rows = serde_json::Deserializer::from_str(&text).into_iter();
        Ok(rows.collect::<Result<_, _>>()?)
    };
    read().with_context(|| path.display().to_string())
}

/// Writes a size in the largest unit that it is a whole number of.
pub fn size(bytes: usize) -> String {
    if bytes == 0 {
        return String::new();
    }
    let units = [(GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")];
    let exact = units
        .into_iter()
        .find(|(unit, _)| bytes.is_multiple_of(*unit));
    exact.map_or(format!("{bytes} B"), |(unit, name)| {
        format!("{} {name}", bytes / unit)
    })
}

pub fn duration(seconds: f64) -> String {
    if seconds < 1e-3 {
        format!("{:.2} µs", seconds * 1e6)
    } else {
        format!("{:.2} ms", seconds * 1e3)
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let other = |seconds: Option<f64>| {
            let cells =
                seconds.map(|seconds| (duration(seconds), format!("{:.2}", seconds / self.ours_s)));
            cells.unwrap_or_default()
        };
        let ((peer, peer_ratio), (raw, raw_ratio)) = (other(self.best_peer_s), other(self.raw_s));
        write!(
            f,
            "| {:<22} | {:>10} | {:>9} | {:>6.1} | {peer:>9} | {:<7} | {peer_ratio:>9} | {raw:>9} | {raw_ratio:>8} | {:>5.1}% |",
            self.name(),
            size(self.bytes),
            duration(self.ours_s),
            self.bytes as f64 / self.ours_s / 1e9,
            self.best_peer.as_deref().unwrap_or_default(),
            self.spread * 100.0,
        )
    }
}
