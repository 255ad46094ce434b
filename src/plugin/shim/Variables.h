// The debug instructions that name registers: described to overspill, and then given the places that it finds.
#pragma once

#include "Reader.h"

namespace overspill {

class Variables {
public:
  /// Adds the function's debug values, and then its debug PHIs, to the open message.
  Variables(llvm::MachineFunction &MF, const Numbering &Numbers, Writer &Out);

  /// Inserts a copy of a debug value that the reply names, with new places.
  void describe(llvm::MachineBasicBlock &MBB, llvm::MachineBasicBlock::iterator At, Reply &In,
                llvm::ArrayRef<int> Slots) const;

  /// Gives the original debug values and the debug PHIs their places.
  void finish(Reply &In, llvm::ArrayRef<int> Slots);

private:
  void readValues(const Numbering &Numbers, Writer &Out);
  void readPhis(const Numbering &Numbers, Writer &Out);

  llvm::MachineFunction &MF;
  std::vector<llvm::MachineInstr *> Values;
  struct Phi {
    llvm::MachineBasicBlock *Block;
    unsigned Number, Bits;
  };
  std::vector<Phi> Phis;
  /// Debug PHIs that are instructions, and name virtual registers.
  std::vector<llvm::MachineInstr *> Strays;
};

} // namespace overspill
