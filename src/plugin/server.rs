//! Allocates, on threads of this process, for the compilers that it starts.

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufReader, Read};
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::{Library, Report, session};
use crate::allocator::Params;
use crate::ir::Function;
use crate::toolchain::Error;
use crate::toolchain::cache::Key;

/// How long a connection may take to give the password.
const PATIENCE: Duration = Duration::from_secs(120);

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
    is_closing: AtomicBool,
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
    listening: Option<JoinHandle<()>>,
}

impl Server {
    /// Starts to listen, after building the plugin if this is its first use.
    pub fn start(options: Options) -> Result<Self, Error> {
        if options.params.calls.ipra && !options.params.calls.late_clobbers {
            let cause =
                "with calls.late_clobbers = false the call masks are wrong for real code; they can only be scored";
            return Err(Error::Input(cause.into()));
        }
        let library = Library::plugin()?;
        let random = RandomState::new();
        let [name, password] = [0, 1].map(|seed| format!("overspill-{:016x}", random.hash_one(seed)));
        let shared = Arc::new(Shared { options, password, is_closing: false.into(), reports: Mutex::default() });
        let listen = |listener| {
            let shared = shared.clone();
            thread::Builder::new().spawn(move || shared.listen(listener))
        };
        let listening = address(&name).and_then(|address| UnixListener::bind_addr(&address)).and_then(listen);
        let listening = Some(listening.map_err(Error::io(Path::new("the plugin's socket")))?);
        Ok(Self { library, name, shared, listening })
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
        let Some(listening) = self.listening.take() else { return };
        self.shared.is_closing.store(true, Ordering::Release);
        // A last connection wakes the listener.
        if address(&self.name).and_then(|address| UnixStream::connect_addr(&address)).is_ok() {
            let _ = listening.join();
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.close();
    }
}

impl Shared {
    /// A connection that cannot be served is closed, which ends its compiler with a message.
    fn listen(&self, listener: UnixListener) {
        thread::scope(|scope| {
            while let Ok((stream, _)) = listener.accept()
                && !self.is_closing.load(Ordering::Acquire)
            {
                let _ = thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, move || self.serve(&stream));
            }
            // Without this, a compiler that connects from now on would wait for ever.
            drop(listener);
        });
    }

    fn serve(&self, stream: &UnixStream) -> io::Result<()> {
        let (mut input, mut password) = (BufReader::with_capacity(1 << 16, stream), vec![0; self.password.len()]);
        stream.set_read_timeout(Some(PATIENCE))?;
        input.read_exact(&mut password)?;
        stream.set_read_timeout(None)?;
        if password == self.password.as_bytes() {
            let reports = session::serve(&self.options, input, stream);
            self.options.observe.iter().for_each(|observe| observe(&reports));
            self.reports.lock().unwrap_or_else(PoisonError::into_inner).extend(reports);
        }
        Ok(())
    }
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
