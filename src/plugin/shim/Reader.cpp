#include "Reader.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/CodeGen/MachineConstantPool.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/PseudoSourceValue.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/InstrTypes.h"

using namespace llvm;

namespace overspill {
namespace {

const FixedStackPseudoSourceValue *stackObjectOf(const MachineMemOperand *Access) {
  return dyn_cast_if_present<FixedStackPseudoSourceValue>(Access->getPseudoValue());
}

bool isConstantTable(const PseudoSourceValue *Source) {
  return Source && (Source->isConstantPool() || Source->isJumpTable());
}

bool missesFrame(const MachineMemOperand *Access) {
  if (!Access->getValue())
    return isConstantTable(Access->getPseudoValue());
  const Value *Base = getUnderlyingObject(Access->getValue());
  const auto *Parameter = dyn_cast<Argument>(Base);
  return Parameter ? !Parameter->hasPassPointeeByValueCopyAttr() : isa<GlobalValue>(Base);
}

bool hasLabel(const MachineInstr &MI) {
  return MI.getPreInstrSymbol() || MI.getPostInstrSymbol() || MI.getHeapAllocMarker() || MI.getPCSections() ||
         MI.getCFIType() || MI.getDeactivationSymbol();
}

class Reader {
public:
  Reader(MachineFunction &MF, Dictionary &Names, Numbering &Numbers, Writer &Out)
      : MF(MF), Frame(MF.getFrameInfo()), Names(Names), Numbers(Numbers), Out(Out) {
    if (MF.exposesReturnsTwice())
      for (const Instruction &I : instructions(MF.getFunction()))
        if (const auto *Call = dyn_cast<CallBase>(&I); Call && Call->hasFnAttr(Attribute::ReturnsTwice))
          ReturningTwice.insert(Call->getCalledOperand()->stripPointerCasts());
    if (Frame.hasTailCall() && Frame.getNumFixedObjects())
      OverwritesArguments = any_of(MF, [&](const MachineBasicBlock &MBB) {
        return any_of(MBB, [&](const MachineInstr &MI) { return storesArgument(MI); });
      });
  }

  void read(const MachineBlockFrequencyInfo &Frequencies, Word Traits) {
    Out.addText(MF.getName());
    size_t TraitsAt = Out.reserve(), CountAt = Out.reserve();
    Out.add(Names.machine(MF));
    Out.add(localBytes());
    values();
    Numbers.BlockNumbers.assign(MF.getNumBlockIDs(), 0);
    for (MachineBasicBlock &MBB : MF) {
      Numbers.BlockNumbers[MBB.getNumber()] = Numbers.Blocks.size();
      Numbers.Blocks.push_back(&MBB);
    }
    Out.add(MF.size());
    for (MachineBasicBlock &MBB : MF) {
      if (Traits & function_trait::Profiled) {
        uint64_t Frequency = Frequencies.getBlockFreq(&MBB).getFrequency();
        Out.add(Lo_32(Frequency));
        Out.add(Hi_32(Frequency));
      }
      block(MBB);
    }
    Out.fill(TraitsAt, Traits | (HasBundles ? function_trait::Bundles : 0));
    Out.fill(CountAt, Numbers.Instructions.size());
  }

private:
  Word localBytes() const {
    uint64_t Bytes = 0;
    for (int Object = 0; Object < Frame.getObjectIndexEnd(); ++Object)
      if (!Frame.isDeadObjectIndex(Object))
        Bytes = alignTo(Bytes + Frame.getObjectSize(Object), Frame.getObjectAlign(Object));
    return std::min<uint64_t>(Bytes, UINT32_MAX);
  }

  void values() {
    const MachineRegisterInfo &MRI = MF.getRegInfo();
    size_t CountAt = Out.reserve();
    Word Count = 0;
    Numbers.Values.assign(MRI.getNumVirtRegs(), Numbering::NoValue);
    for (unsigned Index = 0; Index < MRI.getNumVirtRegs(); ++Index)
      if (Register Reg = Register::index2VirtReg(Index); !MRI.reg_nodbg_empty(Reg)) {
        Numbers.Values[Index] = Count++;
        Out.add(MRI.getRegClass(Reg)->getID());
      }
    Out.fill(CountAt, Count);
  }

  void block(MachineBasicBlock &MBB) {
    Out.add(MBB.isEHPad());
    Out.add(std::distance(MBB.livein_begin(), MBB.livein_end()));
    for (const auto &LiveIn : MBB.liveins())
      Out.add(LiveIn.PhysReg.id());
    Out.add(MBB.succ_size());
    for (auto Successor = MBB.succ_begin(); Successor != MBB.succ_end(); ++Successor) {
      Out.add(Numbers.block(*Successor));
      Out.add(MBB.getSuccProbability(Successor).getNumerator());
    }
    size_t CountAt = Out.reserve(), First = Numbers.Instructions.size();
    for (MachineInstr &MI : MBB.instrs()) {
      HasBundles |= MI.isBundled();
      Numbers.HasDebugValues |= MI.isDebugValue() || MI.isDebugPHI();
      if (!MI.isDebugInstr()) {
        Numbers.Instructions.push_back(&MI);
        instruction(MI);
      }
    }
    Out.fill(CountAt, Numbers.Instructions.size() - First);
  }

  void instruction(const MachineInstr &MI) {
    size_t HeadAt = Out.reserve();
    Word Traits =
        (hasLabel(MI) ? inst_trait::Unique : 0) | (MI.getFlag(MachineInstr::NoFPExcept) ? inst_trait::NoException : 0);
    Out.add(MI.getNumOperands());
    for (const MachineOperand &MO : MI.operands())
      Traits |= operand(MI, MO);
    if (!ReturningTwice.empty() && MI.isCall() && mayReturnTwice(MI))
      Traits |= inst_trait::ReturnsTwice;
    StartsWithFrame |= MI.getParent()->isEntryBlock() && (MI.isCall() || Traits & inst_trait::StackObject);
    if (!MI.memoperands_empty())
      Traits |= memory(MI);
    Out.fill(HeadAt, Names.opcode(MI.getOpcode()) | Traits << 16);
  }

  /// Writes an operand, and gives what it shows about its instruction.
  Word operand(const MachineInstr &MI, const MachineOperand &MO) {
    if (MO.isReg() && MO.getReg()) {
      registerOperand(MI, MO);
      return 0;
    }
    if (MO.isImm()) {
      Out.add(isInt<32>(MO.getImm()) ? operand_kind::Immediate : operand_kind::WideImmediate);
      Out.add(MO.getImm());
    } else if (MO.isMBB()) {
      Out.add(operand_kind::Block);
      Out.add(Numbers.block(MO.getMBB()));
    } else if (MO.isRegMask()) {
      Out.add(operand_kind::Mask);
      Out.add(mask(*MI.getParent(), MO.getRegMask()));
    } else if (MI.isCall() && (MO.isGlobal() || MO.isSymbol())) {
      Out.add(operand_kind::Symbol);
      Out.addText(MO.isGlobal() ? MO.getGlobal()->getName() : MO.getSymbolName());
    } else {
      Out.add(operand_kind::Other);
    }
    bool IsOpaque = MO.isCPI() && MF.getConstantPool()->getConstants()[MO.getIndex()].isMachineConstantPoolEntry();
    return (MO.getTargetFlags() ? inst_trait::TargetFlags : 0) | (MO.isFI() ? inst_trait::StackObject : 0) |
           (MO.isMCSymbol() ? inst_trait::Unique : 0) | (IsOpaque ? inst_trait::OpaqueConstant : 0);
  }

  /// On the way to a landing pad, the unwinder may restore fewer registers than the callee keeps.
  Word mask(const MachineBasicBlock &MBB, const uint32_t *Preserved) {
    const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
    const uint32_t *Restored = MBB.hasEHPadSuccessor() ? TRI.getCustomEHPadPreservedMask(MF) : nullptr;
    if (!Restored)
      return Names.mask(Preserved);
    SmallVector<uint32_t, 32> Both(MachineOperand::getRegMaskSize(TRI.getNumRegs()));
    std::transform(Preserved, Preserved + Both.size(), Restored, Both.begin(), std::bit_and());
    return Names.mask(Both.data());
  }

  void registerOperand(const MachineInstr &MI, const MachineOperand &MO) {
    Word Flags = (MO.isDef() ? operand_flag::Def : 0) | (MO.isUndef() ? operand_flag::Undef : 0) |
                 (MO.isEarlyClobber() ? operand_flag::Early : 0) | (MO.isImplicit() ? operand_flag::Implicit : 0) |
                 (MO.isDead() ? operand_flag::Dead : 0);
    Word Tie = MO.isUse() && MO.isTied() ? MI.findTiedOperandIdx(MO.getOperandNo()) + 1 : 0;
    bool IsVirtual = MO.getReg().isVirtual();
    Out.add((IsVirtual ? operand_kind::Value : operand_kind::Register) | Flags << 3 | MO.getSubReg() << 8 | Tie << 20);
    Out.add(IsVirtual ? Numbers.value(MO.getReg()) : MO.getReg().id());
  }

  bool mayReturnTwice(const MachineInstr &Call) const {
    const auto *Callee = find_if(Call.operands(), [](const MachineOperand &MO) { return MO.isGlobal(); });
    return Callee == Call.operands_end() || !isa<Function>(Callee->getGlobal()) || Call.mayLoad() ||
           ReturningTwice.contains(Callee->getGlobal());
  }

  Word memory(const MachineInstr &MI) {
    ArrayRef<MachineMemOperand *> Accesses = MI.memoperands();
    Out.add(count_if(Accesses, std::mem_fn(&MachineMemOperand::isLoad)));
    Out.add(count_if(Accesses, std::mem_fn(&MachineMemOperand::isStore)));
    Word Traits = inst_trait::Memory;
    if (!StartsWithFrame && all_of(Accesses, missesFrame))
      Traits |= inst_trait::OffFrame;
    if (Accesses.size() == 1 && isSteady(Accesses[0])) {
      LocationSize Size = Accesses[0]->getSize();
      Out.add(Size.hasValue() && !Size.isScalable() ? Size.getValue().getFixedValue() : 0);
      Out.add(Accesses[0]->getAlign().value());
      Traits |= inst_trait::SteadyLoad;
    }
    return Traits;
  }

  /// Whether a load gives the same wherever it is repeated.
  bool isSteady(const MachineMemOperand *Access) const {
    if (Access->isStore() || Access->isVolatile() || Access->isAtomic())
      return false;
    if (const auto *Object = stackObjectOf(Access); Object && Frame.isFixedObjectIndex(Object->getFrameIndex()))
      return !OverwritesArguments && Frame.isImmutableObjectIndex(Object->getFrameIndex());
    const PseudoSourceValue *Source = Access->getPseudoValue();
    return isConstantTable(Source) || (Source && Source->isGOT()) ||
           (Access->isInvariant() && Access->isDereferenceable());
  }

  bool storesArgument(const MachineInstr &MI) const {
    return any_of(MI.memoperands(), [&](const MachineMemOperand *Access) {
      const auto *Object = stackObjectOf(Access);
      return Access->isStore() && Object && Frame.isFixedObjectIndex(Object->getFrameIndex());
    });
  }

  MachineFunction &MF;
  const MachineFrameInfo &Frame;
  Dictionary &Names;
  Numbering &Numbers;
  Writer &Out;
  SmallPtrSet<const Value *, 2> ReturningTwice;
  /// A tail call's arguments may replace incoming ones that the frame calls immutable.
  bool OverwritesArguments = false;
  bool StartsWithFrame = false;
  bool HasBundles = false;
};

} // namespace

void readFunction(MachineFunction &MF, const MachineBlockFrequencyInfo &Frequencies, Word Traits, Dictionary &Names,
                  Numbering &Numbers, Writer &Out) {
  Reader(MF, Names, Numbers, Out).read(Frequencies, Traits);
}

} // namespace overspill
