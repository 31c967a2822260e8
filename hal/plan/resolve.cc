#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include <boost/align/align_up.hpp>
#include "hal/plan/graph.h"
#include "halyard/messages.h"
#include "halyard/status_macros.h"

namespace halyard::internal::plan {
namespace {

// Visits each value once, after its source.
class Resolver {
 public:
  explicit Resolver(Graph& graph)
      : names_(graph.names), values_(graph.values), states_(values_.size(), VisitState::kUnseen) {}

  absl::Status Run() {
    for (uint32_t index = 0; index < values_.size(); ++index) {
      HALYARD_RETURN_IF_ERROR(ListChain(index));
      for (; !worklist_.empty(); worklist_.pop_back()) {
        HALYARD_RETURN_IF_ERROR(Visit(worklist_.back()));
      }
    }
    return absl::OkStatus();
  }

 private:
  enum class VisitState : uint8_t { kUnseen, kListed, kResolved };

  // Adds value `index` and its sources to the worklist, up to a root or a resolved value.
  absl::Status ListChain(uint32_t index) {
    for (; states_[index] != VisitState::kResolved; index = values_[index].source) {
      if (states_[index] == VisitState::kListed) {
        return internal::Invalid("the value ", names_.Quote(index),
                                 " is in a cycle of aliases, through ",
                                 names_.Quote(values_[index].source));
      }
      states_[index] = VisitState::kListed;
      worklist_.push_back(index);
      if (!values_[index].is_alias()) break;
    }
    return absl::OkStatus();
  }

  absl::Status Visit(uint32_t index) {
    Value& value = values_[index];
    if (value.kind == Kind::kUndeclared) {
      return internal::Invalid("the value ", names_.Quote(index), " is named but never declared");
    }
    if (!std::has_single_bit(value.alignment_bytes)) {
      return internal::Invalid("the value ", names_.Quote(index), " has an alignment of ",
                               value.alignment_bytes, " bytes, which is not a power of two");
    }
    HALYARD_RETURN_IF_ERROR(value.is_alias() ? ResolveAlias(index) : ResolveRoot(index));
    if (value.kind == Kind::kTie) HALYARD_RETURN_IF_ERROR(ResolveTie(index));
    if (value.first_use < value.defined) {
      return internal::Invalid("the value ", names_.Quote(index), " is used at step ",
                               value.first_use, ", before its definition at step ", value.defined);
    }
    value.last_use = std::max(value.last_use, value.defined);
    Value& root = values_[value.root];
    root.live_until = std::max(root.live_until, value.last_use);
    states_[index] = VisitState::kResolved;
    return absl::OkStatus();
  }

  // Bounding the sum here is what keeps every later offset from overflowing.
  absl::Status ResolveRoot(uint32_t index) {
    Value& value = values_[index];
    value.root = index;
    value.writer = index;
    if (value.size_bytes > remaining_bytes_) {
      return internal::OutOfRange("the value ", names_.Quote(index), " has ", value.size_bytes,
                                  " bytes, which overflows a plan's total of ", kMaxPlanBytes);
    }
    remaining_bytes_ -= value.size_bytes;
    return ReservePadding(index);
  }

  absl::Status ReservePadding(uint32_t index) {
    const uint64_t alignment_bytes = values_[index].alignment_bytes;
    if (alignment_bytes > remaining_bytes_) {
      return internal::OutOfRange("the value ", names_.Quote(index), " has an alignment of ",
                                  alignment_bytes, " bytes, which overflows a plan's total of ",
                                  kMaxPlanBytes);
    }
    remaining_bytes_ -= alignment_bytes;
    return absl::OkStatus();
  }

  absl::Status ResolveAlias(uint32_t index) {
    Value& value = values_[index];
    const Value& source = values_[value.source];
    if (value.size_bytes == kToEnd) {
      value.size_bytes = source.size_bytes - std::min(value.offset_bytes, source.size_bytes);
    }
    if (value.offset_bytes > source.size_bytes ||
        value.size_bytes > source.size_bytes - value.offset_bytes) {
      return internal::OutOfRange("the value ", names_.Quote(index), ", of ", value.size_bytes,
                                  " bytes at offset ", value.offset_bytes,
                                  ", is outside its source ", names_.Quote(value.source), " of ",
                                  source.size_bytes, " bytes");
    }
    value.root = source.root;
    value.writer = source.writer;
    value.offset_bytes += source.offset_bytes;
    if (value.kind == Kind::kView) value.defined = source.defined;

    if (value.offset_bytes % value.alignment_bytes != 0) {
      return internal::Invalid("the value ", names_.Quote(index), " needs an alignment of ",
                               value.alignment_bytes, " bytes, but lies at offset ",
                               value.offset_bytes, " of ", names_.Quote(value.root));
    }
    Value& root = values_[value.root];
    if (value.alignment_bytes <= root.alignment_bytes) return absl::OkStatus();
    root.alignment_bytes = value.alignment_bytes;
    return ReservePadding(index);
  }

  absl::Status ResolveTie(uint32_t index) {
    Value& value = values_[index];
    Value& operand = values_[value.source];
    if (value.defined < operand.defined) {
      return internal::Invalid("the value ", names_.Quote(index), " uses ",
                               names_.Quote(value.source), " at step ", value.defined,
                               ", before its definition at step ", operand.defined);
    }
    operand.last_use = std::max(operand.last_use, value.defined);
    if (!value.overwrites()) return absl::OkStatus();

    if (const Value& root = values_[value.root]; root.read_only) {
      return internal::Invalid("the value ", names_.Quote(index), " is a write tied to the ",
                               root.kind == Kind::kConstant ? "constant " : "read-only value ",
                               names_.Quote(value.root));
    }
    if (value.defined == values_[operand.writer].defined) {
      return internal::Invalid("the value ", names_.Quote(index), " overwrites ",
                               names_.Quote(operand.writer), " at step ", value.defined,
                               ", the very step that writes it");
    }
    value.writer = index;
    return absl::OkStatus();
  }

  const Names& names_;
  std::vector<Value>& values_;
  std::vector<VisitState> states_;
  std::vector<uint32_t> worklist_;
  uint64_t remaining_bytes_ = kMaxPlanBytes;
};

}  // namespace

absl::Status Resolve(Graph& graph) { return Resolver(graph).Run(); }

}  // namespace halyard::internal::plan
