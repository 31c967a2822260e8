// A PTX module, decoded for execution.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_PROGRAM_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_PROGRAM_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tools/sim/cuda/ptx/floats.h"
#include "tools/sim/cuda/ptx/types.h"

namespace halyard::sim::cuda::ptx {

struct Instruction;
struct Thread;

// Executes an instruction and gives the next, or null if the thread has stopped running.
using Handler = const Instruction* (*)(Thread & thread, const Instruction& instruction);

// Constant variables are in global memory. Only a kernel's own parameters are in `kParam`: those of
// calls are in the frame, which is local memory.
enum class Space : uint8_t { kGeneric, kGlobal, kShared, kLocal, kParam };

// How two values compare, as bits, so that a comparison is the set for which it holds.
enum Relation : uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

struct Instruction {
  Handler run = nullptr;
  // The operands in their written order, vectors flattened. Literals have registers too.
  std::array<uint32_t, 9> slots = {};
  // An address's displacement, a branch's distance, or an index into a table.
  int64_t offset = 0;
  uint32_t line = 0;
  Type type = Type::kNone;
  Type source_type = Type::kNone;
  Space space = Space::kGeneric;
  Rounding rounding = Rounding::kNearest;
  uint8_t count = 1;  // Of a vector's elements.
  uint8_t relations = 0;
  bool to_integral = false;
  bool flush = false;
  bool saturate = false;
  bool finite = false;  // A result too large for its type becomes the largest value.
  bool relu = false;
  bool ordered = false;  // Another agent may access the same memory at the same time.
};

// Registers that every function has.
inline constexpr uint32_t kSinkSlot = 0;   // Written and never read.
inline constexpr uint32_t kFrameSlot = 1;  // The frame's local address.
inline constexpr uint32_t kFrameAlignment = 64;

// What uninitialized memory and registers hold: a NaN, a wild pointer and a huge count.
inline constexpr uint8_t kPoisonByte = 0xff;
inline constexpr uint64_t kPoison = 0x0101'0101'0101'0101 * uint64_t{kPoisonByte};

// Generic addresses of the spaces that have 32-bit offsets, and of functions by index.
constexpr uint64_t WindowOf(Space space) {
  return space <= Space::kGlobal ? 0 : (0x2'0000 + static_cast<uint64_t>(space)) << 32;
}
inline constexpr uint64_t kFunctionWindow = uint64_t{0x3'0000} << 32;
// Where the workgroups of a cooperative grid meet. They find the address in %envreg1 and %envreg2.
inline constexpr uint64_t kWorkspaceAddress = uint64_t{0x4'0000} << 32;
// From this bit up, an offset in shared memory has 1 more than the rank of another workgroup, or 0.
inline constexpr int kRankShift = 24;

// What a workgroup may declare, and have in all without asking for more.
inline constexpr uint32_t kDefaultSharedBytes = 48 * 1024;

struct Dim3 {
  uint32_t x = 1, y = 1, z = 1;

  uint64_t volume() const { return uint64_t{x} * y * z; }
  bool operator==(const Dim3&) const = default;
};

struct Extent {
  uint32_t offset = 0;
  uint32_t size = 0;
};

// Where parameters lie: in a frame, or in a kernel's argument block.
struct Signature {
  std::vector<Extent> results;
  std::vector<Extent> parameters;
};

// The registers in which the threads of a warp hold one matrix. B is described by its transpose,
// so the columns of both factors run along K.
struct Fragment {
  Type type = Type::kNone;  // Of an element.
  uint32_t rows = 0;
  uint32_t columns = 0;
  bool is_accumulator = false;
  bool column_major = false;  // In memory, for `wmma`.
  std::vector<uint32_t> slots;
};

struct Function {
  std::string name;
  bool is_kernel = false;
  Signature signature;
  std::vector<Instruction> code;  // Empty if it is only declared.
  std::vector<uint64_t> initial_registers = {kPoison, 0};
  uint32_t frame_bytes = 0;
  std::vector<Signature> calls;
  std::vector<Fragment> fragments;  // The operands of `mma` and `wmma`, which outgrow `slots`.
  std::set<uint32_t> named_functions;
  std::set<uint32_t> named_shared_variables;

  // Of kernels only.
  uint32_t parameter_bytes = 0;
  std::optional<Dim3> required_size;
  std::optional<Dim3> maximum_size;
  std::optional<Dim3> required_cluster;
  bool needs_clusters = false;
  uint32_t static_shared_bytes = 0;      // Padded to where dynamic shared memory starts.
  std::vector<uint32_t> shared_offsets;  // For each shared variable of the module.
};

struct Global {
  uint64_t address = 0;
  uint64_t size = 0;
};

struct Program {
  uint32_t target = 0;  // 80 for sm_80.
  std::deque<Function> functions;
  std::map<std::string, Global, std::less<>> globals;
};

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_PROGRAM_H_
