//! The errors of sharing on a runtime that has none.

use std::ptr::null_mut;

use cl_hl::*;
use cl_tests::{Feature, offers, refused, setup};

#[test]
fn sharing_is_refused_before_the_driver_is_called() -> Result<()> {
    let fixture = setup();
    let (context, flags) = (&fixture.context, MemFlags::READ_WRITE);
    let lacks = |name| !fixture.device.has_extension(name);
    let gl = if lacks("cl_khr_gl_sharing") {
        "cl_khr_gl_sharing"
    } else {
        "share_gl"
    };
    let handle = || ExternalHandle::Other {
        kind: 0x7777,
        value: 0,
    };
    // SAFETY: each call is refused before it looks at a handle.
    unsafe {
        refused(
            Foreign::<Buffer<u8>>::from_gl_buffer(context, flags, 1),
            &[gl],
        );
        refused(
            Foreign::<Image<Rgba8>>::from_gl_texture(context, flags, 0x0de1, 0, 1),
            &[gl],
        );
        refused(
            Foreign::<Image<Rgba8>>::from_gl_renderbuffer(context, flags, 1),
            &[gl],
        );
        refused(Event::from_gl_sync(context, null_mut()), &["gl"]);
        refused(
            Foreign::<Buffer<u8>>::import_buffer(context, flags, handle(), 1),
            &["does not support"],
        );
        refused(
            ExternalSemaphore::import(&fixture.queue, handle()),
            &["does not support"],
        );
        // No test here shares with a real GL context, so only the absence is recorded.
        if lacks("cl_khr_gl_sharing") && !offers(Feature::GlSharing, false) {
            let gl = GlContext::Cgl {
                share_group: null_mut(),
            };
            refused(
                Context::builder(context.devices()).share_gl(gl),
                &["cl_khr_gl_sharing"],
            );
        }
        let direct3d = if lacks("cl_khr_d3d11_sharing") {
            "cl_khr_d3d11_sharing"
        } else {
            "share_d3d11"
        };
        refused(
            Foreign::<Buffer<u8>>::from_d3d11_buffer(context, flags, null_mut()),
            &[direct3d],
        );
        if lacks("cl_intel_va_api_media_sharing") {
            let buffer = Buffer::<u8>::zeroed(&fixture.queue, 1)?;
            refused(
                Foreign::adopt(buffer, ForeignApi::VaApi),
                &["cl_intel_va_api_media_sharing"],
            );
        }
        if lacks("cl_khr_egl_image") {
            refused(
                Foreign::<Image<Rgba8>>::from_egl_image(context, flags, null_mut(), null_mut()),
                &["cl_khr_egl_image"],
            );
        }
        if lacks("cl_khr_egl_event") {
            refused(
                Event::from_egl_sync(context, null_mut(), null_mut()),
                &["cl_khr_egl_event"],
            );
        }
    }
    Ok(())
}

#[test]
fn interop_types_are_send_and_sync() {
    fn both<T: Send + Sync>() {}
    both::<(
        Semaphore,
        ExternalSemaphore,
        ExternalHandle,
        SemaphoreHandleType,
    )>();
    both::<(
        Foreign<Buffer<u8>>,
        Foreign<Image<Rgba8>>,
        Acquired<Buffer<u8>>,
    )>();
}
