//! The work-group sizes that a launch can have.
//!
//! Drivers check them for a direct launch, without saying what is wrong, and not for a recorded
//! one. Intel's runtime takes any, and then fails every replay. PoCL takes any in an update.

use crate::{Device, DynRange, Error, Kernel, Result};

/// The most work-items in a group whose size this crate chooses.
const WIDEST_CHOSEN: usize = 256;

pub(crate) struct Limits<'a> {
    kernel: &'a Kernel,
    device: &'a Device,
    /// The most work-items in a group.
    items: usize,
    /// The most along each dimension.
    sides: Vec<usize>,
}

impl<'a> Limits<'a> {
    pub(crate) fn of(kernel: &'a Kernel, device: &'a Device) -> Result<Self> {
        Ok(Self {
            kernel,
            device,
            items: kernel.work_group(device)?.work_group_size()?,
            sides: device.max_work_item_sizes()?,
        })
    }

    /// [Prepares](DynRange::prepare) a range, checks its work-groups, and says whether it has work.
    pub(crate) fn check(&self, range: &mut DynRange) -> Result<bool> {
        if !range.prepare(&self.kernel.signature)? {
            return Ok(false);
        }
        let fault = match (self.too_large(range), partial(range)) {
            (Some(fault), _) => fault,
            (None, Some(fault)) if self.needs_whole_groups()? => fault,
            _ => return Ok(true),
        };
        let name = self.kernel.name();
        Err(Error::invalid(format!(
            "kernel `{name}` cannot run over {range:?}: {fault}"
        )))
    }

    /// Says what is wrong with the work-groups of a range that the driver has refused.
    pub(super) fn fault(&self, range: &DynRange) -> Option<String> {
        self.too_large(range).or_else(|| partial(range))
    }

    /// Returns a size that suits a checked range which names none.
    pub(crate) fn choose(&self, range: &DynRange) -> [usize; 3] {
        let widest = self.sides.first().copied().unwrap_or(1);
        let width = (1..=self.items.min(widest).min(WIDEST_CHOSEN))
            .rfind(|size| range.global[0].is_multiple_of(*size));
        [width.unwrap_or(1), 1, 1]
    }

    fn too_large(&self, range: &DynRange) -> Option<String> {
        let (Self { items, sides, .. }, local) = (self, range.local?);
        let too_wide = local.iter().zip(sides).any(|(side, most)| side > most);
        (too_wide || local.into_iter().fold(1, usize::saturating_mul) > *items).then(|| {
            format!("a work-group has at most {items} work-items, and a size of at most {sides:?}")
        })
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

fn partial(range: &DynRange) -> Option<String> {
    let local = range.used(range.local.as_ref()?);
    let mut sides = range.global.iter().zip(local);
    (!sides.all(|(global, local)| global.is_multiple_of(*local)))
        .then(|| format!("work-groups of {local:?} do not divide that; see `NdRange::rounded_up`"))
}
