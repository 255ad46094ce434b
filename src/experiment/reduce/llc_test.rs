//! Writes a reduced function as a test in the style of LLVM's own, which needs only llc and FileCheck.

use crate::llvm::{Cache, Error, LlvmVariant, MirFile};
use crate::mir::{self, Module};

/// The directives of a test that the input may have been. They no longer fit.
const STALE: [&str; 3] = ["# RUN:", "# CHECK", "# Reduced "];

/// `text`, a reduced file, with a comment that says why it is interesting.
///
/// With `llvm` it also gets a RUN line, and CHECK lines that record the code which that allocator makes today.
pub fn annotate(name: &str, text: &str, reason: &str, llvm: Option<&LlvmVariant>) -> Result<String, Error> {
    let mut comments = format!("# Reduced while {reason}.\n");
    let mut text = text.to_owned();
    if let Some(llvm) = llvm {
        text = mir::repair(&text).into_owned();
        comments += &directives(&MirFile::new(name.as_ref(), Module::parse(name, text.clone())?)?, llvm)?;
    }
    // The first line of an imported file must stay the first.
    let (head, rest) =
        text.split_at(text.split_inclusive('\n').take_while(|line| line.starts_with('#')).map(str::len).sum());
    let is_stale = |line: &&str| STALE[usize::from(llvm.is_none())..].iter().any(|start| line.starts_with(start));
    Ok(head.split_inclusive('\n').filter(|line| !is_stale(line)).chain([&*comments, rest]).collect())
}

fn directives(file: &MirFile, llvm: &LlvmVariant) -> Result<String, Error> {
    let arguments = llvm.allocating_arguments(file)?.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
    let mut lines = format!("# RUN: llc {} -o - %s | FileCheck %s\n", arguments.replace('%', "%%"));
    let output = llvm.allocate(file, &Cache::temporary()?)?;
    let allocated = output.function(file.module().name(0)).map_err(Error::Input)?;
    let document = output.module().document(0);
    for line in &allocated.lines {
        let instruction = document[line.range()].trim();
        let has_pattern = instruction.contains("{{") || instruction.contains("[[");
        lines += &format!("# CHECK{}: {instruction}\n", if has_pattern { "{LITERAL}" } else { "" });
    }
    Ok(lines)
}

/// `word` for a shell. Nearly every flag has a `=`, which needs no quotes there.
fn quoted(word: &str) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    word.split('=').map(|part| quoter.quote(part).expect("only NUL is refused")).collect::<Vec<_>>().join("=")
}
