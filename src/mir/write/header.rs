//! The header of an allocated function: no virtual registers, and the spill slots added.

use std::fmt::Write;

use super::{WriteJob, debug};
use crate::ir::Slot;
use crate::mir::yaml::{self, Section};

/// Writes everything from `---` to `body: |`.
pub(super) fn write(job: &WriteJob, out: &mut String) {
    // The name comes first, as tools that split a file into functions expect.
    out.push_str("---\n");
    let name_at = out.len();
    let mut additions = [("stack", slots(job)), ("debugValueSubstitutions", debug::substitutions(job))];
    let has_new_saved_list = job.machine.callee_saved() != job.parsed.machine.callee_saved();
    let is_older = job.parsed.header.is_from_older_llvm;
    for section in job.parsed.header.sections.iter().filter_map(|&span| Section::at(job.document, span)) {
        let text = job.document[section.span.range()].trim_ascii_end();
        match section.key {
            "name" => out.insert_str(name_at, &format!("{text}\n")),
            "calleeSavedRegisters" if has_new_saved_list => {}
            "isSSA" if !is_older => {}
            "body" | "tracksRegLiveness" => {}
            // Call sites are listed by their positions in blocks, which have changed.
            "registers" | "callSites" => out.extend([section.key, ": []\n"]),
            "noVRegs" | "tracksDebugUserValues" => out.extend([section.key, ": true\n"]),
            "isSSA" => out.push_str("isSSA: false\n"),
            "liveins" => write_live_ins(&section, out),
            key => match additions.iter_mut().find(|(list, records)| *list == key && !records.is_empty()) {
                Some((_, records)) => extend_list(&section, text, &std::mem::take(records), out),
                None => out.extend([text, "\n"]),
            },
        }
    }
    for (key, records) in additions.iter().filter(|(_, records)| !records.is_empty()) {
        out.extend([key, ":\n"]);
        write_records("  ", records, out);
    }
    if has_new_saved_list {
        out.push_str(&super::saved_list_line(job.machine));
    }
    // Left to itself, LLVM takes code without virtual registers for SSA. Older versions lack the key.
    if !is_older {
        out.push_str("isSSA: false\n");
    }
    out.push_str("tracksRegLiveness: true\nbody:             |\n");
}

fn slots(job: &WriteJob) -> Vec<String> {
    let record = |(slot, shape): (usize, &crate::ir::SlotShape)| {
        let id = job.object(Slot::new(slot));
        format!("{{ id: {id}, type: spill-slot, size: {}, alignment: {} }}", shape.bytes, shape.align)
    };
    job.allocation.slots.iter().enumerate().map(record).collect()
}

fn write_live_ins(section: &Section, out: &mut String) {
    let mut registers = yaml::records(section.value, ["reg"]).peekable();
    out.push_str(if registers.peek().is_some() { "liveins:\n" } else { "liveins: []\n" });
    for [register] in registers {
        let _ = writeln!(out, "  - {{ reg: {register} }}");
    }
}

/// Writes a list that the input has, in whichever style, with `records` added.
fn extend_list(section: &Section, text: &str, records: &[String], out: &mut String) {
    let first_item = text.lines().find(|line| line.trim_start().starts_with('-'));
    if let Some((indent, _)) = first_item.and_then(|line| line.split_once('-')) {
        out.extend([text, "\n"]);
        write_records(indent, records, out);
    } else if let Some((list, _)) = text.rsplit_once('}') {
        let _ = writeln!(out, "{list}}}, {} ]", records.join(", "));
    } else {
        out.extend([section.key, ":\n"]);
        write_records("  ", records, out);
    }
}

fn write_records(indent: &str, records: &[String], out: &mut String) {
    for record in records {
        out.extend([indent, "- ", record, "\n"]);
    }
}
