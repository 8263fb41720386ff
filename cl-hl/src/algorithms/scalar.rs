//! Results that have yet to reach the host.

use std::{any::type_name, fmt, pin::Pin};

use bytemuck::Pod;

use super::{
    Element, Expr, Operand,
    kernels::{Input, Op, Readable, Scratch, Tree},
};
use crate::{AsView, AsViewMut, Buffer, KernelArg, Mode, Queue, Result, View, ViewMut};

type Awaited<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>;

/// Runs `steps` as one command of the queue, and returns what they made.
pub(super) fn in_sequence<M: Mode, R>(
    queue: &Queue<M>,
    steps: impl FnOnce(&Queue) -> Result<R>,
) -> Result<R> {
    let mut made = None;
    queue.sequence(|queue| steps(queue).map(|it| made = Some(it)))?;
    Ok(made.expect("a sequence that succeeds has run its steps"))
}

/// One value on the device, such as the result of a reduction in [`on_device`](super::on_device).
///
/// An expression takes it as it would a number, and a kernel takes `&scalar` or `&mut scalar` for
/// a `global T*`. It is also a buffer of one element, to [`assign`](super::assign) or copy to. None
/// of these waits. [`get`](Self::get) and `.await` read it, through the queue that made it, which
/// it keeps alive.
///
/// ```
/// # use cl_hl::{algorithms::*, *};
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let mut x = Buffer::from_slice(&queue, &[1, 5, 3])?;
/// let most = on_device::max(&queue, &x)?;
/// update(&queue, &mut x, |x| x - &most)?;
/// assert_eq!((most.get()?, queue.read_to_vec(&x)?), (5, vec![-4, 0, -2]));
/// # Ok::<(), Error>(())
/// ```
pub struct Scalar<T> {
    /// It has one element, and is from the pool, so kernels may read and write it.
    buffer: Buffer<T>,
    queue: Queue,
}

impl<T: Pod> Scalar<T> {
    /// Puts `value` on the device, without waiting.
    ///
    /// # Errors
    /// As [`Pool::zeroed`](crate::Pool::zeroed).
    pub fn new(queue: &Queue, value: T) -> Result<Self> {
        let buffer = (queue.context().pool().uninit(1)?).init_with_value(queue, value)?;
        let queue = queue.clone();
        Ok(Self { buffer, queue })
    }

    /// `result` has the size of a `T`.
    pub(super) fn of(queue: &Queue, result: Scratch) -> Result<Self> {
        let (buffer, queue) = (result.into_buffer()?, queue.clone());
        Ok(Self { buffer, queue })
    }

    /// Waits for the value, and returns it.
    ///
    /// # Errors
    /// As [`Queue::read`].
    pub fn get(&self) -> Result<T> {
        let mut value = [T::zeroed()];
        self.queue.read(&self.buffer, &mut value)?;
        Ok(value[0])
    }
}

impl<T: Element> Scalar<T> {
    /// Starts an expression that has this value at every index.
    pub fn expr(&self) -> Expr<'_, T> {
        let input = Readable::new(self.buffer.as_view()).map(Input::Borrowed);
        Expr::new(Tree::new(Op::Scalar, T::TYPE, input, &[]))
    }
}

impl<'a, T: Element> Operand<'a, T> for &'a Scalar<T> {
    fn into_operand(self) -> Expr<'a, T> {
        self.expr()
    }
}

impl<'a, T: Element> Operand<'a, T> for Scalar<T> {
    fn into_operand(self) -> Expr<'a, T> {
        let input = self.buffer.cast().map(Input::Owned).map_err(Into::into);
        Expr::new(Tree::new(Op::Scalar, T::TYPE, input, &[]))
    }
}

impl<T> AsView<T> for Scalar<T> {
    fn as_view(&self) -> View<'_, T> {
        self.buffer.as_view()
    }
}

impl<T> AsViewMut<T> for Scalar<T> {
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        self.buffer.as_view_mut()
    }
}

impl<T: Pod> KernelArg for &Scalar<T> {
    fn into_arg(self) -> impl KernelArg {
        &self.buffer
    }
}

impl<T: Pod> KernelArg for &mut Scalar<T> {
    fn into_arg(self) -> impl KernelArg {
        &mut self.buffer
    }
}

/// Resolves as [`Scalar::get`] returns, on any executor.
impl<T: Pod + Send> IntoFuture for &Scalar<T> {
    type Output = Result<T>;
    type IntoFuture = Awaited<'static, T>;

    fn into_future(self) -> Self::IntoFuture {
        let reading = self.queue.read_owned(&self.buffer, [T::zeroed()]);
        Box::pin(async { Ok(reading?.await?[0]) })
    }
}

/// Resolves as [`Scalar::get`] returns, on any executor.
impl<T: Pod + Send> IntoFuture for Scalar<T> {
    type Output = Result<T>;
    type IntoFuture = Awaited<'static, T>;

    fn into_future(self) -> Self::IntoFuture {
        (&self).into_future()
    }
}

impl<T> fmt::Debug for Scalar<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Scalar").field(&self.buffer).finish()
    }
}

/// A result that needs a word from the device first: its length, or whether every index was in
/// range. [`wait`](Self::wait) or `.await` gives it.
///
/// ```
/// use cl_hl::{Buffer, Queue, Result, algorithms::on_device};
///
/// async fn positive(queue: &Queue, x: &Buffer<f32>) -> Result<Buffer<f32>> {
///     on_device::filter(queue, x, x.expr().gt(0.0))?.await
/// }
/// ```
#[must_use = "only waiting or awaiting gives the result"]
pub struct Pending<'a, R> {
    queue: Queue,
    /// Numbers of 8 bytes, of which the host needs those from `first` on.
    report: Scratch,
    first: usize,
    finish: Finish<'a, R>,
}

/// Takes the report, and the numbers that were read from it.
type Finish<'a, R> = Box<dyn FnOnce(&Queue, Scratch, &[u64]) -> Result<R> + Send + 'a>;

impl<'a, R> Pending<'a, R> {
    pub(super) fn new(queue: &Queue, report: Scratch, first: usize, finish: Finish<'a, R>) -> Self {
        Self {
            queue: queue.clone(),
            report,
            first,
            finish,
        }
    }

    fn needed(&self) -> Result<View<'_, u64>> {
        self.report.bytes.slice(8 * self.first..)?.cast()
    }

    /// Blocks until the device has answered, and returns the result.
    ///
    /// # Errors
    /// As the function of the same name in [`algorithms`](super).
    pub fn wait(self) -> Result<R> {
        let numbers = self.queue.read_to_vec(&self.needed()?)?;
        (self.finish)(&self.queue, self.report, &numbers)
    }
}

/// Resolves as [`Pending::wait`] returns, on any executor.
impl<'a, R: 'a> IntoFuture for Pending<'a, R> {
    type Output = Result<R>;
    type IntoFuture = Awaited<'a, R>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async {
            let needed = self.needed()?;
            let numbers = (self.queue.read_owned(&needed, vec![0; needed.len()])?).await?;
            (self.finish)(&self.queue, self.report, &numbers)
        })
    }
}

impl<R> fmt::Debug for Pending<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pending<{}>", type_name::<R>())
    }
}
