//! Writes a [`Description`] as OpenCL C.

use super::{ClType, Description, Field, Form};

/// Returns the declaration of `T`, and a `typedef` that gives it this name.
pub(crate) fn alias_declaration<T: ClType>(name: &str) -> String {
    let declared = declaration(T::DESCRIPTION);
    // Before OpenCL C 2.0 a `typedef` may not be repeated.
    if T::cl_name() == name {
        return declared;
    }
    format!("{declared}typedef {};\n", declarator(T::DESCRIPTION, name))
}

/// Declares `name` with this type, as in `float m[2][3]`. With no name, this is the type's own.
pub(in crate::signature) fn declarator(of: &Description, name: &str) -> String {
    let base = match of.form {
        Form::Array(element, len) => return declarator(element, &format!("{name}[{len}]")),
        Form::BuiltIn(built_in) => built_in.to_string(),
        Form::Pointer => "__global void*".to_owned(),
        Form::Alias(name, _) | Form::Struct { name, .. } => name.to_owned(),
    };
    let is_named = !(name.is_empty() || name.starts_with('['));
    format!("{base}{}{name}", if is_named { " " } else { "" })
}

pub(super) fn declaration(of: &Description) -> String {
    let mut parts = Vec::new();
    collect(of, &mut parts);
    parts.concat()
}

/// Adds what declares a type, after what that needs, and each part once.
fn collect(of: &Description, parts: &mut Vec<String>) {
    let part = match of.form {
        Form::BuiltIn(built_in) if built_in.scalar == "half" => enable("cl_khr_fp16"),
        Form::BuiltIn(built_in) if built_in.scalar == "double" => enable("cl_khr_fp64"),
        Form::BuiltIn(_) | Form::Pointer => return,
        Form::Array(element, _) => return collect(element, parts),
        Form::Alias(name, inner) => {
            collect(inner, parts);
            guarded(name, &declarator(inner, name))
        }
        Form::Struct {
            name,
            fields,
            packed,
        } => {
            let members = members(fields, packed, of.align);
            let mut body = String::new();
            for field in &members {
                collect(field.of, parts);
                body += &format!("    {};\n", declarator(field.of, field.name));
            }
            let natural = members.iter().map(|it| it.of.align).max();
            let attribute = match of.align {
                align if packed => format!("__attribute__((packed, aligned({align}))) "),
                align if Some(align) > natural => format!("__attribute__((aligned({align}))) "),
                _ => String::new(),
            };
            guarded(
                name,
                &format!("struct {attribute}{name} {{\n{body}}} {name}"),
            )
        }
    };
    if !parts.contains(&part) {
        parts.push(part);
    }
}

/// Leaves out the padding that the compiler adds itself, so that initialisers need not skip it.
fn members(fields: &[Field], packed: bool, align: usize) -> Vec<&Field> {
    let mut members = Vec::new();
    let mut following = align;
    for field in fields.iter().rev() {
        let next_start = field.offset.next_multiple_of(following);
        let is_implied = !packed && next_start >= field.offset + field.of.size;
        if !(field.is_padding && (is_implied || field.of.size == 0)) {
            members.push(field);
            following = field.of.align;
        }
    }
    members.reverse();
    members
}

fn guarded(name: &str, declarator: &str) -> String {
    format!("#ifndef CL_HL_TYPE_{name}\n#define CL_HL_TYPE_{name}\ntypedef {declarator};\n#endif\n")
}

pub(in crate::signature) fn enable(extension: &str) -> String {
    format!("#ifdef {extension}\n#pragma OPENCL EXTENSION {extension} : enable\n#endif\n")
}
