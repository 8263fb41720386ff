//! Compiler options that come as one string.

use std::path::PathBuf;

use crate::{Error, Result, util::c_string};

/// Makes the driver keep what the checks of a launch need.
pub(super) const ARGUMENT_INFO: &str = "-cl-kernel-arg-info";
pub(super) const CREATE_LIBRARY: &str = "-create-library";

/// Options, with the include folders taken out.
#[derive(Default)]
pub(super) struct Options {
    /// Each as it was written, quotes included.
    pub(super) words: Vec<String>,
    pub(super) folders: Vec<PathBuf>,
}

impl Options {
    pub(super) fn parse(text: &str) -> Result<Self> {
        c_string("the options", text)?;
        let mut options = Self::default();
        let mut quoted = false;
        let mut escaped = false;
        let is_gap = |letter: char| {
            let literal = std::mem::replace(&mut escaped, letter == '\\' && cfg!(unix));
            quoted ^= letter == '"' && !literal;
            letter.is_ascii_whitespace() && !quoted && !literal
        };
        let words: Vec<_> = text.split(is_gap).filter(|it| !it.is_empty()).collect();
        if quoted {
            return Err(Error::invalid(format!(
                "the options {text:?} have an unclosed quote"
            )));
        }
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let mut operand = || {
                let missing = || {
                    Error::invalid(format!(
                        "the options end with `{word}`, which needs a value"
                    ))
                };
                words.next().ok_or_else(missing)
            };
            match word.strip_prefix("-I") {
                Some("") => options.folders.push(unquote(operand()?)),
                Some(folder) => options.folders.push(unquote(folder)),
                None if word == "-D" || word == "-U" => {
                    let name = operand()?;
                    // Rusticl aborts on a name of one letter that stands alone.
                    let gap = if name.len() == 1 { "" } else { " " };
                    options.words.push([word, gap, name].concat());
                }
                None => options.words.push(word.to_owned()),
            }
        }
        Ok(options)
    }

    /// Whether every option is known to read no file, and to mean the same at every build.
    pub(super) fn are_repeatable(&self) -> bool {
        const PREFIXES: [&str; 5] = ["-D", "-cl-", "-O", "-W", "-nv-"];
        const VOLATILE: [&str; 5] = ["__DATE", "__TIME", "__has_", "##", "-Wp,"];
        self.words.iter().all(|word| {
            let known = PREFIXES.iter().any(|prefix| word.starts_with(prefix));
            (known || word == "-w" || word == "-g") && !VOLATILE.iter().any(|it| word.contains(it))
        })
    }

    /// Whether the compiler drops every warning, even one that a pragma makes an error.
    pub(super) fn silence_warnings(&self) -> bool {
        self.words.iter().any(|word| word == "-w")
    }

    /// Returns the string for the driver.
    pub(super) fn joined(&self) -> String {
        let words = self.words.iter().map(String::as_str);
        words.chain([ARGUMENT_INFO]).collect::<Vec<_>>().join(" ")
    }
}

fn unquote(word: &str) -> PathBuf {
    word.replace('"', "").replace("\\ ", " ").into()
}
