//! Translates between one compiler's numbers and the target's data, by the names that the shim sends.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::protocol::Words;
use crate::pipeline::Status;
use crate::target::{ClassId, Machine, MachineSpec, Opcode, Refusal, Reg, RegisterFacts, SubIndex, Target, Units};

/// LLVM's number for the one calling convention that still matters once it has given the saved list.
const REGCALL: u32 = 92;

/// One kind of thing, by the compiler's number.
struct Names<Id> {
    kind: &'static str,
    known: Vec<Option<Id>>,
    /// The names that the data lacks. They matter only to a function that uses one.
    unknown: FxHashMap<u32, String>,
}

impl<Id: Copy> Names<Id> {
    fn read(kind: &'static str, words: &mut Words, find: impl Fn(&mut str) -> Option<Id>) -> Self {
        let (mut unknown, mut name) = (FxHashMap::default(), String::new());
        let count = words.word();
        let look_up = |number| {
            name.clear();
            name.push_str(&words.text());
            find(&mut name).or_else(|| {
                unknown.insert(number, name.clone());
                None
            })
        };
        let known = (0..count).map(look_up).collect();
        Self { kind, known, unknown }
    }

    #[inline]
    fn get(&self, number: u32) -> Result<Id, Status> {
        self.known[number as usize].ok_or_else(|| self.refusal(number))
    }

    #[cold]
    fn refusal(&self, number: u32) -> Status {
        Status::failed(format!("unknown {} {}", self.kind, self.unknown[&number]))
    }

    /// The compiler's number for each of the `count` that the data has.
    fn numbers(&self, count: usize, index: fn(Id) -> usize) -> Vec<Option<u16>> {
        let mut numbers = vec![None; count];
        for (number, id) in self.known.iter().enumerate() {
            id.inspect(|&id| numbers[index(id)] = Some(number as u16));
        }
        numbers
    }
}

/// What the numbers of one connection mean.
pub(super) struct Dictionary {
    pub target: &'static Target,
    triple: String,
    regs: Names<Reg>,
    classes: Names<ClassId>,
    subs: Names<SubIndex>,
    reg_numbers: Vec<Option<u16>>,
    class_numbers: Vec<Option<u16>>,
    opcodes: FxHashMap<u32, Result<Opcode, Status>>,
    masks: Vec<Units>,
    machines: Vec<Result<Arc<Machine>, Status>>,
}

fn other_machine(refusal: Refusal) -> Status {
    Status::OtherMachine(refusal.reason)
}

fn lowered(name: &mut str) -> &str {
    name.make_ascii_lowercase();
    name
}

impl Dictionary {
    /// Reads the rest of a `MODULE` message, from the triple on.
    pub fn new(mut words: Words) -> Result<Self, Status> {
        let triple = words.text().into_owned();
        let target = Target::for_triple(&triple).map_err(other_machine)?;
        let regs = Names::read("register", &mut words, |name| target.reg_by_name(lowered(name)));
        let classes = Names::read("class", &mut words, |name| target.class_by_name(lowered(name)));
        let sub = |name: &mut str| if name.is_empty() { Some(SubIndex::WHOLE) } else { target.sub_index_by_name(name) };
        Ok(Self {
            target,
            triple,
            subs: Names::read("sub-register", &mut words, sub),
            reg_numbers: regs.numbers(target.reg_count(), Reg::index),
            class_numbers: classes.numbers(target.class_count(), ClassId::index),
            regs,
            classes,
            opcodes: FxHashMap::default(),
            masks: Vec::new(),
            machines: Vec::new(),
        })
    }

    pub fn define_opcode(&mut self, mut words: Words) {
        let (number, name) = (words.word(), words.text());
        let opcode = match self.target.opcode_by_name(&name) {
            Some(_) if self.target.dialect().llvm_only_opcodes.iter().any(|prefix| name.starts_with(prefix)) => {
                Err(Status::failed(format!("unsupported instruction {name}")))
            }
            found => found.ok_or_else(|| Status::failed(format!("unknown opcode {name}"))),
        };
        self.opcodes.insert(number, opcode);
    }

    pub fn define_mask(&mut self, mut words: Words) {
        let bits = words.list().flat_map(|word| (0..32).map(move |bit| word >> bit & 1 == 1));
        let preserved = self.regs.known.iter().zip(bits).filter_map(|(&reg, is_set)| reg.filter(|_| is_set));
        self.masks.push(self.target.custom_mask(&preserved.collect::<Vec<_>>()));
    }

    pub fn define_machine(&mut self, mut words: Words) {
        let (cpu, features, convention) = (words.text(), words.text(), words.word());
        let attributes: Vec<_> = (0..words.word()).map(|_| words.text()).collect();
        let attributes: Vec<&str> = attributes.iter().map(|name| &**name).collect();
        let spec = MachineSpec {
            triple: &self.triple,
            cpu: &cpu,
            features: &features,
            minsize: attributes.contains(&"minsize"),
            convention: if convention == REGCALL { "x86_regcallcc" } else { "" },
            attributes: &attributes,
            stack_alignment: Some(words.word().into()),
            ..MachineSpec::default()
        };
        let regs = |words: &mut Words| words.list().filter_map(|reg| self.regs.known[reg as usize]).collect::<Vec<_>>();
        let (tracks_lanes, reserved, saved) = (words.word() != 0, regs(&mut words), regs(&mut words));
        let mut facts = RegisterFacts { reserved, saved, orders: Vec::new(), tracks_lanes };
        while !words.is_empty() {
            let (class, order) = (self.classes.known[words.number()], regs(&mut words));
            facts.orders.extend(class.map(|class| (class, order)));
        }
        let machine = self.target.machine(&spec).map(|machine| machine.with_facts(facts));
        self.machines.push(machine.map_err(other_machine));
    }

    #[inline]
    pub fn reg(&self, number: u32) -> Result<Reg, Status> {
        self.regs.get(number)
    }

    #[inline]
    pub fn class(&self, number: u32) -> Result<ClassId, Status> {
        self.classes.get(number)
    }

    #[inline]
    pub fn sub(&self, number: u32) -> Result<SubIndex, Status> {
        self.subs.get(number)
    }

    #[inline]
    pub fn opcode(&self, number: u32) -> Result<Opcode, Status> {
        self.opcodes[&number].as_ref().copied().map_err(Status::clone)
    }

    pub fn mask(&self, number: u32) -> Units {
        self.masks[number as usize]
    }

    pub fn machine(&self, number: u32) -> Result<Arc<Machine>, Status> {
        self.machines[number as usize].clone()
    }

    /// The compiler's number for `reg`. Every build of LLVM 22 has all the data's registers.
    #[inline]
    pub fn reg_number(&self, reg: Reg) -> u32 {
        self.reg_numbers[reg.index()].expect("the compiler lacks a register").into()
    }

    /// The same for a class.
    pub fn class_number(&self, class: ClassId) -> u32 {
        self.class_numbers[class.index()].expect("the compiler lacks a register class").into()
    }
}
