// The numbers that the shim and overspill exchange. ../protocol.rs has the same ones, and describes the messages.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include <cstdint>
#include <cstring>
#include <vector>

namespace overspill {

using Word = uint32_t;

namespace message {
enum : Word { Module, Opcode, Mask, Machine, Function, Refused };
}

namespace function_trait {
enum : Word {
  OptimiseSize = 1,
  MinimiseSize = 2,
  Cold = 4,
  Profiled = 8,
  Bundles = 16,
  Unoptimised = 32,
  Funclets = 64
};
}

namespace inst_trait {
enum : Word {
  Unique = 1,
  TargetFlags = 2,
  NoException = 4,
  Memory = 8,
  StackObject = 16,
  OffFrame = 32,
  OpaqueConstant = 64,
  SteadyLoad = 1 << 14,
  ReturnsTwice = 1 << 15,
};
}

namespace operand_kind {
enum : Word { Other, Register, Value, Immediate, WideImmediate, Block, Mask, Symbol };
}

namespace operand_flag {
enum : Word { Def = 1, Undef = 2, Early = 4, Implicit = 8, Dead = 16, Kill = 32, Renamable = 64, Unchanged = 128 };
}

namespace preparation {
enum : Word { Repeat, Constant, FoldSlot, FoldLoad };
}

namespace action {
enum : Word { EndBlock, Keep, Alter, Delete, Insert, Replace, Copy, Kill, Undefined, Load, Store, Describe };
}

namespace location {
enum : Word { None, Register, Slot, Unchanged };
}

/// Messages that are being written. Each is its kind, its length in words, and those words.
class Writer {
public:
  void open(Word Kind) {
    Words.insert(Words.end(), {Kind, 0});
    Start = Words.size();
  }
  void close() { Words[Start - 1] = Words.size() - Start; }

  void add(Word Value) { Words.push_back(Value); }
  void add(llvm::ArrayRef<Word> List) {
    add(List.size());
    Words.insert(Words.end(), List.begin(), List.end());
  }
  void addText(llvm::StringRef Text) {
    add(Text.size());
    size_t At = Words.size();
    Words.resize(At + (Text.size() + sizeof(Word) - 1) / sizeof(Word));
    if (!Text.empty())
      std::memcpy(&Words[At], Text.data(), Text.size());
  }

  /// Leaves room for a word that `fill` gives later.
  size_t reserve() {
    add(0);
    return Words.size() - 1;
  }
  void fill(size_t At, Word Value) { Words[At] = Value; }

  Writer &append(const Writer &Later) {
    Words.insert(Words.end(), Later.Words.begin(), Later.Words.end());
    return *this;
  }

  llvm::ArrayRef<Word> words() const { return Words; }
  void clear() { Words.clear(); }

private:
  std::vector<Word> Words;
  size_t Start = 0;
};

/// The part of a reply that has not been read yet.
class Reply {
public:
  explicit Reply(llvm::ArrayRef<Word> Words) : Rest(Words) {}

  bool empty() const { return Rest.empty(); }
  Word next() { return take(1).front(); }
  llvm::ArrayRef<Word> list() { return take(next()); }
  llvm::StringRef text() {
    size_t Size = next();
    return {reinterpret_cast<const char *>(take((Size + sizeof(Word) - 1) / sizeof(Word)).data()), Size};
  }

private:
  llvm::ArrayRef<Word> take(size_t Count) {
    llvm::ArrayRef<Word> Taken = Rest.take_front(Count);
    Rest = Rest.drop_front(Count);
    return Taken;
  }

  llvm::ArrayRef<Word> Rest;
};

} // namespace overspill
