//! One thread of the model, and its operations on a single allocation.

use std::{ops::Range, sync::mpsc::Sender};

use cl_hl::{Buffer, Kernel, Queue, Result, Transfer, TransferRoute, UserEvent};
use fastrand::Rng;

use super::{Cell, LARGE, Routes, SMALL, Store, World};

/// A read that may still be running.
struct Read {
    what: String,
    transfer: Transfer<Vec<u32>>,
    /// What the model held when it was enqueued.
    expected: Vec<u32>,
}

pub(super) struct Player<'a> {
    pub(super) world: &'a World,
    pub(super) rng: Rng,
    pub(super) kernel: Kernel,
    routes: Routes,
    seed: u64,
    step: usize,
    /// The index of the queue that was drawn last.
    queue: usize,
    reads: Vec<Read>,
    /// Takes user events to the thread that completes them.
    late: Sender<UserEvent>,
}

impl<'a> Player<'a> {
    pub(super) fn new(
        world: &'a World,
        routes: Routes,
        seed: u64,
        late: Sender<UserEvent>,
    ) -> Result<Self> {
        Ok(Self {
            world,
            rng: Rng::with_seed(seed),
            kernel: world.kernels.program().kernel("mix_in")?,
            routes,
            seed,
            step: 0,
            queue: 0,
            reads: Vec::new(),
            late,
        })
    }

    pub(super) fn play(mut self, steps: usize) -> Result<()> {
        while self.step < steps {
            let outcome = self.take_step();
            outcome.inspect_err(|error| eprintln!("{}: {error}", self.describe("a step")))?;
            self.check_reads(8)?;
            self.step += 1;
        }
        self.check_reads(0)
    }

    fn take_step(&mut self) -> Result<()> {
        self.force_route();
        let cells = &self.world.cells;
        let cell = &cells[self.rng.usize(..cells.len())];
        match self.rng.u32(..40) {
            0..10 => self.read(&cell.read().unwrap()),
            10..16 => self.write(&mut cell.write().unwrap()),
            16..26 => self.enqueue(&mut cell.write().unwrap()),
            26 => self.behind_a_user_event(&mut cell.write().unwrap()),
            _ => self.with_two_cells(),
        }
    }

    fn force_route(&mut self) {
        let chunk = match self.routes {
            Routes::Auto => return,
            Routes::ForcedSmall => 4 * self.rng.usize(50..SMALL),
            Routes::ForcedLarge => 1 << self.rng.u32(18..=23),
        };
        let routes = [
            TransferRoute::Staged { chunk },
            TransferRoute::Mapped,
            TransferRoute::Auto,
        ];
        let context = self.world.queues[0].context();
        context.set_transfer_route(routes[self.rng.usize(..3)]);
    }

    fn read(&mut self, cell: &Cell) -> Result<()> {
        let (queue, range, store) = (self.any_queue(), self.range(cell.model.len()), &cell.store);
        let (part, mut out) = (range.clone(), vec![0; range.len()]);
        out.copy_from_slice(self.data(range.len()));
        let how = match self.rng.u32(..7) {
            0 => store.read(queue, part, &mut out).map(|()| "read")?,
            1 => store
                .read_scoped(queue, part, &mut out)
                .map(|()| "scoped read")?,
            2 => {
                out = store.read_to_vec(queue, part)?;
                "read_to_vec"
            }
            3 => {
                return store.map(queue, part, |mapped| {
                    self.compare("map", cell, range, mapped)
                });
            }
            4 => {
                let shorter = range.start..self.rng.usize(range.start..=range.end);
                return store.map(queue, shorter.clone(), |first| {
                    store.map(self.any_queue(), part, |second| {
                        self.compare("second map", cell, range, second)
                    })?;
                    self.compare("first map", cell, shorter, first)
                });
            }
            _ => return self.read_later(cell),
        };
        self.compare(how, cell, range, &out)
    }

    fn read_later(&mut self, cell: &Cell) -> Result<()> {
        let (queue, range) = (self.any_queue(), self.range(cell.model.len()));
        let out = self.data(range.len()).to_vec();
        self.reads.push(Read {
            what: self.describe(&format!("read_owned of {range:?}")),
            transfer: cell.store.read_owned(queue, range.clone(), out)?,
            expected: cell.model[range].to_vec(),
        });
        Ok(())
    }

    /// Changes the cell by a call that blocks.
    fn write(&mut self, cell: &mut Cell) -> Result<()> {
        let (queue, range) = (self.any_queue(), self.range(cell.model.len()));
        let (part, data) = (range.clone(), self.data(range.len()));
        let how = match self.rng.u32(..7) {
            0..2 => cell.store.write(queue, part, data).map(|()| "write")?,
            2 => cell
                .store
                .write_scoped(queue, part, data)
                .map(|()| "scoped write")?,
            3..5 => {
                let mut old = Vec::new();
                cell.store.map_mut(queue, part, |mapped| {
                    old.extend_from_slice(mapped);
                    mapped.copy_from_slice(data);
                    Ok(())
                })?;
                self.compare("map_mut", cell, range.clone(), &old)?;
                "map_mut"
            }
            5 => return self.map_both_halves(cell),
            _ => return self.replace(cell),
        };
        cell.change(self.describe(how), range).copy_from_slice(data);
        Ok(())
    }

    /// Drops a small buffer, whose commands may still run, for a new or a pooled one.
    fn replace(&mut self, cell: &mut Cell) -> Result<()> {
        if cell.model.len() > SMALL || matches!(cell.store, Store::Shared(_)) {
            return Ok(());
        }
        let len = [SMALL, self.rng.usize(..SMALL)][self.rng.usize(..2)];
        let (queue, data) = (self.any_queue(), self.data(len));
        let (pool, zeros) = (queue.context().pool(), &vec![0; len][..]);
        let (how, buffer, data) = match self.rng.u32(..4) {
            0 => ("from_slice", Buffer::from_slice(queue, data)?, data),
            1 => ("zeroed", Buffer::zeroed(queue, len)?, zeros),
            2 => ("pool.from_slice", pool.from_slice(queue, data)?, data),
            _ => ("pool.zeroed", pool.zeroed(queue, len)?, zeros),
        };
        *cell = Cell::zeroed(Store::Buffer(buffer), len);
        cell.change(self.describe(how), 0..len)
            .copy_from_slice(data);
        Ok(())
    }

    /// Uses the cell by a call that must not block.
    fn enqueue(&mut self, cell: &mut Cell) -> Result<()> {
        let (queue, range) = (self.any_queue(), self.range(cell.model.len()));
        let (part, value) = (range.clone(), self.rng.u32(..));
        match self.rng.u32(..16) {
            0..2 => cell.store.fill(queue, part, value)?,
            2 => {
                let marker = self.any_queue().marker()?;
                cell.store.fill_after(queue, part, &[marker], value)?;
            }
            3..6 => {
                let data = self.data(range.len());
                drop(cell.store.write_owned(queue, part, data.into())?);
                cell.change(self.describe("write_owned"), range)
                    .copy_from_slice(data);
                return Ok(());
            }
            6..8 => return self.read_later(cell),
            8 => return cell.store.hand_off(queue, part),
            9..11 => return self.through_the_pool(cell),
            _ => return self.combine_halves(cell),
        }
        cell.change(self.describe("fill"), range).fill(value);
        Ok(())
    }

    /// Puts a fill and more commands behind a user event. This thread completes it after them, or
    /// another does while this one goes on. It takes no other cell's lock meanwhile.
    fn behind_a_user_event(&mut self, cell: &mut Cell) -> Result<()> {
        let (queue, range) = (self.any_queue(), self.range(cell.model.len()));
        let (user_event, value) = (UserEvent::new(queue.context())?, self.rng.u32(..));
        cell.store
            .fill_after(queue, range.clone(), &[user_event.event()], value)?;
        cell.change(self.describe("fill after a user event"), range)
            .fill(value);
        for _ in 0..self.rng.u32(..6) {
            self.enqueue(cell)?;
        }
        if !self.world.blocks_behind_user_events || self.rng.bool() {
            return user_event.complete();
        }
        self.late.send(user_event).unwrap();
        if self.rng.bool() {
            self.read(cell)
        } else {
            self.write(cell)
        }
    }

    fn check_reads(&mut self, leave: usize) -> Result<()> {
        while self.reads.len() > leave {
            let read = self.reads.remove(0);
            assert!(
                read.transfer.wait()? == read.expected,
                "{} is wrong",
                read.what
            );
        }
        Ok(())
    }

    #[track_caller]
    pub(super) fn compare(
        &self,
        how: &str,
        cell: &Cell,
        range: Range<usize>,
        found: &[u32],
    ) -> Result<()> {
        cell.check(&self.describe(how), range, found);
        Ok(())
    }

    pub(super) fn describe(&self, how: &str) -> String {
        let Self {
            routes,
            seed,
            step,
            queue,
            ..
        } = self;
        format!("{how} (queue {queue}, step {step} of seed {seed}, {routes:?})")
    }

    pub(super) fn any_queue(&mut self) -> &'a Queue {
        self.queue = self.rng.usize(..3);
        &self.world.queues[self.queue]
    }

    pub(super) fn data(&mut self, len: usize) -> &'a [u32] {
        &self.world.noise[self.rng.usize(..=LARGE + SMALL - len)..][..len]
    }

    /// A range of `0..len`, mostly of a few KiB, but on both sides of each size at which transfers
    /// change their route.
    pub(super) fn range(&mut self, len: usize) -> Range<usize> {
        let bytes = match self.rng.u32(..100) {
            _ if self.routes == Routes::ForcedSmall => 4 * SMALL,
            0..2 => 4 * LARGE,
            2..6 => self.rng.usize(1 << 19..3 << 20),
            6..36 => self.rng.usize(1 << 14..1 << 16),
            _ => self.rng.usize(1 << 11..1 << 13),
        };
        let most = len.min(bytes / 4);
        let count = [most, self.rng.usize(..=most)][self.rng.usize(..2)];
        let start = self.start(len - count);
        start..start + count
    }

    /// A start of at most `last`, which mostly suits a sub-buffer. Half of them are near the front,
    /// so that commands meet in the large buffer too.
    pub(super) fn start(&mut self, last: usize) -> usize {
        let last = [last, last.min(16 * SMALL)][self.rng.usize(..2)];
        let start = self.rng.usize(..=last);
        match self.rng.u32(..8) {
            0 => 0,
            1..3 => start,
            _ => start - start % self.world.alignment,
        }
    }
}
