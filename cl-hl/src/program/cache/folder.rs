//! A cache's folder: private to the user, written atomically and bounded in size.

#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::{
    env,
    fs::{self, DirBuilder, File, Metadata, OpenOptions},
    hash::{BuildHasher, RandomState},
    io::{self, Read, Write},
    path::{self, Path, PathBuf},
    time::{Duration, SystemTime},
};

use crate::util::sort_by;

const EXTENSION: &str = "clhl";
const KEY_DIGITS: usize = 32;
/// How coarsely an entry's time of last use is kept, so that most hits write nothing.
const USE_RESOLUTION: Duration = Duration::from_secs(3600);

/// Returns the folder for programs within the platform's cache folder.
pub(super) fn standard() -> Option<PathBuf> {
    let variable = |name| {
        env::var_os(name)
            .map(PathBuf::from)
            .filter(|it| it.is_absolute())
    };
    let caches = if cfg!(windows) {
        variable("LOCALAPPDATA")?
    } else if cfg!(target_vendor = "apple") {
        env::home_dir()?.join("Library/Caches")
    } else {
        variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")))?
    };
    Some(caches.join("cl-hl"))
}

pub(super) struct Folder {
    /// Absolute, since the current folder may change during a build.
    path: PathBuf,
    limit: u64,
}

impl Folder {
    /// Creates the folder if need be, and checks that nobody else can write to it.
    pub(super) fn open(path: &Path, limit: u64) -> io::Result<Self> {
        let path = path::absolute(path)?;
        let metadata = fs::metadata(&path).or_else(|_| {
            let mut builder = DirBuilder::new();
            #[cfg(unix)]
            builder.mode(0o700);
            builder.recursive(true).create(&path)?;
            fs::metadata(&path)
        })?;
        if !metadata.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        check_private(&metadata)?;
        Ok(Self { path, limit })
    }

    pub(super) fn entry(&self, key: u128) -> PathBuf {
        self.path.join(format!("{key:0KEY_DIGITS$x}.{EXTENSION}"))
    }

    /// Reads an entry that only this user can have written.
    pub(super) fn read(&self, key: u128) -> io::Result<Vec<u8>> {
        let mut file = private_file().read(true).open(self.entry(key))?;
        // The open file is checked, so it cannot be swapped afterwards.
        let metadata = file.metadata()?;
        check_private(&metadata)?;
        if !metadata.is_file() || metadata.len() > self.limit {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        if metadata
            .modified()?
            .elapsed()
            .is_ok_and(|age| age > USE_RESOLUTION)
        {
            // A read-only cache still serves.
            let _ = (private_file().write(true).open(self.entry(key)))
                .and_then(|file| file.set_modified(SystemTime::now()));
        }
        Ok(bytes)
    }

    pub(super) fn check_writable(&self) -> io::Result<()> {
        fs::remove_file(self.draft(0)?.0)
    }

    /// Adds or replaces an entry in one step, having made room for it.
    pub(super) fn write(&self, key: u128, bytes: &[u8]) -> io::Result<()> {
        let (size, limit) = (bytes.len(), self.limit);
        let others = limit.checked_sub(size as u64).ok_or_else(|| {
            io::Error::other(format!(
                "{size} bytes are over the cache's limit of {limit}"
            ))
        })?;
        self.trim(others)?;
        // There is no sync: what a power cut leaves behind fails its checksum.
        let (draft, mut file) = self.draft(key)?;
        let written = file.write_all(bytes);
        drop(file);
        (written.and_then(|()| fs::rename(&draft, self.entry(key))))
            .inspect_err(|_| drop(fs::remove_file(&draft)))
    }

    /// Creates a file that no other writer has. If it is left behind, it is trimmed like an entry.
    fn draft(&self, key: u128) -> io::Result<(PathBuf, File)> {
        let unique = RandomState::new().hash_one(std::process::id());
        let path = self
            .entry(key)
            .with_extension(format!("{unique:x}.{EXTENSION}"));
        let file = private_file().write(true).create_new(true).open(&path)?;
        Ok((path, file))
    }

    /// Removes the entries used longest ago, until the rest fit in `room`. Other files stay.
    fn trim(&self, room: u64) -> io::Result<()> {
        let mut entries: Vec<_> = fs::read_dir(&self.path)?
            .filter_map(|entry| {
                let entry = entry
                    .ok()
                    .filter(|it| it.file_name().to_str().is_some_and(is_entry))?;
                let metadata = entry.metadata().ok().filter(Metadata::is_file)?;
                Some((metadata.modified().ok()?, metadata.len(), entry.path()))
            })
            .collect();
        sort_by(&mut entries, Ord::cmp);
        let mut kept = 0u64;
        for (_, size, path) in entries.iter().rev() {
            kept = kept.saturating_add(*size);
            if kept > room {
                // Another process may have been quicker.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn is_entry(name: &str) -> bool {
    name.split_once('.').is_some_and(|(key, rest)| {
        key.len() == KEY_DIGITS
            && key.bytes().all(|digit| digit.is_ascii_hexdigit())
            && rest.ends_with(EXTENSION)
    })
}

/// Options that create a file for this user alone, and neither follow a link nor wait on a FIFO.
fn private_file() -> OpenOptions {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    options
        .mode(0o600)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options
}

/// Windows has access lists instead, which keep the user's own folders private.
#[cfg_attr(not(unix), expect(unused_variables))]
fn check_private(metadata: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        // SAFETY: the call has no precondition.
        let user = unsafe { libc::geteuid() };
        let (owner, mode) = (metadata.uid(), metadata.mode() & 0o777);
        if owner != user || mode & 0o022 != 0 {
            return Err(io::Error::other(format!(
                "other users can write to it (owner {owner}, mode {mode:o})"
            )));
        }
    }
    Ok(())
}
