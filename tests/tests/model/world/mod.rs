//! The model: device memory beside vectors of what it must hold, and threads that change both.
//!
//! The tests of real runtimes and those of the scripted driver's profiles share this module.

mod cell;
mod pairs;
mod player;

use std::{
    sync::{RwLock, mpsc},
    thread,
    time::Duration,
};

use cl_hl::{Buffer, Queue, Result, Shared, SharedKind, TransferRoute, UserEvent};
use cl_tests::Fixture;
use fastrand::Rng;

use cell::{Cell, Store};
use player::Player;

const SOURCE: &str = "
kernel void mix_in(global uint* to, ulong to_start, global const uint* from, ulong from_start) {
    size_t i = get_global_id(0);
    to[to_start + i] = to[to_start + i] * 3 + from[from_start + i];
}";

cl_hl::kernels! {
    // SAFETY: work-item i touches element i after each start, and both are 0.
    unsafe struct Kernels = SOURCE {
        safe fn mix_in(to: &mut [u32], to_start: u64 = 0, from: &[u32], from_start: u64 = 0)
            over to.len() where from.len() >= to.len();
    }
}

/// The elements of a small buffer, so few that commands often meet.
const SMALL: usize = 1200;
/// The elements of the large buffer: more than the largest staged chunk, with more aligned starts
/// than a buffer keeps sub-buffers.
const LARGE: usize = (9 << 20) / 4;

/// How transfers travel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Routes {
    /// As cl-hl chooses.
    Auto,
    /// Small ones, along the routes that are meant for large ones.
    ForcedSmall,
    /// Any size along any route, so that a CPU stages as a GPU does.
    ForcedLarge,
}

impl Routes {
    pub(crate) const ALL: [Self; 3] = [Self::Auto, Self::ForcedSmall, Self::ForcedLarge];
}

pub(crate) struct World {
    queues: [Queue; 3],
    cells: Vec<RwLock<Cell>>,
    kernels: Kernels,
    /// The elements between the starts that a sub-buffer may have.
    alignment: usize,
    /// Data is cut from this, which is quicker than making it.
    noise: Vec<u32>,
    /// Whether a thread may block behind a user event that another will complete.
    pub(crate) blocks_behind_user_events: bool,
    /// Whether the device compiles kernels, as expressions need.
    pub(crate) compiles: bool,
}

impl World {
    /// Makes three small buffers and a large one, and two allocations of SVM if the device has it.
    pub(crate) fn new(f: &Fixture) -> Result<Self> {
        let mut cells = Vec::new();
        for len in [SMALL, SMALL, SMALL, LARGE] {
            cells.push(Cell::zeroed(
                Store::Buffer(Buffer::zeroed(&f.queue, len)?),
                len,
            ));
        }
        if SharedKind::CoarseSvm.check(&f.device).is_ok() {
            for len in [SMALL, 16 * SMALL] {
                let shared = Shared::zeroed(&f.queue, SharedKind::CoarseSvm, len)?;
                cells.push(Cell::zeroed(Store::Shared(shared), len));
            }
        }
        let mut noise = vec![0; LARGE + SMALL];
        Rng::with_seed(0).fill(bytemuck::cast_slice_mut(&mut noise));
        Ok(Self {
            queues: [
                f.queue.clone(),
                Queue::new(&f.context)?,
                Queue::new(&f.context)?,
            ],
            cells: cells.into_iter().map(RwLock::new).collect(),
            kernels: Kernels::new(&f.context)?,
            alignment: f.device.mem_base_addr_align()? as usize / 32,
            noise,
            blocks_behind_user_events: true,
            compiles: true,
        })
    }

    /// Has each of `threads` take `steps`, then compares all memory with the model.
    pub(crate) fn play(&self, routes: Routes, seed: u64, threads: u64, steps: usize) -> Result<()> {
        thread::scope(|scope| {
            let (late, user_events) = mpsc::channel();
            scope.spawn(move || complete_late(user_events, seed));
            let players: Vec<_> = (0..threads)
                .map(|index| {
                    let late = late.clone();
                    scope.spawn(move || {
                        Player::new(self, routes, seed * threads + index, late)?.play(steps)
                    })
                })
                .collect();
            drop(late);
            players
                .into_iter()
                .try_for_each(|player| player.join().unwrap())
        })?;
        let queue = &self.queues[0];
        queue.context().set_transfer_route(TransferRoute::Auto);
        for cell in &self.cells {
            let cell = cell.read().unwrap();
            let all = 0..cell.model.len();
            cell.check(
                "the last read",
                all.clone(),
                &cell.store.read_to_vec(queue, all)?,
            );
        }
        self.queues.iter().try_for_each(Queue::finish)
    }
}

/// Completes user events a while after they arrive, and not in their order.
fn complete_late(user_events: mpsc::Receiver<UserEvent>, seed: u64) {
    let mut rng = Rng::with_seed(seed);
    while let Ok(first) = user_events.recv() {
        thread::sleep(Duration::from_micros(rng.u64(..1000)));
        let mut open: Vec<_> = user_events.try_iter().chain([first]).collect();
        rng.shuffle(&mut open);
        open.iter().for_each(|event| event.complete().unwrap());
    }
}
