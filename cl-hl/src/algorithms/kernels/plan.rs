//! Keeps kernels with the context from their first use on, and launches them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Family, Formula, formula::Outline, recipe::Recipe, shape::Shape};
use crate::{Args, Context, Device, Kernel, NdRange, Queue, QueueProperties, Result};

/// The most programs that a context keeps for the algorithms. The one that has gone unused the
/// longest makes way for a new one.
pub const MAX_PROGRAMS: usize = 256;

/// A program's kernels for one device, and the shape that they were compiled for.
pub(crate) struct Plan {
    pub(crate) shape: Shape,
    kernels: Vec<Mutex<Kernel>>,
}

struct Slot {
    recipe: Recipe,
    /// Locked while the plan is built, which holds up only the threads that want the same one.
    plan: Mutex<Option<Arc<Plan>>>,
}

/// The one that was used last comes last. A loop finds its few recipes sooner than it could hash one.
#[derive(Default)]
struct Slots(Mutex<Vec<Arc<Slot>>>);

impl Slots {
    fn get(&self, device: &Device, family: Family, size: usize, outline: &Outline) -> Arc<Slot> {
        let mut slots = lock(&self.0);
        let found = slots.iter().rposition(|slot| {
            let it = &slot.recipe;
            (it.family, it.size, &it.outline, &it.device) == (family, size, outline, device)
        });
        let slot = found.map(|at| slots.remove(at)).unwrap_or_else(|| {
            let recipe = Recipe {
                device: device.clone(),
                family,
                size,
                outline: outline.clone(),
            };
            let plan = Mutex::default();
            Arc::new(Slot { recipe, plan })
        });
        slots.push(slot.clone());
        let _evicted = (slots.len() > MAX_PROGRAMS).then(|| slots.remove(0));
        // Its kernels are released without the lock.
        drop(slots);
        slot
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
        let slots = context.cached(|| Ok(Slots::default()))?;
        let slot = slots.get(queue.device(), family, size, &formula.outline);
        let mut plan = lock(&slot.plan);
        match &*plan {
            Some(plan) => Ok(plan.clone()),
            None => Ok((plan.insert(Self::build(context, &slot.recipe)?.into())).clone()),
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

/// A panic cannot leave a list or a kernel half changed, so poisoning is ignored.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
