//! The APIs that can own a memory object, and the calls that acquire it and hand it back.

use cl_core::{
    Events, call,
    cl_sys::{cl_command_queue, cl_mem, ext},
};

use super::table;
use crate::{Device, Result};

macro_rules! owners {
    ($($api:ident $about:literal $table:ident.$entry:ident, $acquire:path, $release:path;)*) => {
        /// The API that a [`Foreign`](crate::Foreign) object is shared with.
        ///
        /// ```
        /// assert_ne!(cl_hl::ForeignApi::Gl, cl_hl::ForeignApi::D3d11);
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ForeignApi {
            $(#[doc = $about] $api,)*
        }

        /// The API that owns an object, with its entry points.
        pub(super) enum Owner {
            $($api(ext::$table),)*
        }

        impl Owner {
            /// Fails unless all of `devices` have the API's extension.
            pub(super) fn new(api: ForeignApi, devices: &[Device]) -> Result<Self> {
                match api {
                    $(ForeignApi::$api => table(devices).map(Self::$api),)*
                }
            }

            pub(super) fn can_release(&self) -> bool {
                match self {
                    $(Self::$api(table) => table.$entry.is_some(),)*
                }
            }

            /// # Safety
            /// The handles are live. The object came from this API, and is not acquired.
            pub(super) unsafe fn acquire(
                &self,
                queue: cl_command_queue,
                object: cl_mem,
                events: Events<'_>,
            ) -> cl_core::Result<()> {
                match self {
                    // SAFETY: the caller's contract is that of the call.
                    $(Self::$api(table) => unsafe { $acquire(table, queue, &[object], events) },)*
                }
            }

            /// # Safety
            /// The handles are live. The object came from this API, and is acquired.
            pub(super) unsafe fn release(
                &self,
                queue: cl_command_queue,
                object: cl_mem,
                events: Events<'_>,
            ) -> cl_core::Result<()> {
                match self {
                    // SAFETY: the caller's contract is that of the call.
                    $(Self::$api(table) => unsafe { $release(table, queue, &[object], events) },)*
                }
            }
        }
    };
}

owners! {
    Gl "OpenGL, through `cl_khr_gl_sharing`."
        KhrGlSharing.clEnqueueReleaseGLObjects,
        call::enqueue_acquire_gl_objects,
        call::enqueue_release_gl_objects;
    Egl "EGL, through `cl_khr_egl_image`."
        KhrEglImage.clEnqueueReleaseEGLObjectsKHR,
        call::enqueue_acquire_egl_objects_khr,
        call::enqueue_release_egl_objects_khr;
    ExternalMemory "Vulkan, CUDA and others, through `cl_khr_external_memory`."
        KhrExternalMemory.clEnqueueReleaseExternalMemObjectsKHR,
        call::enqueue_acquire_external_mem_objects_khr,
        call::enqueue_release_external_mem_objects_khr;
    D3d9 "Direct3D 9, through `cl_khr_dx9_media_sharing`."
        KhrDx9MediaSharing.clEnqueueReleaseDX9MediaSurfacesKHR,
        call::enqueue_acquire_dx9_media_surfaces_khr,
        call::enqueue_release_dx9_media_surfaces_khr;
    D3d10 "Direct3D 10, through `cl_khr_d3d10_sharing`."
        KhrD3d10Sharing.clEnqueueReleaseD3D10ObjectsKHR,
        call::enqueue_acquire_d3d10_objects_khr,
        call::enqueue_release_d3d10_objects_khr;
    D3d11 "Direct3D 11, through `cl_khr_d3d11_sharing`."
        KhrD3d11Sharing.clEnqueueReleaseD3D11ObjectsKHR,
        call::enqueue_acquire_d3d11_objects_khr,
        call::enqueue_release_d3d11_objects_khr;
    VaApi "VA-API, through `cl_intel_va_api_media_sharing`."
        IntelVaApiMediaSharing.clEnqueueReleaseVA_APIMediaSurfacesINTEL,
        call::enqueue_acquire_va_api_media_surfaces_intel,
        call::enqueue_release_va_api_media_surfaces_intel;
}
