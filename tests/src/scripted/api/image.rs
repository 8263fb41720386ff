//! Making and describing images, and their formats.

use cl_hl::cl_core::cl_sys::*;

use super::memory::Storage;
use super::{Context, Mem, Shape};
use crate::scripted::ffi::*;
use crate::scripted::work::{Area, Region, Transfer};
use crate::scripted::world::{State, call};

/// Each order, with the components of a fill colour that its channels take.
const ORDERS: [(cl_channel_order, &[usize]); 4] = [
    (CL_R, &[0]),
    (CL_RG, &[0, 1]),
    (CL_RGBA, &[0, 1, 2, 3]),
    (CL_BGRA, &[2, 1, 0, 3]),
];

/// Turns a component of a fill colour, given by its bits, into a channel.
type Encode = fn(u32) -> Vec<u8>;

const TYPES: [(cl_channel_type, Encode); 9] = [
    (CL_UNORM_INT8, |bits| {
        bytes((f32::from_bits(bits) * 255.0).round() as u8)
    }),
    (CL_UNORM_INT16, |bits| {
        bytes((f32::from_bits(bits) * 65535.0).round() as u16)
    }),
    (CL_UNSIGNED_INT8, |bits| bytes(bits as u8)),
    (CL_SIGNED_INT8, |bits| bytes(bits as u8)),
    (CL_UNSIGNED_INT16, |bits| bytes(bits as u16)),
    (CL_SIGNED_INT16, |bits| bytes(bits as u16)),
    (CL_UNSIGNED_INT32, bytes),
    (CL_SIGNED_INT32, bytes),
    (CL_FLOAT, bytes),
];

/// The pixel of `colour` in a supported format, given as order and type.
pub(super) fn pixel([order, kind]: [u32; 2], colour: [u32; 4]) -> Outcome<Vec<u8>> {
    let found = ORDERS
        .iter()
        .find(|known| known.0 == order)
        .zip(TYPES.iter().find(|known| known.0 == kind));
    let ((_, components), (_, encode)) = found.ok_or(CL_IMAGE_FORMAT_NOT_SUPPORTED)?;
    Ok(components
        .iter()
        .flat_map(|&component| encode(colour[component]))
        .collect())
}

#[derive(Clone, Copy)]
pub(in crate::scripted) struct Image {
    pub(super) kind: cl_mem_object_type,
    pub(super) format: [u32; 2],
    pub(super) pixel_size: usize,
    /// In pixels. The layers of an array are the last dimension used.
    pub(super) extent: Region,
    pub(super) row: usize,
    pub(super) slice: usize,
}

impl Image {
    /// The caller's memory for `region`, which counts bytes, under the caller's pitches.
    pub(super) fn host_area(
        &self,
        host: Ptr,
        region: Region,
        row: usize,
        slice: usize,
    ) -> Outcome<Area> {
        match self.kind {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => Area::pitched(host, region, row.max(slice), 0),
            _ => Area::pitched(host, region, row, slice),
        }
    }
}

/// The slice pitch that OpenCL reports for an image of type `kind` laid out as `area`.
pub(super) fn slice_pitch(kind: cl_mem_object_type, area: Area) -> usize {
    match kind {
        CL_MEM_OBJECT_IMAGE1D_ARRAY => area.row,
        CL_MEM_OBJECT_IMAGE2D_ARRAY | CL_MEM_OBJECT_IMAGE3D => area.slice,
        _ => 0,
    }
}

fn create(
    state: &mut State,
    context: Id,
    format: In<[u32; 2]>,
    description: In<cl_image_desc>,
    storage: Storage,
) -> Outcome<Id> {
    state.require_device(context, |device| device.images)?;
    let (format, description) = (format.get()?, description.get()?);
    let cl_image_desc {
        image_type: kind,
        image_width: width,
        image_height: height,
        image_array_size: layers,
        ..
    } = description;
    let extent = match kind {
        CL_MEM_OBJECT_IMAGE1D | CL_MEM_OBJECT_IMAGE1D_BUFFER => [width, 1, 1],
        CL_MEM_OBJECT_IMAGE1D_ARRAY => [width, layers, 1],
        CL_MEM_OBJECT_IMAGE2D => [width, height, 1],
        CL_MEM_OBJECT_IMAGE2D_ARRAY => [width, height, layers],
        CL_MEM_OBJECT_IMAGE3D => [width, height, description.image_depth],
        _ => return Err(CL_INVALID_IMAGE_DESCRIPTOR),
    };
    require(
        extent.iter().all(|length| (1..=1 << 20).contains(length)),
        CL_INVALID_IMAGE_SIZE,
    )?;
    let pixel_size = pixel(format, [0; 4])?.len();
    let region = [width * pixel_size, extent[1], extent[2]];
    let tight = Image {
        kind,
        format,
        pixel_size,
        extent,
        row: region[0],
        slice: region[0] * region[1],
    };

    let buffer = Id::of(description.mem_object);
    let given = if buffer == Id::NULL {
        storage.host
    } else {
        state.get_in::<Mem>(context, buffer)?.start
    };
    let pitches = (description.image_row_pitch, description.image_slice_pitch);
    require(
        given != Ptr::NULL || pitches == (0, 0),
        CL_INVALID_IMAGE_DESCRIPTOR,
    )?;
    let given = (given != Ptr::NULL)
        .then(|| tight.host_area(given, region, pitches.0, pitches.1))
        .transpose()?;
    let copied = storage.flags & CL_MEM_COPY_HOST_PTR != 0;
    let image = given.filter(|_| !copied).map_or(tight, |area| Image {
        row: area.row,
        slice: area.slice,
        ..tight
    });
    let size = image
        .slice
        .checked_mul(extent[2])
        .ok_or(CL_INVALID_IMAGE_SIZE)?;
    if buffer != Id::NULL {
        return state.create_view(buffer, Shape::Image(image), storage.flags, 0, size);
    }
    let id = state.create_mem(context, Shape::Image(image), size, storage)?;
    if let Some(from) = given.filter(|_| copied) {
        Transfer {
            from,
            to: Area::pitched(state.held::<Mem>(id).start, region, 0, 0)?,
            region,
        }
        .run();
    }
    Ok(id)
}

impl State {
    pub(super) fn image(&mut self, context: Id, id: Id) -> Outcome<Image> {
        match self.get_in::<Mem>(context, id)?.shape {
            Shape::Image(image) => Ok(image),
            _ => Err(CL_INVALID_MEM_OBJECT),
        }
    }
}

pub(super) extern "system" fn clCreateImage(
    context: Id,
    flags: u64,
    format: In<[u32; 2]>,
    description: In<cl_image_desc>,
    host: Ptr,
    error: Out<cl_int>,
) -> Id {
    let storage = Storage {
        flags,
        host,
        properties: Vec::new(),
    };
    error.made(call("clCreateImage", context, |state| {
        create(state, context, format, description, storage)
    }))
}

pub(super) extern "system" fn clCreateImageWithProperties(
    context: Id,
    properties: In<u64>,
    flags: u64,
    format: In<[u32; 2]>,
    description: In<cl_image_desc>,
    host: Ptr,
    error: Out<cl_int>,
) -> Id {
    let storage = Storage {
        flags,
        host,
        properties: properties.properties(),
    };
    error.made(call("clCreateImageWithProperties", context, |state| {
        create(state, context, format, description, storage)
    }))
}

pub(super) extern "system" fn clGetSupportedImageFormats(
    context: Id,
    _flags: u64,
    _kind: u32,
    space: u32,
    formats: Out<[u32; 2]>,
    count: Out<u32>,
) -> cl_int {
    status(call("clGetSupportedImageFormats", context, |state| {
        state.get::<Context>(context)?;
        let usual = ORDERS
            .iter()
            .flat_map(|order| TYPES.iter().map(|kind| [order.0, kind.0]));
        let extra = state
            .config
            .extra_formats
            .iter()
            .map(|format| [format.image_channel_order, format.image_channel_data_type]);
        super::enumerate(
            &usual.chain(extra).collect::<Vec<_>>(),
            space,
            formats,
            count,
        )
    }))
}

pub(super) extern "system" fn clGetImageInfo(
    id: Id,
    param: u32,
    space: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    super::query::<Mem>("clGetImageInfo", id, param, (space, value, size), |state| {
        let context = state.object(id).context;
        let Image {
            kind,
            format,
            pixel_size,
            extent,
            row,
            slice,
        } = state.image(context, id)?;
        let parent = state.held::<Mem>(id).parent;
        let [height, depth, layers] = match kind {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => [0, 0, extent[1]],
            CL_MEM_OBJECT_IMAGE2D => [extent[1], 0, 0],
            CL_MEM_OBJECT_IMAGE2D_ARRAY => [extent[1], 0, extent[2]],
            CL_MEM_OBJECT_IMAGE3D => [extent[1], extent[2], 0],
            _ => [0; 3],
        };
        Ok(match param {
            CL_IMAGE_FORMAT => bytes(format),
            CL_IMAGE_ELEMENT_SIZE => bytes(pixel_size),
            CL_IMAGE_ROW_PITCH => bytes(row),
            CL_IMAGE_SLICE_PITCH => bytes(slice_pitch(
                kind,
                Area {
                    start: Ptr::NULL,
                    row,
                    slice,
                },
            )),
            CL_IMAGE_WIDTH => bytes(extent[0]),
            CL_IMAGE_HEIGHT => bytes(height),
            CL_IMAGE_DEPTH => bytes(depth),
            CL_IMAGE_ARRAY_SIZE => bytes(layers),
            CL_IMAGE_BUFFER => state.lend(parent),
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => bytes(0_u32),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}
