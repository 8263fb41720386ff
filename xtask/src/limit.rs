//! Runs a program under a time limit.

use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};

/// Runs `command` to success, or kills it and what it started once `limit` has passed.
pub(crate) fn run(command: &mut Command, limit: Option<Duration>) -> Result<()> {
    let child = command.spawn();
    let mut child =
        child.with_context(|| format!("cannot start {}", command.get_program().display()))?;
    if let Some(limit) = limit {
        let start = Instant::now();
        while child.try_wait()?.is_none() {
            if start.elapsed() > limit {
                kill_tree(&mut child)?;
                bail!("still running after {} s", limit.as_secs());
            }
            thread::sleep(Duration::from_millis(20));
        }
    }
    let status = child.wait()?;
    ensure!(status.success(), "ended with {status}");
    Ok(())
}

/// Kills a child and its descendants. A process group would put them out of reach of Ctrl-C.
fn kill_tree(child: &mut Child) -> Result<()> {
    let descendants = descendants(&child.id().to_string());
    child.kill()?;
    child.wait()?;
    if !descendants.is_empty() {
        Command::new("sh")
            .args(["-c", r#"kill -KILL "$@""#, "sh"])
            .args(descendants)
            .status()?;
    }
    Ok(())
}

/// The process ids below `pid`, where the system lists them.
fn descendants(pid: &str) -> Vec<String> {
    let mut found = Vec::new();
    for task in fs::read_dir(format!("/proc/{pid}/task"))
        .into_iter()
        .flatten()
        .flatten()
    {
        for child in fs::read_to_string(task.path().join("children"))
            .unwrap_or_default()
            .split_whitespace()
        {
            found.push(child.to_owned());
            found.extend(descendants(child));
        }
    }
    found
}
