// A small cache that tells cheaply whether a key was seen recently.

#ifndef HAL_CORE_BASE_RECENT_SET_H_
#define HAL_CORE_BASE_RECENT_SET_H_

#include <array>
#include <cstdint>
#include <utility>

namespace halyard::internal {

// The set may forget any key, and initially holds the default key. It is two-way associative, since
// two alternating keys with the same bucket would otherwise always evict each other.
template <typename Key>
class RecentSet {
 public:
  // Adds `key`, and returns false if it was already present.
  bool Insert(const Key& key, uint64_t hash) {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    auto& [newer, older] = buckets_[hash * kGoldenRatio >> (64 - kBucketBits)];
    if (newer == key || older == key) [[likely]] {
      return false;
    }
    older = std::exchange(newer, key);
    return true;
  }

  void Clear() { buckets_.fill({}); }

 private:
  static constexpr int kBucketBits = 4;

  std::array<std::array<Key, 2>, 1 << kBucketBits> buckets_ = {};
};

}  // namespace halyard::internal

#endif  // HAL_CORE_BASE_RECENT_SET_H_
