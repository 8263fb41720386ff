//! Makes a run fail when Oclgrind reports anything, as no status code shows that it did.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::{process::Command, thread, time::Duration};

use anyhow::{Result, anyhow, ensure};
use xshell::{Shell, cmd};

/// Where Debian and Ubuntu put the driver, which they do not register with the loader.
pub(crate) const DRIVER: &str = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";

/// Runs `command` with race detection on, showing Oclgrind's reports as they come.
pub(crate) fn run(command: &mut Command, limit: Option<Duration>) -> Result<()> {
    // Each context opens the log afresh, which would empty a plain file.
    let sh = Shell::new()?;
    let folder = sh.create_temp_dir()?;
    let log = folder.path().join("log");
    cmd!(sh, "mkfifo {log}").quiet().run()?;
    let mut pipe = File::options().read(true).write(true).open(&log)?;
    let lines = BufReader::new(pipe.try_clone()?)
        .split(b'\n')
        .map_while(Result::ok);
    let reader = thread::spawn(move || {
        let reports = lines
            .take_while(|line| line != b"\0")
            .filter(|line| !line.is_empty());
        reports
            .inspect(|line| eprintln!("oclgrind: {}", String::from_utf8_lossy(line)))
            .count()
    });

    let outcome = crate::limit::run(
        command
            .env("OCLGRIND_DATA_RACES", "1")
            .env("OCLGRIND_LOG", &log),
        limit,
    );
    pipe.write_all(b"\n\0\n")?;
    let reported = reader
        .join()
        .map_err(|_| anyhow!("cannot read Oclgrind's log"))?;
    outcome?;
    ensure!(
        reported == 0,
        "Oclgrind reported faults, in {reported} lines above"
    );
    Ok(())
}
