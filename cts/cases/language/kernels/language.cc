// A kernel for each part of C++ that some target has to imitate. Most run as one workgroup of 8.

#include <halyard/kernel.h>

#include <cstring>

#include "kernels/shared.h"

namespace hk = halyard::kernel;
namespace language = halyard::cts::language;

namespace {

uint32_t Private() { return 1; }

template <typename T, uint32_t N>
class Stack {
 public:
  void Push(T value) { values_[size_++] = value; }

  template <typename Combine>
  T Fold(T total, Combine combine) {
    while (size_ > 0) total = combine(total, values_[--size_]);
    return total;
  }

 private:
  T values_[N] = {};
  uint32_t size_ = 0;
};

template <typename T>
T JoinDigits(uint32_t count) {
  Stack<T, 8> stack;
  for (uint32_t digit = 1; digit <= count; ++digit) stack.Push(static_cast<T>(digit));
  return stack.Fold(T{0},
                    [](auto total, auto digit) { return static_cast<T>(10 * total + digit); });
}

class CountOnExit {
 public:
  explicit CountOnExit(uint32_t* counter) : counter_(counter) {}
  ~CountOnExit() { ++*counter_; }

 private:
  uint32_t* counter_;
};

__attribute__((noinline)) language::Shape Brighten(language::Shape shape, uint32_t channel) {
  ++shape.colour.channels[channel];
  return shape;
}

struct CrcTable {
  uint32_t words[256];
};

constexpr CrcTable kCrc = [] {
  CrcTable table = {};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t word = byte;
    for (int bit = 0; bit < 8; ++bit) word = word >> 1 ^ (word % 2 == 1 ? 0xEDB8'8320 : 0);
    table.words[byte] = word;
  }
  return table;
}();

constexpr const char* kNumerals[] = {"zero", "one", "two", nullptr};
// Clang cannot write PTX for a table that points into itself.
constexpr language::Node kLastNode = {nullptr, 20};
constexpr language::Node kMiddleNode = {&kLastNode, 300};
constexpr language::Node kNodes[] = {{&kMiddleNode, 1}, {nullptr, 20}, {&kLastNode, 300}};

}  // namespace

HALYARD_GLOBAL int8_t steps[3] = {-1, 2, -3};
HALYARD_GLOBAL language::Settings settings = {7, -300, 1.5F, 0x0123'4567'89AB'CDEF};
HALYARD_GLOBAL uint32_t ring[4] = {10, 20, 30, 40};
HALYARD_GLOBAL uint32_t* ring_cursor = &ring[1];
extern uint32_t divisions;

// Invocation i joins the digits from i down to 1, in three types.
HALYARD_KERNEL(join_digits, uint32_t* to) {
  const uint32_t i = hk::LocalId().x;
  to[3 * i] = JoinDigits<uint8_t>(i);
  to[3 * i + 1] = JoinDigits<uint64_t>(i);
  to[3 * i + 2] = static_cast<uint32_t>(JoinDigits<float>(i));
}

// Replaces each number with its least factors above 1, or with 0. It also counts the rows that it
// has left, by whichever way.
HALYARD_KERNEL(factorize, uint32_t* numbers, uint32_t* rows) {
  const uint32_t i = hk::LocalId().x;
  const uint32_t number = numbers[i];
  uint32_t found = 0;
  for (uint32_t a = 2; a < 10; ++a) {
    const CountOnExit count(&rows[i]);
    if (number == 0) return;
    if (a == 4) continue;
    for (uint32_t b = a;; ++b) {
      if (a * b > number) break;
      found = 100 * a + b;
      if (a * b == number) goto done;
    }
  }
  found = 0;
done:
  numbers[i] = found;
}

// Spells out the path of each invocation through a loop that has three entries.
HALYARD_KERNEL(enter_loop, uint32_t* to) {
  const uint32_t i = hk::LocalId().x;
  uint32_t path = 0;
  uint32_t rounds = i / 3;
  switch (i % 3) {
    do {
      case 0:
        path = 10 * path + 1;
        [[fallthrough]];
      case 1:
        path = 10 * path + 2;
        [[fallthrough]];
      default:
        path = 10 * path + 3;
    } while (rounds-- > 0);
  }
  to[i] = path;
}

// Each invocation writes one byte of workgroup memory, and reads four at its own offset.
HALYARD_KERNEL(pun_shared, uint32_t* to) {
  HALYARD_SHARED uint64_t longs[2];
  uint64_t* words = longs;
  const uint32_t i = hk::LocalId().x;
  if (i < 2) words[i] = 0x8877'6655'4433'2211;
  hk::Barrier();
  reinterpret_cast<uint8_t*>(words)[2 * i] = i;
  hk::Barrier();
  std::memcpy(&to[i], reinterpret_cast<uint8_t*>(words) + i, 4);
}

// Each invocation overwrites as many bytes of two floats as its number, and reads them as words.
HALYARD_KERNEL(pun_local, uint32_t* to, const uint8_t* bytes) {
  const uint32_t i = hk::LocalId().x;
  float floats[2] = {1, -2};
  std::memcpy(floats, bytes + 1, i);
  std::memcpy(&to[2 * i], floats, sizeof(floats));
}

// Each invocation adds to a word in another kind of memory, through one pointer.
HALYARD_KERNEL(mix_pointers, uint32_t* to, uint32_t* buffer, uint32_t* absent) {
  HALYARD_SHARED uint32_t shared;
  uint32_t local = 1;
  uint32_t* places[] = {&local, buffer, &shared, hk::DynamicShared<uint32_t>(), ring, absent};
  const uint32_t i = hk::LocalId().x;
  if (i == 0) {
    *places[2] = 3;
    *places[3] = 4;
  }
  hk::Barrier();
  // An address keeps its meaning as an integer.
  volatile uintptr_t address = reinterpret_cast<uintptr_t>(places[i]);
  uint32_t* place = reinterpret_cast<uint32_t*>(address);  // NOLINT(performance-no-int-to-ptr)
  if (place != nullptr) *place += 100 * (i + 1);
  hk::Barrier();
  const uint32_t* next = i == 5 ? &kCrc.words[128] : i == 4 ? &local : places[i + 1];
  to[i] = *next;
  to[6 + i] = local + (place == buffer ? 1000 : 0);
}

// Each invocation changes its own copies of the arguments.
HALYARD_KERNEL(change_structs, int32_t* to, language::Colour colour, language::Shape shape) {
  const uint32_t i = hk::LocalId().x;
  shape.corners[i] *= -2;
  shape.depth -= static_cast<int32_t>(i);
  colour.channels[i] = 0;
  const language::Shape brighter = Brighten(shape, i);
  to += 5 * i;
  to[0] = brighter.corners[0] + brighter.corners[1] + brighter.corners[2] + brighter.corners[4];
  to[1] = colour.channels[0] + colour.channels[1] + colour.channels[2];
  to[2] = 100 * brighter.colour.channels[i] + shape.colour.channels[i];
  to[3] = brighter.depth * static_cast<int32_t>(brighter.layer);
  to[4] = static_cast<int32_t>(brighter.weight * 4);
}

HALYARD_KERNEL(use_globals, int32_t* to, uint32_t step) {
  to[0] = steps[step] * settings.mode + settings.bias;
  to[1] = static_cast<int32_t>(settings.scale * 2) + static_cast<int32_t>(settings.mask >> 56);
  to[2] = static_cast<int32_t>(*ring_cursor);
  *ring_cursor++ = 0;
  ++steps[step];
}

HALYARD_KERNEL(checksum, uint32_t* to, const uint8_t* bytes, uint32_t count) {
  uint32_t crc = ~0U;
  for (uint32_t i = 0; i < count; ++i) crc = kCrc.words[(crc ^ bytes[i]) % 256] ^ crc >> 8;
  *to = ~crc;
}

// Four invocations copy a string each, and sum a list.
HALYARD_KERNEL(follow_tables, char* text, uint32_t* sums) {
  const uint32_t i = hk::LocalId().x;
  text += 4 * i;
  for (const char* letter = kNumerals[i]; letter != nullptr && *letter != 0;) *text++ = *letter++;
  for (const language::Node* node = &kNodes[i % 3]; node != nullptr; node = node->next) {
    sums[i] += node->value;
  }
}

// The compiler's own atomics, on a buffer and on workgroup memory. Each invocation marks the slot
// of the ticket that it draws.
HALYARD_KERNEL(tally, language::Tallies* tallies, uint32_t* slots) {
  HALYARD_SHARED uint32_t next_ticket;
  const uint32_t i = hk::GlobalId().x;
  if (hk::LocalId().x == 0) next_ticket = i;
  hk::Barrier();
  ++slots[__atomic_fetch_add(&next_ticket, 1, __ATOMIC_RELAXED)];
  __atomic_fetch_add(&tallies->wide_sum, 0xFFFF'FFFFULL, __ATOMIC_RELAXED);
  __atomic_fetch_or(&tallies->any, 1U << i, __ATOMIC_RELAXED);
  __atomic_fetch_and(&tallies->all, ~(2U << i), __ATOMIC_RELAXED);
  __atomic_fetch_xor(&tallies->parity, 3U << i, __ATOMIC_RELAXED);
  __atomic_fetch_sub(&tallies->remaining, i, __ATOMIC_RELAXED);
}

HALYARD_KERNEL(call_elsewhere, uint32_t* to, uint32_t dividend, uint32_t divisor) {
  HALYARD_SHARED uint32_t shared;
  const language::Division division = language::Divide(dividend, divisor);
  uint32_t local = 1;
  shared = 2;
  language::AddTo(&local, division.quotient);
  language::AddTo(&shared, division.remainder);
  language::AddTo(&to[0], local);
  to[1] = shared;
  to[2] = language::kSquares[division.remainder];
  to[3] = divisions;
  to[4] = Private();
}

HALYARD_KERNEL(take_pointers, const uint8_t* bytes, uint16_t* halves, const double* doubles,
               hk::Wide<float, 4>* vectors, const void* unknown) {
  *halves = *bytes + static_cast<uint16_t>(*doubles) + *static_cast<const uint8_t*>(unknown);
  *vectors = {{1, 2, 3, 4}};
}
