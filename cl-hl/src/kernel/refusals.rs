//! Why an argument or a launch was refused, and how to put it right.

use cl_core::{
    info,
    types::{AccessQualifier, AddressQualifier, MemFlags},
};

use super::{Capture, Kernel};
use crate::{Device, Error, ErrorKind, Result, Status, signature::Signature};

/// Names an argument by its index, and by its parameter's name if the driver has that.
fn argument(signature: &Signature, index: u32) -> String {
    let name = signature.parameter(index as usize);
    let name = name.map(|it| format!(" (`{}`)", it.name));
    format!("argument {index}{}", name.unwrap_or_default())
}

#[cold]
pub(super) fn invalid(signature: &Signature, index: u32, fault: &str) -> Error {
    let (kernel, argument) = (&signature.name, argument(signature, index));
    Error::invalid(format!("kernel `{kernel}`: {argument} {fault}"))
}

#[cold]
pub(super) fn count(signature: &Signature, given: usize) -> Error {
    ErrorKind::ArgumentCount {
        kernel: signature.name.clone(),
        expected: signature.count,
        given,
    }
    .into()
}

#[cold]
pub(super) fn too_large(what: &'static str, asked: u128, limit: u64) -> Error {
    ErrorKind::TooLarge { what, asked, limit }.into()
}

#[cold]
pub(super) fn same_as(signature: &Signature, index: u32, other: usize) -> Error {
    let fault = match other < index as usize {
        true => format!(
            "{} is no buffer, shared memory, image or pipe; pass a value or a `Local` again itself",
            argument(signature, other as u32)
        ),
        false => "that is not an earlier argument; they count from 0, and the memory itself goes \
            to the first parameter that takes it"
            .to_owned(),
    };
    let fault = format!("is `SameAs({other})`, but {fault}");
    invalid(signature, index, &fault)
}

#[cold]
pub(super) fn misaligned(signature: &Signature, index: u32, address: usize, align: usize) -> Error {
    let fault = format!(
        "is at {address:#x}, but its parameter's type is aligned to {align} bytes; start the view at a \
         multiple of that, or give the `HostBuffer` storage that is so aligned, such as a `PinnedVec`"
    );
    invalid(signature, index, &fault)
}

/// Checks memory that is `WRITE_ONLY`, or is `READ_ONLY` and passed as `&mut`.
#[inline(never)]
pub(super) fn check_flags(signature: &Signature, index: u32, flags: MemFlags) -> Result<()> {
    let parameter = signature.parameter(index as usize);
    let fault = if flags.contains(MemFlags::READ_ONLY) {
        "is passed as `&mut`, but is READ_ONLY; pass it as `&`, or create it without that flag"
    } else if parameter.is_some_and(|it| it.is_const() || it.access == AccessQualifier::ReadWrite) {
        "is read by the kernel, but is WRITE_ONLY; create it without that flag"
    } else {
        return Ok(());
    };
    Err(invalid(signature, index, fault))
}

#[cold]
pub(super) fn by_driver(
    error: cl_core::Error,
    signature: &Signature,
    index: u32,
    size: usize,
) -> Error {
    let (kernel, argument) = (&signature.name, argument(signature, index));
    Error::from(error).with_detail(format!("kernel `{kernel}`, {argument}, of {size} bytes"))
}

/// The specification allows a null buffer, but clvk does not. A buffer in its place would fail the kernel's
/// test for null.
#[cold]
pub(super) fn null(error: Error) -> Error {
    if error.status() != Some(Status::CL_INVALID_MEM_OBJECT) {
        return error;
    }
    error.with_advice(
        "this driver does not take `Null`; pass any buffer, and a flag that tells the kernel to \
         ignore it",
    )
}

/// Names a buffer that is too large for its `constant` parameter. Only some drivers refuse one, so
/// this explains a refusal and makes none.
pub(super) fn constant_buffer(
    kernel: &Kernel,
    arguments: &Capture,
    device: &Device,
) -> Option<String> {
    let limit = device.max_constant_buffer_size().ok()?;
    arguments.buffers().find_map(|(index, buffer)| {
        let parameter = kernel.signature.parameter(index as usize)?;
        // SAFETY: `arguments` keeps the buffer alive.
        let size = unsafe { info::mem::size(buffer) }.ok()?;
        (parameter.address == AddressQualifier::Constant && size as u64 > limit).then(|| {
            format!(
                "{} has {size} bytes, over the limit of {limit} for a `constant` buffer; pass a \
                 part of it, or declare the parameter `global const`",
                argument(&kernel.signature, index)
            )
        })
    })
}
