//! The work-group sizes that a recorded launch can have.
//!
//! Drivers check them for a direct launch, but not here. Intel's runtime takes any, and then fails
//! every replay. PoCL takes any in an update, and runs a kernel that requires another.

use std::array;

use crate::{Device, Error, Kernel, NdRange, Result};

/// The most work-items in a group whose size this crate chooses.
const WIDEST_CHOSEN: usize = 256;

pub(super) struct Limits<'a> {
    kernel: &'a Kernel,
    device: &'a Device,
    /// The kernel's `reqd_work_group_size`.
    required: Option<[usize; 3]>,
    /// The most work-items in a group.
    items: usize,
    /// The most along each dimension.
    sides: Vec<usize>,
}

impl<'a> Limits<'a> {
    pub(super) fn of(kernel: &'a Kernel, device: &'a Device) -> Result<Self> {
        let info = kernel.work_group(device)?;
        Ok(Self {
            kernel,
            device,
            required: Some(info.compile_work_group_size()?).filter(|size| !size.contains(&0)),
            items: info.work_group_size()?,
            sides: device.max_work_item_sizes()?,
        })
    }

    /// Checks a range that has passed [`NdRange::has_work`].
    pub(super) fn check<const D: usize>(&self, range: &NdRange<D>) -> Result<()> {
        let Some(local) = range.local.or(self.required()) else {
            return Ok(());
        };
        let full: [usize; 3] = array::from_fn(|axis| local.get(axis).copied().unwrap_or(1));
        let items = local.into_iter().fold(1, usize::saturating_mul);
        let too_wide = local
            .iter()
            .zip(&self.sides)
            .any(|(side, most)| side > most);
        let divides = (0..D).all(|axis| range.global[axis].is_multiple_of(local[axis]));
        let reason = if let Some(required) = self.required.filter(|size| *size != full) {
            format!("it requires work-groups of {required:?}")
        } else if items > self.items || too_wide {
            let Self { items, sides, .. } = self;
            format!("a work-group has at most {items} work-items, and a size of at most {sides:?}")
        } else if !divides && self.needs_whole_groups()? {
            format!("work-groups of {local:?} do not divide that")
        } else {
            return Ok(());
        };
        Err(Error::invalid(format!(
            "kernel `{}` cannot run over {range:?}: {reason}",
            self.kernel.name()
        )))
    }

    /// Returns a size that suits a checked range which names none.
    pub(super) fn choose<const D: usize>(&self, global: [usize; D]) -> [usize; D] {
        self.required().unwrap_or_else(|| {
            let widest = self.sides.first().copied().unwrap_or(1);
            let mut local = [1; D];
            local[0] = (1..=self.items.min(widest).min(WIDEST_CHOSEN))
                .rfind(|size| global[0].is_multiple_of(*size))
                .unwrap_or(1);
            local
        })
    }

    fn required<const D: usize>(&self) -> Option<[usize; D]> {
        self.required.map(|size| array::from_fn(|axis| size[axis]))
    }

    /// Source of OpenCL C 1.x has no partial groups. Of any other program only the driver knows.
    fn needs_whole_groups(&self) -> Result<bool> {
        let program = self.kernel.program();
        let options = program.build_info(self.device)?.options()?;
        let is_later = |option: &str| {
            (option.strip_prefix("-cl-std=")).is_some_and(|language| !language.starts_with("CL1"))
        };
        Ok(!program.source()?.is_empty() && !options.split_whitespace().any(is_later))
    }
}
