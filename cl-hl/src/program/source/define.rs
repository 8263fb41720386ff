//! Macro definitions, written as source so that no driver's option parser sees them.

use std::fmt::Write;

use super::lines::{in_word, lines};
use crate::{Error, Result, util::c_string};

/// What a macro can be [defined](crate::ProgramBuilder::define) as: a number, a `bool`, or code.
///
/// ```
/// use cl_hl::MacroValue;
///
/// assert_eq!([2.0f32.to_code(), true.to_code(), "a + b".to_code()], ["2.0f", "1", "a + b"]);
/// ```
pub trait MacroValue {
    /// Returns the value as OpenCL C.
    fn to_code(&self) -> String;
}

impl<T: MacroValue + ?Sized> MacroValue for &T {
    fn to_code(&self) -> String {
        T::to_code(self)
    }
}

macro_rules! values {
    ($($($ty:ty),* => |$this:ident| $code:expr;)*) => {$($(
        impl MacroValue for $ty {
            fn to_code(&self) -> String {
                let $this = self;
                $code
            }
        }
    )*)*};
}

values! {
    str, String => |code| code.to_string();
    bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize => |number| integer(*number as i128);
    f32 => |number| float(format!("{number:?}"), "f");
    f64 => |number| float(format!("{number:?}"), "");
}

/// Has no suffix where it can, so that it also serves for pasting, as in `float ## N`.
fn integer(number: i128) -> String {
    match i64::try_from(number) {
        Ok(i64::MIN) => format!("({}L - 1)", i64::MIN + 1),
        Ok(_) => number.to_string(),
        Err(_) => format!("{number}UL"),
    }
}

fn float(digits: String, suffix: &str) -> String {
    match &*digits {
        "NaN" => "NAN".to_owned(),
        "inf" | "-inf" => digits.replace("inf", "INFINITY"),
        _ => digits + suffix,
    }
}

/// Returns the string literal that holds exactly these bytes.
pub(crate) fn string_literal(text: &str) -> String {
    let mut literal = String::from('"');
    for byte in text.bytes() {
        // A question mark could begin a trigraph.
        if matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\' | b'?') {
            literal.push(byte.into());
        } else {
            // Writing to a string cannot fail.
            let _ = write!(literal, "\\{byte:03o}");
        }
    }
    literal + "\""
}

/// Returns the `#define` line, having checked that nothing of it can reach the next.
pub(super) fn directive(name: &str, code: &str) -> Result<Vec<u8>> {
    if !is_macro_name(name) {
        return Err(Error::invalid(format!(
            "{name:?} is not a macro's name, such as `SIZE` or `MAX(a, b)`"
        )));
    }
    c_string("a macro's value", code)?;
    let mut line = format!("#define {name}").into_bytes();
    let mut whole = !code.contains("??/");
    for part in lines(code.as_bytes()) {
        whole &= part.open.is_none();
        line.push(b' ');
        line.extend(part.code);
    }
    if !whole || line.trim_ascii_end().ends_with(b"\\") {
        return Err(Error::invalid(format!(
            "the value of `{name}`, {code:?}, has an unclosed quote or comment, or a stray \
             backslash; use `define_string` for a string"
        )));
    }
    line.push(b'\n');
    Ok(line)
}

fn is_macro_name(name: &str) -> bool {
    let call = name.strip_suffix(')').and_then(|it| it.split_once('('));
    let (name, parameters) = call.unwrap_or((name, ""));
    is_identifier(name) && (parameters.bytes()).all(|byte| in_word(&byte) || b", .".contains(&byte))
}

pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit()) && name.as_bytes().iter().all(in_word)
}
