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
#elif defined(THREAD)
uint32_t Step(uint32_t zero) {
  std::thread([&zero] { zero += THREAD; }).join();
  return zero;
}
#else
uint32_t Step(uint32_t /*zero*/) { return STEP; }
#endif
