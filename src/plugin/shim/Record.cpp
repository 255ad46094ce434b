// Keeps each module that reaches the optimising code generator, for OVERSPILL_RECORD. See src/llvm/record.rs.
//
// In the folder OVERSPILL_MODULES, NAME.bc is the module. NAME.txt has its identifier on the first line, and on each
// other line a flag that makes llc generate the same code. It is written last, so it marks a complete pair.
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Pass.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"
#include "llvm/Target/TargetMachine.h"
#include <cstdlib>

using namespace llvm;

namespace overspill {
namespace {

void printFlags(const TargetMachine &TM, raw_ostream &Out) {
  auto Flag = [&](StringRef Name, StringRef Value) {
    if (!Value.empty())
      Out << Name << '=' << Value << '\n';
  };
  auto Switch = [&](StringRef Name, bool IsOn) { Flag(Name, IsOn ? "true" : ""); };
  Out << "-O" << static_cast<int>(TM.getOptLevel()) << '\n';
  Flag("-relocation-model", TM.isPositionIndependent() ? "pic" : "static");
  Flag("-mcpu", TM.getTargetCPU());
  Flag("-mattr", TM.getTargetFeatureString());
  Flag("-target-abi", TM.Options.MCOptions.ABIName);
  Flag("-float-abi", TM.Options.FloatABIType == FloatABI::Hard ? "hard" : "");
  Switch("-function-sections", TM.Options.FunctionSections);
  Switch("-data-sections", TM.Options.DataSections);
  Switch("-trap-unreachable", TM.Options.TrapUnreachable);
  Switch("-no-trap-after-noreturn", TM.Options.NoTrapAfterNoreturn);
}

class Record : public ModulePass {
public:
  static inline char ID;
  Record(const TargetMachine &TM, StringRef Folder) : ModulePass(ID), TM(TM), Folder(Folder) {}
  StringRef getPassName() const override { return "overspill-record"; }
  void getAnalysisUsage(AnalysisUsage &AU) const override { AU.setPreservesAll(); }

  bool runOnModule(Module &M) override {
    SmallString<128> Path;
    int File = -1;
    if (std::error_code Failure = sys::fs::createUniqueFile(Folder + "/%%%%%%%%%%%%.bc", File, Path))
      reportFatalUsageError(Twine("OVERSPILL_RECORD: ") + Folder + ": " + Failure.message());
    raw_fd_ostream Bitcode(File, /*shouldClose=*/true);
    // The order of a value's uses sways the code generator.
    WriteBitcodeToFile(M, Bitcode, /*ShouldPreserveUseListOrder=*/true);
    Bitcode.close();
    sys::path::replace_extension(Path, "txt");
    Error Failure = writeToOutput(Path, [&](raw_ostream &Out) {
      printFlags(TM, Out << M.getModuleIdentifier() << '\n');
      return Error::success();
    });
    if (Failure)
      reportFatalUsageError(std::move(Failure));
    return false;
  }

private:
  const TargetMachine &TM;
  const std::string Folder;
};

void addRecord(TargetMachine &TM, PassManagerBase &Passes, TargetPassConfig *) {
  const char *Folder = std::getenv("OVERSPILL_MODULES");
  if (Folder && TM.getOptLevel() != CodeGenOptLevel::None)
    Passes.add(new Record(TM, Folder));
}

const RegisterTargetPassConfigCallback RecordHook(addRecord);

} // namespace
} // namespace overspill
