//! The sharing extensions, made of the scripted driver's core calls. Misuse aborts the test.

#![allow(non_snake_case, reason = "entry points have their C names")]

use std::{cell::RefCell, collections::BTreeSet, ffi::c_void, ptr::null_mut, slice};

use cl_hl::cl_core::{self, Events, Owned, call, cl_sys::*};
use cl_tests::scripted::{Driver, extension_call};

type Ptr = *mut c_void;

/// Every GL, EGL and Direct3D object has this many bytes, each of which is its name.
pub(crate) const BYTES: usize = 16;

thread_local! {
    /// The objects that are acquired.
    pub(crate) static ACQUIRED: RefCell<BTreeSet<cl_mem>> = const { RefCell::new(BTreeSet::new()) };
    /// The descriptors and values that calls were given.
    pub(crate) static GIVEN: RefCell<Vec<i64>> = const { RefCell::new(Vec::new()) };
}

/// Logs the call, which may be made to fail, and runs `body`.
fn serve<H, R>(
    name: &'static str,
    handle: *mut H,
    body: impl FnOnce() -> cl_core::Result<R>,
) -> Result<R, cl_int> {
    extension_call(name, handle)?;
    body().map_err(|error| error.code().unwrap_or(CL_INVALID_VALUE))
}

fn status(outcome: Result<(), cl_int>) -> cl_int {
    outcome.err().unwrap_or(CL_SUCCESS)
}

fn made<T>(error: &mut cl_int, outcome: Result<*mut T, cl_int>) -> *mut T {
    *error = status(outcome.map(drop));
    outcome.unwrap_or(null_mut())
}

/// Answers a query.
///
/// # Safety
/// `value` is null or has room for `room` bytes.
unsafe fn reply<T>(
    answer: &[T],
    room: usize,
    value: Ptr,
    size: Option<&mut usize>,
) -> cl_core::Result<()> {
    size.into_iter()
        .for_each(|size| *size = size_of_val(answer));
    if !value.is_null() {
        assert!(room >= size_of_val(answer));
        // SAFETY: there is room.
        unsafe { value.copy_from(answer.as_ptr().cast(), size_of_val(answer)) };
    }
    Ok(())
}

/// # Safety
/// `list` has `count` events.
unsafe fn waits<'a>(count: u32, list: *const cl_event) -> &'a [cl_event] {
    if count == 0 {
        &[]
    } else {
        // SAFETY: the list has that many events.
        unsafe { slice::from_raw_parts(list, count as usize) }
    }
}

/// # Safety
/// The context is live.
unsafe fn object(
    context: cl_context,
    flags: u64,
    name: u8,
    is_image: bool,
) -> cl_core::Result<cl_mem> {
    let (mut bytes, flags) = ([name; BYTES], flags | CL_MEM_COPY_HOST_PTR);
    let format = cl_image_format {
        image_channel_order: CL_RGBA,
        image_channel_data_type: CL_UNORM_INT8,
    };
    let shape = cl_image_desc {
        image_type: CL_MEM_OBJECT_IMAGE2D,
        image_width: 2,
        image_height: 2,
        ..Default::default()
    };
    let host = bytes.as_mut_ptr().cast();
    // SAFETY: `bytes` is as long as either object.
    let handle = unsafe {
        if is_image {
            call::create_image(context, flags, &format, &shape, host)
        } else {
            call::create_buffer(context, flags, BYTES, host)
        }
    };
    handle.map(Owned::into_raw)
}

struct Semaphore {
    context: cl_context,
    properties: Vec<u64>,
    references: u32,
    signal: Option<Owned<cl_event>>,
}

/// Defines the entry points, whose bodies rely on the caller keeping their rules, and `install`.
macro_rules! entry_points {
    ($(fn $name:ident($($parameter:ident: $type:ty),*) -> $result:ty $body:block)*) => {
        $(
            #[allow(unused_unsafe, reason = "some bodies need none")]
            // SAFETY: the caller keeps the rules of the entry point.
            unsafe extern "system" fn $name($($parameter: $type),*) -> $result { unsafe { $body } }
        )*

        fn install_others(driver: &Driver) {
            // SAFETY: each function has its namesake's signature.
            $(unsafe { driver.extension(stringify!($name), $name as _) };)*
        }
    };
}

entry_points! {
    fn clCreateFromGLBuffer(context: cl_context, flags: u64, name: u32, error: &mut cl_int) -> cl_mem {
        made(error, serve("clCreateFromGLBuffer", context, || object(context, flags, name as u8, false)))
    }
    fn clCreateFromGLTexture(context: cl_context, flags: u64, target: u32, level: i32, name: u32, error: &mut cl_int) -> cl_mem {
        GIVEN.set(vec![target.into(), level.into()]);
        made(error, serve("clCreateFromGLTexture", context, || object(context, flags, name as u8, true)))
    }
    fn clCreateFromGLRenderbuffer(context: cl_context, flags: u64, name: u32, error: &mut cl_int) -> cl_mem {
        made(error, serve("clCreateFromGLRenderbuffer", context, || object(context, flags, name as u8, true)))
    }
    fn clCreateFromEGLImageKHR(context: cl_context, _display: Ptr, image: Ptr, flags: u64, _list: Ptr, error: &mut cl_int) -> cl_mem {
        made(error, serve("clCreateFromEGLImageKHR", context, || object(context, flags, image.addr() as u8, true)))
    }
    fn clCreateFromD3D11BufferKHR(context: cl_context, flags: u64, buffer: Ptr, error: &mut cl_int) -> cl_mem {
        made(error, serve("clCreateFromD3D11BufferKHR", context, || object(context, flags, buffer.addr() as u8, false)))
    }
    fn clCreateFromD3D11Texture2DKHR(context: cl_context, flags: u64, texture: Ptr, subresource: u32, error: &mut cl_int) -> cl_mem {
        GIVEN.set(vec![2, subresource.into()]);
        made(error, serve("clCreateFromD3D11Texture2DKHR", context, || object(context, flags, texture.addr() as u8, true)))
    }
    fn clCreateFromD3D11Texture3DKHR(context: cl_context, flags: u64, texture: Ptr, subresource: u32, error: &mut cl_int) -> cl_mem {
        GIVEN.set(vec![3, subresource.into()]);
        made(error, serve("clCreateFromD3D11Texture3DKHR", context, || object(context, flags, texture.addr() as u8, true)))
    }
    fn clGetDeviceIDsFromD3D11KHR(platform: cl_platform_id, source: u32, device: Ptr, set: u32, room: u32, found: *mut cl_device_id, count: *mut u32) -> cl_int {
        GIVEN.set(vec![source.into(), device.addr() as i64, set.into()]);
        status(serve("clGetDeviceIDsFromD3D11KHR", platform, || call::get_device_ids(platform, CL_DEVICE_TYPE_ALL, room, found, count)))
    }
    fn clGetGLObjectInfo(object: cl_mem, kind: &mut u32, name: &mut u32) -> cl_int {
        (*kind, *name) = (CL_GL_OBJECT_BUFFER, 77);
        status(extension_call("clGetGLObjectInfo", object))
    }
    fn clGetGLTextureInfo(object: cl_mem, param: u32, room: usize, value: Ptr, size: Option<&mut usize>) -> cl_int {
        let answer = GIVEN.with_borrow(|given| given[usize::from(param == CL_GL_MIPMAP_LEVEL)] as i32);
        status(serve("clGetGLTextureInfo", object, || reply(&[answer], room, value, size)))
    }
    fn clGetGLContextInfoKHR(list: &[isize; 4], param: u32, room: usize, value: Ptr, size: Option<&mut usize>) -> cl_int {
        assert_eq!((list[0], list[2]), (CL_CONTEXT_PLATFORM, CL_GL_CONTEXT_KHR));
        let (platform, mut device) = (list[1] as cl_platform_id, null_mut());
        status(serve("clGetGLContextInfoKHR", platform, || {
            call::get_device_ids(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut())?;
            reply(&[device][..usize::from(param == CL_DEVICES_FOR_GL_CONTEXT_KHR)], room, value, size)
        }))
    }
    fn clCreateEventFromGLsyncKHR(context: cl_context, sync: Ptr, error: &mut cl_int) -> cl_event {
        GIVEN.set(vec![sync.addr() as i64]);
        made(error, serve("clCreateEventFromGLsyncKHR", context, || call::create_user_event(context).map(Owned::into_raw)))
    }
    fn clCreateEventFromEGLSyncKHR(context: cl_context, sync: Ptr, display: Ptr, error: &mut cl_int) -> cl_event {
        GIVEN.set(vec![sync.addr() as i64, display.addr() as i64]);
        made(error, serve("clCreateEventFromEGLSyncKHR", context, || call::create_user_event(context).map(Owned::into_raw)))
    }
    fn clCreateSemaphoreWithPropertiesKHR(context: cl_context, list: *const u64, error: &mut cl_int) -> *mut Semaphore {
        let mut len = 0;
        while *list.add(len) != 0 {
            let is_list = [0x203f, 0x2051, 0x2053].contains(&*list.add(len));
            len += 2 + usize::from(is_list);
        }
        let properties = slice::from_raw_parts(list, len + 1).to_vec();
        let semaphore = Semaphore { context, properties, references: 1, signal: None };
        made(error, serve("clCreateSemaphoreWithPropertiesKHR", context, || Ok(Box::into_raw(Box::new(semaphore)))))
    }
    fn clRetainSemaphoreKHR(it: &mut Semaphore) -> cl_int {
        status(extension_call("clRetainSemaphoreKHR", it.context).map(|()| it.references += 1))
    }
    fn clReleaseSemaphoreKHR(it: *mut Semaphore) -> cl_int {
        let outcome = extension_call("clReleaseSemaphoreKHR", (*it).context);
        (*it).references -= 1;
        if (*it).references == 0 {
            drop(Box::from_raw(it));
        }
        status(outcome)
    }
    fn clGetSemaphoreInfoKHR(it: &Semaphore, param: u32, room: usize, value: Ptr, size: Option<&mut usize>) -> cl_int {
        status(serve("clGetSemaphoreInfoKHR", it.context, || match param {
            CL_SEMAPHORE_REFERENCE_COUNT_KHR => reply(&[it.references], room, value, size),
            CL_SEMAPHORE_PAYLOAD_KHR => reply(&[u64::from(it.signal.is_some())], room, value, size),
            _ => reply(&it.properties, room, value, size),
        }))
    }
    fn clEnqueueSignalSemaphoresKHR(queue: cl_command_queue, _one: u32, it: &*mut Semaphore, value: Option<&i64>, count: u32, list: *const cl_event, done: &mut cl_event) -> cl_int {
        assert!((**it).signal.is_none(), "two signals in a row");
        GIVEN.set(value.copied().into_iter().collect());
        status(serve("clEnqueueSignalSemaphoresKHR", queue, || {
            let mut own = null_mut();
            call::enqueue_marker_with_wait_list(queue, Events { wait: waits(count, list), done: Some(&mut own) })?;
            let own = Owned::from_raw(own);
            call::enqueue_marker_with_wait_list(queue, Events { wait: &[], done: Some(done) })?;
            (**it).signal = Some(own);
            Ok(())
        }))
    }
    fn clEnqueueWaitSemaphoresKHR(queue: cl_command_queue, _one: u32, it: &*mut Semaphore, value: Option<&i64>, count: u32, list: *const cl_event, done: Option<&mut cl_event>) -> cl_int {
        GIVEN.set(value.copied().into_iter().collect());
        let signal = (**it).signal.as_ref().expect("a wait with no signal").as_raw();
        status(serve("clEnqueueWaitSemaphoresKHR", queue, || {
            call::enqueue_barrier_with_wait_list(queue, Events { wait: &[waits(count, list), &[signal]].concat(), done })?;
            (**it).signal = None;
            Ok(())
        }))
    }
    fn clGetSemaphoreHandleForTypeKHR(it: &Semaphore, _device: Ptr, kind: u32, room: usize, value: Ptr, size: Option<&mut usize>) -> cl_int {
        let given = GIVEN.with_borrow(|given| given[0]);
        status(serve("clGetSemaphoreHandleForTypeKHR", it.context, || match kind {
            CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR | CL_SEMAPHORE_HANDLE_SYNC_FD_KHR => reply(&[given as i32], room, value, size),
            _ => reply(&[given as usize], room, value, size),
        }))
    }
    fn clReImportSemaphoreSyncFdKHR(it: &Semaphore, _list: Ptr, fd: i32) -> cl_int {
        GIVEN.set(vec![fd.into()]);
        status(extension_call("clReImportSemaphoreSyncFdKHR", it.context))
    }
}

macro_rules! hand_overs {
    ($($name:ident $change:ident,)*) => {
        /// Gives the driver every entry point of this file.
        pub(crate) fn install(driver: &Driver) {
            $(
                unsafe extern "system" fn $name(queue: cl_command_queue, _one: u32, object: &cl_mem, count: u32, list: *const cl_event, done: Option<&mut cl_event>) -> cl_int {
                    status(serve(stringify!($name), queue, || {
                        // SAFETY: the caller keeps the rules of the entry point.
                        unsafe { call::enqueue_marker_with_wait_list(queue, Events { wait: waits(count, list), done }) }?;
                        assert!(ACQUIRED.with_borrow_mut(|set| $change(set, *object)), "acquired or released twice");
                        Ok(())
                    }))
                }
                // SAFETY: the function has its namesake's signature.
                unsafe { driver.extension(stringify!($name), $name as _) };
            )*
            install_others(driver);
        }
    };
}

fn take(set: &mut BTreeSet<cl_mem>, object: cl_mem) -> bool {
    set.insert(object)
}

fn give(set: &mut BTreeSet<cl_mem>, object: cl_mem) -> bool {
    set.remove(&object)
}

hand_overs! {
    clEnqueueAcquireGLObjects take,
    clEnqueueReleaseGLObjects give,
    clEnqueueAcquireEGLObjectsKHR take,
    clEnqueueReleaseEGLObjectsKHR give,
    clEnqueueAcquireExternalMemObjectsKHR take,
    clEnqueueReleaseExternalMemObjectsKHR give,
    clEnqueueAcquireDX9MediaSurfacesKHR take,
    clEnqueueReleaseDX9MediaSurfacesKHR give,
    clEnqueueAcquireD3D10ObjectsKHR take,
    clEnqueueReleaseD3D10ObjectsKHR give,
    clEnqueueAcquireD3D11ObjectsKHR take,
    clEnqueueReleaseD3D11ObjectsKHR give,
    clEnqueueAcquireVA_APIMediaSurfacesINTEL take,
    clEnqueueReleaseVA_APIMediaSurfacesINTEL give,
}
