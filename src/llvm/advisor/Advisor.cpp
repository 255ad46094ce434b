// Lets formulas steer LLVM's own greedy allocator. This file measures live ranges and lists the evictions that greedy's
// rules allow. overspill answers each question, over two named pipes, with the code that its own allocator uses.
//
// Every word is a double. formulas.rs describes the messages.
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/MLModelRunner.h"
#include "llvm/CodeGen/CalcSpillWeights.h"
#include "llvm/CodeGen/LiveIntervals.h"
#include "llvm/CodeGen/LiveRegMatrix.h"
#include "llvm/CodeGen/RegAllocEvictionAdvisor.h"
#include "llvm/CodeGen/RegAllocPriorityAdvisor.h"
#include "llvm/CodeGen/RegisterClassInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/CodeGen/VirtRegMap.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"
#include <cfloat>
#include <cstdio>
#include <cstdlib>

using namespace llvm;

// Stages and cascades are private to greedy, but libLLVM exports three members that read them for us.
bool stockCanEvict(
    const DefaultEvictionAdvisor *, const LiveInterval &, MCRegister, bool, EvictionCost &,
    const SmallVirtRegSet &) asm("_ZNK4llvm22DefaultEvictionAdvisor31canEvictInterferenceBasedOnCostERKNS_"
                                 "12LiveIntervalENS_10MCRegisterEbRNS_12EvictionCostERKNS_8SmallSetINS_"
                                 "8RegisterELj16ESt4lessIS8_EEE");
void constructModelAdvisor(void *, const MachineFunction &, const RAGreedy &, SlotIndexes *, MLModelRunner *) asm(
    "_ZN4llvm17MLPriorityAdvisorC1ERKNS_15MachineFunctionERKNS_8RAGreedyEPNS_11SlotIndexesEPNS_13MLModelRunnerE");
float askModelAdvisor(const void *,
                      const LiveInterval &) asm("_ZNK4llvm17MLPriorityAdvisor15getPriorityImplERKNS_12LiveIntervalE");

namespace {

enum class Question { Function, Priority, Eviction };
enum class Reason { Needed, Hint, Cheaper };

StringRef setting(const char *Name) { return {std::getenv(Name)}; }

/// Sends a message after its length, and returns the answer.
double ask(ArrayRef<double> Message) {
  static const std::string Base = setting("OVERSPILL_ADVISOR").str();
  static std::FILE *const Answers = std::fopen((Base + ".in").c_str(), "rb");
  static std::FILE *const Questions = std::fopen((Base + ".out").c_str(), "wb");
  const auto Length = static_cast<double>(Message.size());
  double Answer = 0;
  if (!Answers || !Questions || std::fwrite(&Length, sizeof Length, 1, Questions) != 1 ||
      std::fwrite(Message.data(), sizeof(double), Message.size(), Questions) != Message.size() ||
      std::fflush(Questions) != 0 || std::fread(&Answer, sizeof Answer, 1, Answers) != 1)
    reportFatalUsageError("overspill's advisor has lost its connection");
  return Answer;
}

/// Reads a range's stage by letting MLGO's priority advisor fill in a model's inputs.
class StageReader : MLModelRunner {
public:
  StageReader(const MachineFunction &MF, const RAGreedy &RA, SlotIndexes *Indexes)
      : MLModelRunner(MF.getFunction().getContext(), Kind::NoOp, 3) {
    for (size_t Input = 0; Input < 3; ++Input)
      setUpBufferForTensor(Input, TensorSpec::createSpec<int64_t>("", {1}), nullptr);
    constructModelAdvisor(Advisor.data(), MF, RA, Indexes, this);
  }

  /// In overspill's numbering, which has no stage before "assign".
  double stage(const LiveInterval &Range) const {
    askModelAdvisor(Advisor.data(), Range);
    return static_cast<double>(std::max<int64_t>(*getTensor<int64_t>(1), RS_Assign) - RS_Assign);
  }

private:
  void *evaluateUntyped() override { return &Priority; }

  float Priority = 0;
  /// Room for an MLPriorityAdvisor, whose header is not installed. It is two small advisors that own nothing.
  std::array<std::max_align_t, 8 * sizeof(DefaultPriorityAdvisor) / sizeof(std::max_align_t)> Advisor{};
};

/// Sums over the instructions that touch a range.
struct Uses {
  double Count = 0, Reads = 0, Writes = 0, ReadWrites = 0, InductionWrites = 0, Accesses = 0, Hints = 0, Hottest = 0,
         LoopDepth = 0;
};

/// Measures ranges, and makes the evictions.
class Evictor : public RegAllocEvictionAdvisor {
public:
  Evictor(const MachineFunction &MF, const RAGreedy &RA, const MachineBlockFrequencyInfo &Frequencies,
          const MachineLoopInfo &Loops, std::unique_ptr<RegAllocEvictionAdvisor> Model)
      : RegAllocEvictionAdvisor(MF, RA), Stock(MF, RA), Model(std::move(Model)), Frequencies(Frequencies), Loops(Loops),
        Stages(MF, RA, LIS->getSlotIndexes()) {
    setting("OVERSPILL_ADVISOR_FEATURES").split(Features, ',');
  }

  /// Appends the features of `Range` that overspill asked for.
  void describe(const LiveInterval &Range, SmallVectorImpl<double> &Message) const {
    const Register Reg = Range.reg();
    const TargetRegisterClass *Class = MRI->getRegClass(Reg);
    const Uses Sums = uses(Range);
    const auto [Calls, CallFrequency] = is_contained(Features, "calls") || is_contained(Features, "call_frequency")
                                            ? calls(Range)
                                            : std::pair(0.0, 0.0);
    const SlotIndex End = LIS->getSlotIndexes()->getLastIndex();
    const SlotIndex First = Range.empty() ? End.getPrevSlot() : Range.beginIndex();
    const SlotIndex Last = (Range.empty() ? End : Range.endIndex()).getPrevSlot();
    for (const StringRef Name : Features) {
      if (Name == "rematerialisable")
        Message.push_back(
            VirtRegAuxInfo::isRematerializable(Range, *LIS, *VRM, *MRI, *MF.getSubtarget().getInstrInfo()));
      else if (Name == "can_move")
        Message.push_back(!Range.empty() && canReassign(Range, VRM->getPhys(Reg)));
      else
        Message.push_back(StringSwitch<double>(Name)
                              .Case("weight", Range.weight())
                              .Case("reads", Sums.Reads)
                              .Case("writes", Sums.Writes)
                              .Case("read_writes", Sums.ReadWrites)
                              .Case("induction_writes", Sums.InductionWrites)
                              .Case("accesses", Sums.Accesses)
                              .Case("uses", Sums.Count)
                              .Case("size", static_cast<double>(Range.getSize()) / SlotIndex::InstrDist)
                              .Case("hints", Sums.Hints)
                              .Case("hinted", MRI->getSimpleHint(Reg).isValid())
                              .Case("known_hint", VRM->hasKnownPreference(Reg))
                              .Case("in_hint", VRM->hasPhys(Reg) && VRM->hasPreferredPhys(Reg))
                              .Case("stage", Stages.stage(Range))
                              .Case("hottest", Sums.Hottest)
                              .Case("start_frequency", frequencyAt(First))
                              .Case("end_frequency", frequencyAt(Last))
                              .Case("loop_depth", Sums.LoopDepth)
                              .Case("calls", Calls)
                              .Case("call_frequency", CallFrequency)
                              .Case("local", !Range.empty() && LIS->intervalIsInOneMBB(Range))
                              .Case("registers", RegClassInfo.getNumAllocatableRegs(Class))
                              .Case("class_priority", Class->AllocationPriority)
                              .Case("distance_to_end", First.getApproxInstrDistance(End))
                              .Default(std::numeric_limits<double>::quiet_NaN()));
    }
  }

private:
  bool canEvictHintInterference(const LiveInterval &Range, MCRegister Hint,
                                const SmallVirtRegSet &Pinned) const override {
    if (!isAdvised() || !Range.isSpillable())
      return otherwise().canEvictHintInterference(Range, Hint, Pinned);
    return choose(Range, Reason::Hint, {static_cast<MCPhysReg>(Hint.id())}, 1, Pinned).isValid();
  }

  MCRegister tryFindEvictionCandidate(const LiveInterval &Range, const AllocationOrder &Opaque, uint8_t CostLimit,
                                      const SmallVirtRegSet &Pinned) const override {
    const bool IsNeeded = CostLimit == UINT8_MAX;
    if (!isAdvised() || (!IsNeeded && !Range.isSpillable()))
      return otherwise().tryFindEvictionCandidate(Range, Opaque, CostLimit, Pinned);
    // AllocationOrder's header is not installed, so the order is worked out again: hints, then the class.
    const ArrayRef<MCPhysReg> Class = RegClassInfo.getOrder(MRI->getRegClass(Range.reg()));
    SmallVector<MCPhysReg, 32> Order;
    const bool OnlyHints = TRI->getRegAllocationHints(Range.reg(), Class, Order, MF, VRM, Matrix);
    const auto IsClosed = [&](MCPhysReg Reg) { return !canAllocatePhysReg(CostLimit, Reg); };
    erase_if(Order, IsClosed);
    const size_t Hints = Order.size();
    for (const MCPhysReg Reg : OnlyHints ? ArrayRef<MCPhysReg>() : Class)
      if (!IsClosed(Reg) && !is_contained(Order, Reg))
        Order.push_back(Reg);
    return choose(Range, IsNeeded ? Reason::Needed : Reason::Cheaper, Order, Hints, Pinned);
  }

  /// Asks overspill which register of `Order` to take. The first `Hints` of them are hints.
  MCRegister choose(const LiveInterval &Range, Reason Why, ArrayRef<MCPhysReg> Order, size_t Hints,
                    const SmallVirtRegSet &Pinned) const {
    SmallVector<double, 256> Message{static_cast<double>(Question::Eviction), static_cast<double>(Why)};
    describe(Range, Message);
    SmallVector<MCRegister, 32> Legal;
    for (const auto [Position, Reg] : enumerate(Order)) {
      const std::optional<unsigned> BrokenHints = brokenHintsIfLegal(Range, Reg, Pinned);
      if (!BrokenHints)
        continue;
      SmallSetVector<const LiveInterval *, 8> Victims;
      for (const MCRegUnit Unit : TRI->regunits(Reg))
        Victims.insert_range(Matrix->query(Range, Unit).interferingVRegs());
      Message.append(
          {Position < Hints ? 1.0 : 0.0, static_cast<double>(*BrokenHints), static_cast<double>(Victims.size())});
      for (const LiveInterval *Victim : Victims)
        describe(*Victim, Message);
      Legal.push_back(Reg);
    }
    const double Answer = Legal.empty() ? -1 : ask(Message);
    return Answer < 0 ? MCRegister() : Legal[static_cast<size_t>(Answer)];
  }

  /// The stock test, with the range made as heavy as a spillable one can be, so that only greedy's own rules refuse.
  std::optional<unsigned> brokenHintsIfLegal(const LiveInterval &Range, MCRegister Reg,
                                             const SmallVirtRegSet &Pinned) const {
    LiveInterval &Same = LIS->getInterval(Range.reg());
    const float Weight = Same.weight();
    EvictionCost Cost;
    Cost.setMax();
    Same.setWeight(std::max(Weight, FLT_MAX));
    const bool IsLegal = stockCanEvict(&Stock, Range, Reg, false, Cost, Pinned);
    Same.setWeight(Weight);
    return IsLegal ? std::optional(Cost.BrokenHints) : std::nullopt;
  }

  Uses uses(const LiveInterval &Range) const {
    Uses Sums;
    SmallPtrSet<const MachineInstr *, 16> Seen;
    for (const MachineInstr &MI : MRI->reg_nodbg_instructions(Range.reg())) {
      if (!Seen.insert(&MI).second || MI.isIdentityCopy() || MI.isImplicitDef())
        continue;
      const MachineBasicBlock *Block = MI.getParent();
      const MachineLoop *Loop = Loops.getLoopFor(Block);
      const double Frequency = Frequencies.getBlockFreqRelativeToEntryBlock(Block);
      const auto [Reads, Writes] = MI.readsWritesVirtualRegister(Range.reg());
      const bool IsInduction = Writes && Loop && Loop->isLoopExiting(Block) && LIS->isLiveOutOfMBB(Range, Block);
      Sums.Count += 1;
      Sums.Reads += Reads ? Frequency : 0;
      Sums.Writes += Writes ? Frequency : 0;
      Sums.ReadWrites += Reads && Writes ? Frequency : 0;
      Sums.InductionWrites += IsInduction ? Frequency : 0;
      Sums.Accesses += (Reads && Writes ? 2 : 1) * (IsInduction ? 3 : 1) * Frequency;
      Sums.Hints += MI.isCopy() && VirtRegAuxInfo::copyHint(&MI, Range.reg(), *TRI, *MRI) ? Frequency : 0;
      Sums.Hottest = std::max(Sums.Hottest, Frequency);
      Sums.LoopDepth = std::max<double>(Sums.LoopDepth, Loops.getLoopDepth(Block));
    }
    return Sums;
  }

  /// How many calls `Range` is live across, and their summed frequency.
  std::pair<double, double> calls(const LiveInterval &Range) const {
    std::pair<double, double> Sums;
    const ArrayRef<SlotIndex> Calls = LIS->getRegMaskSlots();
    for (const LiveRange::Segment &Segment : Range)
      for (const auto *Call = upper_bound(Calls, Segment.start); Call != Calls.end() && *Call < Segment.end; ++Call)
        Sums = {Sums.first + 1, Sums.second + frequencyAt(*Call)};
    return Sums;
  }

  double frequencyAt(SlotIndex Index) const {
    return Frequencies.getBlockFreqRelativeToEntryBlock(LIS->getMBBFromIndex(Index));
  }

  static bool isAdvised() { return !setting("OVERSPILL_ADVISOR_EVICTS").empty(); }

  const RegAllocEvictionAdvisor &otherwise() const {
    return Model ? *Model : static_cast<const RegAllocEvictionAdvisor &>(Stock);
  }

  DefaultEvictionAdvisor Stock;
  /// MLGO's interactive advisor, if a program makes the evictions.
  std::unique_ptr<RegAllocEvictionAdvisor> Model;
  const MachineBlockFrequencyInfo &Frequencies;
  const MachineLoopInfo &Loops;
  StageReader Stages;
  SmallVector<StringRef, 32> Features;
};

/// Greedy makes a function's eviction advisor before its priority advisor, which is given no frequencies of its own.
thread_local const Evictor *CurrentEvictor = nullptr;

class Ranker : public RegAllocPriorityAdvisor {
public:
  using RegAllocPriorityAdvisor::RegAllocPriorityAdvisor;

private:
  unsigned getPriority(const LiveInterval &Range) const override {
    if (!std::exchange(IsIntroduced, true)) {
      SmallVector<double, 0> All{static_cast<double>(Question::Function)};
      for (unsigned Number = 0; Number < MRI->getNumVirtRegs(); ++Number)
        if (const Register Reg = Register::index2VirtReg(Number); !MRI->reg_nodbg_empty(Reg))
          CurrentEvictor->describe(LIS->getInterval(Reg), All);
      ask(All);
    }
    SmallVector<double, 32> Message{static_cast<double>(Question::Priority)};
    CurrentEvictor->describe(Range, Message);
    return static_cast<unsigned>(ask(Message));
  }

  mutable bool IsIntroduced = false;
};

class EvictorProvider : public RegAllocEvictionAdvisorProvider {
public:
  explicit EvictorProvider(LLVMContext &Context)
      : RegAllocEvictionAdvisorProvider(AdvisorMode::Default, Context),
        Model(setting("OVERSPILL_ADVISOR_PROGRAM").empty() ? nullptr : createReleaseModeAdvisorProvider(Context)) {}

  std::unique_ptr<RegAllocEvictionAdvisor> getAdvisor(const MachineFunction &MF, const RAGreedy &RA,
                                                      MachineBlockFrequencyInfo *Frequencies,
                                                      MachineLoopInfo *Loops) override {
    auto Advisor = std::make_unique<Evictor>(MF, RA, *Frequencies, *Loops,
                                             Model ? Model->getAdvisor(MF, RA, Frequencies, Loops) : nullptr);
    CurrentEvictor = Advisor.get();
    return Advisor;
  }

private:
  std::unique_ptr<RegAllocEvictionAdvisorProvider> Model;
};

struct RankerProvider : RegAllocPriorityAdvisorProvider {
  RankerProvider() : RegAllocPriorityAdvisorProvider(AdvisorMode::Default) {}

  std::unique_ptr<RegAllocPriorityAdvisor> getAdvisor(const MachineFunction &MF, const RAGreedy &RA,
                                                      SlotIndexes &Indexes) override {
    return std::make_unique<Ranker>(MF, RA, &Indexes);
  }
};

// A pass with the stock analysis's ID, added before the pipeline is built, is the one that greedy finds.
struct EvictorPass : RegAllocEvictionAdvisorAnalysisLegacy {
  EvictorPass() : RegAllocEvictionAdvisorAnalysisLegacy(AdvisorMode::Default) {}

  bool doInitialization(Module &M) override {
    Provider = std::make_unique<EvictorProvider>(M.getContext());
    return false;
  }
};

struct RankerPass : RegAllocPriorityAdvisorAnalysisLegacy {
  RankerPass() : RegAllocPriorityAdvisorAnalysisLegacy(AdvisorMode::Default) {
    Provider = std::make_unique<RankerProvider>();
  }
};

const RegisterTargetPassConfigCallback Hook([](TargetMachine &, PassManagerBase &Passes, TargetPassConfig *) {
  Passes.add(new EvictorPass);
  if (!setting("OVERSPILL_ADVISOR_RANKS").empty())
    Passes.add(new RankerPass);
});

} // namespace
