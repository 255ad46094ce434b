//! Runs a workload so that none of its processes outlives the run, however that ends.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

/// A program that prints more than this is taken to be stuck in a loop.
const MAX_OUTPUT_BYTES: u64 = 1 << 30;

/// A run that ended by itself.
pub(super) struct Ended {
    pub status: ExitStatus,
    /// A hash of the standard output.
    pub printed: Vec<u8>,
    /// From its start until the last of its processes let go of the standard output.
    pub elapsed: Duration,
}

/// A process group, which is killed when this is dropped.
///
/// Its leader is a shell that waits for the end of a pipe, so the group also dies if overspill is killed.
struct Group(Child);

impl Group {
    fn new() -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "echo; read line; kill -s KILL 0"]).process_group(0);
        let mut group = Self(shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?);
        // Once it has printed, the shell has finished starting and will not disturb a timed run.
        group.0.stdout.take().map_or(Ok(()), |mut ready| ready.read_exact(&mut [0]))?;
        Ok(group)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Waiting closes the pipe.
        let _ = self.0.wait();
    }
}

/// Runs `command`; `None` if it had to be stopped.
pub(super) fn supervise(mut command: Command, timeout: Duration) -> io::Result<Option<Ended>> {
    let group = Group::new()?;
    command.process_group(group.0.id().cast_signed()).stdout(Stdio::piped()).stderr(Stdio::null());
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(run_to_end(command)));
    receiver.recv_timeout(timeout).unwrap_or(Ok(None))
}

fn run_to_end(mut command: Command) -> io::Result<Option<Ended>> {
    let start = Instant::now();
    let (mut child, mut hash) = (command.spawn()?, Sha256::new());
    let length = child.stdout.take().map_or(Ok(0), |out| io::copy(&mut out.take(MAX_OUTPUT_BYTES), &mut hash))?;
    let status = child.wait()?;
    let elapsed = start.elapsed();
    Ok((length < MAX_OUTPUT_BYTES).then(|| Ended { status, printed: hash.finalize().to_vec(), elapsed }))
}
