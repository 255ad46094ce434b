// Describes one function to overspill. It changes nothing.
#pragma once

#include "Dictionary.h"
#include "llvm/CodeGen/MachineBlockFrequencyInfo.h"

namespace overspill {

/// The function's parts, by the numbers that overspill knows them by.
struct Numbering {
  std::vector<llvm::MachineBasicBlock *> Blocks;
  /// Debug instructions are left out.
  std::vector<llvm::MachineInstr *> Instructions;
  /// By LLVM's number of a block.
  std::vector<Word> BlockNumbers;
  /// By LLVM's number of a virtual register. One that only debug instructions name has `NoValue`.
  std::vector<Word> Values;
  bool HasDebugValues = false;

  static constexpr Word NoValue = ~Word(0);
  Word block(const llvm::MachineBasicBlock *MBB) const { return BlockNumbers[MBB->getNumber()]; }
  Word value(llvm::Register Reg) const { return Values[Reg.virtRegIndex()]; }
};

/// Adds the function's code to the open message. `Traits` are those that only the pass can know.
void readFunction(llvm::MachineFunction &MF, const llvm::MachineBlockFrequencyInfo &Frequencies, Word Traits,
                  Dictionary &Names, Numbering &Numbers, Writer &Out);

} // namespace overspill
