//! Turns the headers' macros into typed constants.
//!
//! A macro has no type, so it takes the one named by the comment above its group. The C compiler
//! then evaluates it. A macro that yields no constant, and has no reason in `LEFT_OUT`, is an error.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use regex::{Regex, RegexSet};

use crate::headers::{Header, Headers};
use crate::translate::{GENERIC, PROBE, evaluate};

/// Macros that are not constants of the API, with the reason.
#[rustfmt::skip]
const LEFT_OUT: [(&str, &str); 6] = [
    (r"^(_|OPENCL_\w+_H_?$)", "an include guard, or private to the headers"),
    (r"^CL_(API_|EXT_(PREFIX|SUFFIX)|CALLBACK$|ALIGNED$)", "a C calling convention or attribute"),
    (r"^CL_(TARGET_OPENCL_VERSION|VERSION_\d_\d|USE_DEPRECATED_\w+|NO_\w*PROTOTYPES)$", "selects what a C compiler sees"),
    (r"^(cl_\w+|CL_HAS_\w+_FIELDS)$", "tells C code what the headers declare"),
    (r"^CL_PROGRAM_STRING_DEBUG_INFO$", "expands to a position in the C file that uses it"),
    (r"^CL_(MAKE_VERSION|VERSION_(MAJOR|MINOR|PATCH))(_KHR)?$", "a const fn in cl-sys/src/version.rs"),
];

/// Types of constants whose group does not give one, by name. The first match wins.
#[rustfmt::skip]
const BY_NAME: [(&str, &str); 14] = [
    (r"_EXTENSION_VERSION$", "cl_version"),
    (r"_(NAME|[UL]UID)_SIZE(_KHR|_INTEL)?$|_WHOLE_ALLOCATION_ARM$", "size_t"),
    (r"^CL_(FLT|HALF|DBL)_(\w*DIG|\w+_EXP|RADIX)$|^CL_CHAR_BIT$", "cl_int"),
    (r"^CL_(FLT_\w+|HALF_(MAX|MIN|EPSILON)|M_\w+_F|HUGE_VALF|NAN|MAXFLOAT|INFINITY)$", "cl_float"),
    (r"^CL_(DBL_\w+|M_\w+|HUGE_VAL)$", "cl_double"),
    (r"^CL_S?CHAR_M(IN|AX)$", "cl_char"),
    (r"^CL_UCHAR_MAX$", "cl_uchar"),
    (r"^CL_SHRT_M(IN|AX)$", "cl_short"),
    (r"^CL_USHRT_MAX$", "cl_ushort"),
    (r"^CL_INT_M(IN|AX)$", "cl_int"),
    (r"^CL_PARTITION_BY_NAMES_LIST_END_INTEL$|_BY_NAMES_INTEL$", "cl_device_partition_property"),
    (r"^CL_MEM_PROTECTED_ALLOC_ARM$", "cl_mem_flags"),
    (r"^CL_QUEUE_THREAD_LOCAL_EXEC_ENABLE_INTEL$", "cl_command_queue_properties"),
    (r"^CL_SVM_TYPE_MACRO_", "cl_svm_capabilities_khr"),
];

/// Words in a group's comment that stand for a type which they do not spell.
#[rustfmt::skip]
const BY_COMMENT: [(&str, &str); 13] = [
    ("Error", "cl_int"),
    ("execution", "cl_int"),
    ("CL_EVENT_COMMAND_TYPE", "cl_command_type"),
    ("Command", "cl_command_type"),
    ("clGetProgramInfo", "cl_program_info"),
    ("cl_kernel_workgroup_info", "cl_kernel_work_group_info"),
    ("cl_mem_alloc_flags_img", "cl_bitfield"),
    ("cl_mem_alloc_info_intel", "cl_mem_info_intel"),
    ("cl_media_adapter_type_khr", "cl_dx9_media_adapter_type_khr"),
    ("cl_media_adapter_set_khr", "cl_dx9_media_adapter_set_khr"),
    ("cl_semaphore_type", "cl_semaphore_type_khr"),
    ("cl_unified_shared_memory_capabilities_intel", "cl_device_unified_shared_memory_capabilities_intel"),
    ("cl_command_termination_reason_arm", "cl_uint"),
];

pub(crate) struct Constant {
    pub(crate) name: String,
    pub(crate) ty: String,
    /// A Rust expression.
    pub(crate) value: String,
    pub(crate) is_status: bool,
    pub(crate) header: &'static str,
}

/// Gives every constant of the headers. `types` holds the names of their types.
pub(crate) fn read(headers: &Headers, types: &[String], work: &Path) -> Result<Vec<Constant>> {
    let (mut constants, mut seen, mut probes) = (Vec::new(), HashSet::new(), String::new());
    for header in &headers.0 {
        for constant in scan(header, types)? {
            let Constant { name, ty, .. } = &constant;
            if !seen.insert(name.clone()) {
                continue;
            }
            if !constant.value.starts_with('"') {
                probes += &format!("static const {ty} {PROBE}{name} = {name};\n");
            }
            constants.push(constant);
        }
    }
    let values = evaluate(headers, GENERIC, &probes, work)?;
    for constant in &mut constants {
        let value = values.get(&constant.name);
        constant.evaluate(value.map(String::as_str))?;
    }
    Ok(constants)
}

impl Constant {
    /// Replaces the C type and value with Rust ones, given what the compiler made of the macro.
    fn evaluate(&mut self, evaluated: Option<&str>) -> Result<()> {
        if self.value.starts_with('"') {
            self.ty = "&CStr".into();
            self.value.insert(0, 'c');
            return Ok(());
        }
        let evaluated = evaluated.with_context(|| {
            format!(
                "{} defines {} as `{}`, which is no constant: state why it is left out",
                self.header, self.name, self.value
            )
        })?;
        let plain = evaluated.trim_end_matches(" as _").replace(' ', "");
        let hexadecimal = self.value.contains("0x") || self.value.contains(['<', '|']);
        self.value = match (self.ty.as_str(), evaluated.parse::<u64>()) {
            ("size_t", Ok(u64::MAX)) => "usize::MAX".into(),
            // The 32-bit form of such a constant is its low half.
            ("intptr_t", Ok(value)) => format!("{value:#X}_u64 as isize"),
            (_, Ok(value)) if hexadecimal => format!("{value:#X}"),
            ("cl_float", _) => plain.replace("f64", "f32"),
            _ => plain,
        };
        self.ty = self
            .ty
            .replace("intptr_t", "isize")
            .replace("size_t", "usize");
        Ok(())
    }
}

/// Lists a header's macros with their C types and C values, but for those `LEFT_OUT`.
fn scan(header: &Header, types: &[String]) -> Result<Vec<Constant>> {
    let define = Regex::new(r"^\s*#\s*define\s+(\w+)\s*(.*?)\s*(?:/[*/].*)?$")?;
    let cast = Regex::new(r"^\(\((\w+)\)")?;
    let left_out = RegexSet::new(LEFT_OUT.map(|(pattern, _reason)| pattern))?;
    let by_name = RegexSet::new(BY_NAME.map(|(pattern, _)| pattern))?;

    let mut constants = Vec::new();
    let (mut group, mut is_status) = (None, false);
    for line in header.text.replace("\\\n", " ").lines() {
        if line.starts_with("/*") {
            let named = group_type(line, types);
            // Only cl.h has remarks in the middle of a group.
            if named.is_some() || header.name != "cl.h" {
                (group, is_status) = (named, line.starts_with("/* Error"));
            }
        } else if let Some(found) = define.captures(line)
            && !left_out.is_match(&found[1])
        {
            let (name, value) = (&found[1], &found[2]);
            let named = by_name.matches(name).iter().next().map(|i| BY_NAME[i].1);
            let cast = cast.captures(value).and_then(|found| found.get(1));
            let ty = named.or(cast.map(|ty| ty.as_str())).or(group.as_deref());
            let plain = if value.starts_with('-') {
                "cl_int"
            } else {
                "cl_uint"
            };
            constants.push(Constant {
                name: name.to_owned(),
                ty: ty.unwrap_or(plain).to_owned(),
                value: value.to_owned(),
                is_status,
                header: header.name,
            });
        }
    }
    Ok(constants)
}

/// The type that the comment above a group of macros names.
fn group_type(comment: &str, types: &[String]) -> Option<String> {
    comment.split_whitespace().find_map(|word| {
        let alias = BY_COMMENT.iter().find(|(alias, _)| *alias == word);
        let ty = alias.map_or(word, |(_, ty)| ty);
        types.iter().find(|known| *known == ty).cloned()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scanned(name: &'static str, text: &str) -> Vec<Constant> {
        let text = text.to_owned();
        let types = ["cl_int", "cl_mem_flags"].map(String::from);
        scan(&Header { name, text }, &types).unwrap()
    }

    #[test]
    fn a_macro_takes_the_type_of_its_group() {
        let text = "/* Error Codes */\n#define CL_A -1\n\
                    /* cl_mem_flags - bitfield */\n#define CL_B \\\n (1 << 0) /* note */\n\
                    /* reserved */\n#define CL_C (1 << 2)\n#define CL_D ((cl_ulong)0)\n";
        let constants = scanned("cl.h", text);
        let found: Vec<_> = constants
            .iter()
            .map(|constant| (&*constant.ty, &*constant.value, constant.is_status))
            .collect();
        let expected = [
            ("cl_int", "-1", true),
            ("cl_mem_flags", "(1 << 0)", false),
            ("cl_mem_flags", "(1 << 2)", false),
            ("cl_ulong", "((cl_ulong)0)", false),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_macro_is_dropped_only_for_a_stated_reason() {
        let text = "#define cl_khr_new 1\n#define CL_TWICE(x) ((x) * 2)\n";
        let mut constants = scanned("cl_ext.h", text);
        assert_eq!(constants.len(), 1);
        let error = constants[0].evaluate(None).unwrap_err();
        assert!(error.to_string().contains("CL_TWICE"), "{error}");
    }
}
