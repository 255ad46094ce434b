// A pass that puts inline assembly at the start and end of each block, just before register allocation.
//
// OVERSPILL_COUNTERS names a JSON file that gives, for each function, a pair of texts for each block in layout order.
// counters.rs decides what they say.
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"
#include <cstdlib>

using namespace llvm;

namespace {

using Plan = std::map<std::string, std::vector<std::vector<std::string>>>;

Plan readPlan() {
  const ExitOnError Exit("overspill's block counters: ");
  const char *Path = std::getenv("OVERSPILL_COUNTERS");
  auto File = Exit(errorOrToExpected(MemoryBuffer::getFile(Path ? Path : "")));
  return Exit(json::parse<Plan>(File->getBuffer()));
}

void insert(MachineBasicBlock &Block, MachineBasicBlock::iterator Before, StringRef Text) {
  MachineFunction &MF = *Block.getParent();
  if (!Text.empty())
    BuildMI(Block, Before, DebugLoc(), MF.getSubtarget().getInstrInfo()->get(TargetOpcode::INLINEASM))
        .addExternalSymbol(MF.createExternalSymbolName(Text))
        .addImm(InlineAsm::Extra_HasSideEffects);
}

class Count : public MachineFunctionPass {
public:
  static inline char ID;
  Count() : MachineFunctionPass(ID) {}

  bool runOnMachineFunction(MachineFunction &MF) override {
    static const Plan Functions = readPlan();
    auto Found = Functions.find(MF.getName().str());
    if (Found == Functions.end())
      return false;
    if (Found->second.size() != MF.size()) {
      errs() << "not counted: " << MF.getName() << "\n";
      return false;
    }
    for (auto [Block, Texts] : zip(MF, Found->second)) {
      insert(Block, Block.SkipPHIsAndLabels(Block.begin()), Texts.front());
      insert(Block, Block.getFirstTerminator(), Texts.back());
    }
    return true;
  }
};

const RegisterPass<Count> Registration("overspill-counters", "Block counters of overspill");

const RegisterTargetPassConfigCallback Hook([](TargetMachine &, PassManagerBase &, TargetPassConfig *Config) {
  Config->insertPass(&MachineSchedulerID, &Count::ID);
});

} // namespace
