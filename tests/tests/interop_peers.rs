//! Sharing memory with a real CUDA and a real GL, on a machine that has them.

#![cfg(target_os = "linux")]

use std::{
    ffi::c_void,
    os::fd::{FromRawFd, OwnedFd},
    ptr::null_mut,
};

use cl_hl::{pixel::Unorm, *};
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
    // SAFETY: the libraries of CUDA and EGL may be loaded at any time.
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

/// Makes a GL context current on the first device that EGL lists, with no window.
///
/// # Safety
/// `gl` finds EGL's functions.
unsafe fn headless(gl: &impl Fn(&str) -> Ptr) -> Option<GlContext> {
    const PLATFORM_DEVICE: u32 = 0x313f;
    const OPENGL_API: u32 = 0x30a2;
    let (mut device, mut count, none) = (null_mut::<c_void>(), 0i32, null_mut::<c_void>());
    // SAFETY: the calls follow EGL's prototypes.
    unsafe {
        (c!(gl("eglQueryDevicesEXT"), 1i32, &raw mut device, &raw mut count => u32) == 1
            && count == 1)
            .then_some(())?;
        let display = c!(gl("eglGetPlatformDisplayEXT"), PLATFORM_DEVICE, device, none => Ptr);
        (c!(gl("eglInitialize"), display, none, none => u32) == 1).then_some(())?;
        c!(gl("eglBindAPI"), OPENGL_API => u32);
        let context = c!(gl("eglCreateContext"), display, none, none, none => Ptr);
        (!context.is_null() && c!(gl("eglMakeCurrent"), display, none, none, context => u32) == 1)
            .then_some(GlContext::Egl { display, context })
    }
}

#[test]
fn a_gl_buffer_and_texture_are_read_and_written() -> Result<()> {
    const ARRAY_BUFFER: u32 = 0x8892;
    const DYNAMIC_DRAW: u32 = 0x88e8;
    const TEXTURE_2D: u32 = 0x0de1;
    const RGBA8: u32 = 0x8058;
    const RGBA: u32 = 0x1908;
    const UNSIGNED_BYTE: u32 = 0x1401;
    let fixture = setup();
    let egl = open("libEGL.so.1").filter(|_| fixture.device.has_extension("cl_khr_gl_sharing"));
    let gl = |name: &str| {
        let name = std::ffi::CString::new(name).unwrap();
        // SAFETY: the call follows EGL's prototype.
        unsafe { c!(egl.as_ref().unwrap()("eglGetProcAddress"), name.as_ptr() => Ptr) }
    };
    // SAFETY: `gl` asks EGL.
    let current = egl.as_ref().and_then(|_| unsafe { headless(&gl) });
    if !offers(Feature::GlSharing, current.is_some()) {
        return Ok(());
    }
    let (current, flags) = (current.unwrap(), MemFlags::READ_WRITE);
    let (mut buffer, mut texture, mut words, mut pixels) =
        (0u32, 0u32, [1u32, 2, 3, 4], [[5u8; 4]; 4]);
    // SAFETY: the calls follow GL's prototypes. Its context is never destroyed, and is idle while
    // an object is acquired.
    unsafe {
        assert!(
            fixture
                .device
                .platform()
                .gl_devices(current)?
                .contains(&fixture.device)
        );
        let context = Context::builder(fixture.context.devices())
            .share_gl(current)?
            .build()?;
        let queue = Queue::new(&context)?;
        c!(gl("glGenBuffers"), 1i32, &raw mut buffer => ());
        c!(gl("glBindBuffer"), ARRAY_BUFFER, buffer => ());
        c!(gl("glBufferData"), ARRAY_BUFFER, 16isize, words.as_ptr(), DYNAMIC_DRAW => ());
        c!(gl("glGenTextures"), 1i32, &raw mut texture => ());
        c!(gl("glBindTexture"), TEXTURE_2D, texture => ());
        c!(gl("glTexStorage2D"), TEXTURE_2D, 1i32, RGBA8, 2i32, 2i32 => ());
        c!(gl("glTexSubImage2D"), TEXTURE_2D, 0i32, 0i32, 0i32, 2i32, 2i32, RGBA, UNSIGNED_BYTE, pixels.as_ptr() => ());
        c!(gl("glFinish") => ());

        let mut shared = Foreign::<Buffer<u32>>::from_gl_buffer(&context, flags, buffer)?;
        assert_eq!(shared.gl_object_info()?.name, buffer);
        let mut acquired = queue.acquire(&mut shared)?;
        assert_eq!(queue.read_to_vec(&acquired)?, words);
        queue.fill(&mut acquired, 9)?;
        drop(acquired);
        c!(gl("glGetBufferSubData"), ARRAY_BUFFER, 0isize, 16isize, words.as_mut_ptr() => ());

        let mut shared =
            Foreign::<Image<Rgba8>>::from_gl_texture(&context, flags, TEXTURE_2D, 0, texture)?;
        assert_eq!(
            (shared.gl_texture_target()?, shared.gl_mipmap_level()?),
            (TEXTURE_2D, 0)
        );
        let mut acquired = queue.acquire(&mut shared)?;
        assert_eq!(queue.read_image_to_vec(&acquired)?, pixels.map(Unorm));
        queue.fill_image(&mut acquired, Unorm([8; 4]))?;
        acquired.release()?.wait()?;
        c!(gl("glGetTexImage"), TEXTURE_2D, 0i32, RGBA, UNSIGNED_BYTE, pixels.as_mut_ptr() => ());
    }
    assert_eq!((words, pixels), ([9; 4], [[8; 4]; 4]));
    Ok(())
}
