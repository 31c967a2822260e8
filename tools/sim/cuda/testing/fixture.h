// What the stand-in's tests share. They call it as any CUDA program would.

#ifndef HALYARD_TOOLS_SIM_CUDA_TESTING_FIXTURE_H_
#define HALYARD_TOOLS_SIM_CUDA_TESTING_FIXTURE_H_

#include <cuda.h>

#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "gtest/gtest.h"
#include "tools/sim/cuda/control.h"
#include "tools/sim/cuda/ptx/program.h"

namespace halyard::sim::cuda {

// Throws unless the call succeeded, which fails the test or the child process.
void Ok(CUresult result, std::source_location where = std::source_location::current());

// A file that the build made for the tests.
std::string ReadBuilt(const std::string& name);

// A module whose kernel `k(out, in)` runs `body`. It has its two arguments in %out and %in, %tid.x
// in %t and out + 8 * %t in %own, and the registers %p, %h, %r, %d, %f and %fd with numbers 0 to 3.
// At the end it stores %d0 at %own, unless `out` is null. The target is the card's, if not given.
std::string KernelWith(std::string_view body, std::string_view declarations = "",
                       std::string_view target = "");

struct Shape {
  ptx::Dim3 grid = {};
  ptx::Dim3 block = {};
  uint32_t shared_bytes = 0;
  CUstream stream = nullptr;
};

// Has the primary context of card 0 current, and frees what its helpers made.
class SimTest : public testing::Test {
 protected:
  SimTest();
  void TearDown() override;

  CUdeviceptr Allocate(size_t size);
  CUstream MakeStream(unsigned flags = CU_STREAM_NON_BLOCKING);
  CUevent MakeEvent();
  CUmodule Load(const std::string& image);
  static CUfunction Find(CUmodule module, const char* name = "k");
  CUfunction Compile(std::string_view body, std::string_view declarations = "") {
    return Find(Load(KernelWith(body, declarations)));
  }

  template <typename T>
  CUdeviceptr Upload(const std::vector<T>& values) {
    const CUdeviceptr address = Allocate(values.size() * sizeof(T));
    Ok(cuMemcpyHtoD(address, values.data(), values.size() * sizeof(T)));
    return address;
  }

  template <typename T = uint64_t>
  static std::vector<T> Download(CUdeviceptr address, size_t count = 1) {
    std::vector<T> values(count);
    Ok(cuCtxSynchronize());
    Ok(cuMemcpyDtoH(values.data(), address, count * sizeof(T)));
    return values;
  }

  static CUresult Launch(CUfunction kernel, const Shape& shape, CUdeviceptr out = 0,
                         CUdeviceptr in = 0);

  // Each thread's %d0 after `body`.
  std::vector<uint64_t> Evaluate(std::string_view body, uint32_t threads = 1,
                                 std::string_view declarations = "");

  const Control& control_ = *FindControl();
  CUcontext context_ = nullptr;

 private:
  std::vector<CUdeviceptr> allocations_;
  std::vector<CUstream> streams_;
  std::vector<CUevent> events_;
  std::vector<CUmodule> modules_;
};

}  // namespace halyard::sim::cuda

#endif  // HALYARD_TOOLS_SIM_CUDA_TESTING_FIXTURE_H_
