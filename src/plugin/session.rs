//! Serves one connection, over which one thread of a compiler sends the functions of one module.

use std::io::{self, BufReader, Read, Write};
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, poll};
use serde::Serialize;

use super::Options;
use super::dictionary::Dictionary;
use super::edits;
use super::protocol::{Reply, Words, message};
use super::request::{Heading, Request};
use crate::allocator::SavedLists;
use crate::ir::{InstFlags, InstId};
use crate::pipeline::{self, Status, panics};

/// After this many refusals in one function, nothing in it is folded.
const MOST_REFUSALS: u32 = 3;

/// What became of one function.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The module's source file.
    pub file: String,
    /// The function's symbol.
    pub function: String,
    /// Its instructions before allocation, without debug instructions.
    pub instructions: u32,
    /// [`Status::Ok`] if it has our allocation, or else why it has LLVM's.
    #[serde(serialize_with = "as_text")]
    pub status: Status,
    /// What the checker, the allocator or a panic said.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

fn as_text<S: serde::Serializer>(status: &Status, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(status.as_str())
}

/// Why a function is left to LLVM.
struct Failure(Status, String);

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        Self(status, String::new())
    }
}

struct Session<'a> {
    options: &'a Options,
    file: String,
    names: Result<Dictionary, Status>,
    /// The last function, in case LLVM refuses its edits.
    request: Option<Request>,
    refusals: u32,
    reports: Vec<Report>,
}

/// Answers until the compiler hangs up, or is gone.
pub(super) fn serve(options: &Options, input: BufReader<UnixStream>) -> Vec<Report> {
    let names = Err(Status::failed("no target"));
    let mut session = Session { options, file: String::new(), names, request: None, refusals: 0, reports: Vec::new() };
    // A compiler that dies says so itself.
    let _ = session.converse(input);
    session.reports
}

impl Session<'_> {
    fn converse(&mut self, mut input: BufReader<UnixStream>) -> io::Result<()> {
        let (mut head, mut body, mut reply) = ([0; 8], Vec::new(), Reply::default());
        loop {
            input.read_exact(&mut head)?;
            let mut words = Words(&head);
            let kind = words.word();
            body.resize(4 * words.number(), 0);
            input.read_exact(&mut body)?;
            let mut words = Words(&body);
            match (kind, &mut self.names) {
                (message::MODULE, _) => (self.file, self.names) = (words.text().into_owned(), Dictionary::new(words)),
                (message::OPCODE, Ok(names)) => names.define_opcode(words),
                (message::MASK, Ok(names)) => names.define_mask(words),
                (message::MACHINE, Ok(names)) => names.define_machine(words),
                (message::FUNCTION | message::REFUSED, _) => {
                    self.answer(kind, words, &mut reply);
                    let mut stream = input.get_ref();
                    stream.write_all(&reply.0)?;
                    // A read that waits would also be woken, for nothing, when the compiler takes the reply.
                    let _ = poll(&mut [PollFd::new(stream, PollFlags::IN)], None);
                }
                _ => {}
            }
        }
    }

    fn answer(&mut self, kind: u32, words: Words, reply: &mut Reply) {
        reply.0.clear();
        let start = reply.open_list();
        let work = || {
            if kind == message::FUNCTION {
                self.take_function(words)?
            } else {
                self.take_refusal(words)
            }
            self.allocate(reply)
        };
        let outcome = panics::catch(work).unwrap_or_else(|panic| Err(Failure(Status::Panicked, panic)));
        if let Err(Failure(status, detail)) = outcome {
            reply.0.truncate(start);
            self.reports
                .last_mut()
                .into_iter()
                .for_each(|last| (last.status, last.detail) = (status.clone(), detail.clone()));
        }
        reply.close_list(start);
    }

    fn take_function(&mut self, mut words: Words) -> Result<(), Status> {
        let heading = Heading::read(&mut words);
        let (file, function, instructions) = (self.file.clone(), heading.name.clone(), heading.instructions);
        self.reports.push(Report { file, function, instructions, status: Status::Ok, detail: String::new() });
        (self.request, self.refusals) = (None, 0);
        let request = self.request.insert(Request::read(&heading, self.names.as_ref().map_err(Status::clone)?, words)?);
        let function = &mut request.function;
        if self.options.params.calls.lists == SavedLists::Static {
            function.machine = function.machine.with_static_list(function.unrestorable());
        }
        self.options.adjust.iter().for_each(|adjust| adjust(function));
        Ok(())
    }

    /// LLVM knows of more reasons against a fold than the target's data does.
    fn take_refusal(&mut self, mut words: Words) {
        let insts = &mut self.request.as_mut().expect("a refusal follows a function").function.code.insts;
        self.refusals += 1;
        words.list().for_each(|inst| insts[InstId(inst)].flags |= InstFlags::NO_FOLD);
        if self.refusals == MOST_REFUSALS {
            insts.iter_mut().for_each(|inst| inst.flags |= InstFlags::NO_FOLD);
        }
    }

    fn allocate(&self, reply: &mut Reply) -> Result<(), Failure> {
        let (Ok(names), Some(request), 0..=MOST_REFUSALS) = (&self.names, &self.request, self.refusals) else {
            return Err(Status::failed("LLVM refused the edits").into());
        };
        let allocation = pipeline::allocate(&request.function, &self.options.params)
            .map_err(|error| Failure(error.status(), error.to_string()))?;
        let sets_saved_list = !request.function.machine.imposed().is_empty();
        Ok(edits::write(names, request, &allocation, sets_saved_list, reply)?)
    }
}
