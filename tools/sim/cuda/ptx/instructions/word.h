// Loads and stores of a size that is known only at run time.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_INSTRUCTIONS_WORD_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_INSTRUCTIONS_WORD_H_

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace halyard::sim::cuda::ptx {

// Calls `function` with a zero of the unsigned type that has `size` bytes.
template <typename Function>
auto WithWord(uint32_t size, Function function) {
  if (size == 4) return function(uint32_t{0});
  if (size == 8) return function(uint64_t{0});
  return size == 2 ? function(uint16_t{0}) : function(uint8_t{0});
}

// An `ordered` access is atomic, since the host or another card may be using the same memory.
inline uint64_t LoadWord(const std::byte* from, uint32_t size, bool ordered = false) {
  return WithWord(size, [&]<typename T>(T word) -> uint64_t {
    if (ordered) return __atomic_load_n(reinterpret_cast<const T*>(from), __ATOMIC_ACQUIRE);
    std::memcpy(&word, from, sizeof(word));
    return word;
  });
}

inline void StoreWord(std::byte* to, uint32_t size, uint64_t value, bool ordered = false) {
  WithWord(size, [&]<typename T>(T word) {
    word = static_cast<T>(value);
    if (ordered) return __atomic_store_n(reinterpret_cast<T*>(to), word, __ATOMIC_RELEASE);
    std::memcpy(to, &word, sizeof(word));
  });
}

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_INSTRUCTIONS_WORD_H_
