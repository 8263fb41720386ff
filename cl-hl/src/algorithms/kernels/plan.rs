//! Keeps kernels with the context from their first use on, and launches them.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use super::{Family, Formula, recipe::Recipe, shape::Shape};
use crate::{Args, Context, Kernel, NdRange, Queue, QueueProperties, Result};

/// The most programs that a context keeps for the algorithms. The one that has gone unused the
/// longest makes way for a new one.
pub const MAX_PROGRAMS: usize = 256;

/// A program's kernels for one device, and the shape that they were compiled for.
pub(crate) struct Plan {
    pub(crate) shape: Shape,
    kernels: Vec<Mutex<Kernel>>,
}

/// Locked while its plan is built, which holds up only the threads that want the same one.
type Slot = Mutex<Option<Arc<Plan>>>;

#[derive(Default)]
struct Plans {
    /// Each with the time of its last use.
    slots: HashMap<Recipe, (u64, Arc<Slot>)>,
    clock: u64,
}

impl Plans {
    /// Returns the recipe's slot, and one that has made way, to be dropped without the lock.
    fn slot(&mut self, recipe: &Recipe) -> (Arc<Slot>, Option<Arc<Slot>>) {
        self.clock += 1;
        if let Some((used, slot)) = self.slots.get_mut(recipe) {
            *used = self.clock;
            return (slot.clone(), None);
        }
        let mut evicted = None;
        if self.slots.len() == MAX_PROGRAMS
            && let Some((oldest, _)) = self.slots.iter().min_by_key(|(_, (used, _))| used)
        {
            evicted = self.slots.remove(&oldest.clone());
        }
        let slot = Arc::<Slot>::default();
        (self.slots).insert(recipe.clone(), (self.clock, slot.clone()));
        (slot, evicted.map(|(_, slot)| slot))
    }
}

impl Plan {
    /// Returns the plan for the queue's device that computes `formula`, and stores elements of
    /// `size` bytes.
    pub(crate) fn get(
        queue: &Queue,
        family: Family,
        size: usize,
        formula: &Formula<'_>,
    ) -> Result<Arc<Self>> {
        let context = queue.context();
        let recipe = Recipe {
            device: queue.device().clone(),
            family,
            size,
            outline: formula.outline.clone(),
        };
        let plans = context.cached(|| Ok(Mutex::new(Plans::default())))?;
        let (slot, _evicted) = lock(&plans).slot(&recipe);
        let mut slot = lock(&slot);
        match &*slot {
            Some(plan) => Ok(plan.clone()),
            None => Ok(slot.insert(Self::build(context, &recipe)?.into()).clone()),
        }
    }

    /// Runs the family's kernel number `which` in `groups` work-groups, ahead of the queue's later
    /// commands.
    ///
    /// # Safety
    /// The arguments hold what the kernel's source asks of them, for this many groups.
    pub(crate) unsafe fn launch(
        &self,
        queue: &Queue,
        which: usize,
        groups: usize,
        args: Args<'_>,
    ) -> Result<()> {
        let group = self.shape.group;
        let range = NdRange::new(groups * group).local(group);
        // SAFETY: the group is the one that the kernel was compiled for, and the caller vouches
        // for the arguments.
        unsafe { lock(&self.kernels[which]).launch(queue, range, args) }?;
        fence(queue)
    }

    fn build(context: &Context, recipe: &Recipe) -> Result<Self> {
        recipe.check_support()?;
        let mut most = usize::MAX;
        // Only a compiled kernel can tell that it needs a smaller group than the device allows.
        loop {
            let shape = Shape::choose(context, recipe, most)?;
            let program = recipe.build(context, shape)?;
            let mut kernels = Vec::new();
            for name in recipe.family.kernels() {
                let kernel = program.kernel(name)?;
                most = most.min(kernel.work_group(&recipe.device)?.work_group_size()?);
                kernels.push(Mutex::new(kernel));
            }
            if shape.group <= most.max(1) {
                return Ok(Self { shape, kernels });
            }
        }
    }
}

/// Keeps the queue's later commands behind its earlier ones.
pub(crate) fn fence(queue: &Queue) -> Result<()> {
    if (queue.properties()?).contains(QueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE) {
        queue.barrier()?;
    }
    Ok(())
}

/// A panic cannot leave a map or a kernel half changed, so poisoning is ignored.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
