//! The six types of image, their sizes, and the devices' limits on them.

use cl_core::{
    cl_sys::{cl_image_desc, cl_mem},
    info,
    types::MemObjectType,
};

use crate::{Device, Error, Result, util::at_most};

/// The type and size of an [`Image`](crate::Image), in pixels and with the width first.
///
/// An array of one to three numbers converts to a plain image of that many dimensions. The layer
/// of an image array is its last coordinate.
///
/// ```
/// use cl_hl::ImageShape;
///
/// assert_eq!(ImageShape::from([640, 480]), ImageShape::D2([640, 480]));
/// assert_eq!(ImageShape::D1Array([256, 4]).extent(), [256, 4, 1]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "cl_image_desc")]
pub enum ImageShape {
    /// `image1d_t`.
    D1(usize),
    /// `image1d_buffer_t`, which lies over a buffer and can be much wider.
    D1Buffer(usize),
    /// `image1d_array_t`: width and layers.
    D1Array([usize; 2]),
    /// `image2d_t`.
    D2([usize; 2]),
    /// `image2d_array_t`: width, height and layers.
    D2Array([usize; 3]),
    /// `image3d_t`.
    D3([usize; 3]),
}

impl ImageShape {
    /// Returns the size along three axes, with 1 for each that the type lacks.
    pub fn extent(self) -> [usize; 3] {
        match self {
            Self::D1(x) | Self::D1Buffer(x) => [x, 1, 1],
            Self::D1Array([x, y]) | Self::D2([x, y]) => [x, y, 1],
            Self::D2Array(size) | Self::D3(size) => size,
        }
    }

    /// Returns the type of memory object.
    pub fn mem_type(self) -> MemObjectType {
        match self {
            Self::D1(_) => MemObjectType::Image1d,
            Self::D1Buffer(_) => MemObjectType::Image1dBuffer,
            Self::D1Array(_) => MemObjectType::Image1dArray,
            Self::D2(_) => MemObjectType::Image2d,
            Self::D2Array(_) => MemObjectType::Image2dArray,
            Self::D3(_) => MemObjectType::Image3d,
        }
    }

    /// The size that the driver is given, since it refuses an empty image.
    pub(super) fn allocated(self) -> [usize; 3] {
        let extent = self.extent();
        if extent.contains(&0) { [1; 3] } else { extent }
    }

    pub(super) fn describe(self) -> cl_image_desc {
        let [x, y, z] = self.allocated();
        let (image_height, image_depth, image_array_size) = match self {
            Self::D1(_) | Self::D1Buffer(_) => (0, 0, 0),
            Self::D1Array(_) => (0, 0, y),
            Self::D2(_) => (y, 0, 0),
            Self::D2Array(_) => (y, 0, z),
            Self::D3(_) => (y, z, 0),
        };
        cl_image_desc {
            image_type: self.mem_type().into(),
            image_width: x,
            image_height,
            image_depth,
            image_array_size,
            ..Default::default()
        }
    }

    pub(super) fn check_limits(self, device: &Device) -> Result<()> {
        let check = |what, asked: usize, limit: Result<usize>| {
            at_most(what, asked as u128, limit? as u64).map(drop)
        };
        let width = match self {
            Self::D1Buffer(_) => device.image_max_buffer_size(),
            Self::D3(_) => device.image3d_max_width(),
            _ => device.image2d_max_width(),
        };
        let [x, y, z] = self.extent();
        check("the image's width", x, width)?;
        let height = |limit| check("the image's height", y, limit);
        let layers = |count| check("the number of layers", count, device.image_max_array_size());
        match self {
            Self::D1(_) | Self::D1Buffer(_) => Ok(()),
            Self::D1Array(_) => layers(y),
            Self::D2(_) => height(device.image2d_max_height()),
            Self::D2Array(_) => height(device.image2d_max_height()).and(layers(z)),
            Self::D3(_) => height(device.image3d_max_height()).and(check(
                "the image's depth",
                z,
                device.image3d_max_depth(),
            )),
        }
    }

    /// Asks the driver for an object's shape.
    ///
    /// # Safety
    /// `raw` is a live memory object of type `kind`.
    pub(super) unsafe fn query(raw: cl_mem, kind: MemObjectType) -> Result<Self> {
        use info::image::{array_size, depth, height, width};
        // SAFETY: the object is live, and is only asked as an image if it is one.
        Ok(unsafe {
            match kind {
                MemObjectType::Image1d => Self::D1(width(raw)?),
                MemObjectType::Image1dBuffer => Self::D1Buffer(width(raw)?),
                MemObjectType::Image1dArray => Self::D1Array([width(raw)?, array_size(raw)?]),
                MemObjectType::Image2d => Self::D2([width(raw)?, height(raw)?]),
                MemObjectType::Image2dArray => {
                    Self::D2Array([width(raw)?, height(raw)?, array_size(raw)?])
                }
                MemObjectType::Image3d => Self::D3([width(raw)?, height(raw)?, depth(raw)?]),
                _ => {
                    return Err(Error::invalid(format!(
                        "the memory object is of type {kind:?}, not an image"
                    )));
                }
            }
        })
    }
}

impl From<[usize; 1]> for ImageShape {
    fn from([width]: [usize; 1]) -> Self {
        Self::D1(width)
    }
}

impl From<[usize; 2]> for ImageShape {
    fn from(size: [usize; 2]) -> Self {
        Self::D2(size)
    }
}

impl From<[usize; 3]> for ImageShape {
    fn from(size: [usize; 3]) -> Self {
        Self::D3(size)
    }
}
