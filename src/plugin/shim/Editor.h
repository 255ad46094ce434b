// Carries out the edits of one reply. It decides nothing.
#pragma once

#include "Variables.h"

namespace overspill {

class Editor {
public:
  Editor(llvm::MachineFunction &MF, Dictionary &Names, Numbering &Numbers, Reply In);

  /// Does all that LLVM may refuse, and changes no instruction. Gives the numbers of the instructions that it will
  /// not fold; if there are any, everything is undone.
  std::vector<Word> prepare();

  /// Rewrites the function. Gives the new blocks, each of which lies on an edge.
  llvm::ArrayRef<llvm::MachineBasicBlock *> apply(Variables &Debug);

private:
  struct Prepared {
    llvm::MachineInstr *MI;
    /// For a fold, the first operand that became memory.
    unsigned Folded = 0;
  };

  Prepared prepareOne(Word Kind, llvm::MachineInstr &Input);
  Prepared fold(llvm::MachineInstr &Input, bool IsSlot);
  void splitEdges();
  void editBlock(llvm::MachineBasicBlock &MBB, const Variables &Debug);
  void replace(llvm::MachineInstr &Old);
  void accessSlot(llvm::MachineBasicBlock &MBB, llvm::MachineBasicBlock::iterator At, bool IsLoad);
  llvm::MachineInstr *create(unsigned Opcode);
  void assign(llvm::MachineInstr &MI);
  void append(llvm::MachineInstr &MI);

  llvm::MachineFunction &MF;
  const llvm::TargetInstrInfo &TII;
  const llvm::TargetRegisterInfo &TRI;
  Dictionary &Names;
  Numbering &Numbers;
  Reply In;
  llvm::SmallVector<int> Slots;
  llvm::SmallVector<Prepared> Ready;
  size_t NextReady = 0;
};

} // namespace overspill
