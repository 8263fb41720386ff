//! Samplers: how a kernel reads an image between and beyond its pixels.

use std::{fmt, sync::Arc};

use cl_core::{
    Owned, Version, call,
    cl_sys::{
        CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE, CL_SAMPLER_NORMALIZED_COORDS,
        cl_sampler, cl_sampler_properties,
    },
    info,
    types::{AddressingMode, FilterMode},
};

use crate::{
    Context, Error, Result, context::ContextCore, image::kept::KeptSampler, raw::raw_handle,
};

/// The argument for a `sampler_t` parameter, passed as `&sampler`. Clones are the same sampler.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// let sampler = Sampler::new(&context, AddressingMode::ClampToEdge, FilterMode::Linear)?;
/// assert!(!sampler.normalized_coords()?);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "cl_sampler")]
pub struct Sampler(pub(crate) Arc<KeptSampler>);

impl Sampler {
    /// Creates a sampler whose coordinates count pixels.
    ///
    /// # Errors
    /// As [`SamplerBuilder::build`].
    pub fn new(context: &Context, addressing: AddressingMode, filter: FilterMode) -> Result<Self> {
        Self::builder(addressing, filter).build(context)
    }

    /// Starts a sampler with normalised coordinates or properties.
    pub fn builder(addressing: AddressingMode, filter: FilterMode) -> SamplerBuilder {
        SamplerBuilder {
            addressing,
            filter,
            normalized: false,
            properties: Vec::new(),
        }
    }

    /// Returns the context.
    pub fn context(&self) -> Context {
        self.0.context().public()
    }

    crate::info::methods!(sampler);

    raw_handle!(cl_sampler, "");

    fn raw(&self) -> cl_sampler {
        self.0.raw()
    }

    fn adopt(handle: Owned<cl_sampler>) -> Result<Self> {
        // SAFETY: `handle` keeps the sampler alive, and the sampler its context.
        let context = unsafe { ContextCore::of(info::sampler::context(handle.as_raw())?) }?;
        Ok(Self(Arc::new(KeptSampler::new(handle, &context))))
    }

    fn info_target(&self) -> cl_sampler {
        self.raw()
    }

    fn require_version(&self, feature: &'static str, needed: Version) -> Result<()> {
        self.0.context().require_version(feature, needed)
    }
}

/// Collects the options of a [`Sampler`].
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// let builder = Sampler::builder(AddressingMode::Repeat, FilterMode::Nearest);
/// assert!(builder.normalized().build(&context)?.normalized_coords()?);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct SamplerBuilder {
    addressing: AddressingMode,
    filter: FilterMode,
    normalized: bool,
    /// Pairs of name and value, without the terminator.
    properties: Vec<cl_sampler_properties>,
}

impl SamplerBuilder {
    /// Makes coordinates run from 0 to 1 across the image.
    pub fn normalized(mut self) -> Self {
        self.normalized = true;
        self
    }

    /// Adds a property that an extension defines, such as a mipmap filter. This needs OpenCL 2.0.
    ///
    /// # Safety
    /// The devices support the property, and its value meets its specification.
    pub unsafe fn property(
        mut self,
        name: cl_sampler_properties,
        value: cl_sampler_properties,
    ) -> Self {
        self.properties.extend([name, value]);
        self
    }

    /// Creates the sampler.
    ///
    /// # Errors
    /// Fails if a device has no images, a repeating mode lacks normalised coordinates, or the
    /// driver refuses.
    #[doc(alias = "clCreateSampler", alias = "clCreateSamplerWithProperties")]
    pub fn build(&self, context: &Context) -> Result<Sampler> {
        let core = &context.core;
        core.require_images()?;
        let repeating = [AddressingMode::Repeat, AddressingMode::MirroredRepeat];
        if repeating.contains(&self.addressing) && !self.normalized {
            return Err(Error::invalid(format!(
                "the addressing mode {:?} needs `Sampler::builder(..).normalized()`",
                self.addressing
            )));
        }
        let (addressing, filter) = (u32::from(self.addressing), u32::from(self.filter));
        let handle = if self.properties.is_empty() {
            // SAFETY: the context is live, and its devices have images.
            unsafe { call::create_sampler(core.raw(), self.normalized, addressing, filter) }
        } else {
            core.require_version("a sampler with properties", Version::V2_0)?;
            let own = [
                [CL_SAMPLER_NORMALIZED_COORDS, self.normalized.into()],
                [CL_SAMPLER_ADDRESSING_MODE, addressing],
                [CL_SAMPLER_FILTER_MODE, filter],
            ];
            let own = own.as_flattened().iter().map(|&word| word.into());
            let list: Vec<_> = own.chain(self.properties.clone()).chain([0]).collect();
            // SAFETY: as above; the list is terminated, and `property` has its contract.
            unsafe { call::create_sampler_with_properties(core.raw(), list.as_ptr()) }
        };
        let handle = handle.map_err(|error| Error::from(error).with_detail(format!("{self:?}")))?;
        Ok(Sampler(Arc::new(KeptSampler::new(handle, core))))
    }
}

impl PartialEq for Sampler {
    fn eq(&self, other: &Self) -> bool {
        self.raw() == other.raw()
    }
}

impl Eq for Sampler {}

impl fmt::Debug for Sampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sampler").field("raw", &self.raw()).finish()
    }
}
