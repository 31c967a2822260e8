// Kernels whose loops pass the limit of older versions of lavapipe.

#include <string>

#include "drivers/vulkan/testing/fixture.h"

namespace halyard::vulkan {
namespace {

// The last workgroup counts the iterations of two nested loops, in a way that no compiler can skip.
constexpr char kCountIterations[] = R"(
    layout(local_size_x = 4) in;
    layout(binding = 0) buffer Words { uint outer; uint inner; uint total; };
    void main() {
      if (gl_WorkGroupID.x != 2) return;
      uint count = 0;
      for (uint i = 0; i < outer; ++i) {
        for (uint j = 0; j < inner; ++j) count += (j ^ count) == 0xfffffff ? 2 : 1;
        barrier();
      }
      if (gl_LocalInvocationIndex == 3) total = count;
    })";

class LoopCheckTest : public VulkanTest {
 protected:
  absl::StatusOr<uint32_t> Count(const Image& module, uint32_t outer, uint32_t inner) {
    const Buffer words = Make({outer, inner, 0});
    Must(queue_.Dispatch(Load(module), {.workgroups = {3}}, {words}));
    if (absl::Status status = queue_.Finish(); !status.ok()) return status;
    return Read(words).back();
  }
};

TEST_F(LoopCheckTest, LoopsWithinTheLimitRunInEveryVersionOfSpirv) {
  Open();
  for (const char* flags : {"--target-spv=spv1.0", "-O", "--target-env=vulkan1.3"}) {
    EXPECT_EQ(Must(Count(Compile(kCountIterations, flags), 2, 32'000)), 64'000) << flags;
  }
}

TEST_F(LoopCheckTest, LongerLoopsGiveTheRightResultOrAnError) {
  const Image module = Compile(kCountIterations);
  for (const auto& [outer, inner] : {std::pair(1u, 65'536u), {300, 300}, {100'000, 1}}) {
    queue_ = {};
    device_ = {};
    Open();
    const absl::StatusOr<uint32_t> count = Count(module, outer, inner);
    if (count.ok()) {
      EXPECT_EQ(*count, outer * inner);
    } else {
      EXPECT_THAT(count.status(), IsError(kDataLoss, "65,535 iterations"));
    }
  }
}

}  // namespace
}  // namespace halyard::vulkan
