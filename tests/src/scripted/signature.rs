//! Reads kernel signatures from source text. Macros are not expanded.

use std::sync::Arc;

use cl_hl::cl_core::cl_sys::*;

pub(super) struct Signature {
    pub(super) name: String,
    pub(super) parameters: Vec<Parameter>,
}

#[derive(Clone)]
pub(super) struct Parameter {
    pub(super) name: String,
    pub(super) type_name: String,
    pub(super) address: cl_kernel_arg_address_qualifier,
    pub(super) access: cl_kernel_arg_access_qualifier,
    pub(super) qualifiers: cl_kernel_arg_type_qualifier,
}

impl Parameter {
    /// Leaves only what the machine code shows. Every value is said to have four bytes, and every
    /// pointer to be read and written, as only an image can be.
    pub(super) fn make_opaque(&mut self, index: u32) {
        self.name = format!("arg{index}");
        self.qualifiers = CL_KERNEL_ARG_TYPE_NONE;
        if self.type_name.ends_with('*') {
            self.type_name = "__opaque_ptr;8".into();
            self.access = CL_KERNEL_ARG_ACCESS_READ_WRITE;
        } else if self.address == CL_KERNEL_ARG_ADDRESS_PRIVATE && self.type_name != "sampler_t" {
            self.type_name = "__opaque;4".into();
        }
    }
}

/// The kernels that `source` declares.
pub(super) fn kernels(source: &str) -> Vec<Arc<Signature>> {
    let tokens = without_attributes(tokens(source));
    let mut found: Vec<Arc<Signature>> = Vec::new();
    for start in 0..tokens.len() {
        if let ["kernel" | "__kernel", "void", name, "(", rest @ ..] = &tokens[start..]
            && !found.iter().any(|known| known.name == *name)
        {
            let list = rest.split(|&token| token == ")").next().unwrap_or_default();
            let parameters = list
                .split(|&token| token == ",")
                .filter_map(parameter)
                .collect();
            found.push(Arc::new(Signature {
                name: (*name).into(),
                parameters,
            }));
        }
    }
    found
}

/// Words and single marks, without comments.
fn tokens(mut source: &str) -> Vec<&str> {
    let in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut tokens = Vec::new();
    while let Some(first) = source.chars().next() {
        let comment = [("//", "\n"), ("/*", "*/")]
            .into_iter()
            .find(|(open, _)| source.starts_with(open));
        if let Some((_, close)) = comment {
            source = source[2..].split_once(close).map_or("", |(_, rest)| rest);
            continue;
        }
        let word = source
            .find(|letter| !in_word(letter))
            .unwrap_or(source.len());
        let (token, rest) = source.split_at(word.max(first.len_utf8()));
        tokens.extend((!first.is_whitespace()).then_some(token));
        source = rest;
    }
    tokens
}

fn without_attributes(mut tokens: Vec<&str>) -> Vec<&str> {
    let mut depth = None;
    tokens.retain(|&token| {
        let keep = depth.is_none() && token != "__attribute__";
        depth = match (depth, token) {
            (None, "__attribute__") => Some(0),
            (Some(open), "(") => Some(open + 1),
            (Some(open), ")") => (open > 1).then(|| open - 1),
            _ => depth,
        };
        keep
    });
    tokens
}

fn parameter(tokens: &[&str]) -> Option<Parameter> {
    let (name, words) = tokens.split_last().filter(|(_, words)| !words.is_empty())?;
    let mut address = CL_KERNEL_ARG_ADDRESS_PRIVATE;
    let mut access = CL_KERNEL_ARG_ACCESS_READ_ONLY;
    let mut qualifiers = CL_KERNEL_ARG_TYPE_NONE;
    let mut type_words = Vec::new();
    for &word in words {
        match word.trim_start_matches("__") {
            "global" => address = CL_KERNEL_ARG_ADDRESS_GLOBAL,
            "local" => address = CL_KERNEL_ARG_ADDRESS_LOCAL,
            "constant" => {
                (address, qualifiers) = (
                    CL_KERNEL_ARG_ADDRESS_CONSTANT,
                    qualifiers | CL_KERNEL_ARG_TYPE_CONST,
                )
            }
            "write_only" => access = CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            "read_write" => access = CL_KERNEL_ARG_ACCESS_READ_WRITE,
            // After the star it qualifies the pointer, which is not reported.
            "const" if !type_words.contains(&"*") => qualifiers |= CL_KERNEL_ARG_TYPE_CONST,
            "restrict" => qualifiers |= CL_KERNEL_ARG_TYPE_RESTRICT,
            "volatile" => qualifiers |= CL_KERNEL_ARG_TYPE_VOLATILE,
            "pipe" => qualifiers |= CL_KERNEL_ARG_TYPE_PIPE,
            "private" | "read_only" | "const" => {}
            _ => type_words.push(word),
        }
    }
    let type_name = type_words
        .join(" ")
        .replace(" *", "*")
        .replace("unsigned ", "u")
        .replace("unsigned", "uint");
    if qualifiers & CL_KERNEL_ARG_TYPE_PIPE != 0
        || (type_name.starts_with("image") && type_name.ends_with("_t"))
    {
        address = CL_KERNEL_ARG_ADDRESS_GLOBAL;
    } else {
        access = CL_KERNEL_ARG_ACCESS_NONE;
    }
    if address == CL_KERNEL_ARG_ADDRESS_PRIVATE {
        qualifiers = CL_KERNEL_ARG_TYPE_NONE;
    }
    Some(Parameter {
        name: (*name).into(),
        type_name,
        address,
        access,
        qualifiers,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn types_are_named_as_real_drivers_name_them() {
        let found = kernels(
            "// kernel void no()\n__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
             k(__global const unsigned int *restrict a, /* b, */ struct P p, write_only pipe int out) {}
             kernel void none(void) {}",
        );
        let names: Vec<_> = found
            .iter()
            .map(|kernel| (kernel.name.as_str(), kernel.parameters.len()))
            .collect();
        assert_eq!(names, [("k", 3), ("none", 0)]);
        let types: Vec<_> = found[0]
            .parameters
            .iter()
            .map(|one| (one.type_name.as_str(), one.qualifiers))
            .collect();
        let read_only = CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT;
        assert_eq!(
            types,
            [
                ("uint*", read_only),
                ("struct P", 0),
                ("int", CL_KERNEL_ARG_TYPE_PIPE)
            ]
        );
    }

    proptest! {
        #![proptest_config(crate::proptest_config(200))]

        #[test]
        fn any_text_after_a_kernel_leaves_it_found(rest in "(kernel |void |__attribute__|[(),*/é\n a]){0,30}") {
            prop_assert_eq!(&kernels(&format!("kernel void k(int n) {{}}{rest}"))[0].parameters[0].name, "n");
        }
    }
}
