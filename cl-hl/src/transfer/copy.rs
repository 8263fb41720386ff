//! Copying host memory on all the copying threads.

use std::{ops::Range, ptr};

use super::{
    Layout,
    crew::{self, Ticket},
    route,
};
use crate::{Context, queue::Access};

/// What one thread copies at a time.
const BLOCK: usize = 32 << 10;
/// A smaller copy is over before other threads have woken.
const SHARED_FROM: usize = 512 << 10;
/// From this size on, a transfer would only flush the caches, so its stores go past them.
const UNCACHED_FROM: usize = 16 << 20;
const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;

/// A pointer that other threads use while its owner keeps the memory valid.
#[derive(Clone, Copy)]
pub(super) struct Address(pub(super) *mut u8);

// SAFETY: it is only a number; whoever follows it answers for the memory.
unsafe impl Send for Address {}
// SAFETY: as above.
unsafe impl Sync for Address {}

impl Address {
    #[inline]
    pub(super) fn at(self, offset: usize) -> *mut u8 {
        self.0.wrapping_add(offset)
    }
}

/// The user's side of a transfer.
#[derive(Clone, Copy)]
pub(super) struct Host {
    pub(super) first: Address,
    pub(super) layout: Layout,
    /// What happens to the device's memory: a write is an upload.
    pub(super) access: Access,
}

impl Host {
    /// Starts to copy a range of the packed bytes to `packed` for an upload, or else from it.
    /// `for_link` says that a device will fetch them, which it does at half the speed from a
    /// core's cache.
    ///
    /// # Safety
    /// Both sides are valid, apart, and left alone until the ticket has been dropped.
    pub(super) unsafe fn exchange(
        self,
        range: Range<usize>,
        packed: Address,
        for_link: bool,
    ) -> Ticket {
        let uncached = for_link || self.layout.bytes() >= UNCACHED_FROM;
        let block = BLOCK.min(range.len().div_ceil(4).next_multiple_of(64));
        crew::post(range.len().div_ceil(block), move |index| {
            let start = range.start + index * block;
            let end = range.end.min(start + block);
            let packed = Address(packed.at(index * block));
            // SAFETY: the block lies within both sides, and no other overlaps it.
            unsafe { self.exchange_here(start..end, packed, uncached) }
        })
    }

    /// Like [`exchange`](Self::exchange) for all the bytes, but returns when they are copied.
    pub(super) unsafe fn exchange_all(self, packed: Address, for_link: bool) {
        let all = 0..self.layout.bytes();
        // SAFETY: the caller vouches for both sides.
        unsafe {
            if all.len() < SHARED_FROM {
                self.exchange_here(all, packed, for_link);
            } else {
                drop(self.exchange(all, packed, for_link));
            }
        }
    }

    unsafe fn exchange_here(self, range: Range<usize>, packed: Address, uncached: bool) {
        self.layout.runs(range.clone(), |offset, run| {
            let (user, packed) = (self.first.at(offset), packed.at(run.start - range.start));
            let (to, from) = match self.access {
                Access::Write => (packed, user),
                Access::Read => (user, packed),
            };
            // SAFETY: the run lies within the range, for which the caller vouches.
            unsafe { copy(to, from, run.len(), uncached) }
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

/// Backs a large new allocation with memory: in huge pages where the system has them, and on
/// all threads, if the context allows them. Left to a copy, the page faults take several times as
/// long as the copy itself.
///
/// # Safety
/// The bytes are valid for writes, and their contents do not matter.
#[inline]
pub(super) unsafe fn populate(context: &Context, first: *mut u8, len: usize) {
    if len < 2 * HUGE_PAGE {
        return;
    }
    let head = first.addr().wrapping_neg() % HUGE_PAGE;
    let (first, pages) = (Address(first.wrapping_add(head)), (len - head) / HUGE_PAGE);
    #[cfg(target_os = "linux")]
    // SAFETY: the range is the caller's, and this advice changes no contents. It may be refused.
    unsafe {
        libc::madvise(first.0.cast(), pages * HUGE_PAGE, libc::MADV_HUGEPAGE);
    }
    if route::is_direct(context) {
        return;
    }
    drop(crew::post(pages, move |page| {
        for offset in (0..HUGE_PAGE).step_by(PAGE) {
            // SAFETY: the byte is the caller's, who waits for the ticket.
            unsafe { first.at(page * HUGE_PAGE + offset).write_volatile(0) }
        }
    }));
}
