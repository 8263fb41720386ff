//! Source with its options: all that it takes to run the compiler, now or again later.

use std::{
    hash::{BuildHasher, RandomState},
    sync::{Arc, OnceLock},
};

use super::{
    Kept, Linkable, Program,
    cache::Entry,
    driver::{self, Handle, Logs},
    options::{ARGUMENT_INFO, Options},
    source::{Assembled, Survey},
    work_arounds::{IncludeFolder, chokes_on_argument_info},
};
use crate::{Parameter, Result, context::ContextCore, util::Map};

pub(super) struct Compilation {
    pub(super) context: Arc<ContextCore>,
    pub(super) source: Assembled,
    pub(super) options: Options,
    pub(super) survey: Survey,
    /// Its place in a cache, once it has been built.
    pub(super) entry: OnceLock<Entry>,
}

/// One run of the compiler.
#[derive(Clone, Copy)]
pub(super) struct Pass<'a> {
    /// Whole lines to go before the source.
    pub(super) before: &'a str,
    pub(super) after: &'a str,
    /// Options to add.
    pub(super) options: &'a str,
    /// False gives an object.
    pub(super) links: bool,
}

impl Pass<'_> {
    pub(super) const BUILD: Self = Self {
        before: "",
        after: "",
        options: ARGUMENT_INFO,
        links: true,
    };
}

impl Compilation {
    pub(super) fn new(
        context: &Arc<ContextCore>,
        source: Assembled,
        options: Options,
    ) -> Arc<Self> {
        let (context, survey) = (context.clone(), source.survey());
        Arc::new(Self {
            context,
            source,
            options,
            survey,
            entry: OnceLock::new(),
        })
    }

    pub(super) fn reads_files(&self) -> bool {
        self.survey.has_files || self.survey.is_partial
    }

    /// Whether the included files are as they were.
    pub(super) fn is_current(&self) -> bool {
        !self.reads_files() || self.source.survey().digest == self.survey.digest
    }

    /// Builds the program, with whole lines `before` the source.
    pub(super) fn build(self: &Arc<Self>, before: &str) -> Result<Program> {
        let pass = Pass {
            before,
            ..Pass::BUILD
        };
        let mut kept = Kept::default();
        let handle;
        (handle, kept.logs) = match self.run(pass) {
            Err(error) if chokes_on_argument_info(&error) => {
                let (handle, logs) = self.run(Pass {
                    options: "",
                    ..pass
                })?;
                kept.parameters = self.parameters_of(&handle).unwrap_or_default();
                (handle, logs)
            }
            outcome => outcome?,
        };
        Ok(self.program(handle, kept))
    }

    /// Wraps a handle that this source was built into, at whatever time.
    pub(super) fn program(self: &Arc<Self>, handle: Handle, mut kept: Kept) -> Program {
        (kept.text, kept.sources) = (Some(self.clone()), vec![self.clone()]);
        Program::keeping(handle, kept)
    }

    pub(super) fn compile(self: &Arc<Self>) -> Result<Linkable> {
        let pass = Pass {
            links: false,
            ..Pass::BUILD
        };
        let (handle, _) = match self.run(pass) {
            Err(error) if chokes_on_argument_info(&error) => self.run(Pass {
                options: "",
                ..pass
            }),
            outcome => outcome,
        }?;
        Ok(Linkable::of_sources(handle, vec![self.clone()]))
    }

    /// Learns the parameters that `built` lacks, from a build that gives each of its kernels one.
    fn parameters_of(&self, built: &Handle) -> Result<Map<String, Vec<Parameter>>> {
        let mut before = String::new();
        for signature in super::kernels::read_all(built)? {
            if let (0, name) = (signature.count, signature.name) {
                before += &format!("#define {name}(...) {name}(int cl_hl_unused)\n");
            }
        }
        let (padded, _) = self.run(Pass {
            before: &before,
            ..Pass::BUILD
        })?;
        let signatures = super::kernels::read_all(&padded)?.into_iter();
        Ok(signatures
            .filter_map(|it| Some((it.name, it.parameters?)))
            .collect())
    }

    /// Runs the compiler. With the handle come the logs, if it would not give them rightly.
    pub(super) fn run(&self, pass: Pass) -> Result<(Handle, Option<Logs>)> {
        let folders = self.include_folders()?;
        let mut words = self.options.words.clone();
        words.extend(folders.iter().map(|it| format!("-I {}", it.operand)));
        words.extend(self.include_options());
        words.push(pass.options.to_owned());
        let options = words.join(" ");
        let restart = if pass.before.is_empty() {
            ""
        } else {
            "#line 1 \"<source>\"\n"
        };
        let text = [
            pass.before.as_bytes(),
            restart.as_bytes(),
            &self.source.text,
            pass.after.as_bytes(),
        ];
        let created = driver::from_source(&self.context, &text.concat())?;

        let with_real_names = |log: &str| {
            let pairs = folders.iter().zip(&self.source.folders);
            let renamed = pairs.filter(|(given, _)| given.open.is_some());
            renamed.fold(log.to_owned(), |log, (given, real)| {
                log.replace(
                    &format!("{}/", given.operand),
                    &format!("{}/", real.display()),
                )
            })
        };
        let logs = |handle| -> Result<Logs> {
            let logs = driver::logs(handle)?.into_iter();
            Ok(logs
                .map(|(device, log)| (device, with_real_names(&log)))
                .collect())
        };
        let failed = |error| driver::edit_log(error, with_real_names);
        // Only `clCompileProgram` takes named headers.
        let needs_headers = self.survey.has_headers || self.survey.is_partial;
        let headers = if needs_headers {
            &self.source.headers[..]
        } else {
            &[]
        };
        if pass.links && headers.is_empty() {
            let program = driver::build(created, options.trim()).map_err(failed)?;
            let is_renamed = folders.iter().any(|it| it.open.is_some());
            let logs = is_renamed.then(|| logs(&program)).transpose()?;
            return Ok((program, logs));
        }
        let object = driver::compile(created, options.trim(), headers).map_err(failed)?;
        if !pass.links {
            return Ok((object, None));
        }
        let logs = logs(&object)?;
        Ok((driver::link(&self.context, &[&object], "")?, Some(logs)))
    }

    fn include_folders(&self) -> Result<Vec<IncludeFolder>> {
        let needs_folders = self.reads_files() || !self.options.are_repeatable();
        let folders = self.source.folders.iter().filter(|_| needs_folders);
        folders.map(|it| IncludeFolder::new(it)).collect()
    }

    /// Adds the current folder, and a macro that keeps the driver's own cache from answering with a
    /// build of other files: some hash only the text and the options.
    fn include_options(&self) -> Option<String> {
        let mut stamp = self.survey.digest as u64;
        if self.survey.is_partial && self.context.quirks.cache_ignores_includes {
            stamp = RandomState::new().hash_one(std::process::id());
        }
        (self.reads_files()).then(|| format!("-I . -D CL_HL_INCLUDES={stamp:#x}"))
    }
}
