// The pass, and its place in LLVM's pipeline.
//
// It runs after the machine scheduler, and LLVM's greedy allocator stays in the pipeline behind it. A function
// that was allocated here bypasses it, and it allocates one that was left alone.
#include "Bypass.h"
#include "Calls.h"
#include "Channel.h"
#include "Editor.h"
#include "llvm/Analysis/CallGraphSCCPass.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/CodeGen/LiveIntervals.h"
#include "llvm/CodeGen/MachineBranchProbabilityInfo.h"
#include "llvm/CodeGen/MachineDominators.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineLoopInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/MachineSizeOpts.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"
#include <cstdlib>

using namespace llvm;

namespace overspill {
namespace {

/// Whether overspill asked for `Option`. Each is described in ../server.rs.
bool isAskedFor(StringRef Option) {
  const char *Options = std::getenv("OVERSPILL_PASS");
  return Options && is_contained(split(Options, ','), Option);
}

class Allocate : public MachineFunctionPass {
public:
  static inline char ID;
  Allocate() : MachineFunctionPass(ID) {}
  StringRef getPassName() const override { return "overspill"; }

  // Analyses that are computed afresh can differ from those that earlier passes kept up to date, and greedy would
  // then allocate a function that was left alone differently from stock LLVM. So they are kept, and updated here.
  void getAnalysisUsage(AnalysisUsage &AU) const override {
    AU.addRequired<MachineDominatorTreeWrapperPass>().addPreserved<MachineDominatorTreeWrapperPass>();
    AU.addRequired<MachineLoopInfoWrapperPass>().addPreserved<MachineLoopInfoWrapperPass>();
    AU.addRequired<MachineBlockFrequencyInfoWrapperPass>().addPreserved<MachineBlockFrequencyInfoWrapperPass>();
    AU.addRequired<SlotIndexesWrapperPass>().addPreserved<SlotIndexesWrapperPass>();
    AU.addRequired<LiveIntervalsWrapperPass>().addPreserved<LiveIntervalsWrapperPass>();
    AU.addRequired<MachineBranchProbabilityInfoWrapperPass>().addRequired<ProfileSummaryInfoWrapperPass>();
    if (UsesClobbers)
      AU.addRequired<PhysicalRegisterUsageInfoWrapperLegacy>();
    MachineFunctionPass::getAnalysisUsage(AU);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    if (!Link) {
      Link.emplace();
      Names.emplace(MF);
    }
    MF.getRegInfo().freezeReservedRegs();
    Numbering Numbers;
    Request.open(message::Function);
    if (UsesCallees)
      Compiled.widenMasks(MF,
                          UsesClobbers ? &getAnalysis<PhysicalRegisterUsageInfoWrapperLegacy>().getPRUI() : nullptr);
    readFunction(MF, frequencies(), traits(MF), *Names, Numbers, Request);
    Variables Debug(MF, Numbers, Request);
    for (;;) {
      Request.close();
      Reply Edits = Link->ask(Names->pending(), Request);
      if (Edits.empty())
        return UsesCallees;
      Editor Work(MF, *Names, Numbers, Edits);
      std::vector<Word> Refused = Work.prepare();
      if (Refused.empty()) {
        updateAnalyses(MF, Work.apply(Debug));
        if (UsesCallees)
          Compiled.publish(MF);
        return true;
      }
      Request.open(message::Refused);
      Request.add(Refused);
    }
  }

  bool doFinalization(Module &) override {
    Link.reset();
    return false;
  }

private:
  MachineBlockFrequencyInfo &frequencies() { return getAnalysis<MachineBlockFrequencyInfoWrapperPass>().getMBFI(); }

  Word traits(const MachineFunction &MF) {
    const Function &F = MF.getFunction();
    ProfileSummaryInfo &Profile = getAnalysis<ProfileSummaryInfoWrapperPass>().getPSI();
    // For a function that is not compiled for size anyway, this asks whether the profile calls it cold.
    bool IsCold = F.hasFnAttribute(Attribute::Cold) ||
                  (!F.hasOptSize() && llvm::shouldOptimizeForSize(&MF, &Profile, &frequencies()));
    return (F.hasOptSize() ? function_trait::OptimiseSize : 0) | (F.hasMinSize() ? function_trait::MinimiseSize : 0) |
           (IsCold ? function_trait::Cold : 0) | (F.hasProfileData() ? function_trait::Profiled : 0) |
           (F.hasOptNone() ? function_trait::Unoptimised : 0) | (MF.hasEHFunclets() ? function_trait::Funclets : 0);
  }

  void updateAnalyses(MachineFunction &MF, ArrayRef<MachineBasicBlock *> NewBlocks) {
    MachineLoopInfo &Loops = getAnalysis<MachineLoopInfoWrapperPass>().getLI();
    for (MachineBasicBlock *New : NewBlocks) {
      MachineBasicBlock *From = *New->pred_begin();
      MachineLoop *Loop = Loops.getLoopFor(From);
      while (Loop && !Loop->contains(*New->succ_begin()))
        Loop = Loop->getParentLoop();
      if (Loop)
        Loop->addBasicBlockToLoop(New, Loops);
      frequencies().onEdgeSplit(*From, *New, getAnalysis<MachineBranchProbabilityInfoWrapperPass>().getMBPI());
    }
    if (!NewBlocks.empty())
      getAnalysis<MachineDominatorTreeWrapperPass>().getDomTree().recalculate(MF);
    if (auto *Shortcut = getAnalysisIfAvailable<Bypass>(); Shortcut && Shortcut->enter(MF))
      return;
    getAnalysis<SlotIndexesWrapperPass>().getSI().reanalyze(MF);
    getAnalysis<LiveIntervalsWrapperPass>().getLIS().reanalyze(MF);
  }

  const bool UsesCallees = isAskedFor("callees-first"), UsesClobbers = isAskedFor("clobbers");
  std::optional<Channel> Link;
  std::optional<Dictionary> Names;
  Writer Request;
  Callees Compiled;
};

const RegisterPass<Allocate> Registration("overspill", "Register allocation by overspill");

AnalysisID passNamed(StringRef Name) { return PassRegistry::getPassRegistry()->getPassInfo(Name)->getTypeInfo(); }

void addToPipeline(TargetMachine &TM, PassManagerBase &Passes, TargetPassConfig *Config) {
  if (TM.getOptLevel() == CodeGenOptLevel::None)
    return;
  if (!Config->getOptimizeRegAlloc())
    reportFatalUsageError("overspill cannot allocate registers under -optimize-regalloc=0");
  if (isAskedFor("clobbers"))
    Config->insertPass(&FuncletLayoutID, passNamed("RegUsageInfoCollector"));
  if (isAskedFor("before-coalescer"))
    Config->disablePass(&MachineSchedulerID);
  if (isAskedFor("first")) {
    if (isAskedFor("callees-first"))
      Passes.add(new DummyCGSCCPass);
    Passes.add(new Allocate);
    return;
  }
  if (isAskedFor("callees-first"))
    Config->setRequiresCodeGenSCCOrder();
  AnalysisID After = &MachineSchedulerID;
  if (isAskedFor("before-coalescer"))
    After = &TwoAddressInstructionPassID;
  else if (TM.getTargetTriple().isAArch64())
    After = passNamed("aarch64-post-coalescer-pass");
  else if (TM.getTargetTriple().isRISCV()) // This pass needs virtual registers, and its own turn comes too late.
    Config->insertPass(After, passNamed("riscv-dead-defs"));
  Config->insertPass(After, &Allocate::ID);
  if (!isAskedFor("before-coalescer"))
    Bypass::addTo(Passes, *Config);
}

const RegisterTargetPassConfigCallback Hook(addToPipeline);

// rustc gets this library through LD_PRELOAD, which its linker must not inherit.
[[gnu::constructor]] void restorePreload() {
  if (const char *Former = std::getenv("OVERSPILL_FORMER_PRELOAD")) {
    setenv("LD_PRELOAD", Former, /*replace=*/1);
    unsetenv("OVERSPILL_FORMER_PRELOAD");
  }
}

} // namespace
} // namespace overspill

// Linkers load only libraries that have this. Being loaded is all that matters.
extern "C" LLVM_ATTRIBUTE_WEAK PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "overspill", "1", [](PassBuilder &) {}};
}
