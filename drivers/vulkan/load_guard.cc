#include "drivers/vulkan/load_guard.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "drivers/vulkan/module.h"
#include "drivers/vulkan/rewriter.h"

namespace halyard::vulkan {
namespace {

// What a guarded load reads while no lane is active.
alignas(64) std::byte harmless[64 << 10];

// Returns true if `instruction` reads an invocation's id along x, or its number.
bool ReadsOwnId(const Module& module, Instruction instruction) {
  const auto builtin_of = [&](uint32_t id) {
    return module.Decoration(id, spv::DecorationBuiltIn);
  };
  const auto is_vector = [&](uint32_t id) {
    return builtin_of(id) == spv::BuiltInLocalInvocationId ||
           builtin_of(id) == spv::BuiltInGlobalInvocationId;
  };
  switch (instruction.op()) {
    case spv::OpLoad:
      return builtin_of(instruction[3]) == spv::BuiltInLocalInvocationIndex ||
             builtin_of(instruction[3]) == spv::BuiltInSubgroupLocalInvocationId;
    case spv::OpAccessChain:
      return is_vector(instruction[3]) && module.Definition(instruction[4])[3] == 0;
    case spv::OpCompositeExtract:
      return is_vector(module.Definition(instruction[3])[3]) && instruction[4] == 0;
    default:
      return false;
  }
}

// Returns the values that derive from an invocation's own id, and the variables that have been set
// only to such. Lavapipe may know which of two values is chosen, as it does in `SubgroupId`, so
// both must vary. This goes through the code once, and so misses some, which then get a needless
// guard.
absl::flat_hash_set<uint32_t> FindVarying(const Module& module) {
  absl::flat_hash_set<uint32_t> varying;
  absl::flat_hash_set<uint32_t> stored;
  for (const Instruction instruction : module.instructions()) {
    const spv::Op op = instruction.op();
    if (op == spv::OpStore) {
      const Instruction target = module.Definition(instruction[1]);
      if (target.op() == spv::OpVariable && target[3] == spv::StorageClassFunction) {
        if (stored.insert(instruction[1]).second) varying.insert(instruction[1]);
        if (!varying.contains(instruction[2])) varying.erase(instruction[1]);
      }
    }
    const bool combines_lanes =
        op >= spv::OpGroupNonUniformElect && op <= spv::OpGroupNonUniformQuadSwap;
    if (instruction.result_type() == 0 || combines_lanes || op == spv::OpFunctionCall) continue;
    bool varies = ReadsOwnId(module, instruction);
    ForEachId(instruction, [&](uint32_t id) { varies |= varying.contains(id); });
    if (op == spv::OpSelect && !varying.contains(instruction[3])) {
      varies = varying.contains(instruction[4]) && varying.contains(instruction[5]);
    }
    if (varies) varying.insert(instruction.result());
  }
  return varying;
}

}  // namespace

void GuardUniformLoads(std::vector<uint32_t>& code, uint32_t width, uint32_t arguments) {
  const Module module(code);
  absl::flat_hash_set<uint32_t> varying;
  if (width > 1) varying = FindVarying(module);
  const auto needs_guard = [&](Instruction instruction) {
    const uint32_t pointer = instruction[3];
    return (instruction.op() == spv::OpLoad || instruction.op() == spv::OpAtomicLoad) &&
           !varying.contains(pointer) &&
           module.TypeOf(pointer)[2] == spv::StorageClassPhysicalStorageBuffer &&
           (arguments == 0 || module.PointeeOf(module.Definition(pointer)[3]) != arguments);
  };
  if (std::ranges::none_of(module.instructions(), needs_guard)) return;

  Rewriter rewriter(module.words());
  constexpr uint32_t kVersion13 = 0x10300;
  rewriter.RequireVersion(kVersion13);
  rewriter.Require(spv::CapabilityGroupNonUniformBallot);
  const uint32_t boolean = rewriter.Type(spv::OpTypeBool, {});
  const uint32_t booleans = rewriter.Type(spv::OpTypeVector, {boolean, 2});
  const uint32_t word = rewriter.Type(spv::OpTypeInt, {32, 0});
  const uint32_t pair = rewriter.Type(spv::OpTypeVector, {word, 2});
  const uint32_t mask = rewriter.Type(spv::OpTypeVector, {word, 4});
  const uint32_t zero = rewriter.Constant(spv::OpConstant, word, {0});
  const uint32_t subgroup = rewriter.Constant(spv::OpConstant, word, {spv::ScopeSubgroup});
  const uint32_t yes = rewriter.Constant(spv::OpConstantTrue, boolean);
  const uint32_t safe = rewriter.Address(harmless);

  uint32_t is_active = 0;  // It is worked out once in each block that needs it.
  code = rewriter.Write([&](Instruction instruction, std::vector<uint32_t>& out) {
    const auto add = [&](spv::Op op, uint32_t type, std::initializer_list<uint32_t> operands) {
      const uint32_t id = rewriter.NewId();
      Emit(out, op, {type, id}, operands);
      return id;
    };
    if (instruction.op() == spv::OpLabel) is_active = 0;
    if (!needs_guard(instruction)) {
      out.insert(out.end(), instruction.words().begin(), instruction.words().end());
      return;
    }
    if (is_active == 0) {
      const uint32_t lanes = add(spv::OpGroupNonUniformBallot, mask, {subgroup, yes});
      const uint32_t any =
          add(spv::OpINotEqual, boolean, {add(spv::OpCompositeExtract, word, {lanes, 0}), zero});
      is_active = add(spv::OpCompositeConstruct, booleans, {any, any});
    }
    const uint32_t chosen =
        add(spv::OpSelect, pair, {is_active, add(spv::OpBitcast, pair, {instruction[3]}), safe});
    const uint32_t pointer = add(spv::OpBitcast, module.TypeOf(instruction[3])[1], {chosen});
    Emit(out, instruction.op(), {instruction[1], instruction[2], pointer}, instruction.words(4));
  });
}

}  // namespace halyard::vulkan
