// Cooperative matrices, for devices that take SPIR-V.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "cts/support/fixture.h"
#include "cts_matrix2_kernels.h"
#include "cts_matrix_kernels.h"

namespace halyard::cts {
namespace {

class MatrixTest : public DeviceTest {
 protected:
  using enum ElementType;
  // Every element is a whole number, so that a result is exact in any order of addition.
  using Numbers = std::vector<int32_t>;

  // A kernel on kernels/multiply.glsl, and the range of the inputs that it is given.
  struct Multiplier {
    std::string_view kernel;
    ElementType input;
    ElementType sum;
    int32_t least;
    int32_t most;
  };

  // The buffers of one dispatch, and the host's result.
  struct Product {
    Buffer result;
    Buffer a;
    Buffer b;
    Buffer c;
    Numbers expected;
  };

  static constexpr uint32_t kTiles = 3;
  static constexpr uint32_t kSteps = 2;
  // A half has every whole number up to 2,048, which the sums of 3 * 3 stay under.
  static constexpr Multiplier kHalves = {"multiply_f16_f16", kFloat16, kFloat16, -3, 3};
  static constexpr Multiplier kMixed = {"multiply_f16_f32", kFloat16, kFloat32, -100, 100};
  static constexpr Multiplier kSigned = {"multiply_i8_i32", kInt8, kInt32, -128, 127};
  static constexpr Multiplier kUnsigned = {"multiply_u8_u32", kUint8, kUint32, 0, 255};

  void SetUp() override {
    DeviceTest::SetUp();
    if (!Takes(cts_matrix_kernels())) GTEST_SKIP() << "SPIR-V is not among the targets";
    kernels_ = Must(device_.LoadExecutable(cts_matrix_kernels()));
    if (kernels_.info().kernels.size() == 1) {
      GTEST_SKIP() << "the suite was built without a glslc that has cooperative matrices";
    }
  }

  void TearDown() override {
    kernels_ = {};
    DeviceTest::TearDown();
  }

  std::vector<MatrixShape> ShapesOf(const Multiplier& multiplier) const {
    std::vector<MatrixShape> shapes = device_.info().features.matrix_shapes;
    std::erase_if(shapes, [&](const MatrixShape& shape) {
      return shape.a != multiplier.input || shape.b != multiplier.input ||
             shape.c != multiplier.sum || shape.result != multiplier.sum;
    });
    return shapes;
  }

  KernelOptions OptionsFor(const MatrixShape& shape) const {
    return {
        .constants = {{0, shape.m}, {1, shape.n}, {2, shape.k}, {3, device_.info().subgroup_size}}};
  }

  static uint32_t HalfBits(int32_t number) {
    if (number == 0) return 0;
    const uint32_t magnitude = std::abs(number);
    const uint32_t exponent = std::bit_width(magnitude) - 1;
    const uint32_t fraction = (magnitude << 10 >> exponent) & 0x3ff;
    return (number < 0 ? 0x8000 : 0) | (exponent + 15) << 10 | fraction;
  }

  static Data Encode(const Numbers& numbers, ElementType type) {
    const size_t width = type == kInt8 || type == kUint8 ? 1 : type == kFloat16 ? 2 : 4;
    Data data(numbers.size() * width);
    for (size_t i = 0; i < numbers.size(); ++i) {
      uint32_t bits = numbers[i];
      if (type == kFloat16) bits = HalfBits(numbers[i]);
      if (type == kFloat32) bits = std::bit_cast<uint32_t>(static_cast<float>(numbers[i]));
      Put(data, i * width, Repeated(bits, width, width));
    }
    return data;
  }

  Product MakeProduct(const Multiplier& multiplier, const MatrixShape& shape, uint32_t seed) {
    std::mt19937 random(seed);
    const auto draw = [&](size_t count) {
      std::uniform_int_distribution<int32_t> range(multiplier.least, multiplier.most);
      Numbers numbers(count);
      std::ranges::generate(numbers, [&] { return range(random); });
      return numbers;
    };
    const size_t m = shape.m;
    const size_t n = shape.n;
    const size_t k = shape.k;
    const Numbers a = draw(m * k * kTiles * kSteps);
    const Numbers b = draw(k * n * kTiles * kSteps);
    const Numbers c = draw(m * n * kTiles);
    Numbers expected = c;
    for (size_t pair = 0; pair < size_t{kTiles} * kSteps; ++pair) {
      for (size_t i = 0; i < m * n; ++i) {
        const int32_t* row = &a[(pair * m + i / n) * k];
        const int32_t* column = &b[(pair * n + i % n) * k];
        expected[pair / kSteps * m * n + i] += std::inner_product(row, row + k, column, 0);
      }
    }
    const Data addend = Encode(c, multiplier.sum);
    return {MakeBytes(Noise(addend.size())), MakeBytes(Encode(a, multiplier.input)),
            MakeBytes(Encode(b, multiplier.input)), MakeBytes(addend), expected};
  }

  void Multiply(const Kernel& kernel, const Product& product) {
    Must(queue_.Dispatch(kernel, {.workgroups = {kTiles}},
                         {product.result, product.a, product.b, product.c, kSteps}));
  }

  // Multiplies in each shape that the device lists for these types, directly and then by replaying
  // one command buffer on other matrices.
  void ExpectHostsProducts(const Multiplier& multiplier) {
    const std::vector<MatrixShape> shapes = ShapesOf(multiplier);
    if (shapes.empty()) GTEST_SKIP() << "the device lists no shape for " << multiplier.kernel;
    for (const MatrixShape& shape : shapes) {
      SCOPED_TRACE(absl::StrCat(shape.m, "x", shape.n, "x", shape.k));
      const Kernel kernel = Must(kernels_.FindKernel(multiplier.kernel, OptionsFor(shape)));
      Recorder recorder = device_.Record();
      recorder.Dispatch(kernel, {.workgroups = {kTiles}},
                        {Slot(0), Slot(1), Slot(2), Slot(3), kSteps});
      const CommandBuffer commands = Must(recorder.Finish());
      const Product products[] = {MakeProduct(multiplier, shape, 1),
                                  MakeProduct(multiplier, shape, 2),
                                  MakeProduct(multiplier, shape, 3)};
      Multiply(kernel, products[0]);
      for (const Product& product : std::span(products).subspan(1)) {
        Must(queue_.Execute(commands, {product.result, product.a, product.b, product.c}));
      }
      for (const Product& product : products) {
        ExpectBytes(product.result, Encode(product.expected, multiplier.sum));
      }
    }
  }

  void ExpectPlainKernelRuns(const Executable& executable) {
    const Buffer word = MakeWords({0});
    Must(queue_.Dispatch(Must(executable.FindKernel("plain")), {}, {word, 7}));
    ExpectWords(word, {7});
  }

  Executable kernels_;
};

TEST_F(MatrixTest, ProductOfHalvesEqualsTheHosts) { ExpectHostsProducts(kHalves); }

TEST_F(MatrixTest, ProductOfHalvesSummedInFloatsEqualsTheHosts) { ExpectHostsProducts(kMixed); }

TEST_F(MatrixTest, ProductOfSignedBytesEqualsTheHosts) { ExpectHostsProducts(kSigned); }

TEST_F(MatrixTest, ProductOfUnsignedBytesEqualsTheHosts) { ExpectHostsProducts(kUnsigned); }

TEST_F(MatrixTest, ShapeThatIsNotListedIsUnimplementedAndTheBundlesOtherKernelRuns) {
  for (const Multiplier& multiplier : {kHalves, kMixed, kSigned, kUnsigned}) {
    SCOPED_TRACE(multiplier.kernel);
    // NVIDIA's second version also takes multiples of a listed shape, and this is none.
    std::vector<MatrixShape> unlisted = {{.m = 7, .n = 5, .k = 3}};
    if (ShapesOf(multiplier).empty()) unlisted.push_back({.m = 16, .n = 16, .k = 16});
    for (const MatrixShape& shape : unlisted) {
      ExpectError(kernels_.FindKernel(multiplier.kernel, OptionsFor(shape)), kUnimplemented,
                  {"KHR_cooperative_matrix"});
    }
  }
  ExpectPlainKernelRuns(kernels_);
}

TEST_F(MatrixTest, MatrixThatIsStoredIsMutableAndThoseThatAreLoadedAreConst) {
  const std::vector<MatrixShape> shapes = ShapesOf(kMixed);
  if (shapes.empty()) GTEST_SKIP() << "the device lists no shape for " << kMixed.kernel;
  const Kernel kernel = Must(kernels_.FindKernel(kMixed.kernel, OptionsFor(shapes[0])));
  for (const ParameterInfo& parameter : std::span(kernel.info().parameters).first(4)) {
    const bool is_stored = parameter.name == "result";
    EXPECT_EQ(parameter.mutability, is_stored ? Mutability::kMutable : Mutability::kConst)
        << parameter.name;
  }
}

TEST_F(MatrixTest, SecondVersionMasksAndReducesAProduct) {
  const std::vector<MatrixShape> shapes = ShapesOf(kMixed);
  if (shapes.empty()) GTEST_SKIP() << "the device lists no shape for " << kMixed.kernel;
  const MatrixShape& shape = shapes[0];
  const Executable second = Must(device_.LoadExecutable(cts_matrix2_kernels()));
  const absl::StatusOr<Kernel> kernel = second.FindKernel("mask_and_reduce", OptionsFor(shape));
  if (absl::IsUnimplemented(kernel.status())) {
    const std::string message(kernel.status().message());
    EXPECT_TRUE(absl::StrContains(message, "NV_cooperative_matrix2") ||
                absl::StrContains(message, "Vulkan 1.3"))
        << message;
    GTEST_SKIP() << message;
  }
  Product product = MakeProduct(kMixed, shape, 4);
  Multiply(Must(kernel), product);
  for (size_t row = 0; row < size_t{kTiles} * shape.m; ++row) {
    const auto elements = std::span(product.expected).subspan(row * shape.n, shape.n);
    const auto kept = elements.first(std::min<size_t>(row % shape.m + 1, shape.n));
    std::ranges::fill(elements, std::accumulate(kept.begin(), kept.end(), 0));
  }
  ExpectBytes(product.result, Encode(product.expected, kFloat32));
}

}  // namespace
}  // namespace halyard::cts
