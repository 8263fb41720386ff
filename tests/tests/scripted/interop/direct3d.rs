//! Direct3D 11 buffers and textures.

use std::ptr::without_provenance_mut as handle;

use cl_hl::{cl_core::cl_sys::*, pixel::Unorm, *};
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

fn d3d_queues(driver: &Driver) -> Result<[Queue; 2]> {
    // SAFETY: the scripted driver only keeps the handle.
    queues(unsafe { Context::builder(&[device(driver, 0)?]).share_d3d11(handle(7)) }?.build()?)
}

fn buffer(context: &Context) -> Result<Foreign<Buffer<u8>>> {
    // SAFETY: the scripted object has no other user.
    unsafe { Foreign::from_d3d11_buffer(context, FLAGS, handle(3)) }
}

#[test]
fn a_direct3d_device_is_named_to_the_driver_and_finds_its_devices() -> Result<()> {
    let driver = Driver::new(config());
    let [queue, _] = d3d_queues(&driver)?;
    assert_eq!(
        queue.context().properties()?[2..],
        [CL_CONTEXT_D3D11_DEVICE_KHR as isize, 7, 0]
    );
    // SAFETY: the scripted driver does not follow the handle.
    let list = || unsafe { queue.device().platform().d3d11_devices(handle(7)) };
    assert_eq!(list()?, [queue.device().clone()]);
    assert_eq!(
        GIVEN.take(),
        [CL_D3D11_DEVICE_KHR, 7, CL_PREFERRED_DEVICES_FOR_D3D11_KHR].map(i64::from)
    );
    driver.fail_call("clGetDeviceIDsFromD3D11KHR", CL_DEVICE_NOT_FOUND);
    assert_eq!(list()?, []);
    driver.fail_call("clGetDeviceIDsFromD3D11KHR", CL_INVALID_VALUE);
    refused(list(), &["clGetDeviceIDsFromD3D11KHR"]);
    Ok(())
}

#[test]
fn a_resource_is_refused_without_a_sharing_context_or_with_the_drivers_reason() -> Result<()> {
    let driver = Driver::new(config());
    let [queue, _] = d3d_queues(&driver)?;
    refused(buffer(&Context::new(queue.device())?), &["share_d3d11"]);
    assert!(!driver.calls().contains(&"clCreateFromD3D11BufferKHR"));
    driver.fail_call("clCreateFromD3D11BufferKHR", CL_INVALID_D3D11_RESOURCE_KHR);
    refused(
        buffer(queue.context()),
        &["CL_INVALID_D3D11_RESOURCE_KHR", "0x3", "READ_WRITE"],
    );
    Ok(())
}

#[test]
fn direct3d_textures_are_typed_images() -> Result<()> {
    let driver = Driver::new(config());
    let [queue, _] = d3d_queues(&driver)?;
    let context = queue.context();
    // SAFETY: the scripted objects have no other user.
    let images: [Foreign<Image<Rgba8>>; 2] = unsafe {
        refused(
            Foreign::<Image<f32>>::from_d3d11_texture_2d(context, FLAGS, handle(1), 0),
            &["UnormInt8", "f32"],
        );
        let flat = Foreign::from_d3d11_texture_2d(context, FLAGS, handle(1), 4)?;
        assert_eq!(GIVEN.take(), [2, 4]);
        [
            flat,
            Foreign::from_d3d11_texture_3d(context, FLAGS, handle(2), 5)?,
        ]
    };
    assert_eq!(GIVEN.take(), [3, 5]);
    for (name, mut shared) in (1..).zip(images) {
        let image = queue.acquire(&mut shared)?;
        assert_eq!(queue.read_image_to_vec(&image)?, [Unorm([name; 4]); 4]);
    }
    assert!(driver.calls().contains(&"clEnqueueReleaseD3D11ObjectsKHR"));
    assert!(ACQUIRED.take().is_empty());
    Ok(())
}

#[test]
fn a_direct3d_texture_of_any_format_is_read_and_written_as_bytes() -> Result<()> {
    let driver = Driver::new(config());
    let [queue, _] = d3d_queues(&driver)?;
    // SAFETY: the scripted object has no other user.
    let mut shared =
        unsafe { Foreign::from_d3d11_texture_2d_untyped(queue.context(), FLAGS, handle(1), 0) }?;
    let mut image = queue.acquire(&mut shared)?;
    assert_eq!(image.pixel_size(), 4);
    queue.write_image(&mut image.region_mut([1, 1], [1, 1])?, &[9; 4])?;
    assert_eq!(queue.read_image_to_vec(&image)?[10..], [1, 1, 9, 9, 9, 9]);
    Ok(())
}

#[test]
fn every_call_of_sharing_with_direct3d_may_fail() {
    sweep("sharing with Direct3D", config(), |driver| {
        let [first, second] = d3d_queues(driver)?;
        let mut shared = buffer(first.context())?;
        let mut buffer = first.acquire(&mut shared)?;
        assert_eq!(second.read_to_vec(&buffer)?, [3; BYTES]);
        second.fill(&mut buffer, 8)?;
        buffer.release()?.wait()?;
        // SAFETY: the scripted object has no other user.
        let mut shared =
            unsafe { Foreign::from_d3d11_texture_2d(first.context(), FLAGS, handle(1), 0) }?;
        second.fill_image(&mut first.acquire(&mut shared)?, Unorm([9u8; 4]))
    });
}
