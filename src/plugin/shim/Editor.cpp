#include "Editor.h"

#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

using namespace llvm;

namespace overspill {

// An operand of an edit is a register in the low half of a word, and flags in the high half.
static MCRegister registerOf(Word Operand) { return Operand & 0xffff; }
static bool has(Word Operand, Word Flag) { return Operand >> 16 & Flag; }

static void setFlags(MachineOperand &MO, Word Operand) {
  MO.setIsUndef(has(Operand, operand_flag::Undef));
  MO.setIsRenamable(has(Operand, operand_flag::Renamable));
  if (MO.isDef())
    MO.setIsDead(has(Operand, operand_flag::Dead));
  else
    MO.setIsKill(has(Operand, operand_flag::Kill));
}

Editor::Editor(MachineFunction &MF, Dictionary &Names, Numbering &Numbers, Reply In)
    : MF(MF), TII(*MF.getSubtarget().getInstrInfo()), TRI(*MF.getSubtarget().getRegisterInfo()), Names(Names),
      Numbers(Numbers), In(In) {}

/// Gives the instruction's register operands, in order, those of the reply, and then adds the further ones.
void Editor::assign(MachineInstr &MI) {
  const Word *Next = In.list().begin();
  for (MachineOperand &MO : MI.operands()) {
    if (!MO.isReg() || !MO.getReg())
      continue;
    if (Word Operand = *Next++; !has(Operand, operand_flag::Unchanged)) {
      MO.setReg(registerOf(Operand));
      MO.setSubReg(0);
      setFlags(MO, Operand);
    }
  }
  append(MI);
}

void Editor::append(MachineInstr &MI) {
  for (Word Operand : In.list()) {
    auto MO = MachineOperand::CreateReg(registerOf(Operand), has(Operand, operand_flag::Def),
                                        has(Operand, operand_flag::Implicit));
    setFlags(MO, Operand);
    MI.addOperand(MF, MO);
  }
}

MachineInstr *Editor::create(unsigned Opcode) {
  MachineInstr *MI = MF.CreateMachineInstr(TII.get(Opcode), DebugLoc());
  append(*MI);
  return MI;
}

std::vector<Word> Editor::prepare() {
  for (Word Count = In.next(); Count--;) {
    Word Bytes = In.next();
    Slots.push_back(MF.getFrameInfo().CreateSpillStackObject(Bytes, Align(In.next())));
  }
  std::vector<Word> Refused;
  for (Word Count = In.next(); Count--;) {
    Word Kind = In.next(), Input = In.next();
    if (Prepared Made = prepareOne(Kind, *Numbers.Instructions[Input]); Made.MI)
      Ready.push_back(Made);
    else
      Refused.push_back(Input);
  }
  if (!Refused.empty()) {
    for (Prepared Made : Ready)
      MF.deleteMachineInstr(Made.MI);
    for (int Slot : Slots)
      MF.getFrameInfo().RemoveStackObject(Slot);
  }
  return Refused;
}

Editor::Prepared Editor::prepareOne(Word Kind, MachineInstr &Input) {
  if (Kind == preparation::Repeat) {
    MachineInstr *Copy = MF.CloneMachineInstr(&Input);
    assign(*Copy);
    return {Copy};
  }
  if (Kind == preparation::Constant) {
    MachineInstrBuilder Constant = BuildMI(MF, Input.getDebugLoc(), TII.get(Names.opcodeNamed(In.text())));
    Constant.addDef(Input.getOperand(0).getReg()).addImm(static_cast<int32_t>(In.next()));
    assign(*Constant);
    return {Constant};
  }
  return fold(Input, Kind == preparation::FoldSlot);
}

// LLVM may change the instruction that it is asked to fold, so it gets a copy.
Editor::Prepared Editor::fold(MachineInstr &Input, bool IsSlot) {
  Word Memory = In.next();
  SmallVector<unsigned, 2> Positions(
      make_filter_range(In.list(), [&](Word Position) { return !Input.isRegTiedToDefOperand(Position); }));
  MachineInstr *Trial = MF.CloneMachineInstr(&Input);
  assign(*Trial);
  Input.getParent()->insert(Input.getIterator(), Trial);
  MachineInstr *Folded = IsSlot ? TII.foldMemoryOperand(*Trial, Positions, Slots[Memory])
                                : TII.foldMemoryOperand(*Trial, Positions, *Numbers.Instructions[Memory]);
  Trial->eraseFromParent();
  if (!Folded)
    return {nullptr};
  if (any_of(Folded->operands(), [](const MachineOperand &MO) { return MO.isReg() && MO.getReg().isVirtual(); })) {
    Folded->eraseFromParent();
    return {nullptr};
  }
  return {Folded->removeFromParent(), Positions.front()};
}

ArrayRef<MachineBasicBlock *> Editor::apply(Variables &Debug) {
  size_t OldBlocks = Numbers.Blocks.size();
  if (In.next())
    MF.getRegInfo().setCalleeSavedRegs(to_vector_of<MCPhysReg>(In.list()));
  splitEdges();
  for (MachineBasicBlock *MBB : Numbers.Blocks)
    editBlock(*MBB, Debug);
  Debug.finish(In, Slots);
  MF.getRegInfo().clearVirtRegs();
  return ArrayRef(Numbers.Blocks).drop_front(OldBlocks);
}

// A new block that is fallen into follows its predecessor. The others come last, and jump.
void Editor::splitEdges() {
  for (Word Count = In.next(); Count--;) {
    MachineBasicBlock *From = Numbers.Blocks[In.next()], *To = Numbers.Blocks[In.next()];
    auto Last = From->getLastNonDebugInstr();
    bool IsFallenInto = From->isLayoutSuccessor(To) && (Last == From->end() || !Last->isBarrier());
    MachineBasicBlock *New = MF.CreateMachineBasicBlock();
    MF.insert(IsFallenInto ? To->getIterator() : MF.end(), New);
    New->setCallFrameSize(To->getCallFrameSize());
    From->ReplaceUsesOfBlockWith(To, New);
    New->addSuccessor(To, BranchProbability::getOne());
    if (!IsFallenInto)
      TII.insertUnconditionalBranch(*New, To, DebugLoc());
    Numbers.Blocks.push_back(New);
  }
}

void Editor::editBlock(MachineBasicBlock &MBB, const Variables &Debug) {
  MBB.clearLiveIns();
  for (Word Reg : In.list())
    MBB.addLiveIn(Reg);
  MBB.sortUniqueLiveIns();
  for (MachineBasicBlock::iterator At = MBB.begin();;) {
    // Debug instructions stay with the instruction before them.
    At = skipDebugInstructionsForward(At, MBB.end(), /*SkipPseudoOp=*/false);
    switch (Word Action = In.next()) {
    case action::Alter:
      At->setDesc(TII.get(Names.opcodeNamed(In.text())));
      [[fallthrough]];
    case action::Keep:
      assign(*At++);
      break;
    case action::Delete:
      At = MBB.erase(At);
      break;
    case action::Insert:
      MBB.insert(At, Ready[NextReady++].MI);
      break;
    case action::Replace:
      replace(*At++);
      break;
    case action::Copy:
      MBB.insert(At, create(TargetOpcode::COPY));
      break;
    case action::Kill:
      MBB.insert(At, create(TargetOpcode::KILL));
      break;
    case action::Undefined:
      MBB.insert(At, create(TargetOpcode::IMPLICIT_DEF));
      break;
    case action::Load:
    case action::Store:
      accessSlot(MBB, At, Action == action::Load);
      break;
    case action::Describe:
      Debug.describe(MBB, At, In, Slots);
      break;
    default:
      return;
    }
  }
}

void Editor::replace(MachineInstr &Old) {
  auto [New, Folded] = Ready[NextReady++];
  Old.getParent()->insert(Old.getIterator(), New);
  if (Old.isCandidateForAdditionalCallInfo())
    MF.moveAdditionalCallInfo(&Old, New);
  if (Old.peekDebugInstrNum() && Old.getOperand(Folded).isDef())
    MF.makeDebugValueSubstitution({Old.getDebugInstrNum(), Folded},
                                  {New->getDebugInstrNum(), MachineFunction::DebugOperandMemNumber});
  else if (Old.peekDebugInstrNum())
    MF.substituteDebugValuesForInst(Old, *New, Folded);
  Old.eraseFromParent();
}

void Editor::accessSlot(MachineBasicBlock &MBB, MachineBasicBlock::iterator At, bool IsLoad) {
  Word Operand = In.next();
  int Slot = Slots[In.next()];
  const TargetRegisterClass *Class = TRI.getRegClass(In.next());
  // x86 picks an aligned move whenever the stack could be realigned, whatever the slot says.
  MachineFrameInfo &Frame = MF.getFrameInfo();
  if (TRI.getSpillAlign(*Class) > Frame.getObjectAlign(Slot) && TRI.canRealignStack(MF))
    Frame.setObjectAlignment(Slot, TRI.getSpillAlign(*Class));
  MCRegister Reg = registerOf(Operand);
  if (IsLoad)
    TII.loadRegFromStackSlot(MBB, At, Reg, Slot, Class, Register());
  else
    TII.storeRegToStackSlot(MBB, At, Reg, has(Operand, operand_flag::Kill), Slot, Class, Register());
  MachineInstr &Access = *std::prev(At);
  for (MachineOperand &MO : Access.explicit_operands())
    if (MO.isReg() && MO.getReg() == Reg)
      MO.setIsRenamable(has(Operand, operand_flag::Renamable));
  append(Access);
}

} // namespace overspill
