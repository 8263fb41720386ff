//! Asks the C compiler how it lays the headers' types out on each target, and writes assertions
//! that Rust does the same.

use std::path::Path;

use anyhow::{Context, Result};
use syn::{Item, Type};

use crate::api::{Api, Vector, text};
use crate::headers::Headers;
use crate::translate::{PROBE, evaluate};

/// The targets that CI compiles for: clang's name, and the `cfg` that selects it in Rust.
#[rustfmt::skip]
const TARGETS: [(&str, &str); 5] = [
    ("x86_64-unknown-linux-gnu", r#"all(target_os = "linux", target_arch = "x86_64", target_pointer_width = "64")"#),
    ("x86_64-pc-windows-gnu", r#"all(windows, target_arch = "x86_64")"#),
    ("aarch64-apple-darwin", r#"all(target_os = "macos", target_arch = "aarch64")"#),
    ("armv7-linux-androideabi", r#"all(target_os = "android", target_arch = "arm")"#),
    ("i686-pc-windows-msvc", r#"all(windows, target_arch = "x86")"#),
];

/// A size, an alignment or an offset.
pub(crate) struct Fact {
    c: String,
    rust: String,
    /// One for each of [`TARGETS`].
    values: Vec<String>,
}

/// Lists the facts about `types` and `vectors`, each with its value on every target.
pub(crate) fn read(
    headers: &Headers,
    types: &[Item],
    vectors: &[Vector],
    work: &Path,
) -> Result<Vec<Fact>> {
    let mut facts = questions(types, vectors);
    let probe = |(index, fact): (usize, &Fact)| {
        format!("static const unsigned {PROBE}{index} = {};\n", fact.c)
    };
    let probes: String = facts.iter().enumerate().map(probe).collect();
    for (target, _) in TARGETS {
        let mut values = evaluate(headers, target, &probes, work)?;
        for (index, fact) in facts.iter_mut().enumerate() {
            let value = values.remove(&index.to_string());
            let value = value.with_context(|| format!("{} has no value on {target}", fact.c))?;
            fact.values.push(value);
        }
    }
    Ok(facts)
}

fn questions(types: &[Item], vectors: &[Vector]) -> Vec<Fact> {
    let fact = |c, rust| Fact {
        c,
        rust,
        values: Vec::new(),
    };
    let size = |c: &str, rust: &str| fact(format!("sizeof({c})"), format!("size_of::<{rust}>()"));
    let align =
        |c: &str, rust: &str| fact(format!("_Alignof({c})"), format!("align_of::<{rust}>()"));
    let mut facts = Vec::new();
    for item in types {
        match item {
            Item::Type(alias) if is_number(&alias.ty) => {
                let name = alias.ident.to_string();
                facts.extend([size(&name, &name), align(&name, &name)]);
            }
            Item::Struct(item) => {
                let fields: Vec<_> = item.fields.iter().map(|field| text(&field.ident)).collect();
                // The structure behind a handle, which C leaves incomplete.
                if fields == ["_unused"] {
                    continue;
                }
                let (rust, c) = (item.ident.to_string(), format!("struct {}", item.ident));
                facts.extend([size(&c, &rust), align(&c, &rust)]);
                // C has no name for an anonymous union, whose place its neighbours fix.
                for field in fields.iter().filter(|it| !it.starts_with("__bindgen")) {
                    // bindgen puts an underscore after a Rust keyword.
                    let member = field.trim_end_matches('_');
                    facts.push(fact(
                        format!("__builtin_offsetof({c}, {member})"),
                        format!("offset_of!({rust}, {field})"),
                    ));
                }
            }
            _ => {}
        }
    }
    // A vector is aligned as on the device, which the headers do not ask of Microsoft's compiler.
    for Vector { scalar, lanes } in vectors {
        let name = format!("{scalar}{lanes}");
        facts.push(size(&name, &name));
    }
    facts
}

/// Whether a type is one of the language's own numbers, rather than a pointer or another alias.
fn is_number(ty: &Type) -> bool {
    let name = text(ty);
    name.starts_with("c_") || name.len() <= 5 && name.starts_with(['i', 'u', 'f'])
}

pub(crate) fn assertions(api: &Api) -> String {
    let (mut code, mut conditions) = (String::new(), Vec::new());
    for (column, (target, condition)) in TARGETS.into_iter().enumerate() {
        code += &format!("/// {target}\n#[cfg({condition})] const TARGET: usize = {column};");
        conditions.push(condition);
    }
    code += "const _: () = {";
    for Fact { rust, values, .. } in &api.layouts {
        code += &format!("assert!({rust} == [{}][TARGET]);", values.join(", "));
    }
    format!(
        "//! The layouts that a C compiler gives the headers' types, with a column for each target.
        #![cfg(any({}))]
        use core::mem::offset_of; use super::*; {code} }};",
        conditions.join(",")
    )
}
