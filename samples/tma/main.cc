// Passes a TMA descriptor by value, in a struct that also has a reference: halyard-tma [URI]
//
// It needs a GPU from sm_90 on.

#include <dlfcn.h>

#include <cstddef>
#include <iostream>
#include <numeric>
#include <string_view>
#include <vector>

#include "halyard/halyard.h"
#include "samples/tma/tiles.h"

// The assembler embeds what nvcc wrote.
asm(".pushsection .rodata\ntiles_ptx: .incbin \"" TILES_PTX "\"\n.byte 0\n.popsection");
extern "C" [[gnu::visibility("hidden")]] const char tiles_ptx[];

namespace {

constexpr uint32_t kSide = 100;
constexpr uint32_t kTiles = (kSide + kTileSide - 1) / kTileSide;

// Halyard has loaded and started libcuda. The call needs a current context.
absl::Status Describe(const halyard::NativeBuffer& matrix, CUtensorMap& map) {
  const auto encode = reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuTensorMapEncodeTiled"));
  const cuuint64_t size[] = {kSide, kSide}, row_bytes = kSide * sizeof(uint32_t);
  const cuuint32_t tile[] = {kTileSide, kTileSide}, steps[] = {1, 1};
  const CUresult result =
      encode(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2, reinterpret_cast<void*>(matrix.address), size,
             &row_bytes, tile, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
             CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return result == CUDA_SUCCESS ? absl::OkStatus()
                                : absl::InternalError("CUDA refused the tensor map");
}

absl::Status Run(const char* uri) {
  using namespace halyard;  // NOLINT(google-build-namespaces)
  std::vector<uint32_t> words(size_t{kSide} * kSide);
  std::iota(words.begin(), words.end(), 0);
  const std::span bytes = std::as_writable_bytes(std::span(words));
  HALYARD_ASSIGN_OR_RETURN(const Device device, OpenDevice(uri));
  HALYARD_ASSIGN_OR_RETURN(
      const Executable program,
      device.LoadExecutable(std::as_bytes(std::span(std::string_view(tiles_ptx)))));
  HALYARD_ASSIGN_OR_RETURN(const Kernel transpose, program.FindKernel("transpose"));
  HALYARD_ASSIGN_OR_RETURN(const Buffer from, device.Allocate(bytes.size()));
  HALYARD_ASSIGN_OR_RETURN(const Buffer to, device.Allocate(bytes.size()));
  HALYARD_ASSIGN_OR_RETURN(const Queue queue, device.CreateQueue());

  Transposition job = {.to = {}, .from = nullptr, .side = kSide};
  HALYARD_RETURN_IF_ERROR(queue.Native(
      {to}, [&](const NativeWork& work) { return Describe(work.buffers[0], job.to); }));
  HALYARD_RETURN_IF_ERROR(queue.Finish());

  // `uses` tells Halyard of the buffer that the descriptor names.
  Recorder recorder = device.Record();
  recorder.Dispatch(
      transpose,
      {.workgroups = {kTiles, kTiles}, .workgroup_size = {kTileSide, kTileSide}, .uses = {to}},
      {Bytes(job, {{offsetof(Transposition, from), ReadOnly(Slot(0))}})});
  HALYARD_ASSIGN_OR_RETURN(const CommandBuffer commands, recorder.Finish());

  HALYARD_RETURN_IF_ERROR(queue.Upload(from, bytes));
  HALYARD_RETURN_IF_ERROR(queue.Execute(commands, {from}));
  HALYARD_RETURN_IF_ERROR(queue.Download(bytes, to));
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] != i % kSide * kSide + i / kSide)
      return absl::InternalError("the result is wrong");
  }
  std::cout << device.info().uri << ": all " << words.size() << " words are in their places\n";
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status = Run(argc > 1 ? argv[1] : "cuda");
  if (!status.ok()) std::cerr << "halyard-tma: " << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
