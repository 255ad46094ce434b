//! Mends what LLVM's MIR printer writes but its parser rejects or miscompiles. Every repair keeps
//! its line, and repairing twice changes nothing more.

use std::borrow::Cow;

use memchr::memmem;

use super::cursor::{Cursor, line_start};
use super::symbols;
use crate::target::Target;

/// Makes a file that llc printed fit for llc to read back.
pub fn repair(text: &str) -> Cow<'_, str> {
    let target = symbols::triple(text).and_then(|triple| Target::for_triple(triple).ok());
    repair_module(target, repair_function(target, text))
}

/// The repairs of the embedded IR.
pub(super) fn repair_module<'a>(target: Option<&Target>, text: Cow<'a, str>) -> Cow<'a, str> {
    if target.is_some_and(|target| target.dialect().outliner_breaks) {
        edit_lines(text, "attributes #", forbid_outlining)
    } else {
        text
    }
}

/// The repairs of machine functions.
pub(crate) fn repair_function<'a>(target: Option<&Target>, text: &'a str) -> Cow<'a, str> {
    let mut text = edit_lines(text.into(), "'ptr @", cast_pool_entry);
    text = edit_lines(text, " <0x", drop_unnamed_metadata);
    text = blank_shared_variables(text);
    if let Some((opcodes, flags)) = target.and_then(|target| target.dialect().omitted_flag_definitions) {
        for opcode in opcodes {
            text = edit_lines(text, opcode, |line| define_flags(line, flags));
        }
    }
    text
}

/// Offers `edit` each line that holds `needle`.
fn edit_lines<'a>(text: Cow<'a, str>, needle: &str, edit: impl Fn(&str) -> Option<String>) -> Cow<'a, str> {
    edit_runs(text, needle, b'\n', edit)
}

/// Offers `edit` the text from the start of each line that holds `needle` up to the next `last` byte.
fn edit_runs<'a>(text: Cow<'a, str>, needle: &str, last: u8, edit: impl Fn(&str) -> Option<String>) -> Cow<'a, str> {
    let (mut edited, mut copied, mut seen) = (String::new(), 0, 0);
    for at in memmem::find_iter(text.as_bytes(), needle) {
        if at < seen {
            continue;
        }
        let start = seen + line_start(&text[seen..], at - seen);
        seen = memchr::memchr(last, &text.as_bytes()[at..]).map_or(text.len(), |length| at + length);
        if let Some(replacement) = edit(&text[start..seen]) {
            edited.extend([&text[copied..start], &replacement]);
            copied = seen;
        }
    }
    if copied == 0 { text } else { (edited + &text[copied..]).into() }
}

fn forbid_outlining(line: &str) -> Option<String> {
    let is_outlined = line.trim_start().starts_with("attributes #") && line.contains(" minsize ");
    let (attributes, rest) = line.rsplit_once('}').filter(|_| is_outlined && !line.contains("nooutline"))?;
    Some(format!("{attributes}\"nooutline\" }}{rest}"))
}

/// The parser takes a constant expression in the pool, but not a bare global.
fn cast_pool_entry(line: &str) -> Option<String> {
    let (key, entry) = line.split_once("'ptr @").filter(|(key, _)| key.trim() == "value:")?;
    let (global, rest) = entry.rsplit_once('\'')?;
    Some(format!("{key}'ptr bitcast (ptr @{global} to ptr)'{rest}"))
}

/// Metadata that the module does not number is printed as an address: `, !range <0x55db7027be70>`.
fn drop_unnamed_metadata(line: &str) -> Option<String> {
    let (instruction, memory) = line.rsplit_once(" :: ")?;
    let mut annotations = memory.split(", !");
    let mut kept = format!("{instruction} :: {}", annotations.next()?);
    for annotation in annotations {
        let mut cursor = Cursor { text: annotation, at: 0 };
        cursor.word();
        match annotation.split_once('>') {
            Some((_, rest)) if cursor.eat_str(" <0x") => kept.push_str(rest),
            _ => kept.extend([", !", annotation]),
        }
    }
    Some(kept)
}

/// A stack object that holds two variables prints both run together, as `'!1!2'`.
fn blank_shared_variables(text: Cow<'_, str>) -> Cow<'_, str> {
    const VARIABLE: &str = "debug-info-variable: '!";
    edit_runs(text, VARIABLE, b'}', |record| {
        let (variables, _) = record.split_once(VARIABLE)?.1.split_once('\'')?;
        variables.contains('!').then(|| {
            let mut previous = "";
            let keep = |part| if std::mem::replace(&mut previous, part).contains("debug-info-") { "" } else { part };
            record.split('\'').map(keep).collect::<Vec<_>>().join("'")
        })
    })
}

fn define_flags(line: &str, flags: &str) -> Option<String> {
    if line.contains(&format!("def {flags}")) || line.contains(&format!("def dead {flags}")) {
        return None;
    }
    let (at, definition) = match line.find(&format!("implicit killed {flags}")) {
        Some(at) => (at, "implicit-def dead"),
        None => (line.find(&format!("implicit {flags}"))?, "implicit-def"),
    };
    Some(format!("{}{definition} {flags}, {}", &line[..at], &line[at..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_fault_is_mended_once() {
        let triple = "  target triple = \"thumbv7m-none-eabi\"\n";
        let faults = [
            ("  attributes #0 = { minsize optsize }", "  attributes #0 = { minsize optsize \"nooutline\" }"),
            ("    value:   'ptr @stderr'", "    value:   'ptr bitcast (ptr @stderr to ptr)'"),
            (
                "  %1 = L %0 :: (load (s8) from %ir.p, !range <0x55db70>, !noundef !3)",
                "  %1 = L %0 :: (load (s8) from %ir.p, !noundef !3)",
            ),
            (
                "  name: 'a', debug-info-variable: '!1!2', \n debug-info-location: '!3!4' }",
                "  name: 'a', debug-info-variable: '', \n debug-info-location: '' }",
            ),
            (
                "  %1 = t2ADCri %0, 0, 14, $noreg, $noreg, implicit killed $cpsr",
                "  %1 = t2ADCri %0, 0, 14, $noreg, $noreg, implicit-def dead $cpsr, implicit killed $cpsr",
            ),
            ("  debug-info-variable: '!1', debug-info-location: '!3' }", ""),
        ];
        for (faulty, mended) in faults {
            let expected = format!("{triple}{}\n", if mended.is_empty() { faulty } else { mended });
            assert_eq!(repair(&format!("{triple}{faulty}\n")), expected);
            assert_eq!(repair(&expected), expected);
        }
    }
}
