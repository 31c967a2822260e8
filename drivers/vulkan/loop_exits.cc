#include "drivers/vulkan/loop_exits.h"

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "drivers/vulkan/module.h"
#include "drivers/vulkan/rewriter.h"

namespace halyard::vulkan {
namespace {

// The branches depend on this, which the kernel reads when it runs.
constexpr uint32_t kOpaqueZero = 0;

struct LoopExits {
  absl::flat_hash_set<uint32_t> blocks;     // Those that set variables and break.
  absl::flat_hash_set<uint32_t> variables;  // What those set, but for the constants of flags.
};

LoopExits FindLoopExits(const Module& module) {
  LoopExits exits;
  absl::flat_hash_set<uint32_t> loop_ends;
  uint32_t block = 0;
  std::vector<uint32_t> stored;
  for (const Instruction instruction : module.instructions()) {
    const spv::Op op = instruction.op();
    if (op == spv::OpLoopMerge) {
      loop_ends.insert(instruction[1]);
    } else if (op == spv::OpLabel) {
      block = instruction[1];
      stored.clear();
    } else if (op == spv::OpStore && !module.IsDeclaration(instruction[2])) {
      stored.push_back(instruction[1]);
    } else if (op == spv::OpBranch && loop_ends.contains(instruction[1]) && !stored.empty()) {
      exits.blocks.insert(block);
      exits.variables.insert(stored.begin(), stored.end());
    }
  }
  return exits;
}

}  // namespace

void PinLoopExits(std::vector<uint32_t>& code) {
  const Module module(code);
  const LoopExits exits = FindLoopExits(module);
  if (exits.blocks.empty()) return;

  Rewriter rewriter(module.words());
  const uint32_t boolean = rewriter.Type(spv::OpTypeBool, {});
  const uint32_t word = rewriter.Type(spv::OpTypeInt, {32, 0});
  const uint32_t pointer =
      rewriter.Type(spv::OpTypePointer, {spv::StorageClassPhysicalStorageBuffer, word});
  const uint32_t zero = rewriter.Constant(spv::OpConstant, word, {0});
  const uint32_t address = rewriter.Address(&kOpaqueZero);
  // A variable needs a value on the other side of the branch too, or the merge would be dropped.
  absl::flat_hash_map<uint32_t, uint32_t> initializers;
  for (const Instruction instruction : module.instructions()) {
    if (instruction.op() == spv::OpVariable && exits.variables.contains(instruction[2])) {
      initializers[instruction[2]] =
          rewriter.Constant(spv::OpConstantNull, module.PointeeOf(instruction[2]));
    }
  }

  const uint32_t always = rewriter.NewId();
  bool has_condition = false;
  uint32_t block = 0, merge = 0;
  code = rewriter.Write([&](Instruction instruction, std::vector<uint32_t>& out) {
    const spv::Op op = instruction.op();
    if (op == spv::OpVariable && initializers.contains(instruction[2])) {
      return Emit(out, op,
                  {instruction[1], instruction[2], instruction[3], initializers[instruction[2]]});
    }
    if (block != 0 && op != spv::OpVariable && !std::exchange(has_condition, true)) {
      const uint32_t place = rewriter.NewId(), value = rewriter.NewId();
      Emit(out, spv::OpBitcast, {pointer, place, address});
      Emit(out, spv::OpLoad, {word, value, place, spv::MemoryAccessAlignedMask, sizeof(uint32_t)});
      Emit(out, spv::OpIEqual, {boolean, always, value, zero});
    }
    if (op == spv::OpBranch && exits.blocks.contains(block)) {
      Emit(out, spv::OpBranch, {merge});
      Emit(out, spv::OpLabel, {merge});
    }
    out.insert(out.end(), instruction.words().begin(), instruction.words().end());
    if (op != spv::OpLabel) return;
    block = instruction[1];
    if (!exits.blocks.contains(block)) return;
    const uint32_t stores = rewriter.NewId();
    merge = rewriter.NewId();
    Emit(out, spv::OpSelectionMerge, {merge, spv::SelectionControlDontFlattenMask});
    Emit(out, spv::OpBranchConditional, {always, stores, merge});
    Emit(out, spv::OpLabel, {stores});
  });
}

}  // namespace halyard::vulkan
