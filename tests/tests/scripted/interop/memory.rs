//! Objects of other APIs, and their guards.

use std::{mem, ptr::without_provenance_mut as handle};

use cl_hl::{
    cl_core::{call, cl_sys::*},
    pixel::Unorm,
    *,
};
use cl_tests::{
    refused,
    scripted::{Driver, sweep},
};

use super::{
    config, device,
    extensions::{ACQUIRED, BYTES, GIVEN},
    queues,
};

const FLAGS: MemFlags = MemFlags::READ_WRITE;
const GL: GlContext = GlContext::Egl {
    display: handle(2),
    context: handle(1),
};

fn gl_queues(driver: &Driver) -> Result<[Queue; 2]> {
    // SAFETY: the scripted driver only keeps the handles.
    queues(unsafe { Context::builder(&[device(driver, 0)?]).share_gl(GL) }?.build()?)
}

fn gl_buffer(queue: &Queue) -> Result<Foreign<Buffer<u8>>> {
    // SAFETY: the scripted object has no other user.
    unsafe { Foreign::from_gl_buffer(queue.context(), FLAGS, 3) }
}

fn acquired() -> usize {
    ACQUIRED.with_borrow(|objects| objects.len())
}

#[test]
fn a_gl_context_is_named_to_the_driver_and_finds_its_devices() -> Result<()> {
    let driver = Driver::new(config());
    let [queue, _] = gl_queues(&driver)?;
    assert_eq!(
        queue.context().properties()?[2..],
        [CL_GL_CONTEXT_KHR, 1, CL_EGL_DISPLAY_KHR, 2, 0]
    );
    let platform = queue.device().platform();
    // SAFETY: the scripted driver does not follow the handles.
    let found = unsafe { (platform.gl_devices(GL)?, platform.current_gl_device(GL)?) };
    assert_eq!(found, (vec![queue.device().clone()], None));
    refused(
        gl_buffer(&Queue::new(&Context::new(queue.device())?)?),
        &["share_gl"],
    );
    assert!(!driver.calls().contains(&"clCreateFromGLBuffer"));
    Ok(())
}

#[test]
fn dropping_a_guard_releases_after_the_commands_of_every_queue() -> Result<()> {
    let driver = Driver::new(config());
    driver.kernel("f", |_| {});
    let [first, second] = gl_queues(&driver)?;
    let mut shared = gl_buffer(&first)?;
    assert_eq!((shared.gl_object_info()?.name, shared.size()?), (77, BYTES));
    let mut buffer = first.acquire(&mut shared)?;
    assert_eq!(
        (acquired(), second.read_to_vec(&buffer)?),
        (1, vec![3; BYTES])
    );
    let mut kernel =
        Program::build(first.context(), "kernel void f(global uchar* x) {}")?.kernel("f")?;
    // SAFETY: the kernel does nothing.
    let launched = unsafe {
        kernel.launch(&first, 1, (&*buffer,))?;
        kernel.launch(&second.after(&[]), 1, (&mut buffer,))?
    };
    drop(buffer);
    assert_eq!((acquired(), driver.pending_commands()), (0, 0));
    assert_eq!(launched.status()?, ExecutionStatus::Complete);
    Ok(())
}

#[test]
fn a_forgotten_guard_is_released_by_the_next_acquire_or_the_drop() -> Result<()> {
    let driver = Driver::new(config());
    let [first, second] = gl_queues(&driver)?;
    let mut shared = gl_buffer(&first)?;
    mem::forget(first.acquire(&mut shared)?);
    mem::forget(second.acquire(&mut shared)?);
    assert_eq!(acquired(), 1);
    drop((shared, first, second));
    assert_eq!(acquired(), 0);
    driver.assert_clean();
    Ok(())
}

#[test]
fn a_refused_acquire_gives_no_guard_and_a_refused_release_is_made_up_for() -> Result<()> {
    let driver = Driver::new(config());
    let [queue, _] = gl_queues(&driver)?;
    let mut shared = gl_buffer(&queue)?;
    refused(
        gl_queues(&driver)?[0].acquire(&mut shared),
        &["another context"],
    );
    driver.fail_call("clEnqueueAcquireGLObjects", CL_INVALID_GL_OBJECT);
    refused(queue.acquire(&mut shared), &["CL_INVALID_GL_OBJECT"]);
    driver.fail_call("clEnqueueReleaseGLObjects", CL_INVALID_GL_OBJECT);
    refused(
        queue.acquire(&mut shared)?.release(),
        &["clEnqueueReleaseGLObjects"],
    );
    assert_eq!(acquired(), 0);
    Ok(())
}

#[test]
fn textures_renderbuffers_and_egl_images_are_typed_images() -> Result<()> {
    let driver = Driver::new(config());
    let [queue, _] = gl_queues(&driver)?;
    let context = queue.context();
    // SAFETY: the scripted objects have no other user.
    let images: [Foreign<Image<Rgba8>>; 3] = unsafe {
        refused(
            Foreign::<Image<f32>>::from_gl_renderbuffer(context, FLAGS, 1),
            &["UnormInt8", "f32"],
        );
        [
            Foreign::from_gl_texture(context, FLAGS, 0x0de1, 2, 1)?,
            Foreign::from_gl_renderbuffer(context, FLAGS, 2)?,
            Foreign::from_egl_image(context, FLAGS, handle(9), handle(3))?,
        ]
    };
    assert_eq!(
        (images[0].gl_texture_target()?, images[0].gl_mipmap_level()?),
        (0x0de1, 2)
    );
    refused(images[2].gl_texture_target(), &["GL object"]);
    refused(images[2].gl_object_info(), &["GL object"]);
    for (name, mut shared) in (1..).zip(images) {
        let mut image = queue.acquire(&mut shared)?;
        queue.fill_image(&mut image.region_mut([0], [1])?, Unorm([9; 4]))?;
        assert_eq!(
            queue.read_image_to_vec(&image)?,
            [9, name, name, name].map(|byte| Unorm([byte; 4]))
        );
    }
    assert!(driver.calls().contains(&"clEnqueueReleaseEGLObjectsKHR"));
    Ok(())
}

#[test]
fn a_gl_texture_of_any_format_is_read_as_bytes() -> Result<()> {
    let driver = Driver::new(config());
    let [queue, _] = gl_queues(&driver)?;
    // SAFETY: the scripted object has no other user.
    let mut shared =
        unsafe { Foreign::from_gl_texture_untyped(queue.context(), FLAGS, 0x0de1, 0, 5) }?;
    shared.gl_object_info()?;
    let image = queue.acquire(&mut shared)?;
    assert_eq!(image.format()?, Rgba8::FORMAT);
    assert_eq!(queue.read_image_to_vec(&image)?, [5; 16]);
    Ok(())
}

#[test]
fn an_adopted_object_is_acquired_and_released_through_its_own_api() -> Result<()> {
    let driver = Driver::new(config());
    let [queue, _] = gl_queues(&driver)?;
    for (api, objects) in [
        (ForeignApi::Gl, "GLObjects"),
        (ForeignApi::Egl, "EGLObjectsKHR"),
        (ForeignApi::ExternalMemory, "ExternalMemObjectsKHR"),
        (ForeignApi::D3d9, "DX9MediaSurfacesKHR"),
        (ForeignApi::D3d10, "D3D10ObjectsKHR"),
        (ForeignApi::D3d11, "D3D11ObjectsKHR"),
        (ForeignApi::VaApi, "VA_APIMediaSurfacesINTEL"),
    ] {
        let theirs = gl_buffer(&queue)?;
        // SAFETY: the scripted driver takes any object for one of any API, and `theirs` is idle.
        let mut shared =
            unsafe { Foreign::adopt(Buffer::<u8>::from_raw_retained(theirs.get())?, api) }?;
        let before = driver.calls().len();
        assert_eq!(queue.read_to_vec(&queue.acquire(&mut shared)?)?, [3; BYTES]);
        let mut calls = driver.calls().split_off(before);
        calls.retain(|call| {
            call.starts_with("clEnqueueAcquire") || call.starts_with("clEnqueueRelease")
        });
        assert_eq!(
            calls,
            ["Acquire", "Release"].map(|verb| format!("clEnqueue{verb}{objects}"))
        );
    }
    Ok(())
}

#[test]
fn an_acquire_waits_for_a_fence() -> Result<()> {
    let driver = Driver::new(config());
    let [queue, _] = gl_queues(&driver)?;
    let mut shared = gl_buffer(&queue)?;
    // SAFETY: the scripted driver only keeps the handles.
    let fences = unsafe {
        let gl = Event::from_gl_sync(queue.context(), handle(4))?;
        assert_eq!(GIVEN.take(), [4]);
        [
            gl,
            Event::from_egl_sync(queue.context(), handle(5), handle(6))?,
        ]
    };
    assert_eq!(GIVEN.take(), [6, 5]);
    let released = queue.after(&fences).acquire(&mut shared)?.release()?;
    for fence in &fences {
        driver.run();
        assert_ne!(released.status()?, ExecutionStatus::Complete);
        // SAFETY: a scripted fence is a user event.
        unsafe { call::set_user_event_status(fence.as_raw(), CL_COMPLETE) }?;
    }
    released.wait()
}

#[cfg(unix)]
#[test]
fn a_descriptor_goes_to_the_driver_or_comes_back() -> Result<()> {
    use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
    let driver = Driver::new(config());
    let [queue, _] = queues(Context::new(&device(&driver, 0)?)?)?;
    // SAFETY: the scripted driver only keeps the handle.
    let import = |handle| unsafe {
        Foreign::<Buffer<u32>>::import_buffer(queue.context(), FLAGS, handle, 4)
    };
    refused(import(ExternalHandle::SyncFd(None)), &["SyncFd", "Memory"]);
    refused(
        import(ExternalHandle::DmaBuf(super::descriptor().0)),
        &["2067", "2060"],
    );

    let (fd, is_open) = super::descriptor();
    let number = fd.as_raw_fd();
    driver.fail_call("clCreateBufferWithProperties", CL_INVALID_PROPERTY);
    let kept = import(ExternalHandle::OpaqueFd(fd))
        .unwrap_err()
        .value
        .unwrap();
    let mut shared = import(kept)?;
    assert_eq!(
        shared.properties()?,
        [
            CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR.into(),
            number as u64,
            0
        ]
    );
    queue.fill(&mut queue.acquire(&mut shared)?, 5)?;
    assert_eq!(queue.read_to_vec(&queue.acquire(&mut shared)?)?, [5; 4]);
    drop(shared);
    assert!(is_open());
    // SAFETY: the descriptor is the driver's to close, and the scripted one leaves that to us.
    drop(unsafe { OwnedFd::from_raw_fd(number) });
    Ok(())
}

#[test]
fn every_call_of_sharing_memory_may_fail() {
    sweep("sharing memory", config(), |driver| {
        let [first, second] = gl_queues(driver)?;
        let mut shared = gl_buffer(&first)?;
        let mut buffer = first.acquire(&mut shared)?;
        second.fill(&mut buffer, 8)?;
        assert_eq!(first.read_to_vec(&buffer)?, [8; BYTES]);
        buffer.release()?.wait()?;

        let handle = ExternalHandle::Other {
            kind: CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KHR,
            value: 1,
        };
        // SAFETY: the scripted driver only keeps the handle.
        let mut shared =
            unsafe { Foreign::import_image(first.context(), FLAGS, handle, [2, 1], [0; 2]) }?;
        let mut image = second.acquire(&mut shared)?;
        first.write_image(&mut image, &[1u32, 2])?;
        assert_eq!(second.read_image_to_vec(&image)?, [1, 2]);
        Ok::<_, Error>(())
    });
}
