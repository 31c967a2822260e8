// What NVIDIA's own tools write.

#include <cmath>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "tools/sim/cuda/error.h"
#include "tools/sim/cuda/testing/fixture.h"
#include "tools/sim/cuda/testing/math_functions.h"
#include "tools/sim/testing/functions.h"
#include "tools/sim/testing/inputs.h"

namespace halyard::sim::cuda::ptx {
namespace {

class NvccTest : public SimTest, public testing::WithParamInterface<const char*> {
 protected:
  void ExpectSameBits(const char* name, uint64_t (*function)(uint64_t, uint64_t)) {
    const std::vector<uint64_t> inputs = samples::RandomWords(4096, 21);
    const CUdeviceptr out = Allocate(8 * 2048);
    Ok(Launch(Find(module_, name), {{32}, {64}}, out, Upload(inputs)));
    const std::vector<uint64_t> results = Download(out, 2048);
    for (size_t i = 0; i < results.size(); ++i) {
      const uint64_t a = inputs[2 * i];
      const uint64_t b = inputs[2 * i + 1];
      ASSERT_EQ(results[i], function(a, b)) << name << " of " << Hex{a} << " and " << Hex{b};
    }
  }

  // The bounds allow the few units in the last place that each library may be off by.
  void ExpectClose(const char* name, double (*wide)(double), float (*narrow)(float)) {
    std::vector<double> inputs;
    for (const uint64_t word : samples::RandomWords(256, 22)) {
      inputs.push_back(static_cast<double>(samples::Stir(1, word) % 400'000) / 1000 - 199.9999);
    }
    const CUdeviceptr out = Allocate(16 * inputs.size());
    Ok(Launch(Find(module_, name), {.block = {256}}, out, Upload(inputs)));
    const std::vector<double> results = Download<double>(out, 2 * inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const double precise = wide(inputs[i]);
      const double rough = narrow(static_cast<float>(inputs[i]));
      ASSERT_NEAR(results[2 * i], precise, 2e-15 * std::abs(precise)) << name << inputs[i];
      ASSERT_NEAR(results[2 * i + 1], rough, 1e-6 * std::abs(rough)) << name << inputs[i];
    }
  }

  CUmodule module_ = Load(ReadBuilt(GetParam()));
};

TEST_P(NvccTest, PlainFunctionsGiveTheBitsThatTheHostGives) {
#define SIM_COMPARE(name) ExpectSameBits(#name, samples::name);
  SIM_FUNCTIONS(SIM_COMPARE)
}

TEST_P(NvccTest, MathLibraryAgreesWithTheHosts) {
  using namespace std;  // NOLINT(google-build-using-namespace): as in CUDA C++.
#define SIM_COMPARE_MATH(name, expression) \
  ExpectClose(#name, [](double x) { return expression; }, [](float x) { return expression; });
  SIM_MATH_FUNCTIONS(SIM_COMPARE_MATH)
}

TEST_P(NvccTest, WorkgroupReducesThroughSharedMemoryAndShuffles) {
  std::vector<int> inputs;
  for (int i = 0; i < 96; ++i) inputs.insert(inputs.end(), {i, i, 1, -1});
  const CUdeviceptr out = Allocate(16);
  Ok(Launch(Find(module_, "Reduce"), {{}, {96}, 96 * 16}, out, Upload(inputs)));
  EXPECT_THAT(Download<int>(out, 4), testing::ElementsAre(11 * 4560 - 96 * 900, 45, 5 + 48, 0));
}

TEST_P(NvccTest, HalvesAndBfloatsComputeInPairs) {
  const CUdeviceptr out = Allocate(24);
  Ok(Launch(Find(module_, "Halves"), {}, out, Upload<float>({1.5, 3})));
  EXPECT_THAT(Download<float>(out, 6), testing::ElementsAre(5.25, 10.5, -0.75, 7.5, 2, 3));
}

TEST_P(NvccTest, WmmaMultipliesInEachShapeTypeAndOrder) {
  constexpr uint32_t kVariants = 6;
  std::vector<int> in;
  for (const uint64_t word : samples::RandomWords(3 * 1024, 26)) {
    in.push_back(static_cast<int>(samples::Stir(1, word) % 11) - 5);
  }
  const CUdeviceptr out = Allocate(kVariants * 4096);
  Ok(Launch(Find(module_, "Products"), {{kVariants}, {32}, 32 << 10}, out, Upload(in)));
  const std::vector<int> results = Download<int>(out, kVariants * 1024);
  for (size_t n = 0; n < results.size(); ++n) {
    int sum = in[2048 + n % 1024];
    for (size_t k = 0; k < 32; ++k) sum += in[n % 1024 / 32 * 32 + k] * in[1024 + 32 * k + n % 32];
    ASSERT_EQ(results[n], 2 * sum) << "variant " << n / 1024 << ", element " << n % 1024;
  }
}

TEST_P(NvccTest, PrintfWritesToStandardOutput) {
  testing::internal::CaptureStdout();
  Ok(Launch(Find(module_, "Print"), {}));
  Ok(cuCtxSynchronize());
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "x -3  1.50% ffffffffffffffff\n");
}

TEST_P(NvccTest, FailedAssertionIsTheStickyError) {
  Ok(Launch(Find(module_, "Assert"), {}));
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ASSERT);
}

INSTANTIATE_TEST_SUITE_P(Builds, NvccTest, testing::Values("optimized.ptx", "debug.ptx"));

class ImageTest : public SimTest {
 protected:
  static CUresult TryToLoad(const std::string& image) {
    CUmodule module = nullptr;
    return cuModuleLoadData(&module, image.data());
  }
};

TEST_F(ImageTest, FatbinRunsItsPtxHoweverThatIsCompressed) {
  for (const char* name : {"none.fatbin", "speed.fatbin", "size.fatbin"}) {
    const CUdeviceptr out = Allocate(8);
    Ok(Launch(Find(Load(ReadBuilt(name))), {}, out));
    EXPECT_EQ(Download(out)[0], 42) << name;
  }
}

TEST_F(ImageTest, FatbinWhoseEntryPassesItsEndIsInvalid) {
  std::string image = ReadBuilt("none.fatbin");
  image[8] = static_cast<char>(image[8] ^ 1);
  image[9] = 1;
  EXPECT_EQ(TryToLoad(image), CUDA_ERROR_INVALID_IMAGE);
}

TEST_F(ImageTest, CubinForAnotherGenerationIsRefused) {
  EXPECT_EQ(TryToLoad(ReadBuilt("sm_90.cubin")), CUDA_ERROR_NO_BINARY_FOR_GPU);
}

TEST_F(ImageTest, CubinLoadsWithItsGlobalsAndCannotBeLaunched) {
  CUmodule module = Load(ReadBuilt("sm_80.cubin"));
  CUdeviceptr answer = 0;
  Ok(cuModuleGetGlobal(&answer, nullptr, module, "answer"));
  EXPECT_EQ(Download(answer)[0], 42);
  EXPECT_EQ(Launch(Find(module), {}), CUDA_ERROR_NOT_SUPPORTED);
}

}  // namespace

}  // namespace halyard::sim::cuda::ptx
