//! A function in the form that regalloc2 takes: SSA with block parameters, and no critical edges.
//!
//! Values and fixed registers are both variables here. A copy only renames, so none is left; a fixed
//! register becomes a constraint on the instructions that read and write it. Each block gets a parameter
//! for every variable that it reads before writing, and those that merge only one definition are dropped.

use overspill::ir::{self, Function, InstFlags, OperandFlags, Place};
use regalloc2::{
    Block, Inst, InstRange, Operand, OperandConstraint, OperandKind, OperandPos, PReg, PRegSet, RegClass, VReg,
};
use rustc_hash::FxHashMap;

use crate::registers::Registers;

/// Where a block lies in the input's graph.
#[derive(Clone, Copy)]
pub enum Site {
    Arguments,
    Block(ir::Block),
    Edge(ir::EdgeId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Variable {
    Value(ir::Value),
    Fixed(PReg),
}

#[derive(Default)]
struct Instruction {
    operands: Vec<Operand>,
    clobbers: PRegSet,
    /// The number of successors, for the last instruction of a block.
    exits: Option<usize>,
}

struct Node {
    site: Site,
    insts: std::ops::Range<usize>,
    predecessors: Vec<Block>,
    successors: Vec<Block>,
    parameters: Vec<VReg>,
    /// What it passes to its only successor.
    arguments: Vec<VReg>,
}

/// The converted function.
#[derive(Default)]
pub struct Ssa {
    nodes: Vec<Node>,
    insts: Vec<Instruction>,
    vregs: usize,
}

struct Merge {
    node: usize,
    variable: Variable,
    result: VReg,
    sources: Vec<VReg>,
}

struct Builder<'a> {
    function: &'a Function,
    registers: &'a Registers,
    ssa: Ssa,
    current: FxHashMap<(usize, Variable), VReg>,
    merges: Vec<Merge>,
    /// For each virtual register, one that it turned out to equal, or itself.
    equals: Vec<VReg>,
}

impl Ssa {
    pub fn new(function: &Function, registers: &Registers) -> Self {
        let (ssa, current, merges, equals) = Default::default();
        let mut builder = Builder { function, registers, ssa, current, merges, equals };
        builder.lay_out();
        (0..builder.ssa.nodes.len()).for_each(|node| builder.translate(node));
        builder.connect();
        builder.finish()
    }

    pub fn sites(&self) -> impl Iterator<Item = (Block, Site)> {
        self.nodes.iter().enumerate().map(|(index, node)| (Block::new(index), node.site))
    }
}

impl Builder<'_> {
    fn lay_out(&mut self) {
        let cfg = &self.function.cfg;
        let is_critical = |id| {
            let edge = cfg.edge(id);
            cfg.outgoing(edge.from).len() > 1 && (cfg.incoming(edge.to).len() > 1 || edge.to == ir::Block::ENTRY)
        };
        let (mut sites, mut numbers) = (vec![Site::Arguments], Vec::new());
        for block in cfg.blocks() {
            numbers.push(sites.len());
            sites.push(Site::Block(block));
            sites.extend(cfg.outgoing(block).filter(|&id| is_critical(id)).map(Site::Edge));
        }
        let mut links = vec![(0, 1)];
        for block in cfg.blocks() {
            let (from, mut middle) = (numbers[block.index()], numbers[block.index()]);
            for id in cfg.outgoing(block) {
                let to = numbers[cfg.edge(id).to.index()];
                middle += usize::from(is_critical(id));
                links.extend(if is_critical(id) { vec![(from, middle), (middle, to)] } else { vec![(from, to)] });
            }
        }
        self.ssa.nodes.extend(sites.into_iter().map(|site| {
            let (insts, predecessors, successors, parameters, arguments) = Default::default();
            Node { site, insts, predecessors, successors, parameters, arguments }
        }));
        for (from, to) in links {
            self.ssa.nodes[from].successors.push(Block::new(to));
            self.ssa.nodes[to].predecessors.push(Block::new(from));
        }
    }

    fn translate(&mut self, node: usize) {
        let (start, exits) = (self.ssa.insts.len(), self.ssa.nodes[node].successors.len());
        let mut last = Instruction { exits: Some(exits), ..Instruction::default() };
        match self.ssa.nodes[node].site {
            Site::Arguments => self.ssa.insts.push(Instruction::default()),
            Site::Block(block) => {
                for inst in self.function.code.block(block) {
                    match self.instruction(node, inst) {
                        Some(branch) if inst.is(InstFlags::TERMINATOR) => last.operands.extend(branch.operands),
                        other => self.ssa.insts.extend(other),
                    }
                }
            }
            Site::Edge(_) => {}
        }
        self.ssa.insts.push(last);
        self.ssa.nodes[node].insts = start..self.ssa.insts.len();
    }

    fn instruction(&mut self, node: usize, inst: &ir::Inst) -> Option<Instruction> {
        let given = self.function.code.operands_of(inst);
        if inst.is(InstFlags::COPY)
            && let (Some(to), Some(from)) = (self.variable(&given[0]), self.variable(&given[1]))
            && given[1].reads()
            && !given[0].reads()
            && self.class(to) == self.class(from)
        {
            let source = self.read(node, from);
            self.current.insert((node, to), source);
            return None;
        }
        let mut result = Instruction::default();
        if let Some(call) = inst.call {
            result.clobbers = self.registers.overlapping(self.function.calls[call].clobbers);
        }
        let mut tied = FxHashMap::default();
        for operand in given.iter().filter(|operand| operand.reads()) {
            let Some(variable) = self.variable(operand) else { continue };
            if operand.writes() || operand.flags.contains(OperandFlags::TIED) {
                tied.insert(variable, result.operands.len());
            }
            let source = self.read(node, variable);
            result.operands.push(Operand::new(source, constraint(variable), OperandKind::Use, OperandPos::Early));
        }
        for operand in given.iter().filter(|operand| operand.writes()) {
            let Some(variable) = self.variable(operand) else { continue };
            let (constraint, position) = match (variable, tied.get(&variable)) {
                (Variable::Value(_), Some(&input)) => (OperandConstraint::Reuse(input), OperandPos::Late),
                _ if operand.flags.contains(OperandFlags::EARLY) => (constraint(variable), OperandPos::Early),
                _ => (constraint(variable), OperandPos::Late),
            };
            if let Variable::Fixed(reg) = variable {
                result.clobbers.remove(reg);
                if result.operands.iter().any(|seen| seen.kind() == OperandKind::Def && seen.constraint() == constraint)
                {
                    continue;
                }
            }
            result.operands.push(Operand::new(self.write(node, variable), constraint, OperandKind::Def, position));
        }
        Some(result)
    }

    fn variable(&self, operand: &ir::Operand) -> Option<Variable> {
        match operand.place {
            Place::Value(value) => Some(Variable::Value(value)),
            _ => self.registers.find(operand.reg()?).map(Variable::Fixed),
        }
    }

    fn class(&self, variable: Variable) -> RegClass {
        match variable {
            Variable::Value(value) => self.registers.class(self.function.values[value].class),
            Variable::Fixed(reg) => reg.class(),
        }
    }

    fn write(&mut self, node: usize, variable: Variable) -> VReg {
        let fresh = VReg::new(self.equals.len(), self.class(variable));
        self.equals.push(fresh);
        self.current.insert((node, variable), fresh);
        fresh
    }

    fn read(&mut self, node: usize, variable: Variable) -> VReg {
        if let Some(&known) = self.current.get(&(node, variable)) {
            return known;
        }
        let result = self.write(node, variable);
        if node == 0 {
            let constraint =
                if let Variable::Fixed(_) = variable { constraint(variable) } else { OperandConstraint::Any };
            self.ssa.insts[0].operands.push(Operand::new(result, constraint, OperandKind::Def, OperandPos::Late));
        } else {
            self.merges.push(Merge { node, variable, result, sources: Vec::new() });
        }
        result
    }

    /// Finds the sources of each merge, then drops the merges that have only one.
    fn connect(&mut self) {
        let mut next = 0;
        while let Some(&Merge { node, variable, .. }) = self.merges.get(next) {
            let predecessors = self.ssa.nodes[node].predecessors.clone();
            self.merges[next].sources = predecessors.iter().map(|from| self.read(from.index(), variable)).collect();
            next += 1;
        }
        let (mut merges, mut count) = (std::mem::take(&mut self.merges), usize::MAX);
        while merges.len() < std::mem::replace(&mut count, merges.len()) {
            merges.retain(|merge| {
                let mut sources: Vec<_> = merge.sources.iter().map(|&source| self.resolve(source)).collect();
                sources.retain(|&source| source != merge.result);
                sources.dedup();
                if let [only] = sources[..] {
                    self.equals[merge.result.vreg()] = only;
                }
                sources.len() != 1
            });
        }
        self.merges = merges;
    }

    fn resolve(&mut self, mut vreg: VReg) -> VReg {
        while self.equals[vreg.vreg()] != vreg {
            self.equals[vreg.vreg()] = self.equals[self.equals[vreg.vreg()].vreg()];
            vreg = self.equals[vreg.vreg()];
        }
        vreg
    }

    /// Numbers the remaining virtual registers densely, since regalloc2's time depends on their count.
    fn finish(mut self) -> Ssa {
        let (mut ssa, merges) = (std::mem::take(&mut self.ssa), std::mem::take(&mut self.merges));
        let mut numbers = FxHashMap::default();
        let mut renumber = |vreg| {
            let next = numbers.len();
            *numbers.entry(self.resolve(vreg)).or_insert(VReg::new(next, vreg.class()))
        };
        for operand in ssa.insts.iter_mut().flat_map(|inst| &mut inst.operands) {
            *operand = Operand::new(renumber(operand.vreg()), operand.constraint(), operand.kind(), operand.pos());
        }
        for merge in merges {
            ssa.nodes[merge.node].parameters.push(renumber(merge.result));
            for (from, source) in ssa.nodes[merge.node].predecessors.clone().into_iter().zip(merge.sources) {
                ssa.nodes[from.index()].arguments.push(renumber(source));
            }
        }
        Ssa { vregs: numbers.len(), ..ssa }
    }
}

fn constraint(variable: Variable) -> OperandConstraint {
    match variable {
        Variable::Value(_) => OperandConstraint::Reg,
        Variable::Fixed(reg) => OperandConstraint::FixedReg(reg),
    }
}

impl regalloc2::Function for Ssa {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.nodes.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let insts = &self.nodes[block.index()].insts;
        InstRange::new(Inst::new(insts.start), Inst::new(insts.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.nodes[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.nodes[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.nodes[block.index()].parameters
    }

    fn is_ret(&self, inst: Inst) -> bool {
        self.insts[inst.index()].exits == Some(0)
    }

    fn is_branch(&self, inst: Inst) -> bool {
        self.insts[inst.index()].exits.is_some_and(|exits| exits > 0)
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.nodes[block.index()].arguments
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.insts[inst.index()].operands
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.insts[inst.index()].clobbers
    }

    fn num_vregs(&self) -> usize {
        self.vregs
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }
}
