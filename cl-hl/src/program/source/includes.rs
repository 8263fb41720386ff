//! Finds all that the driver could still include in a source, for the cache.
//!
//! Conditions are not evaluated, and every file that a name could mean counts, each once. So the
//! result covers whatever the driver reads, in whichever order it searches.

use std::{
    fs,
    path::{Path, PathBuf},
};

use xxhash_rust::xxh3::Xxh3Default;

use super::{
    Assembled,
    lines::{Line, contains, has_raw_string, lines},
    search::{files_named, header_named},
    without_mark,
};
use crate::util::{Map, Set};

/// Intel's compiler and Rusticl's look here last.
const SYSTEM_FOLDERS: [&str; 2] = ["/usr/local/include", "/usr/include"];

/// A hash of several fields, which tells where each ends.
#[derive(Default)]
pub(in crate::program) struct Digest(Xxh3Default);

impl Digest {
    pub(in crate::program) fn add(&mut self, field: &[u8]) {
        self.0.update(&(field.len() as u64).to_le_bytes());
        self.0.update(field);
    }

    pub(in crate::program) fn finish(&self) -> u128 {
        self.0.digest128()
    }
}

/// What a source depends on.
#[derive(Default)]
pub(in crate::program) struct Survey {
    /// Of each header and file that could be included.
    pub(in crate::program) digest: u128,
    pub(in crate::program) has_headers: bool,
    pub(in crate::program) has_files: bool,
    /// Whether only a full preprocessor can tell what else is included.
    pub(in crate::program) is_partial: bool,
    /// Whether it names something that changes from one build to the next, such as `__TIME__`.
    pub(in crate::program) is_volatile: bool,
    /// Whether it pastes tokens, which could form such a name.
    pub(in crate::program) pastes: bool,
}

/// Where a text that is surveyed came from.
enum Origin<'a> {
    Source,
    Header(&'a str),
    File(PathBuf),
    /// Such a file is nearly always behind a condition that only the host's compiler meets.
    SystemFile(PathBuf),
}

struct Surveyor<'a> {
    /// The named headers that have not been met.
    headers: Map<&'a str, &'a [u8]>,
    folders: &'a [PathBuf],
    files: Set<PathBuf>,
    pending: Vec<Origin<'a>>,
    found: Survey,
}

impl Assembled {
    pub(in crate::program) fn survey(&self) -> Survey {
        self.visit(|_| ())
    }

    /// Returns the identifiers of the source and of all that it could include.
    pub(in crate::program) fn words(&self) -> Set<Vec<u8>> {
        let mut words = Set::default();
        self.visit(|line| words.extend(line.words().map(<[u8]>::to_vec)));
        words
    }

    fn visit(&self, mut each: impl FnMut(&Line)) -> Survey {
        let headers = self.headers.iter().map(|(name, text)| (&**name, &**text));
        let headers: Map<_, _> = headers.collect();
        let mut surveyor = Surveyor {
            headers: headers.clone(),
            folders: &self.folders,
            files: Set::default(),
            pending: vec![Origin::Source],
            found: Survey::default(),
        };
        let mut digest = Digest::default();
        while let Some(origin) = surveyor.pending.pop() {
            let file;
            let text = match &origin {
                Origin::Source => &*self.text,
                Origin::Header(name) => headers[name],
                Origin::File(path) | Origin::SystemFile(path) => {
                    digest.add(path.as_os_str().as_encoded_bytes());
                    file = fs::read(path).unwrap_or_else(|error| error.to_string().into());
                    without_mark(&file)
                }
            };
            if !matches!(origin, Origin::Source) {
                digest.add(text);
            }
            // A raw string of C++ for OpenCL can look like the start of a comment.
            let has_raw_string = has_raw_string(text);
            let apart = text.split(|it| *it == b'\n').filter(|_| has_raw_string);
            for line in lines(text).chain(apart.flat_map(lines)) {
                each(&line);
                surveyor.inspect(&line, &origin);
            }
        }
        let digest = digest.finish();
        Survey {
            digest,
            ..surveyor.found
        }
    }
}

impl Surveyor<'_> {
    fn inspect(&mut self, line: &Line, origin: &Origin) {
        let directive = line.directive().map(|(name, _)| name);
        let includes = matches!(directive, Some(b"include" | b"include_next" | b"import"));
        let name = line.file_name().filter(|_| includes);
        if let Some((name, _)) = name {
            self.follow(name, origin);
        }
        if matches!(origin, Origin::SystemFile(_)) {
            return;
        }
        let found = &mut self.found;
        for word in line.words() {
            match word {
                b"__DATE__" | b"__TIME__" | b"__TIMESTAMP__" | b"incbin" => {
                    found.is_volatile = true
                }
                b"__has_include" | b"__has_include_next" | b"__has_embed" => {
                    found.is_partial = true
                }
                _ => {}
            }
        }
        found.pastes |= directive.is_some() && contains(&line.code, b"##");
        found.is_partial |= (includes && name.is_none())
            || directive == Some(b"embed")
            || (line.raw.windows(3)).any(|it| matches!(it, [b'?', b'?', b'=' | b'/']));
    }

    fn follow(&mut self, name: &str, origin: &Origin) {
        let (header, beside) = match origin {
            Origin::Source => (None, None),
            Origin::Header(header) => (Some(*header), None),
            Origin::File(path) | Origin::SystemFile(path) => (None, path.parent()),
        };
        while let Some(name) = header_named(name, header, |it| self.headers.contains_key(it)) {
            let met = self.headers.remove_entry(&*name);
            self.pending
                .extend(met.map(|(name, _)| Origin::Header(name)));
            self.found.has_headers = true;
        }
        let mut paths: Vec<_> = files_named(name, beside, self.folders).collect();
        let is_system = paths.is_empty() || matches!(origin, Origin::SystemFile(_));
        if is_system && cfg!(unix) {
            let installed = SYSTEM_FOLDERS.map(|folder| Path::new(folder).join(name));
            paths.extend(installed.into_iter().filter(|it| it.is_file()));
        }
        for path in paths {
            self.found.has_files = true;
            // A link has other neighbours than its target, so only its folder is resolved.
            let folder = path.parent().and_then(|it| fs::canonicalize(it).ok());
            let identity = folder
                .zip(path.file_name())
                .map(|(folder, name)| folder.join(name));
            if self.files.insert(identity.unwrap_or_else(|| path.clone())) {
                self.pending.push(match is_system {
                    true => Origin::SystemFile(path),
                    false => Origin::File(path),
                });
            }
        }
    }
}
