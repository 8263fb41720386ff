//! Filling an image with the exact bytes of a pixel.

use std::array;

use bytemuck::pod_read_unaligned as read;
use cl_core::{
    call,
    types::{ChannelOrder, ChannelType},
};

use super::{AsRegionMut, Region, pixel::Pixel};
use crate::{Buffer, Mode, Queue, Result, ViewMut, geometry::Layout, queue::Access, vector::Uint4};

/// The most memory that a fill borrows for a pixel that the driver cannot be given as a colour.
const TILE_BYTES: usize = 16 << 20;

impl<M: Mode> Queue<M> {
    /// Sets every pixel of an image or region to `pixel`, bit for bit.
    ///
    /// # Errors
    /// Fails if the command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueFillImage")]
    pub fn fill_image<P: Pixel>(&self, to: &mut impl AsRegionMut<P>, pixel: P) -> Result<M::Done> {
        let to = to.as_region_mut().0;
        let uses = [to.usage(Access::Write)];
        if to.len() == 0 {
            return self.enqueue_nothing(&uses);
        }
        if let Some(view) = to.line() {
            return self.fill(&mut ViewMut(view), pixel);
        }
        let colour = exact_colour(pixel).filter(|_| !to.image.is_fragile());
        let Some(colour) = colour else {
            return self.sequence(|queue| queue.fill_from_buffer(to, pixel));
        };
        // SAFETY: the box is inside the image, and the driver copies the four channels.
        self.enqueue("fill image", &uses, |slot| unsafe {
            call::enqueue_fill_image(
                slot.queue,
                to.raw(),
                colour.as_ptr().cast(),
                to.raw_origin().as_ptr(),
                to.size.as_ptr(),
                slot.events,
            )
        })
    }
}

impl Queue {
    fn fill_from_buffer<P: Pixel>(&self, to: Region<'_, P>, pixel: P) -> Result<()> {
        let len = to.len().min(TILE_BYTES.div_ceil(size_of::<P>()));
        let source = Buffer::uninit(self.context(), len)?.init_with_value(self, pixel)?;
        let layout = Layout::packed(size_of::<P>(), to.size);
        layout.parts(TILE_BYTES).try_for_each(|tile| {
            let part = Region {
                origin: array::from_fn(|axis| to.origin[axis] + tile.origin[axis]),
                size: tile.layout.region,
                ..to
            };
            self.copy_view_to_region(part, source.slice(..part.len())?)
        })
    }
}

/// Returns the colour that a driver converts to exactly `pixel`, if one is sure to exist.
///
/// Normalised and half channels pass through a float with the driver's own rounding, and floats
/// that are not normal may be changed.
fn exact_colour<P: Pixel>(pixel: P) -> Option<Uint4> {
    use ChannelType::*;
    let channels = match P::FORMAT.order {
        ChannelOrder::R => 1,
        ChannelOrder::Rg => 2,
        ChannelOrder::Rgba => 4,
        _ => return None,
    };
    let bytes = bytemuck::bytes_of(&pixel);
    let mut colour = [0; 4];
    for (lane, channel) in colour
        .iter_mut()
        .zip(bytes.chunks((bytes.len() / channels).max(1)))
    {
        *lane = match (P::FORMAT.data_type, channel) {
            (UnsignedInt8, &[byte]) => byte.into(),
            (SignedInt8, &[byte]) => byte as i8 as u32,
            (UnsignedInt16, [_, _]) => read::<u16>(channel).into(),
            (SignedInt16, [_, _]) => read::<i16>(channel) as u32,
            (UnsignedInt32 | SignedInt32, [_, _, _, _]) => read(channel),
            (Float, [_, _, _, _]) if read::<f32>(channel).is_normal() => read(channel),
            (Float | HalfFloat | UnormInt8 | UnormInt16 | SnormInt8 | SnormInt16, _)
                if channel.iter().all(|&byte| byte == 0) =>
            {
                0
            }
            _ => return None,
        };
    }
    Some(colour.into())
}
