//! Timing several ways of doing one job, in turns, so that all of them meet the same conditions.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::Bench;

/// The name of cl-hl's entrant.
pub const OURS: &str = "cl-hl";
/// The name of the entrant that makes raw calls. Any other name is a peer's.
pub const RAW: &str = "raw";

/// Work that takes less than this is repeated within a turn.
const TURN: Duration = Duration::from_micros(200);
/// Work that takes less than this is rehearsed before each turn, since a GPU is slow to change
/// from one entrant's context to another's.
const SHORT: Duration = Duration::from_millis(3);
/// Work that takes longer than this has fewer rounds.
const LONG: Duration = Duration::from_millis(40);
/// Long enough for cl-hl's worker threads to fall asleep, so that each turn pays to wake them.
const PAUSE: Duration = Duration::from_micros(600);

/// One way of doing a case's work.
pub struct Entrant<'a> {
    name: &'static str,
    work: Box<dyn FnMut(bool) -> Result<Duration> + 'a>,
}

impl<'a> Entrant<'a> {
    /// `work` does the job once and returns how long that took, usually through [`time`].
    /// When it is given `true`, it also spoils its output beforehand and checks it afterwards.
    pub fn new(name: &'static str, work: impl FnMut(bool) -> Result<Duration> + 'a) -> Self {
        let work = Box::new(work);
        Self { name, work }
    }

    fn run(&mut self, check: bool) -> Result<Duration> {
        (self.work)(check).context(self.name)
    }
}

/// Returns the result of `work`, and how long it took.
pub fn time<R, E>(work: impl FnOnce() -> Result<R, E>) -> Result<(R, Duration), E> {
    let start = Instant::now();
    Ok((work()?, start.elapsed()))
}

/// The entrants' median times, in seconds.
pub struct Timing {
    pub ours: f64,
    /// Ours has two turns in each round. This is how far their medians differ, as a fraction.
    pub spread: f64,
    /// The fastest peer.
    pub peer: Option<(&'static str, f64)>,
    pub raw: Option<f64>,
}

fn median(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    (seconds[(seconds.len() - 1) / 2] + seconds[seconds.len() / 2]) / 2.0
}

impl Bench {
    /// Times the entrants, of which one is named [`OURS`], and checks each before and after.
    pub fn race(&self, mut entrants: Vec<Entrant<'_>>) -> Result<Timing> {
        let ours = entrants.iter().position(|entrant| entrant.name == OURS);
        let ours = ours.context("cl-hl is not among the entrants")?;
        let mut round = |check| {
            let took = entrants.iter_mut().map(|it| time(|| it.run(check)));
            let mut took = took.map(|outcome| outcome.map(|(_, took)| took));
            took.try_fold(Duration::from_nanos(1), |most, took| {
                took.map(|took| most.max(took))
            })
        };
        round(true)?;
        let slowest = round(false)?;
        let repeats = (TURN.as_nanos() / slowest.as_nanos()).max(1) as u32;

        let (most, budget) = if self.quick { (15, 0.1) } else { (201, 0.2) };
        let least = if self.quick || slowest > LONG { 3 } else { 7 };
        let turns = Vec::from_iter((0..entrants.len()).chain([ours]));
        let mut samples = vec![Vec::new(); turns.len()];
        let (begun, mut random) = (Instant::now(), fastrand::Rng::with_seed(1));
        let mut order = Vec::from_iter(0..turns.len());
        for round in 0..most {
            if round >= least && begun.elapsed().as_secs_f64() > budget {
                break;
            }
            random.shuffle(&mut order);
            for &turn in &order {
                let entrant = &mut entrants[turns[turn]];
                if slowest < SHORT {
                    entrant.run(false)?;
                }
                let rest = Instant::now();
                while rest.elapsed() < PAUSE {}
                let took: Duration = (0..repeats)
                    .map(|_| entrant.run(false))
                    .sum::<Result<_>>()?;
                samples[turn].push(took.as_secs_f64() / f64::from(repeats));
            }
        }
        for entrant in &mut entrants {
            entrant.run(true)?;
        }

        let both = [&samples[ours][..], &samples[entrants.len()]].concat();
        let medians = Vec::from_iter(samples.into_iter().map(median));
        let named = || {
            entrants
                .iter()
                .map(|entrant| entrant.name)
                .zip(medians.iter().copied())
        };
        let peers = named().filter(|(name, _)| ![OURS, RAW].contains(name));
        Ok(Timing {
            ours: median(both),
            spread: (medians[entrants.len()] / medians[ours] - 1.0).abs(),
            peer: peers.min_by(|a, b| a.1.total_cmp(&b.1)),
            raw: named()
                .find(|(name, _)| *name == RAW)
                .map(|(_, seconds)| seconds),
        })
    }
}
