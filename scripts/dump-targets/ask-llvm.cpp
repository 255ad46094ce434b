// Asks libLLVM one question about one subtarget, and prints the answer as JSON lines.
//
// usage: ask-llvm QUESTION TRIPLE FEATURES [CONVENTION-NUMBER [ATTRIBUTE[=VALUE]]...]

#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;
using json::Array;
using json::Object;

// Immediates to try, so that a rewrite which changes one, or depends on one, shows itself.
static const int64_t Immediates[] = {0, 1, 2, 3, 4, 6, 12, 14, 27, 228};

static void emit(Object Fields) {
  outs() << json::Value(std::move(Fields)) << "\n";
  outs().flush();
}

// LLVM may crash on a class or opcode that it never meets in practice. That loses only the one answer.
static void forEachSurvivingCrashes(unsigned Count, function_ref<void(unsigned)> Probe) {
  auto *Next = static_cast<volatile unsigned *>(
      mmap(nullptr, sizeof(unsigned), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  while (*Next < Count) {
    if (fork() == 0) {
      while (*Next < Count)
        Probe((*Next)++);
      _exit(0);
    }
    wait(nullptr);
  }
}

struct Prober {
  MachineFunction &MF;
  const TargetSubtargetInfo &STI = MF.getSubtarget();
  const TargetRegisterInfo &TRI = *STI.getRegisterInfo();
  const TargetInstrInfo &TII = *STI.getInstrInfo();
  MachineRegisterInfo &MRI = MF.getRegInfo();

  std::string name(MCRegister Reg) { return StringRef(TRI.getName(Reg)).lower(); }
  std::string name(const TargetRegisterClass *RC) { return RC ? StringRef(TRI.getRegClassName(RC)).lower() : "-"; }

  template <typename Range> Array names(Range &&Regs) {
    Array Names;
    for (MCRegister Reg : Regs)
      Names.push_back(name(Reg));
    return Names;
  }

  Array namesWhere(function_ref<bool(unsigned)> Holds) {
    return names(make_filter_range(seq(1u, TRI.getNumRegs()), Holds));
  }

  MachineBasicBlock &newBlock() {
    MF.push_back(MF.CreateMachineBasicBlock());
    return MF.back();
  }

  void registers() {
    for (unsigned Sub = 1; Sub < TRI.getNumSubRegIndices(); ++Sub)
      emit(Object{{"sub", TRI.getSubRegIndexName(Sub)},
            {"offset", TRI.getSubRegIdxOffset(Sub)},
            {"bits", TRI.getSubRegIdxSize(Sub)}});
    for (unsigned Reg = 1; Reg < TRI.getNumRegs(); ++Reg) {
      Array Units, Parts;
      for (MCRegUnit Unit : TRI.regunits(Reg))
        Units.push_back(static_cast<unsigned>(Unit));
      for (MCSubRegIndexIterator Part(Reg, &TRI); Part.isValid(); ++Part)
        Parts.push_back(Array{TRI.getSubRegIndexName(Part.getSubRegIndex()), name(Part.getSubReg())});
      emit(Object{{"reg", name(Reg)}, {"units", std::move(Units)}, {"parts", std::move(Parts)}});
    }
    for (const TargetRegisterClass *RC : TRI.regclasses())
      emit(Object{{"class", name(RC)},
            {"bits", TRI.getRegSizeInBits(*RC).getKnownMinValue()},
            {"bytes", TRI.getSpillSize(*RC)},
            {"align", TRI.getSpillAlign(*RC).value()},
            {"priority", RC->AllocationPriority},
            {"allocatable", RC->isAllocatable()},
            {"members", names(RC->getRegisters())}});
    for (auto [Mask, Name] : zip(TRI.getRegMasks(), TRI.getRegMaskNames())) {
      auto Preserved = [Mask = Mask](unsigned Reg) { return !MachineOperand::clobbersPhysReg(Mask, Reg); };
      emit(Object{{"mask", StringRef(Name).lower()}, {"preserved", namesWhere(Preserved)}});
    }
  }

  void function() {
    std::vector<MCPhysReg> Saved;
    for (const MCPhysReg *Reg = TRI.getCalleeSavedRegs(&MF); *Reg; ++Reg)
      Saved.push_back(*Reg);
    emit(Object{{"saved", names(Saved)},
          {"reserved", namesWhere([&](unsigned Reg) { return MRI.isReserved(Reg); })},
          {"constant", namesWhere([&](unsigned Reg) { return TRI.isConstantPhysReg(Reg); })},
          {"costly", namesWhere([&](unsigned Reg) { return TRI.getRegisterCosts(MF)[Reg] != 0; })},
          {"first-saved-use-cost", TRI.getCSRFirstUseCost()}});
  }

  void classes() {
    for (const TargetRegisterClass *RC : TRI.regclasses())
      if (RC->isAllocatable())
        emit(Object{{"class", name(RC)},
              {"order", names(RC->getRawAllocationOrder(MF))},
              {"widest", name(TRI.getLargestLegalSuperClass(RC, MF))}});
    forEachSurvivingCrashes(TRI.getNumRegClasses(), [&](unsigned Id) { spillCode(TRI.getRegClass(Id)); });
  }

  void spillCode(const TargetRegisterClass *RC) {
    if (!RC->isAllocatable() || RC->getRawAllocationOrder(MF).empty())
      return;
    MCRegister Reg = RC->getRawAllocationOrder(MF).front();
    Align Alignment = std::min(TRI.getSpillAlign(*RC), STI.getFrameLowering()->getStackAlign());
    int Slot = MF.getFrameInfo().CreateSpillStackObject(TRI.getSpillSize(*RC), Alignment);
    MachineBasicBlock &Block = newBlock();
    TII.loadRegFromStackSlot(Block, Block.end(), Reg, Slot, RC, Register());
    TII.storeRegToStackSlot(Block, Block.end(), Reg, false, Slot, RC, Register());
    Array Code;
    for (MachineInstr &MI : Block) {
      std::string Text;
      raw_string_ostream Stream(Text);
      MI.dropMemRefs(MF);
      MI.print(Stream, /*IsStandalone=*/false, false, false, /*AddNewLine=*/false, &TII);
      Code.push_back(Text);
    }
    emit(Object{{"spill", name(RC)}, {"reg", name(Reg)}, {"align", Alignment.value()}, {"code", std::move(Code)}});
  }

  void opcodes() {
    for (unsigned Opcode = 0; Opcode < TII.getNumOpcodes(); ++Opcode) {
      const MCInstrDesc &Desc = TII.get(Opcode);
      Array Operands;
      for (auto [Position, Info] : enumerate(Desc.operands()))
        Operands.push_back(Object{{"class", name(TII.getRegClass(Desc, Position))},
                                  {"tied", Desc.getOperandConstraint(Position, MCOI::TIED_TO)},
                                  {"early", Desc.getOperandConstraint(Position, MCOI::EARLY_CLOBBER) >= 0},
                                  {"predicate", Info.isPredicate()},
                                  {"address", Info.OperandType == MCOI::OPERAND_MEMORY}});
      emit(Object{{"opcode", TII.getName(Opcode)},
            {"flags", flags(Desc)},
            {"defs", Desc.getNumDefs()},
            {"bytes", Desc.getSize()},
            {"target-flags", Desc.TSFlags},
            {"operands", std::move(Operands)},
            {"writes", names(Desc.implicit_defs())},
            {"reads", names(Desc.implicit_uses())}});
    }
    forEachSurvivingCrashes(TII.getNumOpcodes(), [&](unsigned Opcode) { commute(TII.get(Opcode)); });
  }

  static Array flags(const MCInstrDesc &D) {
    std::pair<const char *, bool> All[] = {
        {"TERMINATOR", D.isTerminator()},
        {"BRANCH", D.isBranch()},
        {"INDIRECT", D.isIndirectBranch()},
        {"BARRIER", D.isBarrier()},
        {"CALL", D.isCall()},
        {"RETURN", D.isReturn()},
        {"REMAT", D.isRematerializable()},
        {"CHEAP", D.isAsCheapAsAMove()},
        {"LOAD", D.mayLoad()},
        {"STORE", D.mayStore()},
        {"SIDE_EFFECTS", D.hasUnmodeledSideEffects()},
        {"FP_EXCEPTION", D.mayRaiseFPException()},
        {"COMMUTABLE", D.isCommutable()},
        {"FOLDABLE_LOAD", D.canFoldAsLoad()},
        {"NOT_DUPLICABLE", D.isNotDuplicable() || D.isConvergent()},
        {"VARIADIC", D.isVariadic()},
        {"MOVE_IMMEDIATE", D.isMoveImmediate()},
        {"META", D.isMetaInstruction()},
        {"EXTRA_CONSTRAINTS", D.hasExtraSrcRegAllocReq() || D.hasExtraDefRegAllocReq()}};
    Array Names;
    for (auto [Name, Holds] : All)
      if (Holds)
        Names.push_back(Name);
    return Names;
  }

  // A new value for each register operand, shared across ties, and `Immediate` for all the others.
  MachineInstr &sample(const MCInstrDesc &Desc, int64_t Immediate) {
    MachineBasicBlock &Block = MF.empty() ? newBlock() : MF.back();
    MachineInstrBuilder MI = BuildMI(Block, Block.end(), DebugLoc(), Desc);
    for (unsigned Position = 0; Position < Desc.getNumOperands(); ++Position) {
      const TargetRegisterClass *RC = TII.getRegClass(Desc, Position);
      int Tied = Desc.getOperandConstraint(Position, MCOI::TIED_TO);
      if (!RC)
        MI.addImm(Immediate);
      else if (Tied >= 0)
        MI.addReg(MI.getReg(Tied));
      else
        MI.addReg(MRI.createVirtualRegister(RC), getDefRegState(Position < Desc.getNumDefs()));
    }
    return *MI;
  }

  void commute(const MCInstrDesc &Desc) {
    unsigned A = TargetInstrInfo::CommuteAnyOperandIndex, B = A;
    if (!Desc.isCommutable() || Desc.isPreISelOpcode() || !TII.findCommutedOpIndices(sample(Desc, 0), A, B))
      return;
    for (int64_t Immediate : Immediates) {
      MachineInstr *MI = TII.commuteInstruction(sample(Desc, Immediate), false, A, B);
      auto Changed = [&](const MachineOperand &Op) { return Op.isImm() && Op.getImm() != Immediate; };
      if (!MI || MI->getOpcode() != Desc.getOpcode() || any_of(MI->operands(), Changed))
        return;
    }
    emit(Object{{"commute", TII.getName(Desc.getOpcode())}, {"positions", Array{std::min(A, B), std::max(A, B)}}});
  }

  void folds() {
    forEachSurvivingCrashes(TII.getNumOpcodes(), [&](unsigned Opcode) {
      const MCInstrDesc &Desc = TII.get(Opcode);
      if (Opcode <= TargetOpcode::GENERIC_OP_END || Desc.mayLoad() || Desc.mayStore())
        return;
      auto IsUntiedReg = [&](unsigned Position) {
        return TII.getRegClass(Desc, Position) && Desc.getOperandConstraint(Position, MCOI::TIED_TO) < 0;
      };
      for (unsigned Position = 0; Position < Desc.getNumOperands(); ++Position)
        if (IsUntiedReg(Position))
          fold(Desc, {Position});
      if (Desc.getNumOperands() == 2 && Desc.getNumDefs() == 0 && IsUntiedReg(0) && IsUntiedReg(1))
        fold(Desc, {0, 1});
    });
  }

  // Reports, for the least alignment that works, the result under each immediate.
  void fold(const MCInstrDesc &Desc, ArrayRef<unsigned> Positions) {
    for (unsigned Alignment : {1, 16, 32, 64}) {
      Array Results;
      for (int64_t Immediate : Immediates)
        if (std::optional<Array> Result = foldOnce(Desc, Positions, Align(Alignment), Immediate))
          Results.push_back(Array{Immediate, std::move(*Result)});
      if (Results.size() == std::size(Immediates))
        return emit(Object{{"fold", TII.getName(Desc.getOpcode())},
                     {"positions", Array(Positions)},
                     {"align", Alignment},
                     {"results", std::move(Results)}});
    }
  }

  // The new opcode, then for each operand "slot", "none", the old position, or [immediate].
  std::optional<Array> foldOnce(const MCInstrDesc &Desc, ArrayRef<unsigned> Positions, Align Alignment, int64_t Imm) {
    MachineInstr &MI = sample(Desc, Imm);
    Register Value = MI.getOperand(Positions[0]).getReg();
    MI.getOperand(Positions.back()).setReg(Value);
    // LLVM keeps a load apart from a conversion whose pass-through operand is undefined.
    if (Positions[0] > 1 && MI.getOperand(1).isReg() && MI.getOperand(1).isUse() && !MI.getOperand(1).isTied())
      MI.getOperand(1).setIsUndef();
    SmallVector<MachineOperand> Before(MI.explicit_operands());
    int Slot = MF.getFrameInfo().CreateSpillStackObject(TRI.getSpillSize(*MRI.getRegClass(Value)), Alignment);
    MachineInstr *Folded = TII.foldMemoryOperand(MI, Positions, Slot);
    if (!Folded)
      return std::nullopt;
    Array Result{TII.getName(Folded->getOpcode())};
    for (const MachineOperand &Op : Folded->explicit_operands()) {
      auto Same = [&](MachineOperand &Old) {
        return Old.isReg() && Old.getReg() == Op.getReg() && Old.isDef() == Op.isDef();
      };
      if (Op.isFI())
        Result.push_back("slot");
      else if (Op.isImm())
        Result.push_back(Array{Op.getImm()});
      else if (!Op.getReg())
        Result.push_back("none");
      else
        Result.push_back(find_if(Before, Same) - Before.begin());
    }
    return Result;
  }

  void features() {
    const Target &TheTarget = MF.getTarget().getTarget();
    auto Enabled = [&](StringRef Cpu, StringRef Features) {
      std::unique_ptr<MCSubtargetInfo> Info(TheTarget.createMCSubtargetInfo(STI.getTargetTriple(), Cpu, Features));
      Array Names;
      for (const SubtargetFeatureKV &Feature : Info->getEnabledProcessorFeatures())
        Names.push_back(Feature.Key);
      return Names;
    };
    emit(Object{{"arch", STI.getTargetTriple().getArchName()}, {"features", Enabled("", "")}});
    for (const SubtargetSubTypeKV &Cpu : STI.getAllProcessorDescriptions())
      emit(Object{{"cpu", Cpu.Key}, {"features", featureNames(Cpu.Implies.getAsBitset())}});
    for (const SubtargetFeatureKV &Feature : STI.getAllProcessorFeatures())
      emit(Object{{"feature", Feature.Key}, {"features", featureNames(Feature.Implies.getAsBitset())}});
  }

  Array featureNames(const FeatureBitset &Bits) {
    Array Names;
    for (const SubtargetFeatureKV &Feature : STI.getAllProcessorFeatures())
      if (Bits.test(Feature.Value))
        Names.push_back(Feature.Key);
    return Names;
  }
};

int main(int Count, char **Arguments) {
  if (Count < 4) {
    errs() << "usage: ask-llvm QUESTION TRIPLE FEATURES [CONVENTION-NUMBER [ATTRIBUTE[=VALUE]]...]\n";
    return 2;
  }
  InitializeAllTargetInfos();
  InitializeAllTargets();
  InitializeAllTargetMCs();
  Triple TheTriple(Arguments[2]);
  std::string Error;
  const Target *TheTarget = TargetRegistry::lookupTarget(TheTriple, Error);
  if (!TheTarget) {
    errs() << Error << "\n";
    return 2;
  }
  TargetMachine *TM = TheTarget->createTargetMachine(TheTriple, "", Arguments[3], TargetOptions(), Reloc::Static);

  LLVMContext Context;
  Module TheModule("probe", Context);
  TheModule.setDataLayout(TM->createDataLayout());
  FunctionType *Signature = FunctionType::get(Type::getVoidTy(Context), false);
  Function *F = Function::Create(Signature, GlobalValue::ExternalLinkage, "probe", TheModule);
  F->setCallingConv(Count > 4 ? atoi(Arguments[4]) : 0);
  for (int Index = 5; Index < Count; ++Index) {
    auto [Key, Value] = StringRef(Arguments[Index]).split('=');
    if (Attribute::AttrKind Kind = Attribute::getAttrKindFromName(Key))
      F->addFnAttr(Kind);
    else
      F->addFnAttr(Key, Value);
  }

  MachineModuleInfo Info(TM);
  MachineFunction &MF = Info.getOrCreateMachineFunction(*F);
  MF.getFrameInfo().setMaxCallFrameSize(0);
  MF.getRegInfo().freezeReservedRegs();
  Prober Probe{MF};
  StringMap<void (Prober::*)()> Questions = {{"registers", &Prober::registers}, {"function", &Prober::function},
                                             {"classes", &Prober::classes},     {"opcodes", &Prober::opcodes},
                                             {"folds", &Prober::folds},         {"features", &Prober::features}};
  if (!Questions.contains(Arguments[1])) {
    errs() << "unknown question " << Arguments[1] << "\n";
    return 2;
  }
  (Probe.*Questions[Arguments[1]])();
}
