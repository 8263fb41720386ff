//! `#[derive(ClType)]`: describes a struct's fields to `cl-hl`, which does the checking.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{
    Attribute, Data, DeriveInput, Error, Fields, Ident, LitStr, Path, Result, ext::IdentExt,
    parse_quote, spanned::Spanned,
};

/// Those that can be part of a type. A compiler takes `int local;` for a type that declares no field, and
/// only warns.
const KEYWORDS: &str = "global local constant private generic kernel read_only write_only read_write \
    const volatile restrict signed unsigned char short int long half float double bool void";

pub(crate) fn derive(input: DeriveInput) -> Result<TokenStream> {
    let ident = &input.ident;
    let refuse = |reason| Err(Error::new(ident.span(), reason));
    let Data::Struct(data) = &input.data else {
        return refuse("`ClType` is for structs; pass an enum as an `i32` or a `u32`");
    };
    if !input.generics.params.is_empty() {
        return refuse("OpenCL C has no generic structs; derive `ClType` for each concrete one");
    }
    let settings = Settings::read(&input.attrs, ident)?;
    let cl_hl = settings.path.unwrap_or_else(|| parse_quote!(::cl_hl));
    let (name, inside) = (settings.name, quote!(#cl_hl::__cl_type));
    let describe = |field: &syn::Field| {
        let of = &field.ty;
        quote_spanned!(of.span()=> <#of as #cl_hl::ClType>::DESCRIPTION)
    };
    let representation = representation(&input.attrs)?;
    let has = |word: &str| representation.iter().any(|it| it == word);
    if !(has("C") || has("transparent")) {
        return refuse("`ClType` needs `#[repr(C)]`, or Rust may reorder the fields");
    }
    let fields: Vec<_> = data.fields.iter().collect();
    let description = match (&data.fields, &fields[..]) {
        (_, []) => return refuse("OpenCL C has no empty structs"),
        (_, [only]) if has("transparent") || only.ident.is_none() => {
            let inner = describe(only);
            quote!(#inside::Description::alias::<#ident>(#name, #inner))
        }
        (Fields::Named(_), _) if has("C") => {
            let mut described = Vec::new();
            for (field, own) in fields
                .iter()
                .filter_map(|it| Some((it, it.ident.as_ref()?)))
            {
                let Settings {
                    name, is_renamed, ..
                } = Settings::read(&field.attrs, own)?;
                let (of, is_padding) = (describe(field), name.starts_with('_') && !is_renamed);
                described.push(quote!(#inside::Field {
                    name: #name,
                    offset: ::core::mem::offset_of!(#ident, #own),
                    of: #of,
                    is_padding: #is_padding,
                }));
            }
            let packed = has("packed");
            quote_spanned!(ident.span()=>
                #inside::Description::of_struct::<#ident>(#name, &[#(#described),*], #packed))
        }
        _ => return refuse("`ClType` needs named fields and `#[repr(C)]`, or a single field"),
    };
    Ok(quote! {
        const _: () = {
            #[automatically_derived]
            unsafe impl #cl_hl::ClType for #ident {
                const DESCRIPTION: &'static #inside::Description = &#description;
            }

            #inside::inventory::submit!(#inside::Known::of::<#ident>());
        };
    })
}

/// What `#[cl(…)]` says of a struct or a field.
struct Settings {
    /// Its name in OpenCL C.
    name: String,
    is_renamed: bool,
    /// Where the user's crate finds `cl_hl`.
    path: Option<Path>,
}

impl Settings {
    fn read(attributes: &[Attribute], ident: &Ident) -> Result<Self> {
        let (mut renamed, mut path) = (None::<LitStr>, None);
        for attribute in attributes.iter().filter(|it| it.path().is_ident("cl")) {
            attribute.parse_nested_meta(|meta| {
                if meta.path.is_ident("name") {
                    renamed = Some(meta.value()?.parse()?);
                } else if meta.path.is_ident("crate") {
                    path = Some(meta.value()?.parse()?);
                } else {
                    return Err(meta.error("expected `name = \"…\"` or `crate = path`"));
                }
                Ok(())
            })?;
        }
        let (name, span) = match &renamed {
            Some(name) => (name.value(), name.span()),
            None => (ident.unraw().to_string(), ident.span()),
        };
        let is_identifier = name.starts_with(|first: char| !first.is_ascii_digit())
            && name
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || it == '_');
        if !is_identifier || KEYWORDS.split(' ').any(|it| it == name) {
            let advice = "give one with `#[cl(name = \"…\")]`";
            let reason = format!("{name:?} is not an identifier of OpenCL C; {advice}");
            return Err(Error::new(span, reason));
        }
        let is_renamed = renamed.is_some();
        Ok(Self {
            name,
            is_renamed,
            path,
        })
    }
}

/// Returns the words in `#[repr(…)]`, without their arguments.
fn representation(attributes: &[Attribute]) -> Result<Vec<String>> {
    let mut words = Vec::new();
    for attribute in attributes.iter().filter(|it| it.path().is_ident("repr")) {
        let tokens = attribute.meta.require_list()?.tokens.clone();
        words.extend(tokens.into_iter().map(|it| it.to_string()));
    }
    Ok(words)
}
