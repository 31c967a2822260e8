// Instructions in which the threads of a warp meet.

#include <algorithm>
#include <bit>
#include <functional>

#include "tools/sim/cuda/ptx/instructions/form.h"
#include "tools/sim/cuda/ptx/workgroup.h"

namespace halyard::sim::cuda::ptx {
namespace {

// Brings the operand at `Offer` to the threads that the operand at `Mask` names.
template <Collective Finish, size_t Offer, size_t Mask>
const Instruction* Join(Thread& thread, const Instruction& in) {
  const uint64_t offer = Extend(thread[in.slots[Offer]], in.type);
  return thread.workgroup->JoinWarp(thread, in, thread[in.slots[Mask]], offer, Finish);
}

void Synchronize(Thread& /*thread*/, const Instruction& /*in*/, const Lanes& /*lanes*/) {}

// Threads never run in step here, which PTX allows.
const Instruction* ActiveMask(Thread& thread, const Instruction& in) {
  thread[in.slots[0]] = 1U << thread.lane();
  return &in + 1;
}

enum class Route { kUp, kDown, kButterfly, kIndex };

template <Route Kind>
void Exchange(Thread& thread, const Instruction& in, const Lanes& lanes) {
  const auto lane = static_cast<int>(thread.lane());
  const auto b = static_cast<int>(thread[in.slots[3]] & 31);
  const auto clamp = static_cast<int>(thread[in.slots[4]] & 31);
  const auto segment = static_cast<int>(thread[in.slots[4]] >> 8 & 31);
  const int bound = (lane & segment) | (clamp & ~segment);
  int source = (lane & segment) | (b & ~segment);
  if constexpr (Kind == Route::kUp) source = lane - b;
  if constexpr (Kind == Route::kDown) source = lane + b;
  if constexpr (Kind == Route::kButterfly) source = lane ^ b;
  const bool in_range = Kind == Route::kUp ? source >= bound : source <= bound;
  if (!in_range) source = lane;
  thread[in.slots[0]] = (lanes.mask >> source & 1) != 0 ? lanes.offers[source] : kPoison;
  thread[in.slots[1]] = in_range;
}

uint32_t Offering(const Lanes& lanes, uint64_t value) {
  uint32_t mask = 0;
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    if ((lanes.mask >> lane & 1) != 0 && lanes.offers[lane] == value) mask |= 1U << lane;
  }
  return mask;
}

uint64_t Ballot(uint32_t ayes, uint32_t /*members*/) { return ayes; }
uint64_t All(uint32_t ayes, uint32_t members) { return ayes == members; }
uint64_t Any(uint32_t ayes, uint32_t /*members*/) { return ayes != 0; }
uint64_t Unanimous(uint32_t ayes, uint32_t members) { return ayes == 0 || ayes == members; }

template <auto Decide>
void CountVotes(Thread& thread, const Instruction& in, const Lanes& lanes) {
  thread[in.slots[0]] = Decide(Offering(lanes, 1), lanes.mask);
}

template <auto Decide>
const Instruction* Vote(Thread& thread, const Instruction& in) {
  const uint64_t vote = thread[in.slots[1]] & 1;
  return thread.workgroup->JoinWarp(thread, in, thread[in.slots[2]], vote, CountVotes<Decide>);
}

void MatchAny(Thread& thread, const Instruction& in, const Lanes& lanes) {
  thread[in.slots[0]] = Offering(lanes, lanes.offers[thread.lane()]);
}

void MatchAll(Thread& thread, const Instruction& in, const Lanes& lanes) {
  const bool same = Offering(lanes, lanes.offers[thread.lane()]) == lanes.mask;
  thread[in.slots[0]] = same ? lanes.mask : 0;
  thread[in.slots[1]] = same;
}

template <auto Combine>
void Fold(Thread& thread, const Instruction& in, const Lanes& lanes) {
  auto total = static_cast<int64_t>(lanes.offers[std::countr_zero(lanes.mask)]);
  for (uint32_t rest = lanes.mask & (lanes.mask - 1); rest != 0; rest &= rest - 1) {
    total = Combine(total, static_cast<int64_t>(lanes.offers[std::countr_zero(rest)]));
  }
  thread[in.slots[0]] = total;
}

int64_t Sum(int64_t a, int64_t b) { return a + b; }
int64_t Least(int64_t a, int64_t b) { return std::min(a, b); }
int64_t Greatest(int64_t a, int64_t b) { return std::max(a, b); }
int64_t And(int64_t a, int64_t b) { return a & b; }
int64_t Or(int64_t a, int64_t b) { return a | b; }
int64_t Xor(int64_t a, int64_t b) { return a ^ b; }

// The elected thread is the highest, since a kernel may not assume which it is.
void Elect(Thread& thread, const Instruction& in, const Lanes& lanes) {
  const uint32_t leader = std::bit_width(lanes.mask) - 1U;
  thread[in.slots[0]] = leader;
  thread[in.slots[1]] = thread.lane() == leader;
}

constexpr Form kForms[] = {
    {"bar.warp.sync", kUntyped, "a", Join<Synchronize, 0, 0>},
    {"activemask", kB32, "d", ActiveMask},
    {"shfl.sync.up", kB32, "Daaaa", Join<Exchange<Route::kUp>, 2, 5>},
    {"shfl.sync.down", kB32, "Daaaa", Join<Exchange<Route::kDown>, 2, 5>},
    {"shfl.sync.bfly", kB32, "Daaaa", Join<Exchange<Route::kButterfly>, 2, 5>},
    {"shfl.sync.idx", kB32, "Daaaa", Join<Exchange<Route::kIndex>, 2, 5>},
    {"vote.sync.ballot", kB32, "daa", Vote<Ballot>},
    {"vote.sync.all", kPred, "daa", Vote<All>},
    {"vote.sync.any", kPred, "daa", Vote<Any>},
    {"vote.sync.uni", kPred, "daa", Vote<Unanimous>},
    {"match.any.sync", kB32 | kB64, "daa", Join<MatchAny, 1, 2>},
    {"match.all.sync", kB32 | kB64, "Daa", Join<MatchAll, 2, 3>},
    {"elect.sync", kUntyped, "Da", Join<Elect, 2, 2>},
    {"redux.sync.add", kInt32, "daa", Join<Fold<Sum>, 1, 2>},
    {"redux.sync.min", kInt32, "daa", Join<Fold<Least>, 1, 2>},
    {"redux.sync.max", kInt32, "daa", Join<Fold<Greatest>, 1, 2>},
    {"redux.sync.and", kB32, "daa", Join<Fold<And>, 1, 2>},
    {"redux.sync.or", kB32, "daa", Join<Fold<Or>, 1, 2>},
    {"redux.sync.xor", kB32, "daa", Join<Fold<Xor>, 1, 2>},
};

}  // namespace

std::span<const Form> WarpForms() { return kForms; }

}  // namespace halyard::sim::cuda::ptx
