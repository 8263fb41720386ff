//! Random operations over three queues, compared with plain vectors.
//!
//! `CL_TEST_OPERATIONS` sets the length of the single-threaded run, and `CL_TEST_SEED` its seed.

use std::{
    env,
    ops::Range,
    sync::{Arc, RwLock},
    thread,
};

use cl_hl::{AsView, Buffer, Kernel, Parent, Program, Queue, Result, Transfer, TransferRoute};
use cl_tests::{Feature, Fixture, Runtime, offers, runtime, setup};
use fastrand::Rng;

const SOURCE: &str = "
kernel void mix_in(global uint* to, ulong to_start, global const uint* from, ulong from_start) {
    size_t i = get_global_id(0);
    to[to_start + i] = to[to_start + i] * 3 + from[from_start + i];
}";
const CELLS: usize = 4;
const MAX_LEN: usize = 1200;
/// A multiple of every runtime's sub-buffer alignment, in elements.
const ALIGNED: usize = 256;

/// A buffer, and what it must hold.
struct Cell {
    buffer: Buffer<u32>,
    model: Vec<u32>,
}

struct World {
    queues: [Queue; 3],
    cells: [RwLock<Cell>; CELLS],
    kernel: Kernel,
    /// Sends these small transfers along the routes that are meant for large ones.
    forces_routes: bool,
}

/// One thread's state.
struct Player<'a> {
    world: &'a World,
    rng: Rng,
    kernel: Kernel,
    /// Reads that are still running, with what the model held when they were enqueued.
    reads: Vec<(Transfer<Vec<u32>>, Vec<u32>)>,
}

impl World {
    fn new(f: &Fixture, forces_routes: bool) -> Result<Self> {
        let cell = || Cell {
            buffer: Buffer::zeroed(&f.queue, MAX_LEN).unwrap(),
            model: vec![0; MAX_LEN],
        };
        Ok(Self {
            queues: [
                f.queue.clone(),
                Queue::new(&f.context)?,
                Queue::new(&f.context)?,
            ],
            cells: std::array::from_fn(|_| RwLock::new(cell())),
            kernel: Program::build(&f.context, SOURCE)?.kernel("mix_in")?,
            forces_routes,
        })
    }

    fn play(&self, seed: u64, operations: usize) -> Result<()> {
        let mut player = Player {
            world: self,
            rng: Rng::with_seed(seed),
            kernel: self.kernel.duplicate()?,
            reads: Vec::new(),
        };
        for step in 0..operations {
            player
                .step()
                .inspect_err(|_| eprintln!("at step {step} of seed {seed}"))?;
            player.check_reads(8)?;
        }
        player.check_reads(0)
    }

    fn check(&self) -> Result<()> {
        for cell in &self.cells {
            let cell = cell.read().unwrap();
            assert!(
                self.queues[0].read_to_vec(&cell.buffer)? == cell.model,
                "final contents"
            );
        }
        self.queues.iter().try_for_each(Queue::finish)
    }
}

impl Player<'_> {
    fn step(&mut self) -> Result<()> {
        let (queues, cells) = (&self.world.queues, &self.world.cells);
        let queue = &queues[self.rng.usize(..3)];
        let (first, second) = (self.rng.usize(..CELLS), self.rng.usize(..CELLS));
        if self.world.forces_routes {
            let chunk = 4 * self.rng.usize(50..MAX_LEN);
            let routes = [
                TransferRoute::Staged { chunk },
                TransferRoute::Mapped,
                TransferRoute::Auto,
            ];
            queue
                .context()
                .set_transfer_route(routes[self.rng.usize(..3)]);
        }
        match self.rng.u32(..10) {
            0..3 => self.read(queue, &cells[first].read().unwrap()),
            3..7 => self.write(queue, &mut cells[first].write().unwrap()),
            _ if first == second => self.combine_halves(queue, &mut cells[first].write().unwrap()),
            // Locks are taken in order.
            _ if first < second => {
                let mut to = cells[first].write().unwrap();
                self.combine(queue, &mut to, &cells[second].read().unwrap())
            }
            _ => {
                let from = cells[second].read().unwrap();
                self.combine(queue, &mut cells[first].write().unwrap(), &from)
            }
        }
    }

    fn read(&mut self, queue: &Queue, cell: &Cell) -> Result<()> {
        let range = self.range(cell.model.len());
        let (view, expected) = (cell.buffer.slice(range.clone())?, &cell.model[range]);
        let mut out = vec![!0; expected.len()];
        match self.rng.u32(..6) {
            0 => out = queue.read_to_vec(&view)?,
            1 => queue.read(&view, &mut out)?,
            2 => out = queue.map(&view)?.to_vec(),
            3 => cl_hl::scope(|scope| scope.read(queue, &view, &mut out))?,
            _ => {
                self.reads
                    .push((queue.read_owned(&view, out)?, expected.to_vec()));
                return Ok(());
            }
        }
        assert!(out == expected, "a read of {view:?}");
        Ok(())
    }

    fn write(&mut self, queue: &Queue, cell: &mut Cell) -> Result<()> {
        let (range, choice) = (self.range(cell.model.len()), self.rng.u32(..16));
        let (base, stride) = (self.rng.u32(..), u32::from(choice >= 4));
        let pattern = |len: usize| {
            (0..len as u32)
                .map(|index| base.wrapping_add(index * stride))
                .collect::<Vec<_>>()
        };
        let data = pattern(range.len());
        let mut view = cell.buffer.slice_mut(range.clone())?;
        match choice {
            0..3 => queue.fill(&mut view, base)?,
            3 => drop(
                queue
                    .after(&[self.world.queues[0].marker()?])
                    .fill(&mut view, base)?,
            ),
            4..6 => queue.write(&mut view, &data)?,
            6..9 => drop(queue.write_owned(&mut view, Arc::<[u32]>::from(&*data))?),
            9 => cl_hl::scope(|scope| scope.write(queue, &mut view, &data))?,
            10..12 => {
                let mut mapped = queue.map_mut(&mut view)?;
                assert!(*mapped == cell.model[range.clone()], "a mutable map");
                mapped.copy_from_slice(&data);
            }
            12..14 => return queue.hand_off(&mut view),
            // The old buffer is dropped while its commands may still run.
            _ => {
                cell.model = pattern(if self.rng.bool() {
                    MAX_LEN
                } else {
                    self.rng.usize(..MAX_LEN)
                });
                cell.buffer = match choice {
                    14 => Buffer::from_slice(queue, &cell.model)?,
                    _ => queue.context().pool().from_slice(queue, &cell.model)?,
                };
                return Ok(());
            }
        }
        cell.model[range].copy_from_slice(&data);
        Ok(())
    }

    fn combine(&mut self, queue: &Queue, to: &mut Cell, from: &Cell) -> Result<()> {
        let views = (to.buffer.slice_mut(..)?, from.buffer.as_view());
        self.combine_views(queue, views, &mut to.model, &from.model)
    }

    fn combine_halves(&mut self, queue: &Queue, cell: &mut Cell) -> Result<()> {
        let mid = self.range(cell.model.len()).start;
        let ((front, back), (front_model, back_model)) =
            (cell.buffer.split_at_mut(mid)?, cell.model.split_at_mut(mid));
        self.combine_views(queue, (back, front.as_view()), back_model, front_model)
    }

    fn combine_views(
        &mut self,
        queue: &Queue,
        (mut to, from): (cl_hl::ViewMut<'_, u32>, cl_hl::View<'_, u32>),
        to_model: &mut [u32],
        from_model: &[u32],
    ) -> Result<()> {
        let (target, source) = (self.range(to.len()).start, self.range(from.len()).start);
        // Some runtimes compile a kernel again for each new size, so launches use few.
        let (room, launches) = (
            (to.len() - target).min(from.len() - source),
            self.rng.bool(),
        );
        let len = if launches {
            [64, 1, 0].into_iter().find(|&len| len <= room).unwrap()
        } else {
            room
        };
        let (mut to, from) = (
            to.slice_mut(target..target + len)?,
            from.slice(source..source + len)?,
        );
        let (to_start, from_start) = (to.start(), from.start());
        // SAFETY: each work-item touches its own element of each view.
        unsafe {
            if !launches {
                queue.copy(&mut to, &from)?;
            } else if to_start % ALIGNED == 0 && from_start % ALIGNED == 0 {
                self.kernel.launch(queue, len, (to, 0u64, from, 0u64))?;
            } else {
                self.kernel.launch(
                    queue,
                    len,
                    (Parent(to), to_start as u64, Parent(from), from_start as u64),
                )?;
            }
        }
        for (to, from) in to_model[target..][..len]
            .iter_mut()
            .zip(&from_model[source..])
        {
            *to = to
                .wrapping_mul(if launches { 3 } else { 0 })
                .wrapping_add(*from);
        }
        Ok(())
    }

    /// The whole, a range with an aligned start, or any range.
    fn range(&mut self, len: usize) -> Range<usize> {
        let start = self.rng.usize(..=len);
        match self.rng.u32(..3) {
            0 => 0..len,
            1 => start - start % ALIGNED..self.rng.usize(start..=len),
            _ => start..self.rng.usize(start..=len),
        }
    }

    fn check_reads(&mut self, leave: usize) -> Result<()> {
        while self.reads.len() > leave {
            let (read, expected) = self.reads.remove(0);
            assert!(
                read.wait()? == expected,
                "a read that ran behind later commands"
            );
        }
        Ok(())
    }
}

fn setting(name: &str, default: usize) -> usize {
    env::var(name).map_or(default, |text| text.parse().expect(name))
}

#[test]
fn one_thread_agrees_with_the_model() -> Result<()> {
    let f = setup();
    let (operations, seed) = (
        setting("CL_TEST_OPERATIONS", 10_000),
        setting("CL_TEST_SEED", 1) as u64,
    );
    let mut world = World::new(&f, false)?;
    let mut resident = Vec::new();
    for tenth in 0..10 {
        world.forces_routes = tenth % 2 == 1;
        world.play(seed * 10 + tenth, operations / 10)?;
        world.check()?;
        resident.push(
            memory_stats::memory_stats()
                .expect("memory use")
                .physical_mem
                >> 10,
        );
    }
    println!("{operations} operations; resident KiB after each tenth: {resident:?}");
    // A short run is over before the driver's caches have filled.
    if operations >= 200_000 {
        assert!(resident[9] <= resident[2] + 4096, "memory grows");
    }
    Ok(())
}

#[test]
fn eight_threads_agree_with_the_model() -> Result<()> {
    let f = setup();
    if !offers(Feature::ThreadedLaunch, runtime() != Runtime::Oclgrind) {
        return Ok(());
    }
    for forces_routes in [false, true] {
        let world = &World::new(&f, forces_routes)?;
        thread::scope(|scope| {
            let threads: Vec<_> = (100..108)
                .map(|seed| scope.spawn(move || world.play(seed, 1500)))
                .collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap())
        })?;
        world.check()?;
    }
    Ok(())
}
