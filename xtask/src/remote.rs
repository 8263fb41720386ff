//! Two PoCL-Remote servers on loopback, in a network namespace because `pocld` also opens a port
//! on every interface.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell};

use crate::table::SERVERS_VARIABLE;

/// Each server also takes the ports just above its own.
const PORTS: [u16; 2] = [11000, 11010];

/// A command that runs `program` through [`serve`] in a new network namespace.
pub(crate) fn isolated(pocld: &Path, program: &Path) -> Result<Command> {
    let mut command = Command::new("unshare");
    command
        .args(["--net", "--map-root-user"])
        .arg(env::current_exe()?);
    command.arg("with-servers").args([pocld, program]).arg("--");
    Ok(command)
}

/// The `ip` command, which is not on every user's PATH.
pub(crate) fn ip(sh: &Shell) -> Cmd<'_> {
    let path = env::var("PATH").unwrap_or_default();
    sh.cmd("ip")
        .env("PATH", format!("{path}:/usr/sbin:/sbin"))
        .quiet()
}

/// Starts the servers, runs `program` as their client, and stops them.
pub(crate) fn serve(sh: &Shell, pocld: &Path, program: &Path, args: &[String]) -> Result<()> {
    let connected = ip(sh).args(["link", "show", "up"]).read()?;
    ensure!(
        connected.is_empty(),
        "the servers start only in a new network namespace"
    );
    ip(sh).args(["link", "set", "lo", "up"]).run()?;

    let servers = PORTS
        .iter()
        .map(|&port| Server::start(pocld, port))
        .collect::<Result<Vec<_>>>()?;
    let pids: Vec<_> = servers
        .iter()
        .map(|server| server.0.id().to_string())
        .collect();
    let mut client = Command::new(program);
    client
        .args(args)
        .env(SERVERS_VARIABLE, pids.join(" "))
        .env("POCL_DEVICES", "remote remote");
    for (index, port) in PORTS.iter().enumerate() {
        client.env(
            format!("POCL_REMOTE{index}_PARAMETERS"),
            format!("127.0.0.1:{port}/0"),
        );
    }
    crate::limit::run(&mut client, None)
}

/// A running `pocld`, killed when dropped.
struct Server(Child);

impl Server {
    fn start(pocld: &Path, port: u16) -> Result<Self> {
        let mut command = Command::new(pocld);
        command
            .args(["-a", "127.0.0.1", "-p", &port.to_string()])
            .env("POCL_DEVICES", "cpu");
        let mut server = Self(
            command
                .stdout(Stdio::null())
                .spawn()
                .context("cannot start pocld")?,
        );
        let start = Instant::now();
        while !(listening(port)? && listening(port + 1)?) {
            ensure!(
                server.0.try_wait()?.is_none(),
                "pocld ended before it listened on port {port}"
            );
            ensure!(
                start.elapsed().as_secs() < 30,
                "pocld does not listen on port {port}"
            );
            thread::sleep(Duration::from_millis(20));
        }
        Ok(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // A test may have killed it already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Looks in the kernel's table, as the server would take a trial connection for a client.
fn listening(port: u16) -> Result<bool> {
    let entry = format!(":{port:04X} 00000000:0000 0A");
    Ok(fs::read_to_string("/proc/self/net/tcp")?.contains(&entry))
}
