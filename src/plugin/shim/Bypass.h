// Takes a function that is allocated already past LLVM's allocator, its rewriter and their analyses.
//
// They would only drop some kill flags, but each walks the code, and together they take a quarter of the time of
// allocating it.
//
// LLVM runs no machine pass on a function whose body is only there to be inlined. So the function gets that linkage,
// and a pass behind the last of those that are needless gives it its own again.
#pragma once

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/Function.h"

namespace overspill {

class Bypass : public llvm::ImmutablePass {
public:
  static inline char ID;
  Bypass() : ImmutablePass(ID) {}

  /// Adds the passes that end a bypass. Without them none begins.
  static void addTo(llvm::PassManagerBase &Passes, llvm::TargetPassConfig &Config);

  /// False if the function must go through those passes after all, which then need its live intervals.
  bool enter(llvm::MachineFunction &MF);
  void leave(llvm::Function &F);

  /// Whether the pipeline reaches the end of the bypass. Options such as -stop-after cut it short.
  bool HasEnd = false;

private:
  std::optional<llvm::GlobalValue::LinkageTypes> OwnLinkage;
};

} // namespace overspill
