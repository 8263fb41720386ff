//! Sharing memory with CUDA, on a machine that has it.

#![cfg(target_os = "linux")]

use std::{
    ffi::c_void,
    os::fd::{FromRawFd, OwnedFd},
    ptr::null_mut,
};

use cl_hl::*;
use cl_tests::{Feature, offers, setup};
use libloading::Library;

type Ptr = *mut c_void;

/// Calls the C function at an address, with arguments of exactly its parameters' types.
macro_rules! c {
    ($address:expr $(, $argument:expr)* => $result:ty) => {
        std::mem::transmute::<Ptr, unsafe extern "C" fn($(c!(@any $argument)),*) -> $result>($address)($($argument),*)
    };
    (@any $argument:expr) => { _ };
}

/// Opens a system library for good.
fn open(name: &str) -> Option<impl Fn(&str) -> Ptr> {
    // SAFETY: CUDA's library may be loaded at any time.
    let library: &Library = Box::leak(Box::new(unsafe { Library::new(name) }.ok()?));
    // SAFETY: the symbol is only read as an address.
    Some(|symbol: &str| *unsafe { library.get::<Ptr>(symbol.as_bytes()) }.expect(symbol))
}

#[test]
fn memory_that_cuda_exports_is_read_and_written() -> Result<()> {
    let fixture = setup();
    let cuda = open("libcuda.so.1")
        .filter(|_| fixture.device.has_extension("cl_nv_device_attribute_query"));
    let imports = fixture
        .device
        .has_extension("cl_khr_external_memory_opaque_fd");
    if !offers(Feature::ExternalMemory, imports && cuda.is_some()) {
        return Ok(());
    }
    const BYTES: usize = 2 << 20;
    let (cuda, queue) = (cuda.unwrap(), &fixture.queue);
    let (mut context, mut block, mut address, mut fd) = (null_mut::<c_void>(), 0u64, 0u64, -1);
    // Pinned, exported as a descriptor, on device 0; then read and write access for that device.
    let (properties, access) = ([1u32, 1, 1, 0, 0, 0, 0, 0], [1u32, 0, 3]);
    let mut seen = vec![0u32; BYTES / 4];
    macro_rules! cu {
        ($name:literal $(, $argument:expr)*) => { assert_eq!(c!(cuda($name) $(, $argument)* => i32), 0, $name) };
    }
    // SAFETY: the calls follow CUDA's prototypes, and CUDA is idle while the memory is acquired.
    unsafe {
        cu!("cuInit", 0u32);
        cu!("cuDevicePrimaryCtxRetain", &raw mut context, 0i32);
        cu!("cuCtxSetCurrent", context);
        cu!(
            "cuMemCreate",
            &raw mut block,
            BYTES,
            properties.as_ptr(),
            0u64
        );
        cu!(
            "cuMemAddressReserve",
            &raw mut address,
            BYTES,
            0usize,
            0u64,
            0u64
        );
        cu!("cuMemMap", address, BYTES, 0usize, block, 0u64);
        cu!("cuMemSetAccess", address, BYTES, access.as_ptr(), 1usize);
        cu!("cuMemsetD32_v2", address, 7u32, seen.len());
        cu!("cuCtxSynchronize");
        cu!(
            "cuMemExportToShareableHandle",
            &raw mut fd,
            block,
            1u32,
            0u64
        );
        let handle = ExternalHandle::OpaqueFd(OwnedFd::from_raw_fd(fd));
        let mut shared = Foreign::<Buffer<u32>>::import_buffer(
            &fixture.context,
            MemFlags::READ_WRITE,
            handle,
            seen.len(),
        )?;
        let mut buffer = queue.acquire(&mut shared)?;
        assert!(queue.read_to_vec(&buffer)?.iter().all(|&word| word == 7));
        queue.fill(&mut buffer, 9)?;
        drop(buffer);
        cu!("cuCtxSetCurrent", context);
        cu!("cuMemcpyDtoH_v2", seen.as_mut_ptr(), address, BYTES);
    }
    assert!(seen.iter().all(|&word| word == 9));
    Ok(())
}
