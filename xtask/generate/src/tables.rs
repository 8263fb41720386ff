//! Writes cl-sys: types, constants and function tables.

use std::collections::BTreeMap;

use heck::ToUpperCamelCase;

use crate::api::{Api, Function, Vector, text};

pub(crate) fn types(api: &Api) -> String {
    let items: String = api.types.iter().map(text).collect();
    format!("//! Types.\nuse core::ffi::*; use super::*; {items}")
}

pub(crate) fn vectors(api: &Api) -> String {
    let mut code = "//! Vector types.\nuse super::*;".to_owned();
    for Vector { scalar, lanes } in &api.vectors {
        let size = match scalar.trim_start_matches("cl_").trim_start_matches('u') {
            "char" => 1,
            "short" | "half" => 2,
            "int" | "float" => 4,
            _ => 8,
        };
        let (align, device) = (size * lanes, scalar.trim_start_matches("cl_"));
        code += &format!(
            "/// The host's form of `{device}{lanes}`, aligned as on the device.
            #[repr(C, align({align}))]
            #[derive(Clone, Copy, Debug, Default, PartialEq)]
            pub struct {scalar}{lanes}(pub [{scalar}; {lanes}]);"
        );
    }
    code
}

pub(crate) fn constants(api: &Api) -> String {
    let mut code = "//! Constants.\nuse core::ffi::CStr; use super::*;".to_owned();
    for constant in &api.constants {
        let (name, ty, value) = (&constant.name, &constant.ty, &constant.value);
        code += &format!("pub const {name}: {ty} = {value};");
    }
    code
}

pub(crate) fn core(api: &Api) -> String {
    let functions: Vec<_> = api
        .functions
        .iter()
        .filter(|function| function.extension.is_none())
        .collect();
    format!(
        "//! The table of core entry points.
        use core::ffi::*; use core::mem::transmute; use super::*;
        /// The entry points of cl.h. One that the library lacks is `None`.
        ///
        /// One that is present may still be missing from a driver: check the device's version.
        #[derive(Clone, Copy, Debug, Default)]
        pub struct Core {{ {} }}
        impl Core {{
            /// Fills the table with the address that `resolve` gives for each name.
            ///
            /// # Safety
            ///
            /// Each address is null, or that of the named function with its C signature, and stays
            /// valid while the table or a copy of it is used.
            pub {}
        }}",
        fields(&functions),
        loader(&functions)
    )
}

pub(crate) fn extensions(api: &Api) -> String {
    let mut extensions = BTreeMap::<_, Vec<_>>::new();
    for function in &api.functions {
        if let Some(extension) = &function.extension {
            extensions.entry(extension).or_default().push(function);
        }
    }
    let mut code = "//! A table for each extension that has entry points.
        use core::ffi::*; use core::mem::transmute; use super::*; use crate::Extension;"
        .to_owned();
    for (extension, functions) in extensions {
        let table = table_name(extension);
        code += &format!(
            "/// The entry points of `{extension}`. One that the platform lacks is `None`.
            #[doc(alias = {extension:?})]
            #[derive(Clone, Copy, Debug, Default)]
            pub struct {table} {{ {} }}
            impl Extension for {table} {{ const NAME: &'static str = {extension:?}; {} }}",
            fields(&functions),
            loader(&functions)
        );
    }
    code
}

pub(crate) fn table_name(extension: &str) -> String {
    extension.trim_start_matches("cl_").to_upper_camel_case()
}

fn fields(functions: &[&Function]) -> String {
    let field = |function: &&Function| {
        let params: String = function
            .params
            .iter()
            .map(|param| format!("{}: {},", param.name, param.ty))
            .collect();
        format!(
            "/// See the [specification]({}).
            pub {}: Option<unsafe extern \"system\" fn({params}) {}>,",
            function.specification(),
            function.name,
            function
                .returns
                .as_ref()
                .map_or(String::new(), |ty| format!("-> {ty}")),
        )
    };
    functions.iter().map(field).collect()
}

fn loader(functions: &[&Function]) -> String {
    let fields: String = functions
        .iter()
        .map(|Function { name, .. }| format!("{name}: transmute(resolve(c{name:?})),"))
        .collect();
    format!(
        "unsafe fn load(mut resolve: impl FnMut(&CStr) -> *const c_void) -> Self {{
            unsafe {{ Self {{ {fields} }} }}
        }}"
    )
}
