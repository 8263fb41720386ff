//! The on-disk cache of built programs.

mod folder;
mod key;

use std::{path::PathBuf, sync::Arc};

use folder::Folder;

use super::{Program, compilation::Compilation, driver::log_of, saved::Saved};
use crate::{Result, signature::Answer};

const DEFAULT_LIMIT: u64 = 256 << 20;

/// Makes a compiler refuse `__DATE__` or `__TIME__`, however the name was formed.
const REFUSE_DATES: &str = "#pragma clang diagnostic error \"-Wdate-time\"\n";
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
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CacheUse {
    /// No cache was asked for.
    #[default]
    Off,
    /// The program was loaded from an entry.
    Hit,
    /// The program was built from source, and an entry was written.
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
    pub(super) fn build(&self, source: Arc<Compilation>) -> Result<Program> {
        let plainly = |cache_use| Ok(source.build("")?.with_cache_use(cache_use));
        let Some(place) = &self.place else {
            return plainly(CacheUse::Off);
        };
        let entry = match self.entry(place, &source) {
            Ok(entry) => entry,
            Err(reason) => return plainly(CacheUse::Bypassed(reason)),
        };
        if let Some(program) = entry.load(&source) {
            source.entry.get_or_init(|| entry);
            return Ok(program);
        }
        match source.build(if source.survey.pastes {
            REFUSE_DATES
        } else {
            ""
        }) {
            Ok(program) => {
                let written = entry.write(&program, &source);
                source.entry.get_or_init(|| entry);
                let cache_use = written.map_or_else(CacheUse::Bypassed, |()| CacheUse::Miss);
                Ok(program.with_cache_use(cache_use))
            }
            Err(error) if log_of(&error).contains(DATE_REFUSED) => {
                plainly(CacheUse::Bypassed(key::VOLATILE.to_owned()))
            }
            Err(error) => Err(error),
        }
    }

    fn entry(&self, place: &Place, source: &Compilation) -> Result<Entry, String> {
        let key = key::of(source)?;
        let path = match place {
            Place::Chosen(path) => path.clone(),
            Place::Standard => folder::standard().ok_or("the user has no cache folder")?,
        };
        let folder = Folder::open(&path, self.limit.unwrap_or(DEFAULT_LIMIT))
            .map_err(|error| format!("{}: {error}", path.display()))?;
        Ok(Entry { folder, key })
    }
}

/// The place in a cache for one program.
pub(super) struct Entry {
    folder: Folder,
    key: u128,
}

impl Entry {
    /// Gives `None` whatever goes wrong, since a build from source is always right.
    fn load(&self, source: &Arc<Compilation>) -> Option<Program> {
        let bytes = self.folder.read(self.key).ok()?;
        let saved = Saved::decode(&bytes).ok().filter(|it| it.key == self.key)?;
        // SAFETY: the entry is whole, and is in a file that only this user can have written.
        let loaded = unsafe { saved.load(&source.context, &source.options.joined()) };
        let (handle, mut kept) = loaded.ok()?;
        kept.cache_use = CacheUse::Hit;
        Some(source.program(handle, kept))
    }

    /// Adds what the compiler has said since the entry was written, so that no hit asks it again.
    pub(super) fn amend(&self, answers: impl Iterator<Item = (String, Answer)>) {
        if let Ok(bytes) = self.folder.read(self.key)
            && let Ok(saved) = Saved::decode(&bytes)
        {
            // If this fails, the next process asks again.
            let _ = self.folder.write(self.key, &saved.amended(answers));
        }
    }

    fn write(&self, program: &Program, source: &Compilation) -> Result<(), String> {
        let describe = |error| format!("{}: {error}", self.folder.entry(self.key).display());
        // First, since asking for a binary can take seconds.
        self.folder.check_writable().map_err(describe)?;
        let bytes = program.encode(self.key).map_err(|it| it.to_string())?;
        if !source.is_current() {
            return Err("an included file changed during the build".to_owned());
        }
        self.folder.write(self.key, &bytes).map_err(describe)
    }
}
