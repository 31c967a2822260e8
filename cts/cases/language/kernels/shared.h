// What the two sources of kernels share with each other and with the cases. Freestanding.

#ifndef CTS_CASES_LANGUAGE_KERNELS_SHARED_H_
#define CTS_CASES_LANGUAGE_KERNELS_SHARED_H_

#include <cstdint>

namespace halyard::cts::language {

// Narrower than a word, and of an odd size.
struct Colour {
  uint8_t channels[3];
};

struct Shape {
  int16_t corners[5];
  Colour colour;
  uint32_t layer : 5;
  int32_t depth : 11;
  double weight;
};

struct Settings {
  uint8_t mode;
  int16_t bias;
  float scale;
  uint64_t mask;
};

struct Tallies {
  uint64_t wide_sum;
  uint32_t any, all, parity, remaining;
};

struct Node {
  const Node* next;
  uint32_t value;
};

struct Division {
  uint32_t quotient, remainder;
};

// These are defined in elsewhere.cc.
Division Divide(uint32_t dividend, uint32_t divisor);
void AddTo(uint32_t* word, uint32_t amount);
extern const uint16_t kSquares[8];

}  // namespace halyard::cts::language

#endif  // CTS_CASES_LANGUAGE_KERNELS_SHARED_H_
