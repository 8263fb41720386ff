//! Copying host memory on the worker threads.

use std::{
    mem::MaybeUninit,
    ops::Range,
    ptr,
    sync::atomic::{AtomicPtr, Ordering},
};

use super::workers::{Ticket, Workers};
use crate::{
    geometry::{Layout, Part},
    memory::Placement,
    queue::Access,
};

/// What one thread copies at a time.
const BLOCK: usize = 32 << 10;
/// A smaller copy is over before other threads have woken.
const SHARED_FROM: usize = 512 << 10;
/// From this size on, a transfer would only flush the caches, so its stores go past them.
pub(super) const UNCACHED_FROM: usize = 16 << 20;
const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;

impl Placement {
    /// Returns a part of it, with its own pitches.
    pub(super) fn part(self, part: Part) -> Self {
        Self {
            address: self
                .address
                .wrapping_byte_add(self.layout.offset(part.origin)),
            layout: Layout {
                region: part.layout.region,
                ..self.layout
            },
        }
    }

    /// Returns a box of the same size without padding, at `first`.
    pub(super) fn packed_at(self, first: *mut u8) -> Self {
        let layout = Layout::packed(self.layout.element, self.layout.region);
        Self {
            address: first.cast(),
            layout,
        }
    }
}

/// A copy between two boxes of one size.
#[derive(Clone, Copy)]
pub(super) struct HostCopy {
    to: Placement,
    from: Placement,
    uncached: bool,
}

impl HostCopy {
    /// Describes a copy from the `user`'s memory for an upload, or else to it, as a part of a
    /// transfer of `total` bytes.
    pub(super) fn new(access: Access, user: Placement, other: Placement, total: usize) -> Self {
        let (to, from) = match access {
            Access::Write => (other, user),
            Access::Read => (user, other),
        };
        let uncached = total >= UNCACHED_FROM;
        Self { to, from, uncached }
    }

    /// Like [`new`](Self::new), with staging memory as the other side. A device fetches that at
    /// half the speed from a core's cache.
    pub(super) fn staged(access: Access, user: Placement, staging: *mut u8, total: usize) -> Self {
        let mut copy = Self::new(access, user, user.packed_at(staging), total);
        copy.uncached |= access == Access::Write;
        copy
    }

    /// # Safety
    /// Both boxes are valid, apart, and left alone until the ticket has been dropped.
    pub(super) unsafe fn start(self, workers: &Workers) -> Ticket<'_> {
        let bytes = self.to.layout.bytes();
        let block = BLOCK.min(bytes.div_ceil(4).next_multiple_of(64));
        workers.post(bytes.div_ceil(block), move |index| {
            // SAFETY: the block lies within both boxes, and no other overlaps it.
            unsafe { self.here(index * block..bytes.min((index + 1) * block)) }
        })
    }

    /// Returns when the bytes are copied.
    ///
    /// # Safety
    /// Both boxes are valid, apart, and left alone during the call.
    pub(super) unsafe fn run(self, workers: Option<&Workers>) {
        let bytes = self.to.layout.bytes();
        // SAFETY: the caller vouches for both boxes.
        unsafe {
            match workers.filter(|_| bytes >= SHARED_FROM) {
                Some(workers) => drop(self.start(workers)),
                None => self.here(0..bytes),
            }
        }
    }

    unsafe fn here(&self, packed: Range<usize>) {
        let (to, from) = (self.to.address.cast::<u8>(), self.from.address.cast::<u8>());
        let uncached = self.uncached;
        (self.to.layout).runs(&self.from.layout, packed, |at, from_at, len| {
            // SAFETY: the run lies within both boxes, for which the caller vouches.
            unsafe { copy(to.add(at), from.add(from_at), len, uncached) }
        });
    }
}

/// # Safety
/// As [`ptr::copy_nonoverlapping`].
unsafe fn copy(to: *mut u8, from: *const u8, len: usize, uncached: bool) {
    let mut body = 0..0;
    if uncached && len >= PAGE {
        let head = to.addr().wrapping_neg() % 64;
        // SAFETY: these are whole cache lines within the destination.
        body = head..head + unsafe { stream_lines(to.add(head), from.add(head), len - head) };
    }
    // SAFETY: both ends lie within the caller's ranges.
    unsafe {
        ptr::copy_nonoverlapping(from, to, body.start);
        ptr::copy_nonoverlapping(from.add(body.end), to.add(body.end), len - body.end);
    }
}

/// Copies whole cache lines without first reading the destination, and returns how many bytes.
///
/// This is assembly so that it is as fast in a debug build.
///
/// # Safety
/// As [`ptr::copy_nonoverlapping`]; `to` is a multiple of 64, and `len` at least 64.
#[cfg(target_arch = "x86_64")]
unsafe fn stream_lines(to: *mut u8, from: *const u8, len: usize) -> usize {
    if !is_x86_feature_detected!("avx") {
        return 0;
    }
    let len = len / 64 * 64;
    // SAFETY: the processor has AVX, the loop stays within `len`, and the fence orders its
    // stores before any later one.
    unsafe {
        std::arch::asm!(
            "2:",
            "vmovdqu ymm0, [rsi + rax]",
            "vmovdqu ymm1, [rsi + rax + 32]",
            "vmovntdq [rdi + rax], ymm0",
            "vmovntdq [rdi + rax + 32], ymm1",
            "add rax, 64",
            "cmp rax, rcx",
            "jb 2b",
            "sfence",
            "vzeroupper",
            in("rdi") to,
            in("rsi") from,
            in("rcx") len,
            inout("rax") 0usize => _,
            clobber_abi("sysv64"),
            options(nostack),
        );
    }
    len
}

/// Other processors see for themselves that whole lines are being overwritten.
#[cfg(not(target_arch = "x86_64"))]
unsafe fn stream_lines(_: *mut u8, _: *const u8, _: usize) -> usize {
    0
}

/// The size from which [`populate`] gains anything.
pub(super) const POPULATED_FROM: usize = 2 * HUGE_PAGE;

/// Backs a large new allocation with memory: in huge pages where the system has them, and on the
/// workers. Left to a copy, the page faults take several times as long as the copy itself.
pub(super) fn populate<T>(memory: &mut [MaybeUninit<T>], workers: Option<&Workers>) {
    let (first, len) = (memory.as_mut_ptr().cast::<u8>(), size_of_val(memory));
    let head = first.addr().wrapping_neg() % HUGE_PAGE;
    let (first, count) = (
        first.wrapping_add(head),
        len.saturating_sub(head) / HUGE_PAGE,
    );
    #[cfg(target_os = "linux")]
    // SAFETY: the range is the caller's, and this advice changes no contents. It may be refused.
    unsafe {
        libc::madvise(first.cast(), count * HUGE_PAGE, libc::MADV_HUGEPAGE);
    }
    let first = AtomicPtr::new(first);
    let touch = move |index: usize| {
        let first = first
            .load(Ordering::Relaxed)
            .wrapping_add(index * HUGE_PAGE);
        for offset in (0..HUGE_PAGE).step_by(PAGE) {
            // SAFETY: the byte is the caller's, who waits for the ticket and has no value in it.
            unsafe { first.add(offset).write_volatile(0) }
        }
    };
    drop(workers.map(|workers| workers.post(count, touch).untimed()));
}
