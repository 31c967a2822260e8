// What the amdgpu driver's tests share. They run under `halyard-sim amd`, with two cards.

#ifndef HALYARD_DRIVERS_AMDGPU_TESTING_FIXTURE_H_
#define HALYARD_DRIVERS_AMDGPU_TESTING_FIXTURE_H_

#include <dlfcn.h>

#include <cstdint>
#include <map>
#include <ostream>
#include <string>
#include <vector>

// IWYU pragma: begin_exports
#include "absl/functional/function_ref.h"
#include "cts/support/fixture.h"
#include "drivers/common/testing/process.h"
#include "gmock/gmock.h"
#include "tools/sim/amdgpu/control.h"
// IWYU pragma: end_exports

// These tests are written as the suite's cases are, and so stand in its namespace.
namespace halyard::cts {

inline constexpr char kRocr[] = "libhsa-runtime64.so.1";

// The first card is a gfx90a. This one is a gfx908, which has no barrier-value packets.
inline constexpr int kPlainCard = 1;

const sim::amdgpu::Control& Simulator();

// A function of ROCr's, as another library in the process would call it.
#define HALYARD_ROCR(name) \
  reinterpret_cast<decltype(&(name))>(dlsym(dlopen(::halyard::cts::kRocr, RTLD_NOW), #name))

// As `InFreshProcess`, in which HIP does not load. Listing and `auto` would start it too.
void WithoutHip(std::map<std::string, std::string> variables, absl::FunctionRef<void()> body);

// What a card gets to do.
struct Traffic {
  uint64_t dispatches = 0;
  uint64_t barriers = 0;
  uint64_t value_barriers = 0;
  uint64_t doorbells = 0;
  uint64_t signals = 0;      // That were created.
  uint64_t allocations = 0;  // Of the host's memory or the card's.

  bool operator==(const Traffic&) const = default;
};

void PrintTo(const Traffic& traffic, std::ostream* out);

// `body` has to wait for its work.
Traffic CountTraffic(absl::FunctionRef<void()> body, int card = 0);

// The headers of the packets that `body` causes, each as its type, "waits" if it has the barrier
// bit, and the scopes of its acquire and release: "dispatch waits system agent".
std::vector<std::string> HeadersOf(absl::FunctionRef<void()> body);

// A code object that testing/tests.cmake has clang build.
Data StockFile(const std::string& name);

// Keeps a card from starting any work, which loading code is too.
class Pause {
 public:
  explicit Pause(int card = 0) : card_(card) { Simulator().pause(card, true); }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause() { Simulator().pause(card_, false); }

 private:
  const int card_;
};

}  // namespace halyard::cts

#endif  // HALYARD_DRIVERS_AMDGPU_TESTING_FIXTURE_H_
