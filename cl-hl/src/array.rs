//! Transfers from and to `ndarray`'s arrays.

use bytemuck::Pod;
use ndarray::{Array, ArrayRef, Dimension, IntoDimension};

use crate::{
    AsView, AsViewMut, Buffer, Error, Mode, Queue, Result, transfer::reserve, util::same_length,
};

impl<T: Pod> Buffer<T> {
    /// Creates a buffer that holds an array's elements in row-major order, whatever its layout.
    ///
    /// ```
    /// # use cl_hl::*;
    /// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
    /// let matrix = ndarray::array![[1, 2, 3], [4, 5, 6]];
    /// let buffer = Buffer::from_array(&queue, &matrix.t())?;
    /// assert_eq!(queue.read_to_array(&buffer, (3, 2))?, matrix.t());
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`from_slice`](Self::from_slice).
    pub fn from_array<D: Dimension>(queue: &Queue, array: &ArrayRef<T, D>) -> Result<Self> {
        // The buffer comes first, so that a vast broadcast is refused before it is copied.
        let buffer = Self::uninit(queue.context(), array.len())?;
        in_row_major(array, |elements| buffer.init_with_slice(queue, elements))
    }
}

impl<M: Mode> Queue<M> {
    /// Copies an array's elements, in row-major order, into a buffer or view of the same length.
    ///
    /// # Errors
    /// As [`write`](Self::write).
    pub fn write_array<T: Pod, D: Dimension>(
        &self,
        to: &mut impl AsViewMut<T>,
        array: &ArrayRef<T, D>,
    ) -> Result<M::Done> {
        let mut to = to.as_view_mut();
        same_length(array.len(), to.len())?;
        in_row_major(array, |elements| self.write(&mut to, elements))
    }

    /// Copies a buffer or view into a new row-major array of the given shape.
    ///
    /// # Errors
    /// Fails if the shape has another number of elements, or as [`read`](Self::read).
    pub fn read_to_array<T: Pod, S: IntoDimension>(
        &self,
        from: &impl AsView<T>,
        shape: S,
    ) -> Result<Array<T, S::Dim>> {
        let (from, shape) = (from.as_view(), shape.into_dimension());
        let misfit = || {
            Error::invalid(format!(
                "{} elements do not have the shape {shape:?}",
                from.len()
            ))
        };
        if shape.size_checked() != Some(from.len()) {
            return Err(misfit());
        }
        Array::from_shape_vec(shape.clone(), self.read_to_vec(&from)?).map_err(|_| misfit())
    }
}

/// Lends the elements as a slice, copying them only if they are not laid out as one.
fn in_row_major<T: Pod, D: Dimension, R>(
    array: &ArrayRef<T, D>,
    with: impl FnOnce(&[T]) -> Result<R>,
) -> Result<R> {
    if let Some(elements) = array.as_slice() {
        return with(elements);
    }
    let mut elements = reserve(array.len())?;
    elements.extend(array.iter().copied());
    with(&elements)
}
