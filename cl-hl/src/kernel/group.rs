//! The work-group sizes that a launch can have.
//!
//! Drivers check them for a direct launch, without saying what is wrong, and not for a recorded
//! one. Intel's runtime takes any, and then fails every replay.
//! PoCL takes any in an update, and runs a kernel that requires another.

use std::array;

use crate::{Device, Error, Kernel, NdRange, Result, Status};

/// The most work-items in a group whose size this crate chooses.
const WIDEST_CHOSEN: usize = 256;

pub(crate) struct Limits<'a> {
    kernel: &'a Kernel,
    device: &'a Device,
    /// The kernel's `reqd_work_group_size`.
    required: Option<[usize; 3]>,
    /// The most work-items in a group.
    items: usize,
    /// The most along each dimension.
    sides: Vec<usize>,
}

impl Kernel {
    /// Adds the launch's values to a driver's error, with what is wrong with its work-groups.
    #[cold]
    #[inline(never)]
    pub(super) fn explain<const D: usize>(
        &self,
        error: Error,
        device: &Device,
        range: NdRange<D>,
    ) -> Error {
        let fault = match error.status() {
            Some(Status::CL_INVALID_WORK_GROUP_SIZE | Status::CL_INVALID_WORK_ITEM_SIZE) => {
                Limits::of(self, device)
                    .and_then(|limits| limits.fault(&range, || Ok(true)))
                    .ok()
                    .flatten()
            }
            _ => None,
        };
        let fault = fault
            .map(|reason| format!(": {reason}"))
            .unwrap_or_default();
        error.with_detail(format_args!(
            "kernel `{}` over {range:?}{fault}",
            self.name()
        ))
    }
}

impl<'a> Limits<'a> {
    pub(crate) fn of(kernel: &'a Kernel, device: &'a Device) -> Result<Self> {
        let info = kernel.work_group(device)?;
        Ok(Self {
            kernel,
            device,
            required: kernel.signature.required_group,
            items: info.work_group_size()?,
            sides: device.max_work_item_sizes()?,
        })
    }

    /// Checks a range that has passed [`NdRange::has_work`].
    pub(crate) fn check<const D: usize>(&self, range: &NdRange<D>) -> Result<()> {
        let name = self.kernel.name();
        match self.fault(range, || self.needs_whole_groups())? {
            Some(reason) => Err(Error::invalid(format!(
                "kernel `{name}` cannot run over {range:?}: {reason}"
            ))),
            None => Ok(()),
        }
    }

    fn fault<const D: usize>(
        &self,
        range: &NdRange<D>,
        needs_whole_groups: impl FnOnce() -> Result<bool>,
    ) -> Result<Option<String>> {
        let Some(local) = range.local.or(self.required()) else {
            return Ok(None);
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
        } else if !divides && needs_whole_groups()? {
            format!("work-groups of {local:?} do not divide that; see `NdRange::rounded_up`")
        } else {
            return Ok(None);
        };
        Ok(Some(reason))
    }

    /// Returns a size that suits a checked range which names none.
    pub(crate) fn choose<const D: usize>(&self, global: [usize; D]) -> [usize; D] {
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
