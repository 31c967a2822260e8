#include "tools/sim/cuda/testing/fixture.h"

#include <fstream>
#include <sstream>

#include "tools/sim/cuda/error.h"
#include "tools/sim/cuda/settings.h"
#include "tools/sim/settings.h"

namespace halyard::sim::cuda {

void Ok(CUresult result, std::source_location where) {
  if (result == CUDA_SUCCESS) return;
  throw Error(result, where.file_name(), ":", where.line(), ": CUDA error ", result);
}

std::string ReadBuilt(const std::string& name) {
  const std::ifstream file(SIM_BUILT_FOLDER "/" + name, std::ios::binary);
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

std::string KernelWith(std::string_view body, std::string_view declarations,
                       std::string_view target) {
  const std::string card = Variable(kTargetVariable, "sm_80");
  return Text(".version 9.4\n.target ", target.empty() ? card : target, "\n.address_size 64\n",
              declarations, R"(
      .visible .entry k(.param .u64 out, .param .u64 in) {
        .reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<4>, %t; .reg .b64 %d<4>, %out, %in, %own;
        .reg .f32 %f<4>; .reg .f64 %fd<4>;
        ld.param.u64 %out, [out]; ld.param.u64 %in, [in];
        mov.u32 %t, %tid.x; mad.wide.u32 %own, %t, 8, %out;
      )",
              body, R"(
        setp.ne.u64 %p0, %out, 0;
        @%p0 st.global.u64 [%own], %d0;
      })");
}

SimTest::SimTest() {
  // CUDA does not survive a fork, so a death test's child starts from the beginning.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  Ok(cuInit(0));
  Ok(cuDevicePrimaryCtxRetain(&context_, 0));
  Ok(cuCtxPushCurrent(context_));
}

// After a fault the frees fail, and the release does their job.
void SimTest::TearDown() {
  control_.pause(0, false);
  cuCtxSynchronize();
  for (const CUdeviceptr address : allocations_) cuMemFree(address);
  for (CUstream stream : streams_) cuStreamDestroy(stream);
  for (CUevent event : events_) cuEventDestroy(event);
  for (CUmodule module : modules_) cuModuleUnload(module);
  Ok(cuCtxPopCurrent(nullptr));
  Ok(cuDevicePrimaryCtxRelease(0));
}

CUdeviceptr SimTest::Allocate(size_t size) {
  CUdeviceptr address = 0;
  Ok(cuMemAlloc(&address, size));
  return allocations_.emplace_back(address);
}

CUstream SimTest::MakeStream(unsigned flags) {
  CUstream stream = nullptr;
  Ok(cuStreamCreate(&stream, flags));
  return streams_.emplace_back(stream);
}

CUevent SimTest::MakeEvent() {
  CUevent event = nullptr;
  Ok(cuEventCreate(&event, CU_EVENT_DEFAULT));
  return events_.emplace_back(event);
}

CUmodule SimTest::Load(const std::string& image) {
  std::string log(512, '\0');
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log.data(), reinterpret_cast<void*>(log.size())};
  CUmodule module = nullptr;
  const CUresult result = cuModuleLoadDataEx(&module, image.c_str(), 2, options, values);
  if (result != CUDA_SUCCESS) {
    throw Error(result, log.substr(0, reinterpret_cast<size_t>(values[1])));
  }
  return modules_.emplace_back(module);
}

CUfunction SimTest::Find(CUmodule module, const char* name) {
  CUfunction function = nullptr;
  Ok(cuModuleGetFunction(&function, module, name));
  return function;
}

CUresult SimTest::Launch(CUfunction kernel, const Shape& shape, CUdeviceptr out, CUdeviceptr in) {
  void* arguments[] = {&out, &in};
  const auto& [grid, block, shared_bytes, stream] = shape;
  return cuLaunchKernel(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes,
                        stream, arguments, nullptr);
}

std::vector<uint64_t> SimTest::Evaluate(std::string_view body, uint32_t threads,
                                        std::string_view declarations) {
  const CUdeviceptr out = Allocate(8 * threads);
  Ok(Launch(Compile(body, declarations), {.block = {threads}}, out));
  return Download(out, threads);
}

}  // namespace halyard::sim::cuda
