//! Cases with two entrants. Each is one driver call or a few, which all bindings make alike, so
//! opencl3 stands for the peers.

use std::{cell::RefCell, time::Duration};

use anyhow::Result;

use crate::{
    Bench,
    race::{Entrant, OURS, Timing},
    rivals::{Opencl3, Rival},
    transfers::filling,
};

impl Bench {
    /// Races two [entrants](Entrant::new): ours, and opencl3's.
    pub fn duel<'a>(
        &self,
        ours: impl FnMut(bool) -> Result<Duration> + 'a,
        peer: impl FnMut(bool) -> Result<Duration> + 'a,
    ) -> Result<Timing> {
        self.race(vec![
            Entrant::new(OURS, ours),
            Entrant::new(Opencl3::NAME, peer),
        ])
    }

    /// Races two ways to make one `Vec` equal to `expected`.
    pub fn duel_to_fill(
        &self,
        expected: &[u32],
        mut ours: impl FnMut(&mut Vec<u32>) -> Result<()>,
        mut peer: impl FnMut(&mut Vec<u32>) -> Result<()>,
    ) -> Result<Timing> {
        let out = RefCell::new(vec![0; expected.len()]);
        self.duel(
            |check| filling(&mut *out.borrow_mut(), expected, check, &mut ours),
            |check| filling(&mut *out.borrow_mut(), expected, check, &mut peer),
        )
    }
}
