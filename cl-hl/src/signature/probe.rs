//! Puts questions about types to a compiler, as OpenCL C that follows the program's own.
//!
//! Each number that is wanted becomes the length of an array, and the compiler prints that type: as
//! a kernel's parameter if the text builds, or in an error message.

use std::fmt::Write;

use super::types::{Answer, Class, words};
use crate::util::sort_by;

/// Warnings have been given once, and `-Werror` must not fail a probe.
const SILENCE: &str = "#pragma clang diagnostic ignored \"-Weverything\"\n";
/// Goes before the program's source. Its functions then count as unused, so none is translated.
const OPENING: &str =
    "#pragma clang attribute push (__attribute__((internal_linkage)), apply_to = function)\n";
/// C++ for OpenCL cannot compare types in this way, so it is asked nothing.
const CLOSING: &str = "\n\n#pragma clang attribute pop\n#ifndef __cplusplus\n";

/// Every device takes this many pointers in one kernel.
const PARAMETERS: usize = 32;
/// A number holds a size times this, plus the index of a [`Class`].
const CLASSES: u64 = 128;

/// The text for some questions, and the meaning of what comes back.
pub(crate) struct Probe<'a> {
    questions: &'a [String],
    /// The constant expressions. The last is always valid, and shows that the compiler got so far.
    numbers: Vec<String>,
}

impl<'a> Probe<'a> {
    pub(crate) fn new(questions: &'a [String]) -> Self {
        let mut numbers = Vec::new();
        for question in questions {
            let (name, path) = question.split_once('.').unwrap_or((question, ""));
            let (of, place) = match path {
                "" => (name.to_owned(), format!("__alignof__({name})")),
                _ => (
                    format!("__typeof__((({name}*)0)->{path})"),
                    format!("__builtin_offsetof({name}, {path})"),
                ),
            };
            numbers.push(format!("CL_HL_SORT({of})"));
            numbers.extend(has_place(question).then_some(place));
        }
        numbers.push("0".to_owned());
        Self { questions, numbers }
    }

    /// Returns the identifiers that a source must have for `question` to be about it.
    pub(crate) fn words(question: &str) -> Vec<&str> {
        words(question).collect()
    }

    /// Returns the text for before and after a source, which gives it the [`kernels`](Self::kernels).
    /// It builds only if every question is valid.
    pub(crate) fn as_kernels(&self) -> [String; 2] {
        let mut text = CLOSING.to_owned() + &self.preamble();
        for (name, numbers) in self.kernels().zip(self.numbers.chunks(PARAMETERS)) {
            let parameter =
                |(index, number)| format!("__global char (*cl_hl_{index})[1 + {number}]");
            let parameters: Vec<_> = numbers.iter().enumerate().map(parameter).collect();
            text += &format!("__kernel void {name}({}) {{}}\n", parameters.join(", "));
        }
        [[SILENCE, OPENING].concat(), text + "#endif\n"]
    }

    pub(crate) fn kernels(&self) -> impl Iterator<Item = String> {
        (0..self.numbers.len().div_ceil(PARAMETERS)).map(|index| format!("cl_hl_probe_{index}"))
    }

    /// Reads the types of the kernels' parameters, in order.
    pub(crate) fn read_parameters(&self, type_names: &[String]) -> Vec<Answer> {
        let number = |index: usize| Vec::from_iter(type_names.get(index).and_then(|it| length(it)));
        self.answers((0..self.numbers.len()).map(number).collect())
    }

    /// Returns the text for before and after a source, which fails with one error for each number.
    pub(crate) fn as_errors(&self) -> [String; 2] {
        let mut text = "\n\n".to_owned() + &self.preamble();
        for (index, number) in self.numbers.iter().enumerate() {
            let name = format!("cl_hl_number_{index}");
            text += &format!("extern __constant char {name}[1 + {number}];\n");
            text += &format!("extern __constant int {name};\n");
        }
        [SILENCE.to_owned(), text]
    }

    /// Reads lines such as `redeclaration of 'cl_hl_number_3' with a different type: … 'char[33]'`.
    pub(crate) fn read_log(&self, log: &str) -> Vec<Answer> {
        let mut numbers = vec![Vec::new(); self.numbers.len()];
        for line in log.lines() {
            if let Some((_, rest)) = line.split_once("'cl_hl_number_")
                && let Some((index, rest)) = rest.split_once('\'')
                && let Some(said) = index.parse().ok().and_then(|it: usize| numbers.get_mut(it))
            {
                said.extend(length(rest));
            }
        }
        self.answers(numbers)
    }

    /// `numbers` has, for each expression, what each device's compiler said.
    fn answers(&self, numbers: Vec<Vec<u64>>) -> Vec<Answer> {
        let is_whole = numbers.last().is_some_and(|it| !it.is_empty());
        let mut numbers = numbers.into_iter().map(|said| match said[..] {
            [] if is_whole => Err(Answer::Absent),
            [first, ..] if said.iter().all(|it| *it == first) => Ok(first),
            _ => Err(Answer::Unknown),
        });
        let mut next = || numbers.next().unwrap_or(Err(Answer::Unknown));
        let mut answer = |question: &str| {
            let (sort, place) = (next(), if has_place(question) { next() } else { Ok(0) });
            let class = Class::all().nth((sort? % CLASSES) as usize);
            Ok(Answer::Known {
                class: class.ok_or(Answer::Unknown)?,
                size: sort? / CLASSES,
                place: place?,
            })
        };
        let answers = self.questions.iter().map(|it| answer(it));
        answers.map(|it| it.unwrap_or_else(|other| other)).collect()
    }

    /// Defines `CL_HL_SORT(T)` as the number for a type, out of reach of the program's macros.
    fn preamble(&self) -> String {
        let classes: Vec<_> = Class::all().zip(0u64..).skip(1).collect();
        let own = ["signed", "bool", "extern", "void"].map(str::to_owned);
        let mut names = Vec::from_iter(classes.iter().map(|(class, _)| class.name()).chain(own));
        // A member's name is left to them, since PoCL renames such as `length` by a macro.
        let types = self.questions.iter().filter_map(|it| it.split('.').next());
        names.extend(types.flat_map(words).map(str::to_owned));
        sort_by(&mut names, Ord::cmp);
        names.dedup();
        let mut text = SILENCE.to_owned();
        text.extend(names.iter().map(|name| format!("#undef {name}\n")));
        // An enum is compatible with its integer type, and unlike that type with no other enum.
        text += "enum cl_hl_unsigned { cl_hl_zero }; enum cl_hl_signed { cl_hl_minus = -1 };
            #define CL_HL_IS __builtin_types_compatible_p
            #define CL_HL_IS_ENUM(T) (CL_HL_IS(T, uint) > CL_HL_IS(T, enum cl_hl_unsigned) \
                || CL_HL_IS(T, int) > CL_HL_IS(T, enum cl_hl_signed))\n";
        let mut chain = String::new();
        for (class, index) in classes {
            let name = class.name();
            let (condition, test) = match class {
                Class::Enum => ("1", "CL_HL_IS_ENUM(T)".to_owned()),
                _ if name == "char" => {
                    ("1", "CL_HL_IS(T, char) || CL_HL_IS(T, signed char)".into())
                }
                _ if name == "uchar" => ("1", "CL_HL_IS(T, uchar) || CL_HL_IS(T, bool)".into()),
                _ => (availability(class), format!("CL_HL_IS(T, {name})")),
            };
            let define = format!("#define CL_HL_{index}(T)");
            // Writing to a string cannot fail.
            let _ = writeln!(
                text,
                "#if {condition}\n{define} ({test})\n#else\n{define} 0\n#endif"
            );
            let _ = write!(chain, "CL_HL_{index}(T) ? {index} : ");
        }
        for extension in ["cl_khr_fp16", "cl_khr_fp64"] {
            text += &super::cl_type::enable(extension);
        }
        text + &format!(
            "#define CL_HL_SORT(T) (!CL_HL_IS(T, void) * sizeof(T) * {CLASSES} + ({chain}0))\n"
        )
    }
}

/// Returns the preprocessor's condition for a class's name to exist.
fn availability(class: Class) -> &'static str {
    match class {
        Class::BuiltIn(it) if it.scalar == "double" => "defined cl_khr_fp64",
        Class::BuiltIn(it) if it.scalar == "half" && it.lanes > 1 => "defined cl_khr_fp16",
        Class::Queue => "__OPENCL_C_VERSION__ == 200 || defined __opencl_c_device_enqueue",
        // Where a sampler is an integer, that is what its aliases are taken for.
        Class::Sampler => "defined __IMAGE_SUPPORT__ && !defined __APPLE__",
        _ => "1",
    }
}

/// The first element of an array starts where the array does, and a vector's lane has no offset.
fn has_place(question: &str) -> bool {
    !question.ends_with(']')
}

/// Returns the number that the first array type in `text` stands for.
fn length(text: &str) -> Option<u64> {
    let (digits, _) = text.split_once('[')?.1.split_once(']')?;
    digits.parse::<u64>().ok()?.checked_sub(1)
}
