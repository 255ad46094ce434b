//! A policy in another process. Whatever that process does, a question ends in a legal answer or an error, in time.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{CWD, Mode, OFlags};
use tempfile::TempDir;
use toml::Value;

use super::observation::{DECLINE, Observation};
use crate::allocator::policy::eviction::advisor::EvictionDecision;
use crate::parameter::Setting;

/// After this many stalls a program is not started again, so that a run does not wait once for each function.
const MOST_STALLS: u32 = 2;

/// How often a silent program is looked at, to see whether it has ended.
const GLANCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 10_000_000 };

/// `eviction.command`: a program with its arguments, or none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PolicyCommand {
    text: String,
    words: Vec<String>,
    /// Where it starts. `None` is the current folder.
    pub folder: Option<PathBuf>,
}

impl PolicyCommand {
    /// Splits `text` into words as a shell would, without expanding anything.
    pub fn parse(text: &str) -> Result<Self, String> {
        let words = shlex::split(text).ok_or("the command has an unclosed quote")?;
        Ok(Self { text: text.into(), words, folder: None })
    }

    /// The files that its answers probably depend on: those that it names, and their neighbours of the same
    /// extension, such as a script's modules.
    pub fn files(&self) -> BTreeSet<PathBuf> {
        let folder = self.folder.as_deref().unwrap_or(Path::new("."));
        let paths = self.words.iter().map(|word| folder.join(word.split_once('=').map_or(&**word, |flag| flag.1)));
        let with_neighbours = |file: PathBuf| {
            let entries = file.parent().and_then(|parent| parent.read_dir().ok()).into_iter().flatten().flatten();
            let is_alike = |other: &PathBuf| other.extension().is_some() && other.extension() == file.extension();
            entries.map(|entry| entry.path()).filter(is_alike).chain([file.clone()]).collect::<Vec<_>>()
        };
        paths.filter(|path| path.is_file()).flat_map(with_neighbours).collect()
    }

    /// Whether there is a command.
    #[inline]
    pub fn is_set(&self) -> bool {
        !self.words.is_empty()
    }
}

impl Setting for PolicyCommand {
    fn read(value: &Value) -> Result<Self, String> {
        Self::parse(&String::read(value)?)
    }

    fn show(&self) -> Value {
        self.text.as_str().into()
    }
}

/// A command that is started for its first question, and again after it has failed.
pub(crate) struct Program {
    command: PolicyCommand,
    process: Option<Process>,
    stalls: u32,
    /// How many questions it has had about the current function.
    asked: u64,
}

enum Failure {
    Stalled,
    Other(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Other(format!("could not be reached: {error}"))
    }
}

impl Program {
    pub fn new(command: &PolicyCommand) -> Self {
        Self { command: command.clone(), process: None, stalls: 0, asked: 0 }
    }

    pub fn runs(&self, command: &PolicyCommand) -> bool {
        self.command == *command
    }

    /// Makes the next question the first of a function.
    pub fn start_function(&mut self) {
        self.asked = 0;
    }

    /// The index of the candidate that it chooses, if any.
    pub fn choose(&mut self, decision: &EvictionDecision, seconds: f64) -> Result<Option<usize>, String> {
        if decision.candidates[0].position >= DECLINE {
            return Ok(decision.must_evict().then_some(0));
        }
        let column = self.ask(decision.function, &Observation::of(decision).tensors(), seconds)?;
        Ok(decision.candidates.iter().position(|candidate| candidate.position == column && column != DECLINE))
    }

    /// The column that it chooses, which `tensors` allow.
    pub fn ask(&mut self, function: &str, tensors: &[u8], seconds: f64) -> Result<usize, String> {
        let answer = if self.stalls < MOST_STALLS {
            self.converse(function, tensors, Instant::now() + Duration::from_secs_f64(seconds))
        } else {
            Err(Failure::Stalled)
        };
        answer.map_err(|failure| {
            self.asked = 0;
            let last_words = self.process.take().map(Process::abandon).unwrap_or_default();
            let cause = match failure {
                Failure::Stalled => {
                    self.stalls += 1;
                    format!("gave no answer in {seconds} s (eviction.timeout)")
                }
                Failure::Other(cause) => cause,
            };
            format!("`{}` {cause}{last_words}", self.command.text)
        })
    }

    fn converse(&mut self, function: &str, tensors: &[u8], deadline: Instant) -> Result<usize, Failure> {
        let mut message = Vec::new();
        let process = match &mut self.process {
            Some(process) => process,
            absent => {
                writeln!(message, "{}", Observation::header())?;
                absent.insert(Process::start(&self.command)?)
            }
        };
        if self.asked == 0 {
            writeln!(message, "{}", serde_json::json!({ "context": function }))?;
        }
        writeln!(message, "{{\"observation\":{}}}", self.asked)?;
        self.asked += 1;
        message.extend(tensors);
        message.push(b'\n');
        process.send(&message, deadline)?;
        let answer = process.receive(deadline)?;
        let column = usize::try_from(answer).ok().filter(|&column| Observation::allows(tensors, column));
        column.ok_or_else(|| Failure::Other(format!("answered {answer}, which is not a column whose mask is 1")))
    }
}

/// A running program and its two named pipes. We hold both ends of each, so that no opening or writing can block.
struct Process {
    child: Child,
    /// `None` once the program has been told that there are no more.
    questions: Option<File>,
    answers: File,
    folder: TempDir,
}

impl Process {
    fn start(command: &PolicyCommand) -> Result<Self, Failure> {
        let folder = tempfile::tempdir()?;
        let base = folder.path().join("channel");
        let (questions, answers) = (open_pipe(&base.with_extension("out"))?, open_pipe(&base.with_extension("in"))?);
        let output = File::create(folder.path().join("output"))?;
        let mut start = Command::new(&command.words[0]);
        start.args(&command.words[1..]).arg(base).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        command.folder.iter().for_each(|folder| _ = start.current_dir(folder));
        let child = start.spawn().map_err(|error| Failure::Other(format!("could not be started: {error}")))?;
        Ok(Self { child, questions: Some(questions), answers, folder })
    }

    fn send(&mut self, mut message: &[u8], deadline: Instant) -> Result<(), Failure> {
        while let Some(mut questions) = self.questions.as_ref().filter(|_| !message.is_empty()) {
            match questions.write(message) {
                Ok(count) => message = &message[count..],
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error.into()),
                Err(_) => wait(questions, PollFlags::OUT, &mut self.child, deadline)?,
            }
        }
        Ok(())
    }

    fn receive(&mut self, deadline: Instant) -> Result<i64, Failure> {
        // One byte more than an answer has, to notice a longer one.
        let (mut bytes, mut count) = ([0; 9], 0);
        while count < 8 {
            wait(&self.answers, PollFlags::IN, &mut self.child, deadline)?;
            count += self.answers.read(&mut bytes[count..])?;
        }
        let [answer @ .., _] = bytes;
        let too_long = || Failure::Other("answered with more than the 8 bytes of an int64".into());
        (count == 8).then_some(i64::from_ne_bytes(answer)).ok_or_else(too_long)
    }

    /// Ends the program, and returns the last line that it printed, as the end of a message.
    fn abandon(mut self) -> String {
        _ = self.child.kill();
        let output = std::fs::read(self.folder.path().join("output")).unwrap_or_default();
        let output = String::from_utf8_lossy(&output);
        let last = output.trim().lines().next_back();
        last.map(|line| format!("; it last printed: {line:.300}")).unwrap_or_default()
    }
}

impl Drop for Process {
    /// Closing the questions tells the program to finish. It gets two seconds to save its work.
    fn drop(&mut self) {
        self.questions = None;
        let deadline = Instant::now() + Duration::from_secs(2);
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Makes a named pipe, and opens both its ends for use without blocking.
pub(crate) fn open_pipe(path: &Path) -> io::Result<File> {
    rustix::fs::mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?;
    Ok(rustix::fs::open(path, OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?.into())
}

/// Waits until `pipe` is ready, unless the program ends or the deadline passes first.
fn wait(pipe: &File, ready: PollFlags, child: &mut Child, deadline: Instant) -> Result<(), Failure> {
    let mut ended = None;
    while rustix::event::poll(&mut [PollFd::new(pipe, ready)], Some(&GLANCE)).unwrap_or(0) == 0 {
        // It may have answered just before it ended, so the pipe gets one more look.
        if let Some(status) = std::mem::replace(&mut ended, child.try_wait()?) {
            return Err(Failure::Other(format!("ended without an answer ({status})")));
        } else if Instant::now() > deadline {
            return Err(Failure::Stalled);
        }
    }
    Ok(())
}
