//! Sharing with Direct3D 11, through `cl_khr_d3d11_sharing`.

use std::{ffi::c_void, ptr};

use bytemuck::Pod;
use cl_core::{
    Owned, Status, call,
    cl_sys::{
        CL_CONTEXT_D3D11_DEVICE_KHR, CL_D3D11_DEVICE_KHR, CL_PREFERRED_DEVICES_FOR_D3D11_KHR,
        cl_context, cl_context_properties, cl_mem, ext::KhrD3d11Sharing,
    },
    types::MemFlags,
};

use super::{Foreign, owner::Owner, refused, shared_table};
use crate::{
    Buffer, ClMem, Context, ContextBuilder, Device, Image, Pixel, Platform, Result, UntypedImage,
};

impl ContextBuilder {
    /// Lets the context share the resources of an `ID3D11Device`.
    ///
    /// ```
    /// # use cl_hl::*;
    /// /// # Safety
    /// /// `d3d` is a live `ID3D11Device`, and outlives the result.
    /// unsafe fn beside(platform: &Platform, d3d: *mut std::ffi::c_void) -> Result<Context> {
    ///     unsafe { Context::builder(&platform.d3d11_devices(d3d)?).share_d3d11(d3d) }?.build()
    /// }
    /// ```
    ///
    /// # Errors
    /// Fails if a device lacks `cl_khr_d3d11_sharing`.
    ///
    /// # Safety
    /// `device` is a live `ID3D11Device`, and outlives the OpenCL context and all that is made
    /// from it.
    #[doc(alias = "CL_CONTEXT_D3D11_DEVICE_KHR")]
    pub unsafe fn share_d3d11(self, device: *mut c_void) -> Result<Self> {
        self.share::<KhrD3d11Sharing>(&[DEVICE, device.expose_provenance() as _])
    }
}

const DEVICE: cl_context_properties = CL_CONTEXT_D3D11_DEVICE_KHR as _;

impl Platform {
    /// Lists the devices that the platform prefers for sharing with an `ID3D11Device`: none, if
    /// that belongs to another platform's adapter.
    ///
    /// # Errors
    /// Fails if the platform lacks `cl_khr_d3d11_sharing`, or the driver refuses.
    ///
    /// # Safety
    /// `device` is a live `ID3D11Device`.
    #[doc(alias = "clGetDeviceIDsFromD3D11KHR")]
    pub unsafe fn d3d11_devices(&self, device: *mut c_void) -> Result<Vec<Device>> {
        let (table, mut devices) = (self.extension()?, self.devices()?);
        let (mut found, mut count) = (vec![ptr::null_mut(); devices.len().max(1)], 0);
        // SAFETY: the caller vouches for the Direct3D device, and `found` has the stated length.
        let listed = unsafe {
            call::get_device_ids_from_d3d11_khr(
                &table,
                self.as_raw(),
                CL_D3D11_DEVICE_KHR,
                device,
                CL_PREFERRED_DEVICES_FOR_D3D11_KHR,
                found.len() as u32,
                found.as_mut_ptr(),
                &mut count,
            )
        };
        match listed {
            Err(error) if error.status() == Some(Status::CL_DEVICE_NOT_FOUND) => found.clear(),
            listed => listed?,
        }
        devices.retain(|device| found.contains(&device.as_raw()));
        Ok(devices)
    }
}

fn sharing(context: &Context) -> Result<KhrD3d11Sharing> {
    shared_table(context, &[DEVICE], "share_d3d11")
}

impl<T: Pod> Foreign<Buffer<T>> {
    /// Shares an `ID3D11Buffer`. `flags` is `READ_ONLY`, `WRITE_ONLY` or `READ_WRITE`.
    ///
    /// # Errors
    /// Fails if the context does not [share with Direct3D 11](ContextBuilder::share_d3d11), the
    /// driver refuses the buffer, or its bytes are not a whole number of `T`.
    ///
    /// # Safety
    /// `buffer` is a live `ID3D11Buffer` of the context's Direct3D device, which allows
    /// [exclusive use](Foreign#exclusive-use).
    #[doc(alias = "clCreateFromD3D11BufferKHR")]
    pub unsafe fn from_d3d11_buffer(
        context: &Context,
        flags: MemFlags,
        buffer: *mut c_void,
    ) -> Result<Self> {
        let (table, raw) = (sharing(context)?, context.as_raw());
        // SAFETY: the context is live and shares with Direct3D, and the caller vouches for the rest.
        let handle =
            unsafe { call::create_from_d3d11_buffer_khr(&table, raw, flags.bits(), buffer) };
        let handle = handle.map_err(refused("Direct3D 11 buffer", buffer, flags))?;
        // SAFETY: the reference is ours, and the caller vouches for the contents.
        let buffer = unsafe { Buffer::from_raw(handle.into_raw()) }?;
        Ok(Self::new(buffer, Owner::D3d11(table)))
    }
}

/// `clCreateFromD3D11Texture2DKHR`, or its form for three dimensions.
type CreateTexture = unsafe fn(
    &KhrD3d11Sharing,
    cl_context,
    u64,
    *mut c_void,
    u32,
) -> cl_core::Result<Owned<cl_mem>>;

impl<P: Pixel> Foreign<Image<P>> {
    /// Shares one subresource, which is a mipmap level of an array slice, of an `ID3D11Texture2D`.
    ///
    /// # Errors
    /// Fails if the context does not [share with Direct3D 11](ContextBuilder::share_d3d11), the
    /// driver refuses the texture, or its format is not that of `P`.
    ///
    /// # Safety
    /// `texture` is a live `ID3D11Texture2D` of the context's Direct3D device, which allows
    /// [exclusive use](Foreign#exclusive-use).
    #[doc(alias = "clCreateFromD3D11Texture2DKHR")]
    pub unsafe fn from_d3d11_texture_2d(
        context: &Context,
        flags: MemFlags,
        texture: *mut c_void,
        subresource: u32,
    ) -> Result<Self> {
        let create = call::create_from_d3d11_texture2d_khr;
        // SAFETY: the caller vouches for a texture of two dimensions.
        unsafe { Self::of_d3d11(create, Image::wrap, context, flags, texture, subresource) }
    }

    /// Shares one mipmap level of an `ID3D11Texture3D`.
    ///
    /// # Errors
    /// As [`from_d3d11_texture_2d`](Self::from_d3d11_texture_2d).
    ///
    /// # Safety
    /// As `from_d3d11_texture_2d`, for an `ID3D11Texture3D`.
    #[doc(alias = "clCreateFromD3D11Texture3DKHR")]
    pub unsafe fn from_d3d11_texture_3d(
        context: &Context,
        flags: MemFlags,
        texture: *mut c_void,
        subresource: u32,
    ) -> Result<Self> {
        let create = call::create_from_d3d11_texture3d_khr;
        // SAFETY: the caller vouches for a texture of three dimensions.
        unsafe { Self::of_d3d11(create, Image::wrap, context, flags, texture, subresource) }
    }
}

impl Foreign<UntypedImage> {
    /// As [`from_d3d11_texture_2d`](Foreign::from_d3d11_texture_2d), for a texture of any format.
    ///
    /// # Errors
    /// Fails if the context does not [share with Direct3D 11](ContextBuilder::share_d3d11), or the
    /// driver refuses the texture.
    ///
    /// # Safety
    /// As `from_d3d11_texture_2d`.
    pub unsafe fn from_d3d11_texture_2d_untyped(
        context: &Context,
        flags: MemFlags,
        texture: *mut c_void,
        subresource: u32,
    ) -> Result<Self> {
        let (create, wrap) = (call::create_from_d3d11_texture2d_khr, UntypedImage::wrap);
        // SAFETY: the caller vouches for a texture of two dimensions.
        unsafe { Self::of_d3d11(create, wrap, context, flags, texture, subresource) }
    }
}

impl<T: ClMem> Foreign<T> {
    /// # Safety
    /// `texture` is a live texture of the kind that `create` takes.
    unsafe fn of_d3d11(
        create: CreateTexture,
        wrap: fn(Owned<cl_mem>) -> Result<T>,
        context: &Context,
        flags: MemFlags,
        texture: *mut c_void,
        subresource: u32,
    ) -> Result<Self> {
        let table = sharing(context)?;
        // SAFETY: the context is live and shares with Direct3D, and the caller vouches for the rest.
        let handle =
            unsafe { create(&table, context.as_raw(), flags.bits(), texture, subresource) };
        let what = "Direct3D 11 texture and subresource";
        let handle = handle.map_err(refused(what, (texture, subresource), flags))?;
        Ok(Self::new(wrap(handle)?, Owner::D3d11(table)))
    }
}
