// What a kernel gets from outside: its arguments, its ids and sizes, and the address of its data.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_INTERFACE_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_INTERFACE_H_

#include <cstdint>
#include <map>
#include <vector>

#include "llvm/IR/Argument.h"
#include "tools/compiler/spirv/lanes.h"
#include "tools/compiler/spirv/program.h"
#include "tools/compiler/spirv/writer.h"

namespace halyard::compiler {

// The results can be used anywhere in the kernel.
class Interface {
 public:
  Interface(Writer& writer, const Kernel& kernel, bool uses_data);

  // Loads an argument that is not passed as a struct.
  Lanes Load(const llvm::Argument& argument);
  // Loads element `index` of an argument that is no number, where it is called.
  Scalar LoadElement(const llvm::Argument& argument, Scalar index);

  Scalar data_address() const { return data_address_; }
  // Returns the integer `value`, such that the vendor's compiler cannot see where it came from.
  // That costs an instruction, and keeps the compiler from patterns that it gets wrong.
  Scalar Hide(Scalar value);
  Scalar WorkgroupSize(uint32_t axis);
  // Reads a built-in variable, which has three axes unless `axis` is left out.
  Scalar Input(spv::BuiltIn builtin, std::optional<uint32_t> axis = {});

 private:
  struct Member {
    Id type;
    Id element_type = 0;  // Of an array.
    uint32_t bytes;       // Of the number, or of an element.
  };

  Member AddMember(const llvm::Argument& argument, uint64_t size_bytes, uint64_t alignment);
  Id PointerType(uint32_t description);
  Id LoadMember(Id type, uint32_t bytes, const Words& indices);
  void LoadPushConstants(Id arguments_type, bool uses_data);

  Writer& writer_;
  const Kernel& kernel_;
  std::vector<Member> members_;
  std::map<uint32_t, Id> pointer_types_;
  std::map<spv::BuiltIn, Id> inputs_;
  Id arguments_ = 0;
  Scalar data_address_;
  Scalar opaque_zero_;
};

// Returns the type of an unsigned integer in a buffer, and declares what it needs.
Id StoredType(Writer& writer, uint32_t bytes);

// Returns a block whose only member is of `type`, and read-only if `is_const`.
Id BlockOf(Writer& writer, Id type, bool is_const);

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_INTERFACE_H_
