//! Passes MLGO's questions from the compiler to `eviction.command`, and only legal answers back.

use std::io::{BufRead, Read, Write};

use super::{Channel, Fault};
use crate::allocator::Params;
use crate::allocator::policy::mlgo::{DECLINE, Observation, Program};

/// Answers until the compiler ends. After a fault it answers by itself, so that the compiler can finish.
pub(super) fn serve(params: &Params, Channel { mut questions, mut answers }: Channel) -> Result<(), Fault> {
    let (mut program, mut outcome) = (Program::new(&params.eviction.command), Ok(()));
    let (mut function, mut line, mut tensors) = (String::new(), Vec::new(), vec![0; Observation::BYTES + 1]);
    while questions.read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        let message: serde_json::Value = serde_json::from_slice(&std::mem::take(&mut line)).unwrap_or_default();
        if message.get("features").is_some() && message != Observation::header() {
            // Without knowing the size of a question we cannot go on, and closing the pipes ends the compiler.
            return Err("this LLVM describes evictions with other features than LLVM 22 does".into());
        } else if let Some(name) = message["context"].as_str() {
            function = name.into();
            program.start_function();
        } else if message.get("observation").is_some() && questions.read_exact(&mut tensors).is_ok() {
            let tensors = &tensors[..Observation::BYTES];
            let mut column = (0..=DECLINE).rfind(|&column| Observation::allows(tensors, column)).unwrap_or(DECLINE);
            outcome = outcome.and_then(|()| {
                let answer = program.ask(&function, tensors, params.eviction.timeout);
                answer.map(|answer| column = answer).map_err(|cause| format!("in {function}, {cause}"))
            });
            answers.write_all(&(column as i64).to_ne_bytes()).map_err(|error| error.to_string())?;
        }
    }
    outcome
}
