// Tells cheaply whether a key has been seen of late.

#ifndef HAL_CORE_BASE_RECENT_SET_H_
#define HAL_CORE_BASE_RECENT_SET_H_

#include <array>
#include <cstdint>
#include <utility>

namespace halyard::internal {

// It may forget any key, and starts with the default one. Each place has room for two, or two keys
// that took turns in one place would never be found.
template <typename Key>
class RecentSet {
 public:
  // True unless the key is there already.
  bool Insert(const Key& key, uint64_t hash) {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    auto& [newer, older] = places_[hash * kGoldenRatio >> (64 - kPlaceBits)];
    if (newer == key || older == key) [[likely]] {
      return false;
    }
    older = std::exchange(newer, key);
    return true;
  }

  void Clear() { places_.fill({}); }

 private:
  static constexpr int kPlaceBits = 4;

  std::array<std::array<Key, 2>, 1 << kPlaceBits> places_ = {};
};

}  // namespace halyard::internal

#endif  // HAL_CORE_BASE_RECENT_SET_H_
