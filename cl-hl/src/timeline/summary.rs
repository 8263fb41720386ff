//! A timeline's totals, and their table.

use std::{fmt, sync::Arc, time::Duration};

use crate::util::sort_by;

/// The totals of a [`Timeline`](super::Timeline). `Display` prints them as a table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// One for each name, the one that took longest first.
    pub totals: Vec<Total>,
    /// Commands that are not counted: they failed, had no times, or too many were pending.
    pub missed: u64,
}

/// The device time of all commands of one name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Total {
    /// The kernel's name, or the kind of command.
    pub name: Arc<str>,
    /// How many ran.
    pub count: u64,
    /// Their time together.
    pub time: Duration,
    /// The shortest.
    pub min: Duration,
    /// The longest.
    pub max: Duration,
}

impl Summary {
    pub(super) fn new(mut totals: Vec<Total>, missed: u64) -> Self {
        sort_by(&mut totals, |a, b| {
            b.time.cmp(&a.time).then(a.name.cmp(&b.name))
        });
        Self { totals, missed }
    }
}

impl Total {
    pub(super) fn new(name: Arc<str>) -> Self {
        Self {
            name,
            count: 0,
            time: Duration::ZERO,
            min: Duration::MAX,
            max: Duration::ZERO,
        }
    }

    pub(super) fn add(&mut self, duration: Duration) {
        self.count += 1;
        self.time = self.time.saturating_add(duration);
        (self.min, self.max) = (self.min.min(duration), self.max.max(duration));
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self
            .totals
            .iter()
            .map(|total| total.name.len())
            .fold("command".len(), usize::max);
        write!(
            f,
            "{:width$} {:>8} {:>10} {:>10} {:>10} {:>10}",
            "command", "count", "total", "mean", "min", "max"
        )?;
        for Total {
            name,
            count,
            time,
            min,
            max,
        } in &self.totals
        {
            let mean = time.div_f64((*count).max(1) as f64);
            write!(
                f,
                "\n{name:width$} {count:>8} {time:>10.2?} {mean:>10.2?} {min:>10.2?} {max:>10.2?}"
            )?;
        }
        if self.missed > 0 {
            write!(f, "\n{} commands were missed", self.missed)?;
        }
        Ok(())
    }
}
