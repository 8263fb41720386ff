//! A copy or fill on the device, checked and cut into driver calls.
//!
//! A [`Queue`](crate::Queue) enqueues one, and a command buffer records it.

use std::{ffi::c_void, iter, ops::Range, slice, sync::Arc};

use bytemuck::Pod;
use cl_core::cl_sys::{cl_mem, ext::IntelUnifiedSharedMemory};

use super::{BufferBuilder, Memory, View};
use crate::{
    Result,
    context::ContextCore,
    queue::{Access, Use},
    util::same_length,
};

/// The longest pattern that a driver repeats by itself.
const MAX_PATTERN: usize = 128;
/// How much of any other pattern is repeated on the host before the device doubles it.
const SEED_BYTES: usize = 64 << 10;
/// The most bytes in one fill of shared memory, where a driver counts patterns in 32 bits.
const LONGEST_FILL: usize = 1 << 30;

/// The entry points for USM, or `None` for SVM.
pub(crate) type Family<'a> = Option<&'a IntelUnifiedSharedMemory>;

/// An image, and a pixel of it as the driver takes an origin.
pub(crate) type Corner = (cl_mem, [usize; 4]);

/// A buffer, and a byte of it.
pub(crate) type Offset = (cl_mem, usize);

/// One driver call, with the destination first. Its ranges are not empty, lie inside live memory,
/// are aligned to any pattern, and do not overlap.
#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    Copy(Offset, Offset, usize),
    Fill(Offset, usize, &'a [u8]),
    CopyShared(Family<'a>, *mut c_void, *const c_void, usize),
    FillShared(Family<'a>, *mut c_void, usize, &'a [u8]),
    /// The images are of one format.
    CopyImage(Corner, Corner, [usize; 3]),
    CopyToImage(Corner, Offset, [usize; 3]),
    CopyFromImage(Offset, Corner, [usize; 3]),
    FillImage(Corner, [usize; 3], crate::vector::Uint4),
    /// The steps that follow read what the earlier ones wrote.
    Barrier,
}

/// The memory that a fill goes to.
#[derive(Clone, Copy)]
pub(crate) enum Linear<'a> {
    Buffer(cl_mem),
    /// With the address of its first byte.
    Shared(Family<'a>, *mut c_void),
}

pub(crate) struct Command<'a> {
    pub(crate) label: &'static str,
    /// The destination, then the source, which for a fill is the destination again.
    uses: [Use<'a>; 2],
    has_source: bool,
    /// Most commands have only one step, which then needs no allocation.
    only: Option<Step<'a>>,
    several: Vec<Step<'a>>,
    /// Memory that only the steps know of.
    scratch: Vec<Memory>,
}

impl<'a> Command<'a> {
    /// Starts a command with no steps.
    #[inline]
    pub(crate) fn new(label: &'static str, to: Use<'a>, from: Option<Use<'a>>) -> Self {
        Self {
            label,
            uses: [to, from.unwrap_or(to)],
            has_source: from.is_some(),
            only: None,
            several: Vec::new(),
            scratch: Vec::new(),
        }
    }

    /// `to` is borrowed mutably, so the views do not overlap.
    #[inline]
    pub(crate) fn copy<T>(to: View<'a, T>, from: View<'a, T>) -> Result<Self> {
        same_length(from.len(), to.len())?;
        let mut this = Self::new(
            "copy",
            to.usage(Access::Write),
            Some(from.usage(Access::Read)),
        );
        if !to.bytes().is_empty() {
            this.push(Step::Copy(to.offset(), from.offset(), to.bytes().len()));
        }
        Ok(this)
    }

    /// `to` is borrowed mutably.
    #[inline]
    pub(crate) fn fill<T: Pod>(to: View<'a, T>, value: &'a T) -> Result<Self> {
        let mut this = Self::new("fill", to.usage(Access::Write), None);
        this.repeat(
            to.memory.context(),
            Linear::Buffer(to.raw()),
            to.bytes(),
            value,
        )?;
        Ok(this)
    }

    /// The destination's use, then the source's if there is one.
    #[inline]
    pub(crate) fn uses(&self) -> &[Use<'a>] {
        &self.uses[..1 + usize::from(self.has_source)]
    }

    #[inline]
    pub(crate) fn steps(&self) -> &[Step<'a>] {
        self.only.as_ref().map_or(&self.several, slice::from_ref)
    }

    #[inline]
    pub(crate) fn push(&mut self, step: Step<'a>) {
        if self.steps().is_empty() {
            self.only = Some(step);
        } else {
            self.several.extend(self.only.take());
            self.several.push(step);
        }
    }

    pub(crate) fn take_steps(&mut self) -> Vec<Step<'a>> {
        self.only
            .take()
            .into_iter()
            .chain(self.several.drain(..))
            .collect()
    }

    /// Keeps memory until the steps have been given to the driver, and returns its handle.
    pub(crate) fn keep(&mut self, scratch: Memory) -> cl_mem {
        let handle = scratch.raw();
        self.scratch.push(scratch);
        handle
    }

    /// Adds the steps that repeat `value` over `bytes`, which are whole elements.
    #[inline]
    pub(crate) fn repeat(
        &mut self,
        context: &Arc<ContextCore>,
        to: Linear<'a>,
        bytes: Range<usize>,
        value: &'a impl Pod,
    ) -> Result<()> {
        let element = bytemuck::bytes_of(value);
        let is_in_reach =
            i32::try_from(bytes.end).is_ok() || !context.quirks.fill_counts_in_32_bits;
        match (native_pattern(element), to) {
            _ if bytes.is_empty() => {}
            (Some(pattern), _) if is_in_reach => self.push(to.fill(bytes, pattern)),
            // These fills take an address, and no offset that could be too large.
            (Some(pattern), Linear::Shared(..)) => {
                for start in bytes.clone().step_by(LONGEST_FILL) {
                    let len = LONGEST_FILL.min(bytes.end - start);
                    self.push(to.fill(start..start + len, pattern));
                }
            }
            _ => self.double(context, to, bytes, element)?,
        }
        Ok(())
    }

    /// Writes the first elements, with no host memory that must outlive the call, then copies what
    /// has been written until the range is full.
    #[cold]
    fn double(
        &mut self,
        context: &Arc<ContextCore>,
        to: Linear<'a>,
        bytes: Range<usize>,
        element: &'a [u8],
    ) -> Result<()> {
        let mut done = element.len();
        if let Linear::Buffer(buffer) = to {
            done = bytes.len().min(SEED_BYTES.next_multiple_of(done));
            let seed = element.repeat(done / element.len());
            let seed = self.keep(BufferBuilder::new().copy_of(context, &seed)?);
            self.push(Step::Copy((buffer, bytes.start), (seed, 0), done));
        } else {
            let (mut start, mut rest) = (bytes.start, element);
            while !rest.is_empty() {
                let len = 1
                    << start
                        .trailing_zeros()
                        .min(rest.len().min(MAX_PATTERN).ilog2());
                self.push(to.fill(start..start + len, &rest[..len]));
                (start, rest) = (start + len, &rest[len..]);
            }
        }
        while done < bytes.len() {
            let len = done.min(bytes.len() - done);
            self.push(Step::Barrier);
            self.push(to.copy(bytes.start + done, bytes.start, len));
            done += len;
        }
        Ok(())
    }
}

impl<'a> Linear<'a> {
    #[inline]
    fn fill(self, bytes: Range<usize>, pattern: &'a [u8]) -> Step<'a> {
        match self {
            Self::Buffer(buffer) => Step::Fill((buffer, bytes.start), bytes.len(), pattern),
            Self::Shared(usm, base) => Step::FillShared(
                usm,
                base.wrapping_byte_add(bytes.start),
                bytes.len(),
                pattern,
            ),
        }
    }

    fn copy(self, to: usize, from: usize, len: usize) -> Step<'a> {
        match self {
            Self::Buffer(buffer) => Step::Copy((buffer, to), (buffer, from), len),
            Self::Shared(usm, base) => {
                let [to, from] = [to, from].map(|offset| base.wrapping_byte_add(offset));
                Step::CopyShared(usm, to, from, len)
            }
        }
    }
}

impl Step<'_> {
    /// The memory objects that it names.
    pub(crate) fn objects(&self) -> Vec<cl_mem> {
        match *self {
            Self::Copy((to, _), (from, _), _)
            | Self::CopyImage((to, _), (from, _), _)
            | Self::CopyToImage((to, _), (from, _), _)
            | Self::CopyFromImage((to, _), (from, _), _) => vec![to, from],
            Self::Fill((to, _), ..) | Self::FillImage((to, _), ..) => vec![to],
            Self::CopyShared(..) | Self::FillShared(..) | Self::Barrier => Vec::new(),
        }
    }
}

/// Finds the longest pattern that drivers accept and that repeats to give `element`.
#[inline]
fn native_pattern(element: &[u8]) -> Option<&[u8]> {
    let size = 1 << element.len().trailing_zeros().min(MAX_PATTERN.ilog2());
    let pattern = element.get(..size)?;
    iter::zip(element, pattern.iter().cycle())
        .skip(size)
        .all(|(byte, expected)| byte == expected)
        .then_some(pattern)
}
