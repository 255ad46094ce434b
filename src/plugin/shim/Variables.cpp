#include "Variables.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"

using namespace llvm;

namespace overspill {

static bool isVirtual(const MachineOperand &MO) { return MO.isReg() && MO.getReg().isVirtual(); }

static void addRegister(Register Reg, unsigned Sub, const Numbering &Numbers, Writer &Out) {
  Out.add((Reg.isVirtual() ? operand_kind::Value : operand_kind::Register) | Sub << 8);
  Out.add(Reg.isVirtual() ? Numbers.value(Reg) : Reg.id());
}

/// Gives each register of a debug value the next place of the reply.
static void relocate(MachineInstr &MI, Reply &In, ArrayRef<int> Slots) {
  const DIExpression *Expression = MI.getDebugExpression();
  for (auto [Index, MO] : enumerate(MI.debug_operands())) {
    if (!MO.isReg() || !MO.getReg())
      continue;
    Word Kind = In.next(), Place = In.next(), Offset = In.next();
    if (Kind == location::Unchanged)
      continue;
    MO.setSubReg(0);
    if (Kind != location::Slot) {
      MO.setReg(Place);
      continue;
    }
    MO.ChangeToFrameIndex(Slots[Place]);
    SmallVector<uint64_t, 4> Steps;
    DIExpression::appendOffset(Steps, Offset);
    // A single location is marked as indirect instead, unless it was so already.
    if (MI.isDebugValueList() || MI.isDebugOffsetImm())
      Steps.push_back(dwarf::DW_OP_deref);
    if (MI.isDebugValueList()) {
      Expression = DIExpression::appendOpsToArg(Expression, Steps, Index);
    } else {
      Expression = DIExpression::prependOpcodes(Expression, Steps);
      MI.getDebugOffset().ChangeToImmediate(0);
    }
  }
  MI.getDebugExpressionOp().setMetadata(Expression);
}

Variables::Variables(MachineFunction &MF, const Numbering &Numbers, Writer &Out) : MF(MF) {
  // With instruction references, LLVM follows values through moves and spills by itself.
  Out.add(!MF.useDebugInstrRef());
  size_t CountAt = Out.reserve();
  if (Numbers.HasDebugValues)
    readValues(Numbers, Out);
  Out.fill(CountAt, Values.size());
  readPhis(Numbers, Out);
}

void Variables::readValues(const Numbering &Numbers, Writer &Out) {
  DenseMap<std::pair<const DILocalVariable *, const DILocation *>, Word> VariableNumbers;
  DenseMap<std::tuple<Word, const DIExpression *, unsigned>, Word> Meanings;
  Word Before = 0;
  for (MachineBasicBlock &MBB : MF)
    for (MachineInstr &MI : MBB.instrs()) {
      Before += !MI.isDebugInstr();
      if (MI.isDebugPHI() && isVirtual(MI.getOperand(0)))
        Strays.push_back(&MI);
      if (!MI.isDebugValue() || (MF.useDebugInstrRef() && none_of(MI.debug_operands(), isVirtual)))
        continue;
      Values.push_back(&MI);
      Out.add(Numbers.block(&MBB));
      Out.add(Before);
      std::pair Identity(MI.getDebugVariable(), MI.getDebugLoc()->getInlinedAt());
      Word Variable = VariableNumbers.try_emplace(Identity, VariableNumbers.size()).first->second;
      Out.add(Variable);
      const DIExpression *Expression = MI.getDebugExpression();
      auto Fragment = Expression->getFragmentInfo();
      Out.add(Fragment ? Fragment->startInBits() : 0);
      Out.add(Fragment ? Fragment->endInBits() : UINT32_MAX);
      // Equal meanings differ only in where their one register is. Other debug values have none.
      const MachineOperand &First = MI.getOperand(0);
      bool IsPlain = MI.isNonListDebugValue() && First.isReg() && First.getReg() && !Expression->isEntryValue();
      std::tuple Meaning(Variable, Expression, IsPlain ? 2 * First.getSubReg() + MI.isDebugOffsetImm() : 0);
      Out.add(IsPlain ? Meanings.try_emplace(Meaning, Meanings.size()).first->second : UINT32_MAX);
      auto IsRegister = [](const MachineOperand &MO) { return MO.isReg() && MO.getReg(); };
      Out.add(count_if(MI.debug_operands(), IsRegister));
      for (const MachineOperand &MO : make_filter_range(MI.debug_operands(), IsRegister))
        addRegister(MO.getReg(), MO.getSubReg(), Numbers, Out);
    }
}

void Variables::readPhis(const Numbering &Numbers, Writer &Out) {
  const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
  auto PhiNumbers = to_vector(make_first_range(MF.DebugPHIPositions));
  sort(PhiNumbers);
  Out.add(PhiNumbers.size());
  for (unsigned Number : PhiNumbers) {
    const auto &Position = MF.DebugPHIPositions.find(Number)->second;
    unsigned Bits = Position.SubReg ? TRI.getSubRegIdxSize(Position.SubReg)
                                    : TRI.getRegSizeInBits(Position.Reg, MF.getRegInfo()).getKnownMinValue();
    Phis.push_back({Position.MBB, Number, Bits});
    Out.add(Numbers.block(Position.MBB));
    addRegister(Position.Reg, Position.SubReg, Numbers, Out);
  }
}

void Variables::describe(MachineBasicBlock &MBB, MachineBasicBlock::iterator At, Reply &In, ArrayRef<int> Slots) const {
  MachineInstr *Copy = MF.CloneMachineInstr(Values[In.next()]);
  relocate(*Copy, In, Slots);
  MBB.insert(At, Copy);
}

void Variables::finish(Reply &In, ArrayRef<int> Slots) {
  for (MachineInstr *MI : Values) {
    if (In.next())
      relocate(*MI, In, Slots);
    else
      MI->eraseFromParent();
  }
  const MCInstrDesc &DebugPhi = MF.getSubtarget().getInstrInfo()->get(TargetOpcode::DBG_PHI);
  for (auto [Block, Number, Bits] : Phis) {
    Word Kind = In.next(), Place = In.next(), Offset = In.next();
    if (Kind == location::Register)
      BuildMI(*Block, Block->begin(), DebugLoc(), DebugPhi).addReg(Place).addImm(Number);
    else if (Kind == location::Slot && Offset == 0)
      BuildMI(*Block, Block->begin(), DebugLoc(), DebugPhi).addFrameIndex(Slots[Place]).addImm(Number).addImm(Bits);
  }
  MF.DebugPHIPositions.clear();
  for (MachineInstr *MI : Strays)
    MI->eraseFromParent();
}

} // namespace overspill
