//! Each profile has its faults, so that the tests of cl-hl under it prove something.

use std::ptr::{null, null_mut};

use cl_hl::cl_core::{Result, call, cl_sys::*, info};
use cl_tests::scripted::Profile;

use super::rig::*;

#[test]
fn apple_skips_a_fill_with_no_event() -> Result<()> {
    let (_driver, rig) = start(Profile::Apple.into());
    rig.fill(0, 1, &[])?;
    let (queue, buffer) = (rig.queue(0), rig.buffer.as_raw());
    unsafe { call::enqueue_fill_buffer(queue, buffer, [2_u8].as_ptr().cast(), 1, 0, 4, none())? };
    assert_eq!(rig.read(0, &[])?, [1; 4]);
    Ok(())
}

#[test]
fn intel_spoils_a_transfer_on_a_held_queue_unless_it_has_a_wait_list() -> Result<()> {
    let (driver, rig) = start(Profile::IntelGpu.into());
    let (queue, buffer, mut out) = (rig.queue(0), rig.buffer.as_raw(), [[0_u8; 4]; 2]);
    unsafe {
        let user_event = call::create_user_event(rig.context.as_raw())?;
        let first = rig.fill(1, 1, &[user_event.as_raw()])?;
        call::flush(rig.queue(1))?;
        let second = [rig.fill(0, 2, &[first.as_raw()])?];
        for (out, wait) in out.iter_mut().zip([&[][..], &[second[0].as_raw()]]) {
            let out = out.as_mut_ptr().cast();
            event_of(wait, |events| {
                call::enqueue_read_buffer(queue, buffer, false, 0, 4, out, events)
            })?;
        }
        call::set_user_event_status(user_event.as_raw(), CL_COMPLETE)?;
        call::finish(queue)?;
    }
    assert_eq!(out.map(|out| out == [2; 4]), [false, true]);
    assert_violations(&driver, &["no wait list"]);
    Ok(())
}

#[test]
fn intel_refuses_a_write_map_that_ends_where_another_starts() -> Result<()> {
    let (_driver, rig) = start(Profile::IntelGpu.into());
    let (queue, buffer) = (rig.queue(0), rig.buffer.as_raw());
    let map =
        |flags, at| unsafe { call::enqueue_map_buffer(queue, buffer, true, flags, at, 1, none()) };
    map(CL_MAP_WRITE, 1)?;
    map(CL_MAP_WRITE, 2)?;
    assert_eq!(
        map(CL_MAP_WRITE, 0).unwrap_err().code(),
        Some(CL_INVALID_OPERATION)
    );
    map(CL_MAP_READ, 0).map(drop)
}

#[test]
fn intel_copies_nothing_for_a_second_map_of_shared_memory() -> Result<()> {
    let (_driver, rig) = start(Profile::IntelGpu.into());
    let queue = rig.queue(0);
    unsafe {
        let shared = call::svm_alloc(rig.context.as_raw(), 0, 2, 0)?;
        call::enqueue_svm_mem_fill(queue, shared, [7_u8].as_ptr().cast(), 1, 2, none())?;
        for size in [1, 2] {
            call::enqueue_svm_map(queue, true, CL_MAP_READ, shared, size, none())?;
        }
        assert_eq!(
            shared.cast::<[u8; 2]>().read().map(|byte| byte == 7),
            [true, false]
        );
    }
    Ok(())
}

#[test]
fn intel_invents_the_parameters_of_a_binary() -> Result<()> {
    let (driver, rig) = start(Profile::IntelGpu.into());
    let binary = b"scripted binary\nkernel void peek(global int* data) {}";
    unsafe {
        let program = call::create_program_with_binary(
            rig.context.as_raw(),
            &[driver.device(0)],
            &binary.len(),
            &mut binary.as_ptr(),
            null_mut(),
        )?;
        call::build_program(program.as_raw(), &[], null(), None, null_mut())?;
        let kernel = call::create_kernel(program.as_raw(), c"peek".as_ptr())?;
        assert_eq!(
            info::kernel_arg::type_name(kernel.as_raw(), 0)?,
            "__opaque_ptr;8"
        );
    }
    Ok(())
}

#[test]
fn rocm_shows_a_failure_only_in_the_commands_own_event() -> Result<()> {
    let (driver, rig) = start(Profile::Rocm.into());
    driver.fail_command(CL_COMMAND_FILL_BUFFER, -5);
    driver.fail_command(CL_COMMAND_READ_BUFFER, -5);
    let failed = rig.fill(0, 1, &[])?;
    let behind = rig.fill(0, 2, &[failed.as_raw()])?;
    assert_eq!(rig.read(0, &[])?, [0; 4], "nothing was read");
    assert_eq!([status(&failed), status(&behind)], [-5, CL_COMPLETE]);
    Ok(())
}

#[test]
fn clvk_refuses_a_null_buffer_and_forgets_a_second_map() -> Result<()> {
    let (driver, rig) = start(Profile::Clvk.into());
    let (queue, buffer, kernel) = (rig.queue(0), rig.buffer.as_raw(), rig.kernel(&driver)?);
    unsafe {
        let no_buffer: cl_mem = null_mut();
        for value in [null(), (&raw const no_buffer).cast()] {
            assert!(call::set_kernel_arg(kernel.as_raw(), 0, size_of::<cl_mem>(), value).is_err());
        }
        let map =
            |size| call::enqueue_map_buffer(queue, buffer, true, CL_MAP_READ, 0, size, none());
        for address in [map(1)?, map(2)?] {
            call::enqueue_unmap_mem_object(queue, buffer, address, none())?;
        }
        call::finish(queue)?;
    }
    assert_violations(&driver, &["mapped twice"]);
    Ok(())
}
