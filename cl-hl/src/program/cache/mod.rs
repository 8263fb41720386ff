//! The on-disk cache of built programs.

mod background;
mod folder;
mod key;

use std::{path::PathBuf, sync::Arc};

use folder::Folder;

use super::{Program, driver, options::Options, saved::Saved, source::Expanded};
use crate::{Context, ErrorKind, Result, context::ContextCore};

const DEFAULT_LIMIT: u64 = 256 << 20;

/// Makes a compiler refuse `__DATE__` or `__TIME__`, however the name was formed.
const REFUSE_DATES: &[u8] =
    b"#pragma clang diagnostic error \"-Wdate-time\"\n#line 1 \"<source>\"\n";
/// What the compiler then says.
const DATE_REFUSED: &str = "is not reproducible";

/// What the [cache](crate::ProgramBuilder::cached) did for a build.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// let source = "kernel void stamp(global char* out) { *out = __TIME__[0]; }";
/// let program = Program::builder(source).cached().build(&context)?;
/// assert!(matches!(program.cache_use(), CacheUse::Bypassed(_)));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CacheUse {
    /// No cache was asked for.
    Off,
    /// The program was loaded from an entry.
    Hit,
    /// The program was built from source, and an entry is written. On PoCL that happens later.
    Miss,
    /// The program was built from source and has no entry, for this reason.
    Bypassed(String),
}

impl std::fmt::Display for CacheUse {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Off => f.write_str("off"),
            Self::Hit => f.write_str("hit"),
            Self::Miss => f.write_str("miss"),
            Self::Bypassed(reason) => write!(f, "bypassed: {reason}"),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Settings {
    pub(super) place: Option<Place>,
    pub(super) limit: Option<u64>,
}

#[derive(Clone, Debug)]
pub(super) enum Place {
    Standard,
    Chosen(PathBuf),
}

impl Settings {
    /// Builds source, through the cache if one is asked for and can be used.
    pub(super) fn build(
        &self,
        context: &Context,
        source: &Expanded,
        options: &Options,
    ) -> Result<Program> {
        let plainly = |cache_use| {
            let handle = driver::build_source(&context.core, &source.text, &options.joined())?;
            Ok(Program::new(handle).with_cache_use(cache_use))
        };
        let Some(place) = &self.place else {
            return plainly(CacheUse::Off);
        };
        let entry = match self.entry(place, context, source, options) {
            Ok(entry) => entry,
            Err(reason) => return plainly(CacheUse::Bypassed(reason)),
        };
        if let Some(program) = entry.load() {
            return Ok(program.with_cache_use(CacheUse::Hit));
        }
        let text = [if source.pastes { REFUSE_DATES } else { b"" }, &source.text].concat();
        match entry.build(&text) {
            Ok(program) => {
                let stored = entry.store(context, &program, text);
                Ok(program
                    .with_cache_use(stored.map_or_else(CacheUse::Bypassed, |()| CacheUse::Miss)))
            }
            Err(error) => match error.kind() {
                ErrorKind::Build { log, .. } if log.contains(DATE_REFUSED) => {
                    plainly(CacheUse::Bypassed(key::VOLATILE.to_owned()))
                }
                _ => Err(error),
            },
        }
    }

    fn entry(
        &self,
        place: &Place,
        context: &Context,
        source: &Expanded,
        options: &Options,
    ) -> Result<Entry, String> {
        let key = key::of(context.devices(), source, options)?;
        let path = match place {
            Place::Chosen(path) => path.clone(),
            Place::Standard => folder::standard().ok_or("the user has no cache folder")?,
        };
        Ok(Entry {
            folder: Folder::open(&path, self.limit.unwrap_or(DEFAULT_LIMIT))
                .map_err(|error| format!("{}: {error}", path.display()))?,
            key,
            options: options.joined(),
            context: context.core.clone(),
        })
    }
}

/// The place in a cache for one program.
struct Entry {
    folder: Folder,
    key: u128,
    options: String,
    context: Arc<ContextCore>,
}

impl Entry {
    /// Gives `None` whatever goes wrong, since a build from source is always right.
    fn load(&self) -> Option<Program> {
        let bytes = self.folder.read(self.key).ok()?;
        let saved = Saved::decode(&bytes)
            .ok()
            .filter(|saved| saved.key == self.key)?;
        // SAFETY: the entry is whole, and is in a file that only this user can have written.
        unsafe { saved.load(&self.context, &self.options) }.ok()
    }

    fn build(&self, text: &[u8]) -> Result<Program> {
        driver::build_source(&self.context, text, &self.options).map(Program::new)
    }

    fn store(self, context: &Context, program: &Program, text: Vec<u8>) -> Result<(), String> {
        if !context.core.quirks.binaries_are_slow {
            return self.write(program);
        }
        self.folder
            .check_writable()
            .map_err(|error| self.describe(error))?;
        // The query locks the program throughout, so it is made of a twin, which the driver's own
        // cache makes cheap.
        background::run(context, self.folder.entry(self.key), move || {
            if let Ok(twin) = self.build(&text) {
                // Nobody is left to tell, and the next build tries again.
                let _ = self.write(&twin);
            }
        })
        .map_err(|error| error.to_string())
    }

    fn write(&self, program: &Program) -> Result<(), String> {
        let bytes = program.encode(self.key).map_err(|it| it.to_string())?;
        self.folder
            .write(self.key, &bytes)
            .map_err(|error| self.describe(error))
    }

    fn describe(&self, error: std::io::Error) -> String {
        format!("{}: {error}", self.folder.entry(self.key).display())
    }
}
