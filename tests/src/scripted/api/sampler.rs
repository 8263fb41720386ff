//! Samplers.

use cl_hl::cl_core::cl_sys::*;

use crate::scripted::ffi::*;
use crate::scripted::world::call;

pub(in crate::scripted) struct Sampler {
    /// The values of [`SETTINGS`].
    settings: [u32; 3],
    properties: Vec<u64>,
}

/// Each setting, with its default.
const SETTINGS: [(cl_sampler_info, u32); 3] = [
    (CL_SAMPLER_NORMALIZED_COORDS, CL_TRUE),
    (CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_CLAMP),
    (CL_SAMPLER_FILTER_MODE, CL_FILTER_NEAREST),
];

fn create(name: &'static str, context: Id, sampler: Sampler) -> Outcome<Id> {
    call(name, context, |state| {
        state.require_device(context, |device| device.images)?;
        Ok(state.create(context, &[], sampler))
    })
}

pub(super) extern "system" fn clCreateSampler(
    context: Id,
    normalized: cl_bool,
    addressing: u32,
    filter: u32,
    error: Out<cl_int>,
) -> Id {
    error.made(create(
        "clCreateSampler",
        context,
        Sampler {
            settings: [normalized, addressing, filter],
            properties: Vec::new(),
        },
    ))
}

pub(super) extern "system" fn clCreateSamplerWithProperties(
    context: Id,
    properties: In<u64>,
    error: Out<cl_int>,
) -> Id {
    let properties = properties.properties();
    let settings = SETTINGS
        .map(|(key, default)| property(&properties, key).map_or(default, |value| value as u32));
    error.made(create(
        "clCreateSamplerWithProperties",
        context,
        Sampler {
            settings,
            properties,
        },
    ))
}

pub(super) extern "system" fn clRetainSampler(sampler: Id) -> cl_int {
    super::retain::<Sampler>("clRetainSampler", sampler)
}

pub(super) extern "system" fn clReleaseSampler(sampler: Id) -> cl_int {
    super::release::<Sampler>("clReleaseSampler", sampler)
}

pub(super) extern "system" fn clGetSamplerInfo(
    id: Id,
    param: u32,
    space: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    super::query::<Sampler>(
        "clGetSamplerInfo",
        id,
        param,
        (space, value, size),
        |state| {
            let sampler = state.held::<Sampler>(id);
            Ok(match param {
                CL_SAMPLER_PROPERTIES => list(&sampler.properties),
                CL_SAMPLER_REFERENCE_COUNT => state.count_of(id),
                CL_SAMPLER_CONTEXT => state.lend_context(id),
                _ => bytes(
                    sampler.settings[SETTINGS
                        .iter()
                        .position(|setting| setting.0 == param)
                        .ok_or(CL_INVALID_VALUE)?],
                ),
            })
        },
    )
}
