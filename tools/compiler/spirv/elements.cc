#include "tools/compiler/spirv/elements.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/BranchProbabilityInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Operator.h"
#include "tools/compiler/spirv/tiles.h"

namespace halyard::compiler {
namespace {

// The sizes that a shared array's element may have, unless it has 64-bit atomics. The first of the
// cheapest is taken.
constexpr uint32_t kCandidates[] = {4, kVectorBytes, 2, 1};

struct Usage {
  std::array<double, std::size(kCandidates)> costs = {};
  uint32_t atomic_bytes = 0;  // Of the widest atomic.
  bool allows_vectors = true;
};

// Returns the cost of an access, in plain loads.
double CostOf(uint64_t size_bytes, uint64_t alignment, bool is_store, uint32_t element_bytes) {
  constexpr double kExtraction = 0.25, kAtomics = 8;
  uint64_t piece_bytes = llvm::MinAlign(llvm::MinAlign(size_bytes, alignment), element_bytes);
  if (piece_bytes < kVectorBytes) piece_bytes = std::min<uint64_t>(piece_bytes, 4);
  double each = piece_bytes < element_bytes ? 1 + kExtraction : 1;
  if (is_store && piece_bytes < std::min(element_bytes, 4u)) {
    if (element_bytes < 4) return HUGE_VAL;  // No atomic is that narrow.
    each = kAtomics;
  }
  return each * static_cast<double>(size_bytes) / static_cast<double>(piece_bytes);
}

// Lowers the unit of an array until the offsets of `step` are whole numbers in it.
void FitUnit(const llvm::GetElementPtrInst& step, const Targets& targets) {
  if (targets.only() == nullptr) return;
  uint32_t& unit_bytes = targets.arrays[0]->unit_bytes;
  llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> scales;
  llvm::APInt offset(64, 0);
  step.collectOffset(step.getDataLayout(), 64, scales, offset);
  unit_bytes = llvm::MinAlign(unit_bytes, offset.getZExtValue());
  for (const auto& [index, scale] : scales) {
    unit_bytes = llvm::MinAlign(unit_bytes, scale.getZExtValue());
  }
}

void AddAccess(const llvm::Instruction& access, double frequency, const Pointers& pointers,
               std::vector<Usage>& usages) {
  const auto [pointer, type] = AccessOf(access);
  const uint32_t size_bytes = access.getDataLayout().getTypeStoreSize(type);
  const Targets& targets = pointers.TargetsOf(pointer);
  for (Array* array : targets.arrays) {
    Usage& usage = usages[array->number];
    array->is_copied |= array->storage == Array::kArgument &&
                        (access.isAtomic() || llvm::isa<llvm::StoreInst>(access));
    if (access.isAtomic()) {
      usage.atomic_bytes = std::max(usage.atomic_bytes, size_bytes);
      continue;
    }
    const uint64_t alignment =
        std::max<uint64_t>(llvm::getLoadStoreAlignment(&access).value(),
                           targets.only() != nullptr ? array->unit_bytes : 1);
    for (const auto& [cost, bytes] : llvm::zip(usage.costs, kCandidates)) {
      cost += frequency * CostOf(size_bytes, alignment, llvm::isa<llvm::StoreInst>(access), bytes);
    }
  }
}

uint32_t ElementBytes(const Array& array, const Usage& usage, const llvm::DataLayout& layout) {
  if (usage.atomic_bytes > 4) return 8;
  if (array.storage == Array::kArgument && !array.is_copied) {
    return ArgumentElementBytes(array.size_bytes,
                                array.variable->getPointerAlignment(layout).value());
  }
  if (array.storage != Array::kShared || usage.atomic_bytes > 0) return 4;
  size_t best = 0;
  for (size_t i = 1; i < usage.costs.size(); ++i) {
    if (usage.costs[i] < usage.costs[best] &&
        (usage.allows_vectors || kCandidates[i] != kVectorBytes)) {
      best = i;
    }
  }
  return kCandidates[best];
}

}  // namespace

uint32_t ArgumentElementBytes(uint64_t size_bytes, uint64_t alignment) {
  return llvm::MinAlign(llvm::MinAlign(size_bytes, alignment), sizeof(uint32_t));
}

void ChooseElements(llvm::Function& kernel, const Pointers& pointers, std::deque<Array>& arrays) {
  for (const llvm::Instruction& instruction : llvm::instructions(kernel)) {
    if (const auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction)) {
      FitUnit(*step, pointers.TargetsOf(step));
    }
  }
  const llvm::LoopInfo loops{llvm::DominatorTree(kernel)};
  const llvm::BranchProbabilityInfo branches(kernel, loops);
  const llvm::BlockFrequencyInfo frequencies(kernel, branches, loops);
  std::vector<Usage> usages(arrays.size());
  for (const llvm::Instruction& instruction : llvm::instructions(kernel)) {
    if (llvm::isa<llvm::LoadInst, llvm::StoreInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(
            instruction)) {
      const uint64_t frequency = frequencies.getBlockFreq(instruction.getParent()).getFrequency();
      AddAccess(instruction, static_cast<double>(frequency) + 1, pointers, usages);
    } else if (const llvm::Value* data = NarrowlyAlignedTileData(instruction)) {
      for (const Array* array : pointers.TargetsOf(data).arrays) {
        usages[array->number].allows_vectors = false;
      }
    }
  }
  for (Array& array : arrays) {
    array.element_bytes = ElementBytes(array, usages[array.number], kernel.getDataLayout());
    array.unit_bytes = std::min(array.unit_bytes, array.element_bytes);
  }
}

}  // namespace halyard::compiler
