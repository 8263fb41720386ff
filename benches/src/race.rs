//! Timing several ways of doing one job, in turns, so that all of them meet the same conditions.

use std::{
    iter,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};

use crate::{
    Bench,
    calls::{self, Profile},
};

/// The name of cl-hl's entrant.
pub const OURS: &str = "cl-hl";
/// The name of the entrant that makes raw calls. Any other name is a peer's.
pub const RAW: &str = "raw";

/// Work that takes less than this is repeated within a turn.
const TURN: Duration = Duration::from_micros(200);
/// Work that takes less than this is rehearsed before each turn, since a GPU is slow to change
/// from one entrant's context to another's.
const SHORT: Duration = Duration::from_millis(3);
/// Rounds go on until the standard error of each median is at most this fraction of it, or
/// [`Bench::patience`] ends.
const PRECISION: f64 = 0.01;
/// Work that takes longer than this may have as few as three rounds.
const LONG: Duration = Duration::from_millis(100);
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
    calls::start();
    let start = Instant::now();
    let (outcome, took) = (work(), start.elapsed());
    calls::stop(took);
    Ok((outcome?, took))
}

/// The entrants' median times, in seconds.
pub struct Timing {
    pub ours: f64,
    /// Ours has two turns in each round. This is how far their medians differ, as a fraction.
    pub spread: f64,
    /// The fastest peer.
    pub peer: Option<(&'static str, f64)>,
    pub raw: Option<f64>,
    pub profiles: Vec<(&'static str, Profile)>,
}

/// Returns the time that `fraction` of the `sorted` turns stay under.
fn quantile(sorted: &[Profile], fraction: f64) -> f64 {
    let place = (sorted.len() - 1) as f64 * fraction;
    (sorted[place.floor() as usize].seconds + sorted[place.ceil() as usize].seconds) / 2.0
}

fn median(sorted: &[Profile]) -> f64 {
    quantile(sorted, 0.5)
}

/// The rank of a median of n has a standard error of √n / 2, whatever the distribution.
fn is_precise(sorted: &[Profile]) -> bool {
    let error = 0.5 / (sorted.len() as f64).sqrt();
    let span = quantile(sorted, 0.5 + error) - quantile(sorted, 0.5 - error);
    span <= 2.0 * PRECISION * median(sorted)
}

fn insert(sorted: &mut Vec<Profile>, turn: Profile) {
    sorted.insert(sorted.partition_point(|it| it.seconds < turn.seconds), turn);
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

        let patience = (60.0 * slowest.as_secs_f64()).clamp(1.0, 4.0) * self.patience;
        let least = if self.quick || slowest > LONG { 3 } else { 7 };
        let turns = Vec::from_iter((0..entrants.len()).chain([ours]));
        let mut samples = vec![Vec::<Profile>::new(); turns.len()];
        let (begun, mut random) = (Instant::now(), fastrand::Rng::with_seed(1));
        let mut order = Vec::from_iter(0..turns.len());
        for round in 0.. {
            let spent = begun.elapsed().as_secs_f64();
            let is_known = || spent > patience / 5.0 && samples.iter().all(|it| is_precise(it));
            if round >= least && (spent > patience || is_known()) {
                break;
            }
            random.shuffle(&mut order);
            for &turn in &order {
                let entrant = &mut entrants[turns[turn]];
                if slowest < SHORT {
                    entrant.run(false)?;
                }
                Profile::take(0.0);
                let rest = Instant::now();
                while rest.elapsed() < PAUSE {}
                let took: Duration = (0..repeats)
                    .map(|_| entrant.run(false))
                    .sum::<Result<_>>()?;
                let seconds = took.as_secs_f64() / f64::from(repeats);
                insert(&mut samples[turn], Profile::take(seconds));
            }
        }
        for entrant in &mut entrants {
            entrant.run(true)?;
        }

        let again = samples.pop().unwrap_or_default();
        let spread = (median(&again) / median(&samples[ours]) - 1.0).abs();
        again
            .into_iter()
            .for_each(|it| insert(&mut samples[ours], it));
        let named = || iter::zip(&entrants, &samples).map(|(it, turns)| (it.name, &turns[..]));
        let medians = || named().map(|(name, turns)| (name, median(turns)));
        let peers = medians().filter(|(name, _)| ![OURS, RAW].contains(name));
        Ok(Timing {
            ours: median(&samples[ours]),
            spread,
            peer: peers.min_by(|a, b| a.1.total_cmp(&b.1)),
            raw: medians().find(|it| it.0 == RAW).map(|it| it.1),
            profiles: Vec::from_iter(named().map(|(name, turns)| (name, Profile::typical(turns)))),
        })
    }
}
