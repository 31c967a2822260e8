// The fixture of the kernel library's cases.

#ifndef CTS_CASES_KERNEL_LIBRARY_FIXTURE_H_
#define CTS_CASES_KERNEL_LIBRARY_FIXTURE_H_

#include <cstddef>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

// IWYU pragma: begin_exports
#include "cts/cases/kernel_library/kernels/records.h"
#include "cts/support/fixture.h"
// IWYU pragma: end_exports
#include "cts_library_kernels.h"

namespace halyard::cts::library {

class LibraryTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!Takes(cts_library_kernels())) GTEST_SKIP() << "the kernels were not built for this device";
    library_ = Must(device_.LoadExecutable(cts_library_kernels()));
  }

  void TearDown() override {
    library_.reset();
    DeviceTest::TearDown();
  }

  // One of the kernels in kernels/library.cc.
  Kernel FindKernel(std::string_view name) { return Must(library_->FindKernel(name)); }

  template <typename T>
  Buffer Make(const std::vector<T>& values) {
    return MakeBytes(AsBytes(values));
  }

  // Room for `count` values, which a kernel must overwrite.
  template <typename T>
  Buffer MakeRoom(size_t count) {
    return MakeBytes(Noise(count * sizeof(T)));
  }

  template <typename T>
  std::vector<T> Read(const Buffer& buffer) {
    const Data bytes = ReadBytes(buffer);
    std::vector<T> values(bytes.size() / sizeof(T));
    std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }

 private:
  std::optional<Executable> library_;
};

}  // namespace halyard::cts::library

#endif  // CTS_CASES_KERNEL_LIBRARY_FIXTURE_H_
