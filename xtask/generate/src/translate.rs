//! Runs bindgen so that its output is the same on every host and fits every target.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use syn::visit_mut::VisitMut;

use crate::api::text;
use crate::headers::Headers;

/// The target that declarations and constants are read for.
pub(crate) const GENERIC: &str = "aarch64-unknown-linux-gnu";

/// Starts the name of each C variable that is declared to learn a value from the compiler.
pub(crate) const PROBE: &str = "probe_";

/// Stands in for the C library. bindgen knows these types by name.
const STDINT: &str = "#pragma once
typedef signed char int8_t; typedef unsigned char uint8_t;
typedef short int16_t; typedef unsigned short uint16_t;
typedef int int32_t; typedef unsigned int uint32_t;
typedef __INT64_TYPE__ int64_t; typedef __UINT64_TYPE__ uint64_t;
typedef __INTPTR_TYPE__ intptr_t; typedef __SIZE_TYPE__ size_t;
#define INT32_MAX 0x7FFFFFFF
#define INTPTR_MAX __INTPTR_MAX__
#define SIZE_MAX __SIZE_MAX__
";

/// Stands in for the Windows SDK and for libva. These are macros, so that cl-sys exports no name
/// that the bindings of those libraries have too.
const SDK: &str = "#pragma once
#define UINT unsigned int
#define HANDLE void*
#define D3DFORMAT unsigned int
#define DXGI_FORMAT unsigned int
#define IDirect3DSurface9 void
#define ID3D10Buffer void
#define ID3D10Texture2D void
#define ID3D10Texture3D void
#define ID3D11Buffer void
#define ID3D11Texture2D void
#define ID3D11Texture3D void
#define VASurfaceID unsigned int
#define VAImageFormat void
";

/// Each header that the Khronos ones include, with the text that takes its place.
const STAND_INS: [(&str, &str); 6] = [
    ("stdint.h", STDINT),
    ("stddef.h", "#include <stdint.h>\n"),
    ("d3d9.h", SDK),
    ("d3d10.h", SDK),
    ("d3d11.h", SDK),
    ("va/va.h", SDK),
];

const CLANG_ARGS: [&str; 7] = [
    "-nostdinc",
    "-w",
    // With these, cl_platform.h would include the compiler's SIMD headers.
    "-U__SSE__",
    "-U__SSE2__",
    "-U__MMX__",
    "-DCL_ENABLE_BETA_EXTENSIONS",
    "-DCL_USE_DEPRECATED_OPENCL_1_0_APIS",
];

/// Gives the value of each variable in `probes`, by its name without [`PROBE`].
pub(crate) fn evaluate(
    headers: &Headers,
    target: &str,
    probes: &str,
    work: &Path,
) -> Result<HashMap<String, String>> {
    let mut values = HashMap::new();
    for item in translate(headers, target, probes, work)? {
        if let syn::Item::Const(item) = item
            && let Some(name) = item.ident.to_string().strip_prefix(PROBE)
        {
            values.insert(name.to_owned(), text(&item.expr));
        }
    }
    Ok(values)
}

/// Translates the headers for `target`, followed by the C code in `extra`.
pub(crate) fn translate(
    headers: &Headers,
    target: &str,
    extra: &str,
    work: &Path,
) -> Result<Vec<syn::Item>> {
    clang_sys::load().map_err(anyhow::Error::msg).context(
        "bindgen needs libclang: install libclang-dev (Debian, Ubuntu), clang-devel (Fedora) \
         or LLVM (macOS, Windows), or set LIBCLANG_PATH",
    )?;
    fs::create_dir_all(work)?;
    let include = tempfile::tempdir_in(work)?;
    let include = include.path();
    fs::create_dir(include.join("CL"))?;
    fs::create_dir(include.join("va"))?;
    for (name, text) in STAND_INS {
        fs::write(include.join(name), text)?;
    }
    let mut source = String::new();
    for header in &headers.0 {
        // Only this header is told that it is on Windows, where alone it is complete.
        if header.name == "cl_dx9_media_sharing.h" {
            source += "#define _WIN32 1\n";
        }
        fs::write(include.join("CL").join(header.name), &header.text)?;
        source += &format!("#include <CL/{}>\n", header.name);
    }
    fs::write(include.join("all.h"), source + extra)?;

    let bindings = bindgen::builder()
        .header(include.join("all.h").to_string_lossy())
        .clang_arg(format!("--target={target}"))
        .clang_args(CLANG_ARGS)
        .clang_arg(format!("-I{}", include.display()))
        .detect_include_paths(false)
        .allowlist_type("(_?cl|CL|pfn_cl).*")
        .allowlist_function("cl.*")
        .allowlist_var(format!("{PROBE}.*"))
        .rust_target("1.100".parse()?)
        .use_core()
        .layout_tests(false)
        .generate_comments(false)
        .derive_default(true)
        .formatter(bindgen::Formatter::None)
        .generate()
        .context("bindgen cannot translate the headers")?;
    let mut file = syn::parse_file(&bindings.to_string())?;
    Portable.visit_file_mut(&mut file);
    Ok(file.items)
}

/// Makes every function `extern "system"`, and shortens paths to names that the output imports.
struct Portable;

impl VisitMut for Portable {
    fn visit_abi_mut(&mut self, abi: &mut syn::Abi) {
        *abi = syn::parse_quote!(extern "system");
    }

    fn visit_type_path_mut(&mut self, ty: &mut syn::TypePath) {
        syn::visit_mut::visit_type_path_mut(self, ty);
        if let Some(last) = ty.path.segments.last().cloned()
            && (last.ident == "Option" || last.ident.to_string().starts_with("c_"))
        {
            ty.path = last.into();
        }
    }
}
