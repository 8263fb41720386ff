//! The model's operations on two parts of memory: copies, launches, and guards as host slices.

use std::ops::Range;

use cl_hl::{
    Args, AsView, Buffer, Parent, Result, SameAs, View, ViewMut,
    algorithms::update,
    cl_core::{Events, call},
};

use super::{Cell, Player, Store};

/// Some runtimes compile a kernel again for each new size, so launches use few.
fn launch_size(available: usize) -> usize {
    [64, 1]
        .into_iter()
        .find(|&len| len <= available)
        .unwrap_or(0)
}

/// What a copy or a launch did.
struct Combined {
    launched: bool,
    to: Range<usize>,
    from: Range<usize>,
}

impl Player<'_> {
    pub(super) fn with_two_cells(&mut self) -> Result<()> {
        let cells = &self.world.cells;
        let (target, source) = (self.rng.usize(..cells.len()), self.rng.usize(..cells.len()));
        if target == source {
            return self.combine_halves(&mut cells[target].write().unwrap());
        }
        // Locks are taken in the cells' order.
        let early = (target < source).then(|| cells[target].write().unwrap());
        let to = || early.unwrap_or_else(|| cells[target].write().unwrap());
        if self.rng.u32(..10) == 0 {
            let mut from = cells[source].write().unwrap();
            return self.write_from_a_mutable_guard(&mut to(), &mut from);
        }
        let (from, mut to) = (cells[source].read().unwrap(), to());
        let combined = match (&mut to.store, &from.store) {
            _ if self.rng.u32(..5) == 0 => return self.through_a_guard(&mut to, &from),
            (Store::Buffer(to), Store::Buffer(from)) => {
                self.combine_views(to.slice_mut(..)?, from.as_view())?
            }
            _ => self.launch_on_shared(&mut to, &from)?,
        };
        let source = from.model[combined.from.clone()].to_vec();
        self.apply(&combined, &mut to, &source);
        Ok(())
    }

    /// Combines one part of a split buffer into the other.
    pub(super) fn combine_halves(&mut self, cell: &mut Cell) -> Result<()> {
        let Store::Buffer(buffer) = &mut cell.store else {
            return Ok(());
        };
        let mid = self.start(cell.model.len());
        let combined = if self.rng.u32(..3) == 0 {
            self.combine_unsplit(buffer, mid)?
        } else {
            let (front, back) = buffer.split_at_mut(mid)?;
            let (to, from) = if self.rng.bool() {
                (front, back)
            } else {
                (back, front)
            };
            self.combine_views(to, from.as_view())?
        };
        let source = cell.model[combined.from.clone()].to_vec();
        self.apply(&combined, cell, &source);
        Ok(())
    }

    /// Combines a part after `mid` into one before it: by a launch that is given the buffer twice,
    /// or by a copy that a C library might enqueue.
    fn combine_unsplit(&mut self, buffer: &mut Buffer<u32>, mid: usize) -> Result<Combined> {
        let (queue, launched) = (self.any_queue(), self.rng.bool());
        let (target, source) = self.two_ranges(mid, buffer.len() - mid);
        let (to, from, mut len) = (target.start, mid + source.start, target.len());
        if launched {
            len = launch_size(len);
            let args = (buffer, to as u64, SameAs(0), from as u64);
            // SAFETY: each work-item touches its own element of two separate ranges.
            unsafe { self.kernel.launch(queue, len, args) }?;
        } else if len > 0 {
            let (mem, events) = (queue.raw_write(buffer)?.mem, Events::default());
            // SAFETY: the handles are live, and the ranges are separate parts of the buffer.
            unsafe {
                call::enqueue_copy_buffer(
                    queue.as_raw(),
                    mem,
                    mem,
                    4 * from,
                    4 * to,
                    4 * len,
                    events,
                )
            }?;
        }
        let [to, from] = [to, from].map(|start| start..start + len);
        Ok(Combined { launched, to, from })
    }

    /// Copies a range to a pooled temporary, and combines that into the buffer, on any queues. The
    /// temporary goes back to the pool while those commands may still run.
    pub(super) fn through_the_pool(&mut self, cell: &mut Cell) -> Result<()> {
        let Store::Buffer(buffer) = &mut cell.store else {
            return Ok(());
        };
        let (queue, range) = (self.any_queue(), self.range(cell.model.len()));
        // The copy leaves some zeros, so that old contents show.
        let mut contents = cell.model[range.clone()].to_vec();
        contents.resize(range.len() + 100, 0);
        let mut temporary = queue.context().pool().zeroed(queue, contents.len())?;
        self.any_queue().copy(
            &mut temporary.slice_mut(..range.len())?,
            &buffer.slice(range)?,
        )?;
        let combined = self.combine_views(buffer.slice_mut(..)?, temporary.as_view())?;
        self.apply(&combined, cell, &contents[combined.from.clone()]);
        Ok(())
    }

    /// Holds mutable guards of two ranges that touch, taken in either order, and swaps an element.
    pub(super) fn map_both_halves(&mut self, cell: &mut Cell) -> Result<()> {
        let range = self.range(cell.model.len());
        let (Store::Buffer(buffer), 2..) = (&mut cell.store, range.len()) else {
            return Ok(());
        };
        let mid = self.rng.usize(1..range.len());
        let mut view = buffer.slice_mut(range.clone())?;
        let (front, back) = view.split_at_mut(mid)?;
        let (mut first, mut second) = if self.rng.bool() {
            (front, back)
        } else {
            (back, front)
        };
        std::mem::swap(
            &mut self.any_queue().map_mut(&mut first)?[0],
            &mut self.any_queue().map_mut(&mut second)?[0],
        );
        cell.change(self.describe("maps of both halves"), range)
            .swap(0, mid);
        Ok(())
    }

    /// Writes from a guard of the source, or reads into a guard of the target.
    fn through_a_guard(&mut self, to: &mut Cell, from: &Cell) -> Result<()> {
        let (target, source) = self.two_ranges(to.model.len(), from.model.len());
        let (mapping, moving) = (self.any_queue(), self.any_queue());
        let (written, read) = (target.clone(), source.clone());
        let how = if self.rng.bool() {
            from.store.map(mapping, read, |guard| {
                to.store.write(moving, written, guard)
            })?;
            "write from a guard"
        } else {
            to.store.map_mut(mapping, written, |guard| {
                from.store.read(moving, read, guard)
            })?;
            "read into a guard"
        };
        to.change(self.describe(how), target)
            .copy_from_slice(&from.model[source]);
        Ok(())
    }

    /// Writes from a guard that holds data which its device has yet to see.
    fn write_from_a_mutable_guard(&mut self, to: &mut Cell, from: &mut Cell) -> Result<()> {
        let (target, source) = self.two_ranges(to.model.len(), from.model.len());
        let (mapping, moving, data) = (self.any_queue(), self.any_queue(), self.data(source.len()));
        let write = if self.rng.bool() {
            Store::write
        } else {
            Store::write_scoped
        };
        from.store.map_mut(mapping, source.clone(), |guard| {
            guard.copy_from_slice(data);
            write(&mut to.store, moving, target.clone(), guard)
        })?;
        from.change(self.describe("map_mut"), source)
            .copy_from_slice(data);
        to.change(self.describe("write from a mutable guard"), target)
            .copy_from_slice(data);
        Ok(())
    }

    /// Copies or launches between parts of two views. The result counts from their buffers' starts.
    fn combine_views(&mut self, mut to: ViewMut<'_, u32>, from: View<'_, u32>) -> Result<Combined> {
        let (queue, launched) = (self.any_queue(), self.rng.u32(..3) > 0);
        let (target, source) = self.two_ranges(to.len(), from.len());
        let len = if launched {
            launch_size(target.len())
        } else {
            target.len()
        };
        let (mut to, from) = (to.slice_mut(target)?, from.slice(source)?);
        let starts = [to.start(), from.start()];
        let [to_start, from_start] = starts.map(|start| start as u64);
        // SAFETY: each work-item touches its own element of each view.
        unsafe {
            let is_aligned = starts.iter().all(|start| start % self.world.alignment == 0);
            match is_aligned.then(|| self.rng.u32(..3)) {
                _ if !launched => queue.copy(&mut to, &from),
                _ if self.world.compiles && self.rng.u32(..4) == 0 => {
                    let from = from.slice(..len)?;
                    update(queue, &mut to.slice_mut(..len)?, |to| to * 3 + from.expr())
                }
                Some(0) => (self.world.kernels).mix_in(queue, &mut to.slice_mut(..len)?, &from),
                Some(1) => {
                    let mut args = Args::new();
                    args.push(to);
                    args.push(0u64);
                    args.push(from);
                    args.push(0u64);
                    self.kernel.launch(queue, len, args)
                }
                Some(_) => self.kernel.launch(queue, len, (to, 0u64, from, 0u64)),
                None => {
                    self.kernel
                        .launch(queue, len, (Parent(to), to_start, Parent(from), from_start))
                }
            }?;
        }
        let [to, from] = starts.map(|start| start..start + len);
        Ok(Combined { launched, to, from })
    }

    /// Launches on two cells of which at least one is shared memory.
    fn launch_on_shared(&mut self, to: &mut Cell, from: &Cell) -> Result<Combined> {
        let (queue, (target, source)) = (
            self.any_queue(),
            self.two_ranges(to.model.len(), from.model.len()),
        );
        let (len, starts) = (launch_size(target.len()), [target.start, source.start]);
        let [to_start, from_start] = starts.map(|start| start as u64);
        // SAFETY: each work-item touches its own element of each range.
        unsafe {
            match (&mut to.store, &from.store) {
                (Store::Shared(to), Store::Shared(from)) => self.kernel.launch(
                    queue,
                    len,
                    (to.slice_mut(target)?, 0u64, from.slice(source)?, 0u64),
                ),
                (Store::Shared(to), Store::Buffer(from)) => {
                    self.kernel
                        .launch(queue, len, (to, to_start, from, from_start))
                }
                (Store::Buffer(to), Store::Shared(from)) => {
                    self.kernel
                        .launch(queue, len, (to, to_start, from, from_start))
                }
                (Store::Buffer(_), Store::Buffer(_)) => unreachable!("two buffers go as views"),
            }?;
        }
        let [to, from] = starts.map(|start| start..start + len);
        Ok(Combined {
            launched: true,
            to,
            from,
        })
    }

    fn apply(&self, combined: &Combined, cell: &mut Cell, source: &[u32]) {
        let how = if combined.launched { "launch" } else { "copy" };
        let what = self.describe(&format!("{how} from {:?}", combined.from));
        let target = cell.change(what, combined.to.clone());
        if !combined.launched {
            return target.copy_from_slice(source);
        }
        for (to, from) in target.iter_mut().zip(source) {
            *to = to.wrapping_mul(3).wrapping_add(*from);
        }
    }

    /// Ranges of one length, within a target and a source of these lengths.
    fn two_ranges(&mut self, to: usize, from: usize) -> (Range<usize>, Range<usize>) {
        let len = self.range(to.min(from)).len();
        // Ranges that fill a small buffer could only start at its front.
        let len = [len, len / 4][self.rng.usize(..2)];
        let (target, source) = (self.start(to - len), self.start(from - len));
        (target..target + len, source..source + len)
    }
}
