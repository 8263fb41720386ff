//! One allocation, and what it must hold.

use std::{collections::VecDeque, ops::Range, sync::Arc};

use cl_hl::{Buffer, Event, Queue, Result, Shared, Transfer};

pub(super) enum Store {
    Buffer(Buffer<u32>),
    Shared(Shared<u32>),
}

pub(super) struct Cell {
    pub(super) store: Store,
    pub(super) model: Vec<u32>,
    /// The last changes, for the report of a difference.
    history: VecDeque<(String, Range<usize>)>,
}

impl Cell {
    pub(super) fn zeroed(store: Store, len: usize) -> Self {
        Self {
            store,
            model: vec![0; len],
            history: VecDeque::new(),
        }
    }

    /// Returns the part of the model that `what` changes.
    pub(super) fn change(&mut self, what: String, range: Range<usize>) -> &mut [u32] {
        self.history.truncate(200);
        self.history.push_front((what, range.clone()));
        &mut self.model[range]
    }

    #[track_caller]
    pub(super) fn check(&self, what: &str, range: Range<usize>, found: &[u32]) {
        let expected = &self.model[range.clone()];
        if found == expected {
            return;
        }
        assert_eq!(found.len(), expected.len(), "{what}");
        let wrong = |&index: &usize| found[index] != expected[index];
        let (first, count) = (
            (0..found.len()).find(wrong).unwrap(),
            (0..found.len()).filter(wrong).count(),
        );
        let at = range.start + first;
        let changes = self.history.iter().filter(|(_, range)| range.contains(&at));
        let changes: Vec<_> = changes
            .take(4)
            .map(|change| format!("{change:?}"))
            .collect();
        panic!(
            "{what} of {range:?} has {count} wrong elements; at {at} it has {:#x} for {:#x}. \
             The last changes there, newest first: {changes:#?}",
            found[first], expected[first]
        );
    }
}

/// Defines methods that do one thing to a range of either kind of memory.
macro_rules! on_either {
    ($(fn $name:ident($self:ident: $receiver:ty, $queue:ident $(, $argument:ident: $type:ty)*) -> $output:ty {
        $slice:ident($view:pat) => $on_buffer:expr, $on_shared:expr
    })*) => {
        impl Store {
            $(pub(super) fn $name($self: $receiver, $queue: &Queue, range: Range<usize> $(, $argument: $type)*) -> Result<$output> {
                match $self {
                    Self::Buffer(buffer) => { let $view = buffer.$slice(range)?; $on_buffer }
                    Self::Shared(shared) => { let $view = shared.$slice(range)?; $on_shared }
                }
            })*
        }
    };
}

on_either! {
    fn read(self: &Self, queue, out: &mut [u32]) -> () {
        slice(view) => queue.read(&view, out), queue.read_shared(&view, out)
    }
    fn read_to_vec(self: &Self, queue) -> Vec<u32> {
        slice(view) => queue.read_to_vec(&view), queue.read_shared_to_vec(&view)
    }
    fn read_scoped(self: &Self, queue, out: &mut [u32]) -> () {
        slice(view) =>
            cl_hl::scope(|scope| scope.read(queue, &view, out)),
            cl_hl::scope(|scope| scope.read_shared(queue, &view, out))
    }
    fn read_owned(self: &Self, queue, out: Vec<u32>) -> Transfer<Vec<u32>> {
        slice(view) => Ok(queue.read_owned(&view, out)?), Ok(queue.read_shared_owned(&view, out)?)
    }
    fn map(self: &Self, queue, visit: impl FnOnce(&[u32]) -> Result<()>) -> () {
        slice(view) => visit(&queue.map(&view)?), visit(&queue.map_shared(&view)?)
    }
    fn write(self: &mut Self, queue, data: &[u32]) -> () {
        slice_mut(mut view) => queue.write(&mut view, data), queue.write_shared(&mut view, data)
    }
    fn write_scoped(self: &mut Self, queue, data: &[u32]) -> () {
        slice_mut(mut view) =>
            cl_hl::scope(|scope| scope.write(queue, &mut view, data)),
            cl_hl::scope(|scope| scope.write_shared(queue, &mut view, data))
    }
    fn write_owned(self: &mut Self, queue, data: Arc<[u32]>) -> Transfer<Arc<[u32]>> {
        slice_mut(mut view) =>
            Ok(queue.write_owned(&mut view, data)?),
            Ok(queue.write_shared_owned(&mut view, data)?)
    }
    fn map_mut(self: &mut Self, queue, visit: impl FnOnce(&mut [u32]) -> Result<()>) -> () {
        slice_mut(mut view) => visit(&mut queue.map_mut(&mut view)?), visit(&mut queue.map_shared_mut(&mut view)?)
    }
    fn fill(self: &mut Self, queue, value: u32) -> () {
        slice_mut(mut view) => queue.fill(&mut view, value), queue.fill_shared(&mut view, value)
    }
    fn fill_after(self: &mut Self, queue, events: &[Event], value: u32) -> Event {
        slice_mut(mut view) =>
            queue.after(events).fill(&mut view, value),
            queue.after(events).fill_shared(&mut view, value)
    }
    fn hand_off(self: &mut Self, queue) -> () {
        slice_mut(mut view) => queue.hand_off(&mut view), queue.hand_off_shared(&mut view)
    }
}
