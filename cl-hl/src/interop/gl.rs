//! Sharing with OpenGL, through `cl_khr_gl_sharing` and `cl_khr_gl_event`.

use std::ffi::c_void;

use bytemuck::Pod;
use cl_core::{
    Owned, call,
    cl_sys::{
        CL_CGL_SHAREGROUP_KHR, CL_CONTEXT_PLATFORM, CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR,
        CL_DEVICES_FOR_GL_CONTEXT_KHR, CL_EGL_DISPLAY_KHR, CL_GL_CONTEXT_KHR, CL_GL_MIPMAP_LEVEL,
        CL_GL_TEXTURE_TARGET, CL_GLX_DISPLAY_KHR, CL_WGL_HDC_KHR, cl_context_properties,
        cl_device_id, cl_mem,
        ext::{KhrGlEvent, KhrGlSharing},
    },
    info::{self, Decode, Queryable},
    types::MemFlags,
};

use super::{Foreign, owner::Owner, refused, shared_table, table};
use crate::{
    Buffer, ClMem, Context, ContextBuilder, Device, Error, Event, Image, Pixel, Platform, Result,
    UntypedImage,
};

/// A GL context, by the handles of its window system.
///
/// ```
/// # use cl_hl::*;
/// # use std::ffi::c_void;
/// /// # Safety
/// /// The handles are live, and outlive the result.
/// unsafe fn beside(display: *mut c_void, context: *mut c_void) -> Result<Context> {
///     let (gl, device) = (GlContext::Egl { display, context }, Device::best()?);
///     unsafe { Context::builder(&[device]).share_gl(gl) }?.build()
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant says what its fields are")]
pub enum GlContext {
    /// An `EGLDisplay` and an `EGLContext`.
    Egl {
        display: *mut c_void,
        context: *mut c_void,
    },
    /// An X `Display*` and a `GLXContext`.
    Glx {
        display: *mut c_void,
        context: *mut c_void,
    },
    /// An `HDC` and an `HGLRC`.
    Wgl {
        hdc: *mut c_void,
        context: *mut c_void,
    },
    /// A `CGLShareGroupObj`.
    Cgl { share_group: *mut c_void },
}

impl GlContext {
    fn properties(self) -> Vec<cl_context_properties> {
        let word = |handle: *mut c_void| handle.expose_provenance() as cl_context_properties;
        let (name, window, context) = match self {
            Self::Egl { display, context } => (CL_EGL_DISPLAY_KHR, display, context),
            Self::Glx { display, context } => (CL_GLX_DISPLAY_KHR, display, context),
            Self::Wgl { hdc, context } => (CL_WGL_HDC_KHR, hdc, context),
            Self::Cgl { share_group } => return vec![CL_CGL_SHAREGROUP_KHR, word(share_group)],
        };
        vec![CL_GL_CONTEXT_KHR, word(context), name, word(window)]
    }
}

impl ContextBuilder {
    /// Lets the context share the objects of a GL context.
    ///
    /// # Errors
    /// Fails if a device lacks `cl_khr_gl_sharing`.
    ///
    /// # Safety
    /// The GL context is live, and outlives the OpenCL context and all that is made from it.
    pub unsafe fn share_gl(self, gl: GlContext) -> Result<Self> {
        self.share::<KhrGlSharing>(&gl.properties())
    }
}

impl Platform {
    /// Lists the devices that can share with a GL context.
    ///
    /// # Errors
    /// Fails if the platform lacks `cl_khr_gl_sharing`, or does not know the context.
    ///
    /// # Safety
    /// The GL context is live.
    #[doc(
        alias = "clGetGLContextInfoKHR",
        alias = "CL_DEVICES_FOR_GL_CONTEXT_KHR"
    )]
    pub unsafe fn gl_devices(&self, gl: GlContext) -> Result<Vec<Device>> {
        // SAFETY: the caller's contract is the same.
        unsafe { self.ask_gl(gl, CL_DEVICES_FOR_GL_CONTEXT_KHR) }
    }

    /// Returns the device that runs a GL context now, if it is of this platform.
    ///
    /// # Errors
    /// As [`gl_devices`](Self::gl_devices).
    ///
    /// # Safety
    /// The GL context is live.
    #[doc(alias = "CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR")]
    pub unsafe fn current_gl_device(&self, gl: GlContext) -> Result<Option<Device>> {
        // SAFETY: the caller's contract is the same.
        Ok(unsafe { self.ask_gl(gl, CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR) }?.pop())
    }

    unsafe fn ask_gl(&self, gl: GlContext, param: u32) -> Result<Vec<Device>> {
        let platform = [CL_CONTEXT_PLATFORM, self.as_raw().expose_provenance() as _];
        let properties = [&platform, &gl.properties()[..], &[0]].concat();
        // SAFETY: the list is terminated, and the caller vouches for its handles.
        let found: Vec<cl_device_id> =
            unsafe { info::query(GlQuery(&self.extension()?, &properties), param) }?;
        let mut devices = self.devices()?;
        devices.retain(|device| found.contains(&device.as_raw()));
        Ok(devices)
    }
}

struct GlQuery<'a>(&'a KhrGlSharing, &'a [cl_context_properties]);

impl Queryable for GlQuery<'_> {
    const CALL: &'static str = "clGetGLContextInfoKHR";

    unsafe fn get_info(
        &self,
        param: u32,
        size: usize,
        value: *mut c_void,
        size_ret: &mut usize,
    ) -> cl_core::Result<()> {
        // SAFETY: the caller vouches for the list, and for the room behind `value`.
        unsafe {
            call::get_gl_context_info_khr(self.0, self.1.as_ptr(), param, size, value, size_ret)
        }
    }
}

struct TextureQuery<'a>(&'a KhrGlSharing, cl_mem);

impl Queryable for TextureQuery<'_> {
    const CALL: &'static str = "clGetGLTextureInfo";

    unsafe fn get_info(
        &self,
        param: u32,
        size: usize,
        value: *mut c_void,
        size_ret: &mut usize,
    ) -> cl_core::Result<()> {
        // SAFETY: the caller vouches for the object, and for the room behind `value`.
        unsafe { call::get_gl_texture_info(self.0, self.1, param, size, value, size_ret) }
    }
}

fn sharing(context: &Context) -> Result<KhrGlSharing> {
    shared_table(
        context,
        &[CL_GL_CONTEXT_KHR, CL_CGL_SHAREGROUP_KHR],
        "share_gl",
    )
}

impl<T: Pod> Foreign<Buffer<T>> {
    /// Shares a GL buffer. `flags` is `READ_ONLY`, `WRITE_ONLY` or `READ_WRITE`.
    ///
    /// # Errors
    /// Fails if the context does not [share with GL](ContextBuilder::share_gl), the driver
    /// refuses the buffer, or its bytes are not a whole number of `T`.
    ///
    /// # Safety
    /// GL allows [exclusive use](Foreign#exclusive-use), and does not resize the buffer.
    #[doc(alias = "clCreateFromGLBuffer")]
    pub unsafe fn from_gl_buffer(context: &Context, flags: MemFlags, name: u32) -> Result<Self> {
        let table = sharing(context)?;
        // SAFETY: the context is live and shares with GL.
        let handle =
            unsafe { call::create_from_gl_buffer(&table, context.as_raw(), flags.bits(), name) };
        let handle = handle.map_err(refused("GL buffer", name, flags))?;
        // SAFETY: the reference is ours, and the caller vouches for the contents.
        let buffer = unsafe { Buffer::from_raw(handle.into_raw()) }?;
        Ok(Self::of_gl(buffer, table))
    }
}

impl<P: Pixel> Foreign<Image<P>> {
    /// Shares one mipmap level of a GL texture, whose `target` is such as `GL_TEXTURE_2D`.
    ///
    /// # Errors
    /// Fails if the context does not [share with GL](ContextBuilder::share_gl), the driver
    /// refuses the texture, or its format is not that of `P`.
    ///
    /// # Safety
    /// GL allows [exclusive use](Foreign#exclusive-use), and changes neither the size nor the format.
    #[doc(alias = "clCreateFromGLTexture")]
    pub unsafe fn from_gl_texture(
        context: &Context,
        flags: MemFlags,
        target: u32,
        level: i32,
        name: u32,
    ) -> Result<Self> {
        let (handle, table) = texture(context, flags, target, level, name)?;
        Ok(Self::of_gl(Image::wrap(handle)?, table))
    }

    /// Shares a GL renderbuffer.
    ///
    /// # Errors
    /// As [`from_gl_texture`](Self::from_gl_texture).
    ///
    /// # Safety
    /// As `from_gl_texture`.
    #[doc(alias = "clCreateFromGLRenderbuffer")]
    pub unsafe fn from_gl_renderbuffer(
        context: &Context,
        flags: MemFlags,
        name: u32,
    ) -> Result<Self> {
        let (table, raw) = (sharing(context)?, context.as_raw());
        // SAFETY: the context is live and shares with GL.
        let handle = unsafe { call::create_from_gl_renderbuffer(&table, raw, flags.bits(), name) };
        let handle = handle.map_err(refused("GL renderbuffer", name, flags))?;
        Ok(Self::of_gl(Image::wrap(handle)?, table))
    }

    /// Returns the target that the texture was shared with.
    ///
    /// # Errors
    /// Fails if it was not made from a GL texture.
    #[doc(alias = "clGetGLTextureInfo", alias = "CL_GL_TEXTURE_TARGET")]
    pub fn gl_texture_target(&self) -> Result<u32> {
        self.ask_texture(CL_GL_TEXTURE_TARGET)
    }

    /// Returns the mipmap level that the texture was shared with.
    ///
    /// # Errors
    /// Fails if it was not made from a GL texture.
    #[doc(alias = "CL_GL_MIPMAP_LEVEL")]
    pub fn gl_mipmap_level(&self) -> Result<i32> {
        self.ask_texture(CL_GL_MIPMAP_LEVEL)
    }

    fn ask_texture<T: Decode>(&self, param: u32) -> Result<T> {
        let Owner::Gl(table) = self.owner() else {
            return Err(Error::invalid("the image was not created from a GL object"));
        };
        // SAFETY: `self` keeps the object alive, and it came from GL.
        Ok(unsafe { info::query(TextureQuery(table, self.get()), param) }?)
    }
}

impl Foreign<UntypedImage> {
    /// As [`from_gl_texture`](Foreign::from_gl_texture), for a texture of any format.
    ///
    /// # Errors
    /// Fails if the context does not [share with GL](ContextBuilder::share_gl), or the driver
    /// refuses the texture.
    ///
    /// # Safety
    /// As `from_gl_texture`.
    pub unsafe fn from_gl_texture_untyped(
        context: &Context,
        flags: MemFlags,
        target: u32,
        level: i32,
        name: u32,
    ) -> Result<Self> {
        let (handle, table) = texture(context, flags, target, level, name)?;
        Ok(Self::of_gl(UntypedImage::wrap(handle)?, table))
    }
}

fn texture(
    context: &Context,
    flags: MemFlags,
    target: u32,
    level: i32,
    name: u32,
) -> Result<(Owned<cl_mem>, KhrGlSharing)> {
    let (table, raw) = (sharing(context)?, context.as_raw());
    // SAFETY: the context is live and shares with GL.
    let handle =
        unsafe { call::create_from_gl_texture(&table, raw, flags.bits(), target, level, name) };
    Ok((handle.map_err(refused("GL texture", name, flags))?, table))
}

impl<T: ClMem> Foreign<T> {
    fn of_gl(object: T, table: KhrGlSharing) -> Self {
        object.memory().mark_from_gl();
        Self::new(object, Owner::Gl(table))
    }
}

impl Event {
    /// Follows a GL fence. OpenCL accepts the event in the wait list of an
    /// [acquire](crate::Queue::acquire) only.
    ///
    /// # Errors
    /// Fails if a device lacks `cl_khr_gl_event`, the context does not
    /// [share with GL](ContextBuilder::share_gl), or the driver refuses the fence.
    ///
    /// # Safety
    /// `sync` is a live `GLsync` of the context's share group.
    #[doc(alias = "clCreateEventFromGLsyncKHR")]
    pub unsafe fn from_gl_sync(context: &Context, sync: *mut c_void) -> Result<Self> {
        let table: KhrGlEvent = table(context.devices())?;
        sharing(context)?;
        // SAFETY: the context shares with GL, and the caller vouches for the fence.
        Self::adopt(unsafe {
            call::create_event_from_gl_sync_khr(&table, context.as_raw(), sync.cast())
        }?)
    }
}
