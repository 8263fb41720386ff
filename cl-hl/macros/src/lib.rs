//! The procedural macros of `cl-hl`. Use them through that crate.

mod cl_type;
mod kernels;

use proc_macro::TokenStream;

/// Derives the trait `ClType`, for a `#[repr(C)]` struct that is `Pod`.
///
/// A field whose name begins with `_` is padding, which the source's struct need not have. A struct
/// with one unnamed field, or a `#[repr(transparent)]` one, is a `typedef` of that field.
///
/// | Attribute | On | Effect |
/// |---|---|---|
/// | `#[cl(name = "x")]` | the struct or a field | gives its name in OpenCL C |
/// | `#[cl(crate = path)]` | the struct | says where `cl_hl` is, if it has another name |
#[proc_macro_derive(ClType, attributes(cl))]
pub fn derive_cl_type(input: TokenStream) -> TokenStream {
    let derived = syn::parse(input).and_then(cl_type::derive);
    derived
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Expands `cl_hl::kernels!`, which puts the path of its crate before the block.
#[proc_macro]
pub fn kernels(input: TokenStream) -> TokenStream {
    let expanded = kernels::expand(input.into());
    expanded
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
