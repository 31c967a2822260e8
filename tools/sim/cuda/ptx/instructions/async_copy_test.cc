#include <cstdint>
#include <string>

#include "gmock/gmock.h"
#include "tools/sim/cuda/error.h"
#include "tools/sim/cuda/testing/fixture.h"

namespace halyard::sim::cuda::ptx {
namespace {

constexpr uint64_t kFirst = 0x0807'0605'0403'0201;
constexpr uint64_t kSecond = 0x100f'0e0d'0c0b'0a09;

class CpAsyncTest : public SimTest {
 protected:
  // Runs `body` with %in at the bytes 1 to 16, 32 bytes of 0x11 in `s`, and %p1 true and %p2 false.
  CUresult Run(const std::string& body, const char* target = "sm_80") {
    const std::string text = KernelWith(R"(
        .shared .align 16 .b8 s[32]; mov.u64 %d1, 0x1111111111111111;
        st.shared.v2.u64 [s], {%d1, %d1}; st.shared.v2.u64 [s+16], {%d1, %d1};
        setp.eq.u32 %p1, 0, 0; setp.ne.u32 %p2, 0, 0;)" +
                                            body,
                                        "", target);
    Ok(Launch(Find(Load(text)), {}, result_, Upload<uint64_t>({kFirst, kSecond})));
    return cuCtxSynchronize();
  }

  // The eight bytes at `s + offset` after `body`.
  uint64_t After(const std::string& body, int offset = 0) {
    Ok(Run(Text(body, "ld.shared.u64 %d0, [s+", offset, "];")));
    return Download(result_)[0];
  }

  uint64_t Copied(const std::string& form, int offset = 0) {
    return After("cp.async." + form + "; cp.async.wait_all;", offset);
  }

  CUdeviceptr result_ = Allocate(8);
};

TEST_F(CpAsyncTest, CopiesEachSizeWithAnyHint) {
  EXPECT_EQ(Copied("ca.shared.global [s+4], [%in+8], 4"), 0x0c0b'0a09'1111'1111);
  EXPECT_EQ(Copied("ca.shared::cta.global [s], [%in+8], 8"), kSecond);
  EXPECT_EQ(Copied("ca.shared.global [s], [%in], 16", 8), kSecond);
  EXPECT_EQ(Copied("cg.shared.global.L2::128B [s], [%in], 16", 8), kSecond);
  EXPECT_EQ(Copied("cg.shared.global.L2::cache_hint [s], [%in], 16, %d1"), kFirst);
}

TEST_F(CpAsyncTest, FillsWhatItDoesNotReadWithZeros) {
  EXPECT_EQ(Copied("ca.shared.global [s], [%in], 4, 3"), 0x1111'1111'0003'0201);
  EXPECT_EQ(Copied("cg.shared.global [s], [%in], 16, 9", 8), 9);
  EXPECT_EQ(Copied("cg.shared.global [s], [%in+4096], 16, 0"), 0);
  EXPECT_EQ(Copied("ca.shared.global.L2::cache_hint [s], [%in], 8, 1, %d1"), 1);
}

TEST_F(CpAsyncTest, PredicateSaysWhetherToIgnoreTheSource) {
  EXPECT_EQ(Copied("ca.shared.global [s], [%in+4096], 8, %p1"), 0);
  EXPECT_EQ(Copied("ca.shared.global [s], [%in], 8, %p2"), kFirst);
  EXPECT_EQ(Copied("cg.shared.global.L2::cache_hint [s], [%in], 16, %p1, %d1"), 0);
}

TEST_F(CpAsyncTest, DestinationIsSpoiledUntilItsGroupIsWaitedFor) {
  const std::string start = "cp.async.ca.shared.global [s], [%in], 8;";
  const std::string commit = "cp.async.commit_group;";
  EXPECT_EQ(After(start + commit + "bar.sync 0; membar.gl;"), kPoison);
  EXPECT_EQ(After(start + "cp.async.wait_group 0;"), kPoison);
  EXPECT_EQ(After(start + commit + "cp.async.wait_group 1;"), kPoison);
  EXPECT_EQ(After(start + commit + "cp.async.wait_group 0;"), kFirst);
  EXPECT_EQ(After(start + commit + commit + "cp.async.wait_group 1;"), kFirst);
}

TEST_F(CpAsyncTest, FaultsOnAMisalignedSource) {
  EXPECT_EQ(Run("cp.async.ca.shared.global [s], [%in+4], 8;"), CUDA_ERROR_MISALIGNED_ADDRESS);
}

TEST_F(CpAsyncTest, FaultsOnAMisalignedDestination) {
  EXPECT_EQ(Run("cp.async.cg.shared.global [s+8], [%in], 16;"), CUDA_ERROR_MISALIGNED_ADDRESS);
}

TEST_F(CpAsyncTest, FaultsPastTheSourcesAllocation) {
  EXPECT_EQ(Run("cp.async.ca.shared.global [s], [%in+16], 4, 1;"), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(CpAsyncTest, FaultsOnReadingMoreThanItWrites) {
  EXPECT_EQ(Run("cp.async.ca.shared.global [s], [%in], 4, 5;"), CUDA_ERROR_ILLEGAL_INSTRUCTION);
}

TEST_F(CpAsyncTest, FaultsOnANarrowCopyPastTheL1Cache) {
  EXPECT_EQ(Run("cp.async.cg.shared.global [s], [%in], 8;"), CUDA_ERROR_ILLEGAL_INSTRUCTION);
}

TEST_F(CpAsyncTest, DoesNotLoadInPtxForAnOlderTarget) {
  EXPECT_THAT([&] { Run("cp.async.ca.shared.global [s], [%in], 4;", "sm_75"); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("requires .target sm_80")));
}

}  // namespace
}  // namespace halyard::sim::cuda::ptx
