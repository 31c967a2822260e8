// Seeded orders.

#ifndef HALYARD_TOOLS_SIM_RANDOM_H_
#define HALYARD_TOOLS_SIM_RANDOM_H_

#include <cstdint>
#include <numeric>
#include <random>

namespace halyard::sim {

// Small enough to make one for each launch.
using Random = std::minstd_rand;

// Gives each number below `count` once, in a scattered order and without storing them.
class Shuffle {
 public:
  Shuffle() = default;
  Shuffle(uint64_t count, Random& random)
      : count_(count), left_(count), next_(random() % count), stride_(random() % count) {
    while (std::gcd(stride_, count_) != 1) ++stride_;
  }

  bool empty() const { return left_ == 0; }

  uint64_t Take() {
    --left_;
    next_ += stride_;
    if (next_ >= count_) next_ -= count_;
    return next_;
  }

 private:
  uint64_t count_ = 0;
  uint64_t left_ = 0;
  uint64_t next_ = 0;
  uint64_t stride_ = 0;
};

}  // namespace halyard::sim

#endif  // HALYARD_TOOLS_SIM_RANDOM_H_
