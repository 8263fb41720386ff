//! Runs bindgen so that its output is the same on every host and fits every target.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use syn::visit_mut::VisitMut;

use crate::headers::Headers;

/// Stands in for the C library. bindgen knows these types by name.
const STDINT: &str = "#pragma once
typedef signed char int8_t; typedef unsigned char uint8_t;
typedef short int16_t; typedef unsigned short uint16_t;
typedef int int32_t; typedef unsigned int uint32_t;
typedef long int64_t; typedef unsigned long uint64_t;
typedef long intptr_t; typedef unsigned long size_t;
#define INT32_MAX 0x7FFFFFFF
#define INTPTR_MAX 0x7FFFFFFFFFFFFFFF
#define SIZE_MAX 0xFFFFFFFFFFFFFFFFUL
";

/// One fixed target, which has no SIMD types for cl_platform.h to pick up.
const CLANG_ARGS: [&str; 5] = [
    "--target=aarch64-unknown-linux-gnu",
    "-nostdinc",
    "-w",
    "-DCL_ENABLE_BETA_EXTENSIONS",
    "-DCL_USE_DEPRECATED_OPENCL_1_0_APIS",
];

/// Translates the bound headers, followed by the C code in `extra`.
pub(crate) fn translate(headers: &Headers, extra: &str, work: &Path) -> Result<Vec<syn::Item>> {
    clang_sys::load().map_err(anyhow::Error::msg).context(
        "bindgen needs libclang: install libclang-dev (Debian, Ubuntu), clang-devel (Fedora) \
         or LLVM (macOS, Windows), or set LIBCLANG_PATH",
    )?;
    fs::create_dir_all(work)?;
    let include = tempfile::tempdir_in(work)?;
    let include = include.path();
    fs::create_dir(include.join("CL"))?;
    fs::write(include.join("stdint.h"), STDINT)?;
    fs::write(include.join("stddef.h"), "#include <stdint.h>\n")?;
    let mut source = String::new();
    for header in headers.0.iter().filter(|header| header.is_bound()) {
        fs::write(include.join("CL").join(header.name), &header.text)?;
        source += &format!("#include <CL/{}>\n", header.name);
    }
    fs::write(include.join("all.h"), source + extra)?;

    let bindings = bindgen::builder()
        .header(include.join("all.h").to_string_lossy())
        .clang_args(CLANG_ARGS)
        .clang_arg(format!("-I{}", include.display()))
        .detect_include_paths(false)
        .allowlist_type("(_?cl|CL|pfn_cl).*")
        .allowlist_function("cl.*")
        .allowlist_var(format!("{}.*", crate::constants::PROBE))
        .rust_target("1.88".parse()?)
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
