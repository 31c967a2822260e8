// A library for an object to link, or with USER that object.

#include <halyard/kernel.h>

#include <cstdint>
#include <string>
#include <thread>

uint32_t Step(uint32_t zero);

#if defined(USER)
HALYARD_KERNEL(step, uint32_t* out) { *out = Step(*out); }
#elif defined(TABLE)
// Builds with different values have the same symbols, among them some of the C++ library's.
inline constexpr uint32_t kSteps[2] = {TABLE, 0};
inline constexpr const char* kTexts[2] = {TEXT, ""};
uint32_t Step(uint32_t zero) {
  return kSteps[zero] + std::stoi(kTexts[zero] + std::to_string(zero));
}
#elif defined(COUNTER)
inline uint32_t counter = 0;
uint32_t Step(uint32_t /*zero*/) { return ++counter; }
#elif defined(FUNCTION)
inline uint32_t Function() { return FUNCTION; }
inline constexpr uint32_t (*kFunctions[2])() = {Function, nullptr};
uint32_t Step(uint32_t zero) { return kFunctions[zero](); }
#elif defined(THREAD)
uint32_t Step(uint32_t zero) {
  std::thread([&zero] { zero += THREAD; }).join();
  return zero;
}
#else
uint32_t Step(uint32_t /*zero*/) { return STEP; }
#endif
