//! Building a program from source.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use cl_core::Version;

use super::{
    Linkable, MacroValue, Program,
    cache::{self, Place},
    compilation::Compilation,
    options::Options,
    source::{Part, Source, string_literal},
    work_arounds::check_options,
};
use crate::{ClType, Context, Result, signature::alias_declaration};

/// Collects the source and options of a [`Program`]. Nothing is read or checked until it is built.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// let program = Program::builder("#include \"scale.h\"
///         kernel void scale(global T* x) { x[get_global_id(0)] *= SCALE; }")
///     .header("scale.h", "#define SCALE (2 * HALF)")
///     .define("T", "float")
///     .define("HALF", 1.5f32)
///     .options("-cl-mad-enable")
///     .build(&context)?;
/// assert_eq!(program.kernel_names()?, "scale");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ProgramBuilder {
    source: Source,
    folders: Vec<PathBuf>,
    options: String,
    language: Option<Version>,
    cache: cache::Settings,
}

impl ProgramBuilder {
    /// Appends source, whose lines the log counts from 1.
    pub fn source(self, text: &str) -> Self {
        let (name, text) = (None, text.to_owned());
        self.part(Part::Text { name, text })
    }

    /// Appends source that the log calls `name`, as suits `include_str!`.
    pub fn named_source(self, name: &str, text: &str) -> Self {
        let (name, text) = (Some(name.to_owned()), text.to_owned());
        self.part(Part::Text { name, text })
    }

    /// Appends a file in UTF-8 or an 8-bit encoding. Its folder is searched for includes.
    pub fn file(self, path: impl AsRef<Path>) -> Self {
        self.part(Part::File(path.as_ref().to_owned()))
    }

    /// Makes `#include "name"` give this text, in place of any file or earlier header.
    pub fn header(mut self, name: &str, text: &str) -> Self {
        set(&mut self.source.headers, name, text.to_owned());
        self
    }

    /// Adds a folder to search for includes, whatever its name holds.
    pub fn include_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.folders.push(folder.as_ref().to_owned());
        self
    }

    /// Defines a macro as a number or as code, which may have spaces, quotes and several lines.
    ///
    /// `name` may have parameters, as in `SQUARE(x)`. A later value replaces an earlier one.
    pub fn define(mut self, name: &str, value: impl MacroValue) -> Self {
        set(&mut self.source.defines, name, value.to_code());
        self
    }

    /// Defines a macro as a string literal with exactly the bytes of `text`.
    pub fn define_string(self, name: &str, text: &str) -> Self {
        self.define(name, string_literal(text))
    }

    /// Declares a Rust struct, and those inside it, ahead of the source. [`ClType`] has an example.
    pub fn declare<T: ClType>(mut self) -> Self {
        // No alias has this name, and declarations may be repeated.
        let name = format!("cl_hl_{}", self.source.types.len());
        self.source.types.push((name, T::cl_declaration()));
        self
    }

    /// Makes `name` a `typedef` of `T` ahead of the source, and [declares](Self::declare) `T`.
    ///
    /// A later type for that name replaces an earlier one.
    pub fn alias<T: ClType>(mut self, name: &str) -> Self {
        set(&mut self.source.types, name, alias_declaration::<T>(name));
        self
    }

    /// Chooses the version of OpenCL C. Drivers default to 1.2.
    pub fn language(mut self, version: Version) -> Self {
        self.language = Some(version);
        self
    }

    /// Adds compiler options in the driver's own syntax, such as `-cl-fast-relaxed-math`.
    pub fn options(mut self, options: &str) -> Self {
        if !self.options.is_empty() {
            self.options.push(' ');
        }
        self.options.push_str(options);
        self
    }

    /// Keeps the built program in the user's cache folder, for this and later processes.
    ///
    /// The cache never fails a build; [`Program::cache_use`] tells what it did.
    pub fn cached(mut self) -> Self {
        self.cache.place = Some(Place::Standard);
        self
    }

    /// Like [`cached`](Self::cached), in a folder that only this user can write to.
    ///
    /// It is created if need be. Its entries are run as code, so treat it as you would the
    /// program's own files.
    pub fn cache_in(mut self, folder: impl AsRef<Path>) -> Self {
        self.cache.place = Some(Place::Chosen(folder.as_ref().to_owned()));
        self
    }

    /// Sets the size that the cache is trimmed to when an entry is added. The default is 256 MiB.
    pub fn cache_limit(mut self, bytes: u64) -> Self {
        self.cache.limit = Some(bytes);
        self
    }

    /// Compiles and links the source for every device of the context.
    ///
    /// # Errors
    /// Fails, with the compiler's log, if the source does not compile. Also fails if a file cannot
    /// be read, text holds a NUL, a define is malformed, or a device lacks the language version.
    #[doc(alias = "clBuildProgram", alias = "clCreateProgramWithSource")]
    pub fn build(&self, context: &Context) -> Result<Program> {
        self.cache.build(self.prepare(context)?)
    }

    /// Compiles the source without linking it, for [`Program::link`]. The cache is not used.
    ///
    /// # Errors
    /// As [`build`](Self::build).
    #[doc(alias = "clCompileProgram")]
    pub fn compile(&self, context: &Context) -> Result<Linkable> {
        self.prepare(context)?.compile()
    }

    fn part(mut self, part: Part) -> Self {
        self.source.parts.push(part);
        self
    }

    fn prepare(&self, context: &Context) -> Result<Arc<Compilation>> {
        let mut options = Options::parse(&self.options)?;
        check_options(&context.core, &options)?;
        if let Some(Version { major, minor, .. }) = self.language {
            let needed = Version::new(major, minor);
            (context.core).require_version("this version of OpenCL C", needed)?;
            options.words.push(format!("-cl-std=CL{needed}"));
        }
        let folders = [&self.folders[..], &options.folders].concat();
        let source = self.source.assemble(folders)?;
        Ok(Compilation::new(&context.core, source, options))
    }
}

fn set(pairs: &mut Vec<(String, String)>, name: &str, value: String) {
    pairs.retain(|(known, _)| known != name);
    pairs.push((name.to_owned(), value));
}
