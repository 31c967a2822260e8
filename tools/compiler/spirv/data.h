// Lays out the global variables and constant tables of all kernels in one buffer.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_DATA_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_DATA_H_

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/Instruction.h"

namespace halyard::compiler {

class Data {
 public:
  // Returns the offset of `variable`, and adds it if it is new. The modules of several levels share
  // a mutable variable by its name, and a constant by its content. An error is reported at `user`,
  // unless that is null.
  uint64_t OffsetOf(const llvm::GlobalVariable& variable, const llvm::Instruction* user);

  // Returns the notes that spirv_abi.h describes.
  std::vector<std::string> Notes() const;

 private:
  // The initial value of a variable.
  struct Content {
    std::string bytes;
    // The variables whose addresses are to be added to the bytes, by offset.
    std::map<uint64_t, const llvm::GlobalVariable*> addresses = {};
  };
  struct Global {
    uint64_t offset_bytes;
    std::string initial_bytes;
  };

  uint64_t Place(const llvm::GlobalVariable& variable);
  [[noreturn]] void RefuseVariable(const llvm::GlobalVariable& variable,
                                   const llvm::Twine& why) const;
  void Write(const llvm::GlobalVariable& variable, const llvm::Constant& value,
             uint64_t offset_bytes, Content& content) const;
  uint64_t Add(const llvm::GlobalVariable& variable, const Content& content, uint64_t alignment);

  std::string bytes_;
  std::vector<uint64_t> addresses_;  // The offsets that hold another offset.
  std::map<std::string, Global> globals_;
  // By bytes and alignment, and by name too if the kernels compare its address.
  std::map<std::tuple<std::string, uint64_t, std::string>, uint64_t> constants_;
  const llvm::Instruction* user_ = nullptr;
  llvm::DenseMap<const llvm::GlobalVariable*, uint64_t> offsets_;
};

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_DATA_H_
