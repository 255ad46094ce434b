//! Frees a function from its IR module, which is most of a real file.
//!
//! What remains of the module is what decides the machine (the triple, the calling convention and the
//! function's attributes) and a bare declaration of each symbol, so that llc can still read the result.

use super::draft::{MirDraft, leading_number};
use crate::ir::Function;

/// The starts of the phrases in an instruction that refer to IR or metadata.
const IR_PHRASES: [&str; 10] = [
    " from %ir",
    " into %ir",
    " on %ir",
    " from `",
    " into `",
    " on `",
    ", !",
    ", debug-",
    " debug-location",
    " debug-instr",
];
/// The keys of a stack object that do.
const IR_KEYS: [&str; 4] = [", name:", ", debug-info-variable:", ", debug-info-expression:", ", debug-info-location:"];

pub(super) fn detach(draft: &mut MirDraft, function: &Function) {
    let Some((own, module)) = bare_module(&draft.preamble, &function.name) else { return };
    let mut symbols = Vec::new();
    for section in &mut draft.sections {
        section.label = bare_label(&section.label).into();
        for line in section.lines.iter_mut().chain(&mut section.branches) {
            line.text = without_stack_names(&without(&line.text, &IR_PHRASES)).into();
            symbols.extend(symbols_in(&line.text).map(String::from));
        }
    }
    for item in draft.header.iter_mut().flat_map(|entry| &mut entry.items) {
        if item.trim_start().starts_with("- {") {
            *item = format!("  {}\n", without(&item.split_whitespace().collect::<Vec<_>>().join(" "), &IR_KEYS)).into();
        }
        symbols.extend(symbols_in(item).map(String::from));
    }
    symbols.sort_unstable();
    symbols.dedup();
    let declare = |symbol: String| {
        let mut calls = function.calls.iter().filter(|call| call.callee.as_deref() == Some(unquoted(&symbol)));
        let attribute = if calls.any(|call| call.returns_twice) { " returns_twice" } else { "" };
        let declaration = format!("declare void {symbol}(){attribute}");
        (symbol, declaration)
    };
    draft.declarations = Some(symbols.into_iter().filter(|symbol| *symbol != own).map(declare).collect());
    // Comments can name the target and llc's flags.
    let comments: String = draft.preamble.split_inclusive('\n').take_while(|line| !line.starts_with("---")).collect();
    draft.preamble = (comments + &module).into();
}

/// The function's symbol, and an unclosed module that only defines it. `None` if there is no definition.
fn bare_module(preamble: &str, name: &str) -> Option<(String, String)> {
    let lines = preamble.lines().map(str::trim);
    let (symbol, definition) = lines.clone().filter(|line| line.starts_with("define ")).find_map(|line| {
        symbols_in(line).next().filter(|symbol| unquoted(symbol) == name).map(|symbol| (symbol, line))
    })?;
    let (before, after) = definition.split_once(symbol)?;
    let convention = before.split_whitespace().find(|word| word.ends_with("cc")).map(|word| format!("{word} "));
    let (_, trailing) = after.split_once('{').map_or(after, |(signature, _)| signature).rsplit_once(')')?;
    let attributes = trailing.split_whitespace().take_while(|word| !word.starts_with('!')).filter_map(|word| {
        let start = format!("attributes {word} = {{");
        let group = lines.clone().find_map(|line| line.strip_prefix(&start)?.strip_suffix('}'));
        group.map(str::trim).or(word.starts_with('"').then_some(word))
    });
    let attributes: String = attributes.map(|attributes| format!(" {attributes}")).collect();
    let targets: String =
        lines.clone().filter(|line| line.starts_with("target ")).map(|line| format!("  {line}\n")).collect();
    let convention = convention.unwrap_or_default();
    let module =
        format!("--- |\n{targets}  define {convention}void {symbol}(){attributes} {{\n    unreachable\n  }}\n");
    Some((symbol.into(), module))
}

/// What follows a block's number in its label, without the name of the IR block.
fn bare_label(label: &str) -> String {
    let (head, comment) = label.split_once(':').unwrap_or((label, ""));
    let attributes = head.split_once('(').map_or("", |(_, attributes)| attributes.trim_end().trim_end_matches(')'));
    let kept = attributes.split(',').map(str::trim).filter(|word| !word.is_empty() && !word.starts_with("%ir-block"));
    let kept: Vec<_> =
        kept.map(|word| if word.starts_with("ir-block") { "machine-block-address-taken" } else { word }).collect();
    if kept.is_empty() { format!(":{comment}") } else { format!(" ({}):{comment}", kept.join(", ")) }
}

/// The global symbols in `text`, each with its `@`.
fn symbols_in(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('@').filter_map(|(at, _)| {
        let rest = &text[at + 1..];
        let length = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"')? + 2,
            None => rest.find(|next| !is_name(next)).unwrap_or(rest.len()),
        };
        (length > 0).then(|| &text[at..=at + length])
    })
}

fn is_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_.$-".contains(character)
}

fn unquoted(symbol: &str) -> &str {
    symbol[1..].trim_matches('"')
}

/// `text` without each phrase that begins with one of `starts`.
fn without(text: &str, starts: &[&str]) -> String {
    let mut text = text.to_owned();
    for start in starts {
        while let Some(at) = text.find(start) {
            let end = at + 1 + phrase_length(&text[at + 1..]);
            text.replace_range(at..end, "");
        }
    }
    text
}

/// A phrase ends where its list item does, or at an instruction's memory operands.
fn phrase_length(text: &str) -> usize {
    let (mut depth, mut quote) = (0, None);
    for (at, character) in text.char_indices() {
        match character {
            _ if quote == Some(character) => quote = None,
            _ if quote.is_some() => {}
            '`' | '"' | '\'' => quote = Some(character),
            '(' => depth += 1,
            ')' if depth > 0 => depth -= 1,
            ',' | ')' if depth == 0 => return at,
            ' ' if depth == 0 && (text[at..].starts_with(" ::") || text[at..].starts_with(" }")) => return at,
            _ => {}
        }
    }
    text.len()
}

/// Turns `%stack.0.buffer` into `%stack.0`.
fn without_stack_names(text: &str) -> String {
    let mut parts = text.split("%stack.");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |done, part| match leading_number(part) {
        Some((number, rest)) => format!("{done}%stack.{number}{}", rest.trim_start_matches(is_name)),
        None => format!("{done}%stack.{part}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_to_ir_leave_an_instruction() {
        let text = "MOV32mr %stack.2.x.i, 1, %5, debug-location !7 :: (store (s32) into %ir.a + 4, align 8, !tbaa !3), \
                    (load (s8) from `ptr getelementptr (i8, ptr @g, i64 1)`)";
        let bare = "MOV32mr %stack.2, 1, %5 :: (store (s32), align 8), (load (s8))";
        assert_eq!(without_stack_names(&without(text, &IR_PHRASES)), bare);
    }

    #[test]
    fn references_to_ir_leave_a_label() {
        assert_eq!(bare_label(".entry:  ; frequency: 2"), ":  ; frequency: 2");
        assert_eq!(bare_label(" (%ir-block.2):"), ":");
        let taken = " (%ir-block.9, ir-block-address-taken %ir-block.9, align 16):";
        assert_eq!(bare_label(taken), " (machine-block-address-taken, align 16):");
    }

    #[test]
    fn the_bare_module_keeps_what_decides_the_machine() {
        let module = "--- |\n  target triple = \"t\"\n  @x = global i32 0\n  define void @other() #0 {\n  }\n  \
                      define internal fastcc { i32, i32 } @\"a b\"(ptr byval(%t) %p) unnamed_addr #1 !dbg !4 {\n  }\n  \
                      attributes #0 = { cold }\n  attributes #1 = { minsize \"target-cpu\"=\"c\" }\n";
        let bare = "--- |\n  target triple = \"t\"\n  define fastcc void @\"a b\"() minsize \"target-cpu\"=\"c\" {\n    \
                    unreachable\n  }\n";
        assert_eq!(bare_module(module, "a b"), Some(("@\"a b\"".into(), bare.into())));
    }
}
