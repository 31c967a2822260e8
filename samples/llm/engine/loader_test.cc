#include "samples/llm/engine/loader.h"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "samples/llm/testing/test_device.h"

namespace halyard::llm {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr uint16_t kInfinity = 0x7C00;
constexpr uint16_t kSign = 0x8000;

// What the bits of a positive, finite float16 mean.
float Meaning(uint16_t bits) {
  const int exponent = bits >> 10;
  const auto fraction = static_cast<float>(bits & 0x3FF);
  return exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
}

class LoaderTest : public DeviceTest {
 protected:
  // Goes through a file, in which the numbers are not aligned.
  template <typename To, typename From>
  static absl::StatusOr<std::vector<To>> Load(const std::vector<From>& numbers,
                                              ElementType from_type, ElementType to_type) {
    const Tensor tensor = {.name = "numbers",
                           .type = from_type,
                           .file_descriptor = memfd_create("tensor", MFD_CLOEXEC),
                           .file_offset_bytes = 3,
                           .size_bytes = numbers.size() * sizeof(From)};
    const absl::Cleanup close_file = [&tensor] { close(tensor.file_descriptor); };
    EXPECT_EQ(pwrite(tensor.file_descriptor, numbers.data(), tensor.size_bytes, 3),
              tensor.size_bytes);

    HALYARD_ASSIGN_OR_RETURN(const Device device, OpenDevice(Driver()));
    HALYARD_ASSIGN_OR_RETURN(const Executable kernels, device.LoadExecutable(Kernels()));
    HALYARD_ASSIGN_OR_RETURN(const Queue queue, device.CreateQueue());
    HALYARD_ASSIGN_OR_RETURN(const Buffer to, device.Allocate(numbers.size() * sizeof(To)));
    HALYARD_RETURN_IF_ERROR(LoadTensor(queue, kernels, tensor, to_type, to));
    std::vector<To> result(numbers.size());
    HALYARD_RETURN_IF_ERROR(queue.Download(std::as_writable_bytes(std::span(result)), to));
    return result;
  }

  static absl::StatusOr<std::vector<uint16_t>> Narrow(const std::vector<float>& numbers) {
    return Load<uint16_t>(numbers, ElementType::kFloat32, ElementType::kFloat16);
  }
};

TEST_P(LoaderTest, WidensEveryFiniteFloat16) {
  std::vector<uint16_t> halves;
  std::vector<float> expected;
  for (uint16_t bits = 0; bits < kInfinity; ++bits) {
    halves.insert(halves.end(), {bits, static_cast<uint16_t>(bits | kSign)});
    expected.insert(expected.end(), {Meaning(bits), -Meaning(bits)});
  }
  EXPECT_EQ(Load<float>(halves, ElementType::kFloat16, ElementType::kFloat32).value(), expected);
}

TEST_P(LoaderTest, RoundsToTheNearestFloat16AndTiesToEven) {
  std::vector<float> numbers = {0, 65519};
  std::vector<uint16_t> expected = {0, kInfinity - 1};
  const auto add = [&](float number, int bits) {
    numbers.push_back(number);
    expected.push_back(static_cast<uint16_t>(bits));
  };
  for (uint16_t below = 0; below < kInfinity - 1; ++below) {
    const float tie = (Meaning(below) + Meaning(below + 1)) / 2;
    add(-Meaning(below), below | kSign);
    add(std::nextafter(tie, 0.0f), below);
    add(tie, below + below % 2);
    add(std::nextafter(tie, INFINITY), below + 1);
  }
  EXPECT_EQ(Narrow(numbers).value(), expected);
}

TEST_P(LoaderTest, ConvertsBfloat16OfAMixedFile) {
  const std::vector<uint16_t> one_and_minus_three = {0x3F80, 0xC040};
  EXPECT_THAT(
      Load<uint16_t>(one_and_minus_three, ElementType::kBfloat16, ElementType::kFloat16).value(),
      ElementsAre(0x3C00, 0xC200));
}

TEST_P(LoaderTest, RefusesWhatFloat16CannotHold) {
  for (const auto& [number, text] :
       {std::pair(65520.0f, "65520"), {-INFINITY, "-inf"}, {NAN, "nan"}}) {
    const absl::Status status = Narrow({1, 2, 3, number}).status();
    EXPECT_EQ(status.code(), absl::StatusCode::kOutOfRange);
    EXPECT_THAT(std::string(status.message()), HasSubstr(std::string("numbers holds ") + text));
  }
}

INSTANTIATE_TEST_SUITE_P(, LoaderTest, DeviceTest::Names(), DeviceTest::Name);

// The host's code is the same for all devices, and this is too much for a simulated one.
using LargeLoaderTest = LoaderTest;

TEST_P(LargeLoaderTest, ConvertsATensorOfSeveralPieces) {
  std::vector<uint16_t> numbers(4'200'000);
  std::vector<float> expected;
  for (size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = i % 30'011;
    expected.push_back(std::bit_cast<float>(uint32_t{numbers[i]} << 16));
  }
  EXPECT_EQ(Load<float>(numbers, ElementType::kBfloat16, ElementType::kFloat32).value(), expected);
}

INSTANTIATE_TEST_SUITE_P(, LargeLoaderTest, ::testing::Values("cpu"), DeviceTest::Name);

}  // namespace
}  // namespace halyard::llm
