//! Writes cl-core's checked function for each entry point.

use heck::ToSnakeCase;

use crate::api::{Api, Function, Param};
use crate::contract::contract;
use crate::tables::table_name;

/// The handles that implement `RetainRelease` and that some function returns.
const OWNED: [&str; 7] = [
    "cl_context",
    "cl_command_queue",
    "cl_mem",
    "cl_sampler",
    "cl_program",
    "cl_kernel",
    "cl_event",
];

/// What one or more C parameters become.
pub(crate) enum Arg<'a> {
    Plain(&'a Param),
    Bool(&'a str),
    Slice {
        name: &'a str,
        element: &'a str,
        /// The C arguments, in order.
        passed: String,
    },
    Events,
    ErrorCode,
}

pub(crate) fn core(api: &Api) -> String {
    module(api, "Core", |function| function.extension.is_none())
}

pub(crate) fn extensions(api: &Api) -> String {
    module(api, "Extension", |function| function.extension.is_some())
}

fn module(api: &Api, title: &str, wanted: fn(&Function) -> bool) -> String {
    let functions = api.functions.iter().filter(|function| wanted(function));
    format!(
        "//! {title} entry points.
        use core::ffi::*; use cl_sys::*; use crate::marshal::*; use crate::{{Owned, Result}}; {}",
        functions.map(wrapper).collect::<String>()
    )
}

fn rust_name(name: &str) -> String {
    // Plural and mixed-case acronyms would be split in the middle.
    let name = name.replace("IDs", "Ids").replace("PoCL", "Pocl");
    let name = name.replace("GLsync", "GlSync").replace("2D", "2d");
    let name = name.replace("3D", "3d").replace("ILKHR", "IlKhr");
    let name = name.replace("DX9", "Dx9");
    name[2..].to_snake_case()
}

fn args(mut params: &[Param]) -> Vec<Arg<'_>> {
    // `num_entries` is the capacity of an array that the driver fills.
    let is_count = |param: &Param| {
        param.name == "count"
            || param.name.starts_with("num_") && !param.name.starts_with("num_entries")
    };
    let mut args = Vec::new();
    loop {
        let (arg, used) = match params {
            [] => return args,
            [count, _, _, ..] if count.name == "num_events_in_wait_list" => (Arg::Events, 3),
            [count, array, ..] if is_count(count) && element(array).is_some() => {
                (slice(array, true), 2)
            }
            [array, count, ..] if count.name == "num_events_in_list" => (slice(array, false), 2),
            [param, ..] if param.name == "errcode_ret" => (Arg::ErrorCode, 1),
            [param, ..] if param.ty == "cl_bool" => (Arg::Bool(&param.name), 1),
            [param, ..] => (Arg::Plain(param), 1),
        };
        args.push(arg);
        params = &params[used..];
    }
}

/// The element type of an array that the driver only reads. C spells an array of strings
/// `const char **`, and one call's list of memory objects lacks its `const`.
fn element(array: &Param) -> Option<&str> {
    let pointers = array.ty.strip_prefix("*mut ");
    let pointers =
        pointers.filter(|element| element.starts_with("*const ") || *element == "cl_mem");
    pointers.or(array.ty.strip_prefix("*const "))
}

fn slice(array: &Param, count_first: bool) -> Arg<'_> {
    let name = &array.name;
    let cast = if array.ty.starts_with("*mut") {
        ".cast_mut()"
    } else {
        ""
    };
    Arg::Slice {
        name,
        element: element(array).unwrap_or(&array.ty),
        passed: if count_first {
            format!("length(NAME, {name})?, first({name}){cast},")
        } else {
            format!("first({name}){cast}, {name}.len(),")
        },
    }
}

fn wrapper(function: &Function) -> String {
    let name = &function.name;
    let args = args(&function.params);
    let (mut declared, table) = match &function.extension {
        Some(extension) => (format!("table: &ext::{},", table_name(extension)), "table"),
        None => (String::new(), "crate::table()?"),
    };
    let mut passed = String::new();
    for arg in &args {
        let (declare, pass) = match arg {
            Arg::Plain(Param { name, ty }) => (format!("{name}: {ty},"), format!("{name},")),
            Arg::Bool(name) => (format!("{name}: bool,"), format!("{name}.into(),")),
            Arg::Slice {
                name,
                element,
                passed,
            } => (format!("{name}: &[{element}],"), passed.clone()),
            Arg::Events => (
                "events: Events<'_>,".into(),
                "length(NAME, events.wait)?, first(events.wait), out(events.done),".into(),
            ),
            Arg::ErrorCode => (String::new(), "&mut code,".into()),
        };
        declared += &declare;
        passed += &pass;
    }

    let call = format!("unsafe {{ function({passed}) }}");
    let has_code = args.iter().any(|arg| matches!(arg, Arg::ErrorCode));
    let create = format!("let mut code = CL_SUCCESS; let result = {call};");
    let (returns, body) = match function.returns.as_deref() {
        None => ("()".into(), format!("{call}; Ok(())")),
        Some("cl_int") => ("()".into(), format!("check(NAME, {call})")),
        Some(ty) if name == "clLinkProgram" => (
            format!("Owned<{ty}>, LinkError"),
            format!("{create} unsafe {{ linked(NAME, code, result) }}"),
        ),
        Some(ty) if OWNED.contains(&ty) => (
            format!("Owned<{ty}>"),
            format!("{create} unsafe {{ owned(NAME, code, result) }}"),
        ),
        Some(ty) if has_code => (ty.into(), format!("{create} non_null(NAME, code, result)")),
        Some(ty) => (ty.into(), format!("non_null(NAME, CL_SUCCESS, {call})")),
    };
    let shortcut = match name.as_str() {
        "clWaitForEvents" => "if event_list.is_empty() { return Ok(()); }",
        _ => "",
    };
    let errors = match function.returns.as_deref() {
        None => "The entry point is missing.",
        Some("cl_int") => "The driver returns an error code, or the entry point is missing.",
        Some(_) => "The driver returns an error code or null, or the entry point is missing.",
    };
    let safety: String = contract(function, &args)
        .iter()
        .map(|clause| format!("/// - {clause}\n"))
        .collect();
    format!(
        "/// Calls [`{name}`]({}).\n///\n/// # Errors\n///\n/// {errors}\n///\n/// # Safety\n///
        {safety}#[doc(alias = {name:?})]
        #[inline]
        pub unsafe fn {}({declared}) -> Result<{returns}> {{
            const NAME: &str = {name:?};
            {shortcut}
            let function = present(NAME, {table}.{name})?;
            {body}
        }}",
        function.specification(),
        rust_name(name),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn acronyms_stay_whole_in_names() {
        for (c, rust) in [
            ("clGetPlatformIDs", "get_platform_ids"),
            ("clEnqueueNDRangeKernel", "enqueue_nd_range_kernel"),
            ("clSVMAlloc", "svm_alloc"),
            ("clCreateImage2D", "create_image2d"),
            (
                "clGetDeviceIDsFromDX9INTEL",
                "get_device_ids_from_dx9_intel",
            ),
            (
                "clCreateFromD3D11Texture2DKHR",
                "create_from_d3d11_texture2d_khr",
            ),
            ("clCreateProgramWithILKHR", "create_program_with_il_khr"),
            (
                "clCreateEventFromGLsyncKHR",
                "create_event_from_gl_sync_khr",
            ),
        ] {
            assert_eq!(rust_name(c), rust);
        }
    }
}
