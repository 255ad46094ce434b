//! Allocates, on threads of this process, for the compilers that it starts.

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, PipeWriter, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;

use super::{Library, Report, session};
use crate::allocator::Params;
use crate::ir::Function;
use crate::toolchain::Error;
use crate::toolchain::cache::Key;

/// How long a connection may take to give the password.
const PATIENCE: Duration = Duration::from_secs(120);

/// How long it may take while others wait for their turn. A slower one gets a thread of its own.
const PATIENCE_IN_TURN: Duration = Duration::from_millis(10);

const SOCKET: &str = "the plugin's socket";

type Adjust = dyn Fn(&mut Function) + Send + Sync;
type Observe = dyn Fn(&[Report]) + Send + Sync;

/// Where overspill takes over from LLVM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Just before its register allocator.
    BeforeAllocator,
    /// Before its coalescer and scheduler, with every copy still there.
    BeforeCoalescer,
}

/// How a [`Server`] allocates.
#[derive(Clone)]
pub struct Options {
    /// The allocator's parameters.
    pub params: Params,
    /// Where in LLVM's pipeline functions are taken. Before the coalescer, LLVM's scheduler is left out.
    pub stop: Stop,
    /// Whether llc reads MIR that was stopped there, and is told with `-start-before` to go on from there.
    pub resumes_mir: bool,
    /// Changes each function before it is allocated. It may add counts and limit registers, but not change the code.
    pub adjust: Option<Arc<Adjust>>,
    /// Is given each module's reports as soon as the module is done.
    pub observe: Option<Arc<Observe>>,
}

impl Options {
    /// Allocates with `params` in the place of LLVM's allocator.
    pub fn new(params: Params) -> Self {
        Self { params, stop: Stop::BeforeAllocator, resumes_mir: false, adjust: None, observe: None }
    }

    /// The words by which `shim/Pass.cpp` arranges LLVM's pipeline.
    fn pass_words(&self) -> String {
        let words = [
            (self.stop == Stop::BeforeCoalescer, "before-coalescer"),
            // The pass runs before all others.
            (self.resumes_mir, "first"),
            // A call keeps what its callee saves.
            (self.params.calls.needs_callees(), "callees-first"),
            // It also keeps what the callee's finished code does not write.
            (self.params.calls.ipra, "clobbers"),
        ];
        words.iter().filter(|word| word.0).map(|word| word.1).collect::<Vec<_>>().join(",")
    }
}

struct Shared {
    options: Options,
    /// Anyone on the machine can connect, but only the compilers that are started from here know this.
    password: String,
    reports: Mutex<Vec<Report>>,
}

/// Serves any number of compilers at once, until it is finished or dropped.
///
/// ```no_run
/// use overspill::allocator::Params;
/// use overspill::plugin::{Options, Server};
///
/// let server = Server::start(Options::new(Params::preset("default").unwrap()))?;
/// let mut llc = std::process::Command::new("llc-22");
/// server.load_into_llc(&mut llc).args(["-filetype=obj", "program.ll"]).status()?;
/// for report in server.finish() {
///     println!("{}: {}", report.function, report.status);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Server {
    library: Library,
    name: String,
    shared: Arc<Shared>,
    /// The socket, until something listens on it.
    listener: Option<UnixListener>,
    /// The thread that listens, and the pipe whose closing ends it.
    listening: Option<(JoinHandle<()>, PipeWriter)>,
}

impl Server {
    /// Starts to listen, after building the plugin if this is its first use.
    pub fn start(options: Options) -> Result<Self, Error> {
        let mut server = Self::bind(options)?;
        server.listen_in_background().map_err(Error::io(SOCKET.as_ref()))?;
        Ok(server)
    }

    /// A server that answers no one until [`Self::attend`].
    pub(crate) fn bind(options: Options) -> Result<Self, Error> {
        if options.params.calls.ipra && !options.params.calls.late_clobbers {
            let cause =
                "with calls.late_clobbers = false the call masks are wrong for real code; they can only be scored";
            return Err(Error::Input(cause.into()));
        }
        let library = Library::plugin()?;
        let random = RandomState::new();
        let [name, password] = [0, 1].map(|seed| format!("overspill-{:016x}", random.hash_one(seed)));
        let shared = Arc::new(Shared { options, password, reports: Mutex::default() });
        let listener = address(&name).and_then(|address| UnixListener::bind_addr(&address));
        let listener = Some(listener.map_err(Error::io(SOCKET.as_ref()))?);
        Ok(Self { library, name, shared, listener, listening: None })
    }

    fn listen_in_background(&mut self) -> io::Result<()> {
        let Some(listener) = self.listener.take() else { return Ok(()) };
        let (shared, (closed, closer)) = (self.shared.clone(), io::pipe()?);
        let thread = thread::Builder::new().spawn(move || shared.listen(listener, closed.as_fd(), false))?;
        self.listening = Some((thread, closer));
        Ok(())
    }

    /// Serves `child`, and all that it starts, until it ends.
    ///
    /// With `in_turn`, this thread serves one module after another. A new thread and its heap take longer to set up
    /// than a small file takes to allocate.
    pub(crate) fn attend(mut self, mut child: Child, in_turn: bool) -> io::Result<ExitStatus> {
        match end_of(&child).ok().and_then(|ended| Some((self.listener.take()?, ended))) {
            Some((listener, ended)) => self.shared.listen(listener, ended.as_fd(), in_turn),
            None => self.listen_in_background()?,
        }
        child.wait()
    }

    /// The plugin, which the compiler must load.
    pub fn library(&self) -> &Path {
        self.library.path()
    }

    /// A name for this build of overspill with these `settings`, by which other tools' caches can tell its code apart.
    pub(super) fn identity(&self, settings: &str) -> Result<String, Error> {
        let program = this_program()?;
        let built = program.metadata().map(|file| (file.len(), file.modified().ok())).map_err(Error::io(&program))?;
        Ok(Key::new("allocator").with(settings).with(format!("{program:?} {built:?} {:?}", self.library())).text())
    }

    /// Lets the plugin find this server from `command`, and from every process that it starts.
    pub fn connect<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env("OVERSPILL_SOCKET", format!("{}:{}", self.name, self.shared.password));
        command.env("OVERSPILL_PASS", self.shared.options.pass_words())
    }

    /// Connects clang's driver, and adds the arguments that load the plugin.
    pub fn load_into_clang<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let mut flag = OsString::from("-fplugin=");
        flag.push(self.library());
        self.connect(command).arg("--start-no-unused-arguments").arg(flag).arg("--end-no-unused-arguments")
    }

    /// The same for llc, or for `clang -cc1`.
    pub fn load_into_llc<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        self.connect(command).arg("-load").arg(self.library())
    }

    /// Waits for the compilers to hang up, and says what became of each function.
    pub fn finish(mut self) -> Vec<Report> {
        self.close();
        std::mem::take(&mut self.shared.reports.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn close(&mut self) {
        if let Some((thread, closer)) = self.listening.take() {
            drop(closer);
            let _ = thread.join();
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.close();
    }
}

impl Shared {
    /// Listens until `end` can be read. A connection that cannot be served is closed, which ends its compiler with a
    /// message.
    fn listen(&self, listener: UnixListener, end: BorrowedFd, in_turn: bool) {
        thread::scope(|scope| {
            while let Some(mut input) = next_connection(&listener, end) {
                if in_turn && self.gives_password_at_once(&mut input) {
                    let _ = self.serve(input);
                } else {
                    let _ = thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, move || self.serve(input));
                }
            }
            // Without this, a compiler that connects from now on would wait for ever.
            drop(listener);
        });
    }

    fn gives_password_at_once(&self, input: &mut BufReader<UnixStream>) -> bool {
        input.get_ref().set_read_timeout(Some(PATIENCE_IN_TURN)).is_ok()
            && input.fill_buf().is_ok_and(|start| start.starts_with(self.password.as_bytes()))
    }

    fn serve(&self, mut input: BufReader<UnixStream>) -> io::Result<()> {
        let mut password = vec![0; self.password.len()];
        input.get_ref().set_read_timeout(Some(PATIENCE))?;
        input.read_exact(&mut password)?;
        input.get_ref().set_read_timeout(None)?;
        if password == self.password.as_bytes() {
            let reports = session::serve(&self.options, input);
            self.options.observe.iter().for_each(|observe| observe(&reports));
            self.reports.lock().unwrap_or_else(PoisonError::into_inner).extend(reports);
        }
        Ok(())
    }
}

/// `None` once `end` can be read.
fn next_connection(listener: &UnixListener, end: BorrowedFd) -> Option<BufReader<UnixStream>> {
    let mut awaited = [PollFd::new(&end, PollFlags::IN), PollFd::new(listener, PollFlags::IN)];
    retry_on_intr(|| poll(&mut awaited, None)).ok().filter(|_| awaited[0].revents().is_empty())?;
    listener.accept().ok().map(|(stream, _)| BufReader::with_capacity(1 << 16, stream))
}

pub(super) fn this_program() -> Result<PathBuf, Error> {
    std::env::current_exe().map_err(Error::io(Path::new("overspill")))
}

/// An abstract address, which leaves no file behind however the process ends.
#[cfg(target_os = "linux")]
fn address(name: &str) -> io::Result<SocketAddr> {
    use std::os::linux::net::SocketAddrExt;
    SocketAddr::from_abstract_name(name)
}

#[cfg(not(target_os = "linux"))]
fn address(_: &str) -> io::Result<SocketAddr> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "the plugin runs only on Linux"))
}

/// Can be read once `child` has ended. Kernels before 5.3 have no such thing.
#[cfg(target_os = "linux")]
fn end_of(child: &Child) -> io::Result<OwnedFd> {
    use rustix::process::{Pid, PidfdFlags, pidfd_open};
    Ok(pidfd_open(Pid::from_child(child), PidfdFlags::empty())?)
}

#[cfg(not(target_os = "linux"))]
fn end_of(_: &Child) -> io::Result<OwnedFd> {
    Err(io::ErrorKind::Unsupported.into())
}
