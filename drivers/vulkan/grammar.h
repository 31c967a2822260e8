// The encoding of SPIR-V instructions, including those that are newer than the build's headers.

#ifndef HALYARD_DRIVERS_VULKAN_GRAMMAR_H_
#define HALYARD_DRIVERS_VULKAN_GRAMMAR_H_

#define SPV_ENABLE_UTILITY_CODE

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <spirv/unified1/spirv.hpp>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"

namespace halyard::vulkan {

inline constexpr uint32_t kHeaderWords = 5;
inline constexpr size_t kVersionWord = 1;
inline constexpr size_t kIdBoundWord = 3;
inline constexpr uint32_t kVersion16 = 0x10600;

// The newer opcodes that the driver names. grammar.cc has the others.
inline constexpr auto kOpExtInstWithForwardRefs = static_cast<spv::Op>(4433);
inline constexpr auto kOpFma = static_cast<spv::Op>(4427);
inline constexpr auto kOpTypeMatrix = static_cast<spv::Op>(4456);  // A cooperative matrix.
inline constexpr auto kOpMatrixLoad = static_cast<spv::Op>(4457);
inline constexpr auto kOpMatrixStore = static_cast<spv::Op>(4458);
inline constexpr auto kOpMatrixMulAdd = static_cast<spv::Op>(4459);
inline constexpr auto kOpMatrixLength = static_cast<spv::Op>(4460);
inline constexpr auto kOpConstantReplicate = static_cast<spv::Op>(4461);
inline constexpr auto kOpSpecConstantReplicate = static_cast<spv::Op>(4462);
inline constexpr auto kOpConstructReplicate = static_cast<spv::Op>(4463);
inline constexpr auto kOpMatrixStoreTensor = static_cast<spv::Op>(5368);
inline constexpr auto kOpTypeTensorLayout = static_cast<spv::Op>(5370);
inline constexpr auto kOpTypeTensorView = static_cast<spv::Op>(5371);

// The words of one instruction, the first included. A word past its end reads as 0, which is no id,
// so that reading a damaged instruction is safe.
class Instruction {
 public:
  Instruction() = default;  // An `OpNop`.
  explicit Instruction(const uint32_t* first) : words_(first, *first >> spv::WordCountShift) {}

  spv::Op op() const { return static_cast<spv::Op>((*this)[0] & spv::OpCodeMask); }
  size_t size() const { return words_.size(); }
  uint32_t operator[](size_t index) const { return index < size() ? words_[index] : 0; }
  // Returns the words from `first` on.
  std::span<const uint32_t> words(size_t first = 0) const {
    return words_.subspan(std::min(first, size()));
  }
  // Returns the literal string that starts at the word `first`.
  std::string_view Text(size_t first) const;

  // These return 0 if the instruction has no such id.
  uint32_t result() const;
  uint32_t result_type() const;

 private:
  std::span<const uint32_t> words_;
};

// Returns the instructions after the header of `module`. None may be empty or cut off.
std::vector<Instruction> InstructionsOf(std::span<const uint32_t> module);

// Appends an instruction with `operands` and then `more`.
void Emit(std::vector<uint32_t>& out, spv::Op op, std::initializer_list<uint32_t> operands,
          std::span<const uint32_t> more = {});
void EmitExtension(std::vector<uint32_t>& out, std::string_view name);

// A signature has a letter for each operand after the result:
//
//   l  a literal        m  a memory access, which is a mask and its operands
//   i  any value        n  an integer        c  a constant        p  a pointer
//   t  a type           f  a function        x  a cooperative matrix
//   a  any id           =  a value of the result's type
//
// The operands after a `?` are optional, and a `*` repeats the letter before it.
using Signature = std::string_view;

// An instruction that SPIRV-Tools 2023.1, the oldest that the driver builds with, does not know.
struct NewerInstruction {
  uint32_t op;
  uint32_t capabilities[3];  // A module must declare one of these.
  char result;               // A letter as in a signature, or `-` if there is no result.
  Signature signature;
};

// Returns null for any other opcode.
const NewerInstruction* FindNewer(spv::Op op);

// Calls `visit` with each operand that is an id, and with its letter. Returns false if the
// operands are too few or too many for `signature`.
bool MatchOperands(Instruction instruction, Signature signature,
                   absl::FunctionRef<void(uint32_t id, char letter)> visit);

// Calls `visit` with the result type and with each operand that is an id, except a switch's
// targets. The operands of instructions on images and rays are all taken for ids.
void ForEachId(Instruction instruction, absl::FunctionRef<void(uint32_t id)> visit);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_GRAMMAR_H_
