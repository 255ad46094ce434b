// Lets a call keep more registers than its convention promises, when its callee has been compiled already.
#pragma once

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/RegisterUsageInfo.h"

namespace overspill {

class Callees {
public:
  /// Widens the function's call masks by what each callee saves, and by what `Usage`, if given, saw it leave alone.
  void widenMasks(llvm::MachineFunction &MF, llvm::PhysicalRegisterUsageInfo *Usage) const;

  /// Notes the registers that the function saves.
  void publish(const llvm::MachineFunction &MF);

private:
  llvm::DenseMap<const llvm::Function *, llvm::SmallVector<llvm::MCPhysReg>> Saved;
};

} // namespace overspill
