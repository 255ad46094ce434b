#include "Dictionary.h"

#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/RegisterClassInfo.h"
#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace overspill {

template <typename T> static StringRef bytesOf(ArrayRef<T> Items) {
  return {reinterpret_cast<const char *>(Items.data()), Items.size() * sizeof(T)};
}

Dictionary::Dictionary(const MachineFunction &MF)
    : TII(*MF.getSubtarget().getInstrInfo()), NamedOpcodes(TII.getNumOpcodes()) {
  const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
  MaskWords = MachineOperand::getRegMaskSize(TRI.getNumRegs());
  Out.open(message::Module);
  Out.addText(MF.getFunction().getParent()->getSourceFileName());
  Out.addText(MF.getTarget().getTargetTriple().str());
  Out.add(TRI.getNumRegs());
  for (unsigned Reg = 0; Reg < TRI.getNumRegs(); ++Reg)
    Out.addText(TRI.getName(Reg));
  Out.add(TRI.getNumRegClasses());
  for (const TargetRegisterClass *Class : TRI.regclasses())
    Out.addText(TRI.getRegClassName(Class));
  Out.add(TRI.getNumSubRegIndices());
  for (unsigned Sub = 0; Sub < TRI.getNumSubRegIndices(); ++Sub)
    Out.addText(Sub ? TRI.getSubRegIndexName(Sub) : "");
  Out.close();
}

void Dictionary::nameOpcode(unsigned Opcode) {
  NamedOpcodes.set(Opcode);
  Out.open(message::Opcode);
  Out.add(Opcode);
  Out.addText(TII.getName(Opcode));
  Out.close();
}

unsigned Dictionary::opcodeNamed(StringRef Name) {
  auto [Entry, IsNew] = Opcodes.try_emplace(Name, 0);
  while (IsNew && TII.getName(Entry->second) != Name)
    if (++Entry->second == TII.getNumOpcodes())
      reportFatalUsageError("overspill needs the opcode " + Name + ", which this build of LLVM lacks");
  return Entry->second;
}

// Masks go by their content, as those of one function are freed with it.
Word Dictionary::mask(const uint32_t *Preserved) {
  ArrayRef<Word> Bits(Preserved, MaskWords);
  auto [Entry, IsNew] = Masks.try_emplace(bytesOf(Bits), Masks.size());
  if (IsNew) {
    Out.open(message::Mask);
    Out.add(Bits);
    Out.close();
  }
  return Entry->second;
}

Word Dictionary::machine(const MachineFunction &MF) {
  const MachineRegisterInfo &MRI = MF.getRegInfo();
  SmallVector<Word, 64> Saved;
  for (const MCPhysReg *Reg = MRI.getCalleeSavedRegs(); Reg && *Reg; ++Reg)
    Saved.push_back(*Reg);
  // LLVM keeps one object for each subtarget, and one for each set of attributes.
  AttributeSet Attributes = MF.getFunction().getAttributes().getFnAttrs();
  const uintptr_t Identity[] = {reinterpret_cast<uintptr_t>(&MF.getSubtarget()),
                                reinterpret_cast<uintptr_t>(Attributes.begin()), MF.getFunction().getCallingConv()};
  SmallString<512> Key{bytesOf(ArrayRef(Identity)), bytesOf(MRI.getReservedRegs().getData()), bytesOf(ArrayRef(Saved))};
  auto [Entry, IsNew] = Machines.try_emplace(Key, Machines.size());
  if (IsNew)
    defineMachine(MF, Saved);
  return Entry->second;
}

void Dictionary::defineMachine(const MachineFunction &MF, ArrayRef<Word> Saved) {
  Out.open(message::Machine);
  Out.addText(MF.getSubtarget().getCPU());
  Out.addText(MF.getSubtarget().getFeatureString());
  Out.add(MF.getFunction().getCallingConv());
  AttributeSet Attributes = MF.getFunction().getAttributes().getFnAttrs();
  Out.add(Attributes.getNumAttributes());
  for (Attribute Each : Attributes) {
    if (!Each.isStringAttribute())
      Out.addText(Attribute::getNameFromAttrKind(Each.getKindAsEnum()));
    else
      Out.addText(Each.getValueAsString() == "false" ? "" : Each.getKindAsString());
  }
  Out.add(MF.getSubtarget().getFrameLowering()->getStackAlign().value());
  Out.add(MF.getRegInfo().subRegLivenessEnabled());
  Out.add(to_vector_of<Word>(MF.getRegInfo().getReservedRegs().set_bits()));
  Out.add(Saved);
  // The other classes have their members' order, less the reserved ones and with the saved ones last.
  RegisterClassInfo Classes;
  Classes.runOnMachineFunction(MF);
  for (const TargetRegisterClass *Class : MF.getSubtarget().getRegisterInfo()->regclasses())
    if (Class->isAllocatable() && Class->OrderFunc) {
      Out.add(Class->getID());
      Out.add(to_vector_of<Word>(Classes.getOrder(Class)));
    }
  Out.close();
}

} // namespace overspill
