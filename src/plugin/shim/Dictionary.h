// Tells overspill what LLVM's numbers mean, each when it is first used.
#pragma once

#include "Protocol.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/TargetInstrInfo.h"

namespace overspill {

/// Names are sent because the numbers differ between builds of LLVM.
class Dictionary {
public:
  /// Starts with the module's name, and the names of its target's registers, classes and sub-registers.
  explicit Dictionary(const llvm::MachineFunction &MF);

  Word opcode(unsigned Opcode) {
    if (!NamedOpcodes[Opcode])
      nameOpcode(Opcode);
    return Opcode;
  }
  Word mask(const uint32_t *Preserved);
  /// The function's processor, attributes, reserved and saved registers, and allocation orders.
  Word machine(const llvm::MachineFunction &MF);

  /// The number of the opcode called `Name`, which must exist.
  unsigned opcodeNamed(llvm::StringRef Name);

  /// The definitions that have not been sent yet.
  Writer &pending() { return Out; }

private:
  void nameOpcode(unsigned Opcode);
  void defineMachine(const llvm::MachineFunction &MF, llvm::ArrayRef<Word> Saved);

  const llvm::TargetInstrInfo &TII;
  unsigned MaskWords;
  Writer Out;
  llvm::BitVector NamedOpcodes;
  llvm::StringMap<Word> Masks, Machines, Opcodes;
};

} // namespace overspill
