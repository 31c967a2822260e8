// The functions whose results in the interpreter are compared with the host's.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_TESTING_NAMES_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_TESTING_NAMES_H_

#include "tools/sim/testing/functions.h"

// clang-format off
#define SIM_OPERATIONS(X) \
  SIM_FUNCTIONS(X)        \
  X(Orders)               \
  X(Counts)               \
  X(Fields)               \
  X(Products)             \
  X(Pairs)                \
  X(Halves)               \
  X(Floats)               \
  X(Doubles)              \
  X(RealPairs)            \
  X(Mixtures)             \
  X(Quotients)            \
  X(WidthsInScratch)      \
  X(Elements)
// clang-format on

#define SIM_DECLARE(name) extern "C" uint64_t name##OnHost(uint64_t a, uint64_t b);
SIM_OPERATIONS(SIM_DECLARE)
#undef SIM_DECLARE

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_TESTING_NAMES_H_
