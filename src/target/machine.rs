//! A target as one function sees it: its reserved registers, saved list, orders and spill code.

use std::fmt;
use std::hash::Hash;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::rules::Facts;
use super::text::{Words, known};
use super::{ClassId, MachineOptions, MachineSpec, Refusal, Reg, SpillCode, SubIndex, Target, Units};

/// However few registers a limit leaves, a narrower class keeps this many.
const NARROW_CLASS_FLOOR: usize = 2;

/// All that tells two machines of a target apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct MachineKey {
    rules: Vec<u16>,
    /// In bytes; 0 if it sets no limit to the alignment of slots.
    stack_alignment: u16,
    own_saved: Option<Vec<Reg>>,
    /// What [`Machine::with_static_list`] added to the list.
    imposed: Units,
    /// What [`Machine::limited`] took out of the orders.
    withheld: Units,
    told: Option<Arc<RegisterFacts>>,
}

/// What a compiler itself says of one function's registers. It takes the place of the target's rules.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegisterFacts {
    /// The registers that no value may be given, with every register that holds one of them.
    pub reserved: Vec<Reg>,
    /// The registers that the function must save before it uses them.
    pub saved: Vec<Reg>,
    /// Whole allocation orders. Any other class has the target's, with the saved registers last.
    pub orders: Vec<(ClassId, Vec<Reg>)>,
    /// Whether the compiler keeps the liveness of each part of a register apart.
    pub tracks_lanes: bool,
}

/// What a target remembers between functions.
#[derive(Default)]
pub(super) struct Interned {
    processors: RwLock<FxHashMap<String, Facts>>,
    machines: RwLock<FxHashMap<MachineKey, Arc<Machine>>>,
}

fn intern<K: Eq + Hash, V: Clone>(map: &RwLock<FxHashMap<K, V>>, key: K, make: impl FnOnce(&K) -> V) -> V {
    if let Some(value) = map.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
        return value.clone();
    }
    map.write().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert_with_key(make).clone()
}

/// A target as one function sees it.
pub struct Machine {
    target: &'static Target,
    identity: MachineKey,
    id: usize,
    refusal: Option<&'static str>,
    reserved: Units,
    /// Registers that are reserved, whatever their units are.
    told_reserved: FixedBitSet,
    callee_saved: Vec<Reg>,
    /// The same before any list of the function's own replaced it.
    convention_saved: Vec<Reg>,
    standard_saved: Vec<Reg>,
    /// Saved registers that keep their place in the orders.
    unmoved: Units,
    constants: Vec<Reg>,
    costly: FixedBitSet,
    long_encoded: FixedBitSet,
    options: MachineOptions,
    /// Per keyword and class, the last statement that applies.
    overrides: FxHashMap<(&'static str, &'static str), Words>,
    classes: Box<[OnceLock<Box<ClassView>>]>,
}

struct ClassView {
    order: Vec<Reg>,
    widest: ClassId,
    spill: Option<SpillCode>,
    /// [`Machine::operand_class`] for a whole value: without a required class, and then by that class.
    for_operands: Box<[OnceLock<ClassId>]>,
}

impl Target {
    /// The machine for a function. Equal machines are one object.
    pub fn machine(&'static self, spec: &MachineSpec) -> Result<Arc<Machine>, Refusal> {
        let processor = [spec.triple, spec.cpu, spec.features].join("\n");
        let facts = intern(&self.interned.processors, processor, |_| self.processor_facts(spec));
        let (rules, stack_alignment) = self.rules.applying(facts, spec);
        let own_saved = spec.saved.map(Vec::from);
        let machine = self.intern_machine(MachineKey { rules, stack_alignment, own_saved, ..MachineKey::default() });
        machine.refusal.map_or(Ok(machine), |reason| Err(Refusal::new(reason)))
    }

    fn intern_machine(&'static self, identity: MachineKey) -> Arc<Machine> {
        intern(&self.interned.machines, identity, |identity| Arc::new(Machine::new(self, identity.clone())))
    }
}

impl Machine {
    fn new(target: &'static Target, identity: MachineKey) -> Self {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        let mut machine = Self {
            target,
            identity: identity.clone(),
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            refusal: None,
            reserved: target.settings.fixed,
            told_reserved: FixedBitSet::new(),
            callee_saved: Vec::new(),
            convention_saved: Vec::new(),
            standard_saved: target.settings.standard_saved.clone(),
            unmoved: Units::NONE,
            constants: Vec::new(),
            costly: FixedBitSet::new(),
            long_encoded: FixedBitSet::new(),
            options: MachineOptions::default(),
            overrides: FxHashMap::default(),
            classes: (0..target.class_count()).map(|_| OnceLock::new()).collect(),
        };
        for &(keyword, words) in identity.rules.iter().flat_map(|&rule| &target.rules.list[rule as usize].statements) {
            machine.apply(keyword, words);
        }
        machine.convention_saved.clone_from(&machine.callee_saved);
        if let Some(told) = &identity.told {
            machine.options.tracks_lanes = told.tracks_lanes;
            machine.told_reserved = told.reserved.iter().map(|reg| reg.index()).collect();
            // A pair that is reserved for the sake of one half leaves the other free.
            let free = (0..target.reg_count()).filter(|&reg| !machine.told_reserved.contains(reg)).map(Reg::new);
            machine.reserved = target.settings.fixed | target.all_units & !target.units_of(free);
        }
        if let Some(saved) = identity.own_saved {
            let own = target.units_of(saved.iter().copied());
            machine.standard_saved.retain(|&reg| target.units(reg).overlaps(own));
            machine.callee_saved = saved;
        }
        machine
    }

    fn apply(&mut self, keyword: &'static str, mut words: Words) {
        let target = self.target;
        let set = |words| target.reg_list(words).into_iter().map(Reg::index).collect();
        match keyword {
            "refuse" => self.refusal = self.refusal.or(Some(words.0)),
            "reserve" => self.reserved |= target.units_of(target.reg_list(words)),
            "saved" => self.callee_saved = target.reg_list(words),
            "unsaved" => self.callee_saved.retain(|reg| !target.reg_list(words).contains(reg)),
            "unmoved" => self.unmoved = target.units_of(target.reg_list(words)),
            "constant" => self.constants.extend(target.reg_list(words)),
            "costly" => self.costly = set(words),
            "long-encoded" => self.long_encoded = set(words),
            "option" => self.options.set(target, words),
            "order" | "widest" | "spill-with" => {
                self.overrides.insert((keyword, words.word()), words);
            }
            _ => known(None, keyword),
        }
    }

    /// The target.
    #[inline]
    pub fn target(&self) -> &'static Target {
        self.target
    }

    /// A number that no other machine in this process has, for caching tables.
    #[inline]
    pub fn id(&self) -> usize {
        self.id
    }

    /// The units that no value may be given.
    #[inline]
    pub fn reserved(&self) -> Units {
        self.reserved
    }

    /// Whether no value may be given `reg`. True of every register without units.
    #[inline]
    pub fn is_reserved(&self, reg: Reg) -> bool {
        let units = self.target.units(reg);
        units.is_empty() || units.overlaps(self.reserved)
    }

    /// The registers that the function must save before it uses them, reserved ones included.
    #[inline]
    pub fn callee_saved(&self) -> &[Reg] {
        &self.callee_saved
    }

    /// The registers whose first use the cost model charges: the C convention's saved list, whatever
    /// the function's convention, less those that its own list leaves out.
    pub(crate) fn standard_saved(&self) -> &[Reg] {
        &self.standard_saved
    }

    /// Whether reading `reg` gives the same wherever it is done, as with a zero register.
    #[inline]
    pub(crate) fn is_constant(&self, reg: Reg) -> bool {
        self.constants.contains(&reg)
    }

    /// The registers that a value of `class` may be given, best first.
    #[inline]
    pub fn order(&self, class: ClassId) -> &[Reg] {
        &self.view(class).order
    }

    /// The largest legal superclass with the same spill size.
    #[inline]
    pub fn widest(&self, class: ClassId) -> ClassId {
        self.view(class).widest
    }

    /// The widest class that one operand allows a value declared as `declared`, when the opcode wants
    /// the value's part `sub` in `required`. It is `declared` itself if no wider class fits, and
    /// disjoint from it if the value must be copied to another class.
    #[inline]
    pub(crate) fn operand_class(&self, declared: ClassId, required: Option<ClassId>, sub: SubIndex) -> ClassId {
        let work_out = || self.find_operand_class(declared, required, sub);
        if sub != SubIndex::WHOLE {
            return work_out();
        }
        *self.view(declared).for_operands[required.map_or(0, |class| class.index() + 1)].get_or_init(work_out)
    }

    fn find_operand_class(&self, declared: ClassId, required: Option<ClassId>, sub: SubIndex) -> ClassId {
        let target = self.target;
        let same_size = |&class: &ClassId| target.class(class).spill_bytes == target.class(declared).spill_bytes;
        let covers = |&class: &ClassId| target.common_subclass(declared, class) == Some(declared);
        let wide = target.narrow(self.widest(declared), required, sub).filter(same_size);
        let narrow = || target.narrow(declared, required, sub).filter(same_size);
        wide.filter(covers).or_else(narrow).or(wide).unwrap_or(declared)
    }

    /// How to spill a value of `class`.
    #[inline]
    pub fn spill_code(&self, class: ClassId) -> Option<&SpillCode> {
        self.view(class).spill.as_ref()
    }

    /// Whether values of `class` can be allocated, or why not.
    pub fn supports(&self, class: ClassId) -> Result<(), Refusal> {
        let name = self.target.class(class).name;
        if !self.target.class(class).allocatable {
            Err(Refusal::new(format!("unsupported register class {name}")))
        } else if self.order(class).is_empty() {
            Err(Refusal::new(format!("no registers in class {name}")))
        } else if self.spill_code(class).is_none() {
            Err(Refusal::new(format!("no spill code for class {name}")))
        } else {
            Ok(())
        }
    }

    /// LLVM 22's cost per use.
    #[inline]
    pub(crate) fn cost_per_use(&self, reg: Reg) -> u8 {
        self.costly.contains(reg.index()).into()
    }

    /// 1 if naming `reg` can lengthen an instruction: the cost per use, and x86-64's REX registers.
    #[inline]
    pub(crate) fn encoding_cost(&self, reg: Reg) -> u8 {
        (!self.is_cheap(reg)).into()
    }

    /// Whether the short encodings can name `reg`.
    #[inline]
    pub(crate) fn is_cheap(&self, reg: Reg) -> bool {
        !self.costly.contains(reg.index()) && !self.long_encoded.contains(reg.index())
    }

    /// LLVM's price for the first use of a callee-saved register, in 1/16384 of the entry frequency.
    pub(crate) fn first_saved_use_cost(&self) -> u32 {
        self.options.first_saved_use_cost
    }

    /// Whether LLVM hints a destination to share its source's register, to allow a compressed form.
    pub(crate) fn hints_short_forms(&self) -> bool {
        self.options.hints_short_forms
    }

    /// Whether llc may move the prologue out of the entry block.
    pub(crate) fn shrink_wraps(&self) -> bool {
        !self.options.no_shrink_wrap
    }

    /// Whether another value may lie in the dead parts of a tuple.
    #[inline]
    pub fn tracks_lanes(&self) -> bool {
        self.options.tracks_lanes
    }

    /// The register that a write to part `sub` of `whole` counts as defining. That is `whole`, unless lanes
    /// are tracked and the part lies in only some elements of a tuple.
    #[inline]
    pub fn defined_by_write(&self, whole: Reg, sub: SubIndex) -> Reg {
        if sub == SubIndex::WHOLE || !self.tracks_lanes() { whole } else { self.target.elements_around(whole, sub) }
    }

    /// The settings that depend on the function.
    #[inline]
    pub(crate) fn options(&self) -> &MachineOptions {
        &self.options
    }

    /// This machine with only the first `keep` registers of a class's order; `None` is the main integer
    /// class. The others leave every order, but a narrower class keeps its first two. They are not
    /// reserved: the input may still name them.
    pub fn limited(&self, class: Option<&str>, keep: usize) -> Result<Arc<Machine>, Refusal> {
        let target = self.target;
        let missing = |name| Refusal::new(format!("{} has no register class {name}", target.name()));
        let class =
            class.map_or(Ok(target.main_class()), |name| target.class_by_name(name).ok_or_else(|| missing(name)))?;
        self.supports(class)?;
        let order = self.order(class);
        if keep < NARROW_CLASS_FLOOR.min(order.len()) {
            return Err(Refusal::new(format!("a register limit must be at least {NARROW_CLASS_FLOOR}")));
        }
        let (kept, rest) = order.split_at(keep.min(order.len()));
        let dropped = target.units_of(rest.iter().copied()) & !target.units_of(kept.iter().copied());
        Ok(target.intern_machine(MachineKey { withheld: self.identity.withheld | dropped, ..self.identity.clone() }))
    }

    /// This machine with the reserved registers, saved list and orders that a compiler gives.
    pub fn with_facts(&self, facts: RegisterFacts) -> Arc<Machine> {
        let (own_saved, told) = (Some(facts.saved.clone()), Some(Arc::new(facts)));
        self.target.intern_machine(MachineKey { own_saved, told, ..self.identity.clone() })
    }

    /// What [`Self::with_facts`] was given, if anything.
    pub(crate) fn facts(&self) -> Option<&RegisterFacts> {
        self.identity.told.as_deref()
    }

    /// This machine with another list of callee-saved registers.
    pub fn with_saved(&self, saved: &[Reg]) -> Arc<Machine> {
        self.target.intern_machine(MachineKey { own_saved: Some(saved.to_vec()), ..self.identity.clone() })
    }

    /// This machine without the saved registers that overlap `passed`, the units of arguments and results.
    pub(crate) fn with_dynamic_list(&self, passed: Units) -> Arc<Machine> {
        let saved = self.callee_saved.iter().copied().filter(|&reg| !self.target.units(reg).overlaps(passed));
        self.with_saved(&saved.collect::<Vec<_>>())
    }

    /// This machine with its convention's whole list again, less the registers that overlap `unrestorable`.
    pub fn with_static_list(&self, unrestorable: Units) -> Arc<Machine> {
        let (target, mut identity) = (self.target, self.identity.clone());
        let settled = unrestorable | self.reserved | target.units_of(self.callee_saved.iter().copied());
        let added = self.convention_saved.iter().copied().filter(|&reg| !target.units(reg).overlaps(settled));
        let mut saved: Vec<_> = self.callee_saved.iter().copied().chain(added.clone()).collect();
        if saved.len() > self.callee_saved.len() {
            // Frame lowering expects the convention's order.
            saved.sort_by_key(|reg| self.convention_saved.iter().position(|listed| listed == reg));
            identity.own_saved = Some(saved);
            identity.imposed |= target.units_of(added);
        }
        target.intern_machine(identity)
    }

    /// The units that are saved only because of [`Self::with_static_list`].
    pub(crate) fn imposed(&self) -> Units {
        self.identity.imposed
    }

    /// The flags that put llc under the same limit: empty without one, `None` if llc cannot express it.
    pub(crate) fn llc_limit_flags(&self) -> Option<Vec<String>> {
        let target = self.target;
        let mut left = self.identity.withheld;
        let mut names = Vec::new();
        for &reg in target.class_members(target.main_class()) {
            if target.units(reg).overlaps(left) {
                left &= !target.units(reg);
                names.push(target.named("limit-as", target.reg(reg).name)?.0);
            }
        }
        let flag = (!names.is_empty()).then(|| format!("{}{}", target.settings.limit_flag, names.join(",")));
        left.is_empty().then(|| flag.into_iter().collect())
    }

    #[inline]
    fn view(&self, class: ClassId) -> &ClassView {
        self.classes[class.index()].get_or_init(|| {
            let (target, info) = (self.target, self.target.class(class));
            let choose = |keyword, default| self.overrides.get(&(keyword, info.name)).map_or(default, |words| words.0);
            let widest = Some(choose("widest", info.widest)).filter(|&name| name != "-");
            let stack_alignment = Some(self.identity.stack_alignment).filter(|&bytes| bytes > 0).unwrap_or(u16::MAX);
            Box::new(ClassView {
                order: if info.allocatable { self.compute_order(class) } else { Vec::new() },
                widest: widest.map_or(class, |name| target.known_class(name)),
                spill: SpillCode::named(target, choose("spill-with", info.spill), stack_alignment),
                for_operands: (0..=target.class_count()).map(|_| OnceLock::new()).collect(),
            })
        })
    }

    fn compute_order(&self, class: ClassId) -> Vec<Reg> {
        let target = self.target;
        let told = self.identity.told.as_ref().and_then(|told| told.orders.iter().find(|order| order.0 == class));
        let mut order = match (told, self.overrides.get(&("order", target.class(class).name))) {
            (Some((_, order)), _) => order.clone(),
            (None, Some(&words)) => target.reg_list(words),
            (None, None) => target.class_members(class).to_vec(),
        };
        order.retain(|&reg| !self.is_reserved(reg) && !self.told_reserved.contains(reg.index()));
        if told.is_none() {
            let moved = target.units_of(self.callee_saved.iter().copied()) & !self.unmoved;
            order.sort_by_key(|&reg| target.units(reg).overlaps(moved));
        }
        let withheld = |reg: &Reg| target.units(*reg).overlaps(self.identity.withheld);
        let kept = order.iter().filter(|reg| !withheld(reg)).count();
        order.sort_by_key(withheld);
        order.truncate(kept.max(NARROW_CLASS_FLOOR));
        order
    }
}

impl fmt::Debug for Machine {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Machine({} #{})", self.target.name(), self.id)
    }
}

/// For each rule, the machine to which only that rule applies.
#[cfg(test)]
pub(super) fn one_for_each_rule(target: &'static Target) -> impl Iterator<Item = Machine> {
    let identity = |rule| MachineKey { rules: vec![rule], ..MachineKey::default() };
    (0..target.rules.list.len() as u16).map(move |rule| Machine::new(target, identity(rule)))
}
