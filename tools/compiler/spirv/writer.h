// Writes a SPIR-V module with one function, whose control flow is structured by construction.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_WRITER_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_WRITER_H_

#include <spirv/unified1/GLSL.std.450.h>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <spirv/unified1/spirv.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "llvm/ADT/STLFunctionalExtras.h"

namespace halyard::compiler {

using Id = uint32_t;
using Words = std::vector<uint32_t>;

inline constexpr spv::StorageClass kBuffer = spv::StorageClassPhysicalStorageBuffer;

class Writer;

// The types that a kernel computes in. Narrower ones exist only in memory.
enum class Kind : uint8_t { kBool, kU32, kU64, kF32, kF64 };

// The result of an instruction, or a constant.
struct Scalar {
  Writer* writer = nullptr;
  Id id = 0;
  Kind kind = Kind::kU32;
  std::optional<uint64_t> constant = {};
};

class Writer {
 public:
  using Code = llvm::function_ref<void()>;

  explicit Writer(uint32_t level);

  // Returns true if the device has this level of <halyard/kernel/vulkan_builtins.h>.
  bool HasLevel(uint32_t level);
  // Returns true if the answers of `HasLevel` so far would be the same at this higher level.
  bool Serves(uint32_t level) const { return level < least_missing_level_; }

  void Require(uint32_t capability, const char* extension = nullptr);
  void AddMode(spv::ExecutionMode mode, const Words& operands);
  void Decorate(Id target, spv::Decoration decoration, const Words& operands = {});
  void DecorateMember(Id type, uint32_t member, spv::Decoration decoration,
                      const Words& operands = {});
  void Name(Id target, std::string_view name);
  void NameMember(Id type, uint32_t member, std::string_view name);

  // `Type` declares each type once. `NewType` is for those that get decorations.
  Id Type(uint32_t op, const Words& operands = {});
  Id NewType(uint32_t op, const Words& operands);
  Id TypeOf(Kind kind);
  Id Unsigned(uint32_t bits);
  Id Vector(Id type, uint32_t size) { return Type(spv::OpTypeVector, {type, size}); }
  Id Pointer(spv::StorageClass storage, Id type) {
    return Type(spv::OpTypePointer, {storage, type});
  }

  // `Declare` declares each constant once.
  Id Declare(uint32_t op, Id type, const Words& operands = {});
  Scalar Constant(Kind kind, uint64_t bits);
  Scalar U32(uint32_t value) { return Constant(Kind::kU32, value); }
  Scalar SpecConstant(uint32_t spec_id, uint32_t fallback);
  Id Variable(spv::StorageClass storage, Id type);
  Id Local(Kind kind) { return Variable(spv::StorageClassFunction, TypeOf(kind)); }

  // These append an instruction to the function.
  void Do(uint32_t op, const Words& operands);
  Id Emit(uint32_t op, Id type, const Words& operands);
  Scalar Op(uint32_t op, Kind kind, const Words& operands);
  Scalar Glsl(GLSLstd450 function, std::initializer_list<Scalar> operands);
  Id Glsl(GLSLstd450 function, Id type, const Words& operands);
  Scalar Load(Id local, Kind kind) { return Op(spv::OpLoad, kind, {local}); }
  void Store(Id local, Scalar value) { Do(spv::OpStore, {local, value.id}); }

  // Appends `code` to the start of the function, so that its results can be used anywhere.
  void InPrologue(Code code);
  void If(Scalar condition, Code then, Code otherwise = {});
  // Repeats `body` until it calls `Break`. A value leaves the loop only in a variable that is set
  // in the same branch as the `Break`, which the driver's workaround for lavapipe relies on.
  void Loop(spv::LoopControlMask control, Code body);
  // Nothing may follow one of these in the same branch.
  void Break() { EndBlock(spv::OpBranch, {loop_ends_.back()}); }
  void Return() { EndBlock(spv::OpReturn, {}); }

  // Returns the module, in which the function is the entry point `name`.
  Words Finish(std::string_view name, const std::vector<std::string>& notes) const;

 private:
  void StartBlock(Id label);
  void EndBlock(uint32_t op, const Words& operands);

  const uint32_t level_;
  uint32_t least_missing_level_ = UINT32_MAX;
  Id next_id_ = 1;
  const Id glsl_ = next_id_++;
  const Id function_ = next_id_++;
  std::set<uint32_t> capabilities_;
  std::set<std::string> extensions_;
  std::set<Words> modes_;
  std::map<Words, Id> declared_;
  std::map<uint32_t, Id> spec_constants_;
  Words interface_, names_, decorations_, declarations_, locals_, prologue_, body_;
  bool in_prologue_ = false;
  bool block_is_open_ = true;
  std::vector<Id> loop_ends_;
};

// Integer arithmetic on scalars of one kind. A shift's amount may be of either integer kind, and
// `>>` fills with zeros. The bitwise operators also take booleans.
Scalar operator+(Scalar a, Scalar b);
Scalar operator-(Scalar a, Scalar b);
Scalar operator*(Scalar a, Scalar b);
Scalar operator&(Scalar a, Scalar b);
Scalar operator|(Scalar a, Scalar b);
Scalar operator^(Scalar a, Scalar b);
Scalar operator<<(Scalar a, Scalar b);
Scalar operator>>(Scalar a, Scalar b);
Scalar operator~(Scalar a);

// Returns a constant of the same kind as `like`.
inline Scalar Like(Scalar like, uint64_t bits) { return like.writer->Constant(like.kind, bits); }

inline Scalar operator+(Scalar a, uint64_t b) { return a + Like(a, b); }
inline Scalar operator*(Scalar a, uint64_t b) { return a * Like(a, b); }
inline Scalar operator&(Scalar a, uint64_t b) { return a & Like(a, b); }
inline Scalar operator|(Scalar a, uint64_t b) { return a | Like(a, b); }
inline Scalar operator<<(Scalar a, uint32_t b) { return a << a.writer->U32(b); }
inline Scalar operator>>(Scalar a, uint32_t b) { return a >> a.writer->U32(b); }

Scalar Apply(spv::Op op, Scalar a, Scalar b);    // The result is of the kind of `a`.
Scalar Compare(spv::Op op, Scalar a, Scalar b);  // The result is a boolean.
// Forbids the vendor's compiler to fuse or reorder the operation of `result`, or to drop its
// rounding.
Scalar Exact(Scalar result);
Scalar Select(Scalar condition, Scalar a, Scalar b);
Scalar Bitcast(Scalar value, Kind kind);
// Zero-extends or truncates a boolean or an integer to another of these kinds.
Scalar Resize(Scalar value, Kind kind);
// Clears all but the low `bits` of an integer.
Scalar Mask(Scalar value, uint32_t bits);
// Returns the 64-bit integer with these halves.
Scalar Join(Scalar low, Scalar high);

constexpr uint32_t BitsOf(Kind kind) { return kind == Kind::kU64 || kind == Kind::kF64 ? 64 : 32; }

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_WRITER_H_
