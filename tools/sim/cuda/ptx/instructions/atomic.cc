// Atomic updates of memory.

#include <cmath>

#include "tools/sim/cuda/ptx/instructions/form.h"
#include "tools/sim/cuda/ptx/instructions/word.h"

namespace halyard::sim::cuda::ptx {
namespace {

// What an update is computed from. `old` and `b` are extended from their type.
struct Update {
  Type type;
  uint64_t old;
  uint64_t b;
  uint64_t c;
};

uint64_t And(Update u) { return u.old & u.b; }
uint64_t Or(Update u) { return u.old | u.b; }
uint64_t Xor(Update u) { return u.old ^ u.b; }
uint64_t Exchange(Update u) { return u.b; }
uint64_t Swap(Update u) { return u.old == u.b ? u.c : u.old; }
uint64_t Add(Update u) { return u.old + u.b; }
uint64_t Increment(Update u) { return u.old >= u.b ? 0 : u.old + 1; }
uint64_t Decrement(Update u) { return u.old == 0 || u.old > u.b ? u.b : u.old - 1; }
uint64_t Minimum(Update u) { return ValueOf(u.old, u.type) < ValueOf(u.b, u.type) ? u.old : u.b; }
uint64_t Maximum(Update u) { return ValueOf(u.old, u.type) > ValueOf(u.b, u.type) ? u.old : u.b; }

double Sum(double a, double b) { return a + b; }
double Least(double a, double b) {
  return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
}
double Greatest(double a, double b) { return -Least(-a, -b); }

// Single precision flushes subnormals.
template <double (*Combine)(double, double)>
uint64_t Real(Update u) {
  const Type type = ElementOf(u.type);
  const bool flush = type == Type::kF32;
  const auto element = [&](int shift) {
    const double old = Widen(u.old >> shift, type, flush);
    const uint64_t bits = Narrow(Combine(old, Widen(u.b >> shift, type, flush)), type);
    return (flush ? Flush(bits, type) : bits) << shift;
  };
  return IsPair(u.type) ? element(0) | element(16) : element(0);
}

// Gives the old value.
template <uint64_t (*Function)(Update)>
uint64_t Apply(std::byte* bytes, Type type, uint64_t b, uint64_t c) {
  return WithWord(BytesOf(type), [&]<typename T>(T old) -> uint64_t {
    T* word = reinterpret_cast<T*>(bytes);
    old = __atomic_load_n(word, __ATOMIC_RELAXED);
    while (true) {
      const auto updated = static_cast<T>(Function({type, Extend(old, type), Extend(b, type), c}));
      if (__atomic_compare_exchange_n(word, &old, updated, true, __ATOMIC_ACQ_REL,
                                      __ATOMIC_RELAXED)) {
        return old;
      }
    }
  });
}

// `atom` has destinations before its address, and `red` has none. A vector is atomic by element.
template <uint64_t (*Function)(Update), bool Returns>
const Instruction* Modify(Thread& thread, const Instruction& in) {
  const size_t address = Returns ? in.count : 0;
  const uint32_t size = BytesOf(in.type);
  std::byte* bytes =
      thread.Access(in.space, AddressOf(thread, in, address), size * in.count, in, true);
  const uint64_t c = thread[in.slots[address + 2]];
  std::array<uint64_t, 4> old = {};
  for (uint32_t i = 0; i < in.count; ++i) {
    old[i] = Apply<Function>(bytes + i * size, in.type, thread[in.slots[address + 1 + i]], c);
  }
  for (size_t i = 0; i < address; ++i) thread[in.slots[i]] = old[i];
  return &in + 1;
}

template <auto Function>
constexpr Handler kAtom = Modify<Function, /*Returns=*/true>;
template <auto Function>
constexpr Handler kRed = Modify<Function, /*Returns=*/false>;

constexpr uint32_t kUsual = kSpace | kOrder | kScope;

constexpr Form kForms[] = {
    {"atom.and", kB32 | kB64, "dma", kAtom<And>, kUsual},
    {"atom.or", kB32 | kB64, "dma", kAtom<Or>, kUsual},
    {"atom.xor", kB32 | kB64, "dma", kAtom<Xor>, kUsual},
    {"atom.exch", kB32 | kB64, "dma", kAtom<Exchange>, kUsual},
    {"atom.cas", kBits, "dmaa", kAtom<Swap>, kUsual},
    {"atom.add", kLongIntegers, "dma", kAtom<Add>, kUsual},
    {"atom.add", kF32 | kF64, "vmw", kAtom<Real<Sum>>, kUsual | kVector},
    {"atom.add.noftz", kHalves | kPairs, "vmw", kAtom<Real<Sum>>, kUsual | kVector},
    {"atom.inc", kU32, "dma", kAtom<Increment>, kUsual},
    {"atom.dec", kU32, "dma", kAtom<Decrement>, kUsual},
    {"atom.min", kLongIntegers, "dma", kAtom<Minimum>, kUsual},
    {"atom.max", kLongIntegers, "dma", kAtom<Maximum>, kUsual},
    {"atom.min.noftz", kHalves | kPairs, "vmw", kAtom<Real<Least>>, kUsual | kVector},
    {"atom.max.noftz", kHalves | kPairs, "vmw", kAtom<Real<Greatest>>, kUsual | kVector},
    {"red.and", kB32 | kB64, "ma", kRed<And>, kUsual},
    {"red.or", kB32 | kB64, "ma", kRed<Or>, kUsual},
    {"red.xor", kB32 | kB64, "ma", kRed<Xor>, kUsual},
    {"red.add", kLongIntegers, "ma", kRed<Add>, kUsual},
    {"red.add", kF32 | kF64, "mw", kRed<Real<Sum>>, kUsual | kVector},
    {"red.add.noftz", kHalves | kPairs, "mw", kRed<Real<Sum>>, kUsual | kVector},
    {"red.inc", kU32, "ma", kRed<Increment>, kUsual},
    {"red.dec", kU32, "ma", kRed<Decrement>, kUsual},
    {"red.min", kLongIntegers, "ma", kRed<Minimum>, kUsual},
    {"red.max", kLongIntegers, "ma", kRed<Maximum>, kUsual},
    {"red.min.noftz", kHalves | kPairs, "mw", kRed<Real<Least>>, kUsual | kVector},
    {"red.max.noftz", kHalves | kPairs, "mw", kRed<Real<Greatest>>, kUsual | kVector},
};

}  // namespace

std::span<const Form> AtomicForms() { return kForms; }

}  // namespace halyard::sim::cuda::ptx
