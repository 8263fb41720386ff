//! Keeps kernels with the context from their first use on, and launches them.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use super::{
    element::Type,
    recipe::{Family, Recipe},
    shape::Shape,
};
use crate::{Device, Kernel, KernelArgs, NdRange, Queue, QueueProperties, Result};

/// A program's kernels for one device, and the shape that they were compiled for.
pub(super) struct Plan {
    pub(super) shape: Shape,
    kernels: HashMap<&'static str, Mutex<Kernel>>,
}

#[derive(Default)]
struct Plans(Mutex<HashMap<(Device, Recipe), Arc<Plan>>>);

impl Plan {
    /// Returns the plan for the queue's device.
    pub(super) fn get(queue: &Queue, family: Family, element: Type) -> Result<Arc<Self>> {
        let plans = queue.context().cached(|| Ok(Plans::default()))?;
        let recipe = Recipe { family, element };
        let key = (queue.device().clone(), recipe);
        if let Some(plan) = lock(&plans.0).get(&key) {
            return Ok(plan.clone());
        }
        // Without the lock, so that a build does not hold up the plans that are ready.
        let plan = Arc::new(Self::build(queue, recipe)?);
        Ok(lock(&plans.0).entry(key).or_insert(plan).clone())
    }

    /// Runs a kernel over the tiles of `len` elements, ahead of the queue's later commands.
    ///
    /// # Safety
    /// The arguments hold what the kernel's source asks of them, for this length.
    pub(super) unsafe fn launch(
        &self,
        queue: &Queue,
        name: &str,
        len: usize,
        args: impl KernelArgs,
    ) -> Result<()> {
        let group = self.shape.group;
        let range = NdRange::new(self.shape.tiles(len) * group).local(group);
        // SAFETY: the range is the one that the kernel was compiled for, and the caller vouches
        // for the arguments.
        unsafe { lock(&self.kernels[name]).launch(queue, range, args) }?;
        if (queue.properties()?).contains(QueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE) {
            queue.barrier()?;
        }
        Ok(())
    }

    fn build(queue: &Queue, recipe: Recipe) -> Result<Self> {
        let (context, device) = (queue.context(), queue.device());
        recipe.check_support(device)?;
        let mut most = usize::MAX;
        // Only a compiled kernel can tell that it needs a smaller group than the device allows.
        loop {
            let shape = Shape::choose(queue, recipe, most)?;
            let (program, names) = recipe.build(context, shape)?;
            let mut kernels = HashMap::new();
            for &name in names {
                let kernel = program.kernel(name)?;
                most = most.min(kernel.work_group(device)?.work_group_size()?);
                kernels.insert(name, Mutex::new(kernel));
            }
            if shape.group <= most.max(1) {
                return Ok(Self { shape, kernels });
            }
        }
    }
}

/// A panic cannot leave a map or a kernel half changed, so poisoning is ignored.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
