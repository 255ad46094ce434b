#include "Calls.h"

#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Function.h"

using namespace llvm;

namespace overspill {

/// The function whose very body the call runs.
static const Function *exactCallee(const MachineInstr &Call) {
  const auto *Named = find_if(Call.operands(), [](const MachineOperand &MO) { return MO.isGlobal(); });
  const auto *Callee = Named == Call.operands_end() ? nullptr : dyn_cast<Function>(Named->getGlobal());
  return Callee && Callee->hasExactDefinition() && Callee->isDSOLocal() ? Callee : nullptr;
}

void Callees::widenMasks(MachineFunction &MF, PhysicalRegisterUsageInfo *Usage) const {
  if (MF.exposesReturnsTwice())
    return;
  const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
  auto Widen = [&](MachineOperand &Mask, const Function &Callee) {
    MutableArrayRef<uint32_t> Bits(MF.allocateRegMask(), MachineOperand::getRegMaskSize(TRI.getNumRegs()));
    std::copy_n(Mask.getRegMask(), Bits.size(), Bits.begin());
    for (MCPhysReg Reg : Saved.lookup(&Callee))
      for (MCPhysReg Part : TRI.subregs_inclusive(Reg))
        Bits[Part / 32] |= 1U << Part % 32;
    if (Usage)
      for (auto [Index, Untouched] : enumerate(Usage->getRegUsageInfo(Callee)))
        Bits[Index] |= Untouched;
    Mask.setRegMask(Bits.data());
  };
  for (MachineBasicBlock &MBB : MF) {
    // An unwinder knows only the convention.
    if (MBB.hasEHPadSuccessor())
      continue;
    for (MachineInstr &MI : MBB)
      if (const Function *Callee = MI.isCall() ? exactCallee(MI) : nullptr)
        for (MachineOperand &MO : MI.operands())
          if (MO.isRegMask())
            Widen(MO, *Callee);
  }
}

void Callees::publish(const MachineFunction &MF) {
  for (const MCPhysReg *Reg = MF.getRegInfo().getCalleeSavedRegs(); *Reg; ++Reg)
    Saved[&MF.getFunction()].push_back(*Reg);
}

} // namespace overspill
