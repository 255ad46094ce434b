#include "Bypass.h"

#include "llvm/CodeGen/MachineBlockFrequencyInfo.h"
#include "llvm/CodeGen/MachineDominators.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineLoopInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/LegacyPassManager.h"

using namespace llvm;

namespace overspill {
namespace {

class EndBypass : public MachineFunctionPass {
public:
  static inline char ID;
  EndBypass() : MachineFunctionPass(ID) {}
  StringRef getPassName() const override { return "overspill: end of the bypass"; }

  // Any other analysis may have been bypassed too, and must not be trusted.
  void getAnalysisUsage(AnalysisUsage &AU) const override {
    AU.addPreserved<MachineDominatorTreeWrapperPass>().addPreserved<MachineLoopInfoWrapperPass>();
    AU.addPreserved<MachineBlockFrequencyInfoWrapperPass>();
    MachineFunctionPass::getAnalysisUsage(AU);
  }

  bool doInitialization(Module &) override {
    State = getAnalysisIfAvailable<Bypass>();
    State->HasEnd = true;
    return false;
  }

  // This stands in for `runOnMachineFunction`, which the linkage would keep from running. Only a pass that reports
  // a change ends the analyses that it does not preserve.
  bool runOnFunction(Function &F) override {
    State->leave(F);
    return true;
  }
  bool runOnMachineFunction(MachineFunction &) override { return false; }

private:
  Bypass *State = nullptr;
};

const RegisterPass<Bypass> BypassRegistration("overspill-bypass", "overspill's bypass", false, true);
const RegisterPass<EndBypass> EndRegistration("overspill-end-bypass", "The end of overspill's bypass");

/// Whether a pass on the way has work to do even without virtual registers.
bool needsPasses(const MachineFunction &MF) {
  // One sets the lengths of RISC-V's vectors, and one drops the debug instructions of a function without debug
  // information.
  const TargetSubtargetInfo &Subtarget = MF.getSubtarget();
  auto HasDebugInstr = [](const MachineBasicBlock &MBB) {
    return any_of(MBB, std::mem_fn(&MachineInstr::isDebugInstr));
  };
  return (Subtarget.getTargetTriple().isRISCV() && Subtarget.checkFeatures("+zve32x")) ||
         (!MF.getFunction().getSubprogram() && any_of(MF, HasDebugInstr));
}

} // namespace

void Bypass::addTo(PassManagerBase &Passes, TargetPassConfig &Config) {
  Passes.add(new Bypass);
  Config.insertPass(&StackSlotColoringID, &EndBypass::ID);
}

bool Bypass::enter(MachineFunction &MF) {
  if (!HasEnd || needsPasses(MF))
    return false;
  // All that the rewriter and the pass for debug variables would have done.
  MF.getProperties().resetIsSSA().setNoVRegs().setTracksDebugUserValues();
  for (MachineBasicBlock &MBB : MF)
    for (MachineInstr &MI : MBB) {
      if (MI.isIdentityCopy())
        MI.setDesc(MF.getSubtarget().getInstrInfo()->get(TargetOpcode::KILL));
      for (const MachineOperand &MO : MI.operands())
        if (MO.isRegMask())
          MF.getRegInfo().addPhysRegsUsedFromRegMask(MO.getRegMask());
    }
  OwnLinkage = MF.getFunction().getLinkage();
  MF.getFunction().setLinkage(GlobalValue::AvailableExternallyLinkage);
  return true;
}

void Bypass::leave(Function &F) {
  if (OwnLinkage)
    F.setLinkage(*OwnLinkage);
  OwnLinkage.reset();
}

} // namespace overspill
