// What the tests of the CPU driver share.

#ifndef DRIVERS_CPU_TESTING_FIXTURE_H_
#define DRIVERS_CPU_TESTING_FIXTURE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <iterator>
#include <span>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "halyard/halyard.h"

namespace halyard::cpu {

inline constexpr absl::Duration kPatience = absl::Seconds(120);

inline std::string ReadFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator(file), {}};
}

// One of the bare shared objects of tests.cmake, as the linker wrote it.
inline std::string ReadObject(const std::string& name) {
  return ReadFile(HALYARD_TEST_OBJECTS "/" + name + ".so");
}

inline std::span<const std::byte> BytesOf(const std::string& text) {
  return std::as_bytes(std::span(text));
}

// An open device, with a queue and a buffer for results.
struct Rig {
  explicit Rig(const std::string& uri = "cpu") : device(OpenDevice(uri).value()) {}

  Executable Load(const std::string& name) const {
    return device.LoadExecutable(BytesOf(ReadObject(name))).value();
  }

  // Makes `buffer` anew, of zeros.
  std::span<uint32_t> NewWords(size_t count) {
    buffer = device.Allocate(count * sizeof(uint32_t), {.memory = Memory::kHost}).value();
    const std::span words(reinterpret_cast<uint32_t*>(buffer.data()), count);
    std::ranges::fill(words, 0);
    return words;
  }

  // Dispatches a kernel and waits for it.
  absl::Status Perform(const Executable& program, const char* name, const Launch& launch,
                       absl::Span<const Argument> arguments) const {
    const absl::Status status = queue.Dispatch(program.FindKernel(name).value(), launch, arguments);
    return status.ok() ? queue.Finish(kPatience) : status;
  }

  const Device device;
  const Queue queue = device.CreateQueue().value();
  Buffer buffer;
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_TESTING_FIXTURE_H_
