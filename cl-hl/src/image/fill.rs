//! Filling an image with the exact bytes of a pixel.

use bytemuck::pod_read_unaligned as read;
use cl_core::types::{ChannelOrder, ChannelType};

use super::{AsRegionMut, Image, Region, RegionMut, pixel::Pixel, region::raw_origin};
use crate::{
    BufferBuilder, Mode, Queue, Result,
    geometry::Layout,
    memory::{Command, Linear, Step},
    queue::Access,
    vector::Uint4,
};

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
        // A 1D image over a buffer is filled as a buffer, or by copies.
        let is_plain =
            to.image.format == P::FORMAT && to.line().is_none() && !to.image.is_fragile();
        let Some(colour) = exact_colour(pixel).filter(|_| is_plain && to.len() > 0) else {
            return self.run_on(to, Command::tile_image(to, &pixel, TILE_BYTES)?);
        };
        let mut command = Command::new("fill image", to.usage(Access::Write), None);
        command.push(Step::FillImage(to.corner(), to.size, colour));
        self.run(&command)
    }
}

impl<P: Pixel> Image<P> {
    /// Zeroes a new image.
    pub(super) fn clear(&self, queue: &Queue) -> Result<()> {
        // A sampler can reach the hidden pixel of an empty image.
        let mut all = RegionMut(Region {
            image: self,
            origin: [0; 3],
            size: self.shape.allocated(),
        });
        queue.fill_image(&mut all, P::zeroed())?;
        queue.core.fence()
    }
}

impl<'a> Command<'a> {
    /// Fills `to`, which is borrowed mutably, with copies of a buffer of about `tile_bytes`.
    pub(crate) fn tile_image<P: Pixel>(
        to: Region<'a, P>,
        pixel: &'a P,
        tile_bytes: usize,
    ) -> Result<Self> {
        if let Some(line) = to.line() {
            return Self::fill(line, pixel);
        }
        let mut this = Self::new("fill image", to.usage(Access::Write), None);
        if to.len() == 0 {
            return Ok(this);
        }
        let (context, layout) = (
            to.image.memory.context(),
            Layout::packed(to.pixel_size(), to.size),
        );
        let bytes = layout
            .bytes()
            .min(tile_bytes.next_multiple_of(layout.element));
        let tile = this.keep(BufferBuilder::new().allocate_uninit::<u8>(context, bytes)?);
        this.repeat(context, Linear::Buffer(tile), 0..bytes, pixel)?;
        this.push(Step::Barrier);
        for part in layout.parts(bytes) {
            let corner = (to.image.memory.raw(), raw_origin(to.origin, part.origin));
            this.push(Step::CopyToImage(corner, (tile, 0), part.layout.region));
        }
        Ok(this)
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
