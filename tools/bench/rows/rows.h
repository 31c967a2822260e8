// What is measured. docs/performance.md describes each row.

#ifndef HALYARD_TOOLS_BENCH_ROWS_ROWS_H_
#define HALYARD_TOOLS_BENCH_ROWS_ROWS_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "tools/bench/rows/setting.h"

namespace halyard::bench {

// The hidden subcommand with which the row `open` starts this program again.
inline constexpr char kOpenOnly[] = "open-only";

// overhead.cc
absl::StatusOr<Costs> RoundTrip(const Setting& setting);
absl::StatusOr<Costs> RecordSubmit(const Setting& setting);
absl::StatusOr<Costs> RecordViews(const Setting& setting);
absl::StatusOr<Costs> Sequence(const Setting& setting);
absl::StatusOr<Costs> Eager(const Setting& setting);
absl::StatusOr<Costs> Replay(const Setting& setting);
absl::StatusOr<Costs> ReplayRotating(const Setting& setting);
absl::StatusOr<Costs> Chain(const Setting& setting);
absl::StatusOr<Costs> Open(const Setting& setting);
absl::StatusOr<Costs> AllocFree(const Setting& setting);
absl::StatusOr<Costs> CRoundTrip(const Setting& setting);
absl::StatusOr<Costs> CRecordSubmit(const Setting& setting);

// A row of overhead.cc, with stock SPIR-V in place of the portable kernel.
template <absl::StatusOr<Costs> (*kRow)(const Setting&)>
absl::StatusOr<Costs> WithStockKernel(const Setting& setting) {
  if (setting.device.info().driver != "vulkan") return Costs();
  Setting stock = setting;
  stock.kernel_form = KernelForm::kStock;
  return kRow(stock);
}

// scheduling.cc
absl::StatusOr<Costs> Threads(const Setting& setting);
absl::StatusOr<Costs> Devices(const Setting& setting);
absl::StatusOr<Costs> BatchIdle(const Setting& setting);

// file_read.cc
absl::StatusOr<Costs> FileRead(const Setting& setting);
absl::StatusOr<Costs> FileReadHost(const Setting& setting);

// load.cc
absl::StatusOr<Costs> LoadSmall(const Setting& setting);
absl::StatusOr<Costs> LoadZlib(const Setting& setting);
absl::StatusOr<Costs> LoadZstd(const Setting& setting);
absl::StatusOr<Costs> LoadClang(const Setting& setting);
absl::StatusOr<Costs> PipelineCache(const Setting& setting);

// memory_read.cc
absl::StatusOr<Costs> MemoryRead(const Setting& setting);

// async_copy.cc
absl::StatusOr<Costs> AsyncCopy(const Setting& setting);

// overlapped.cc
absl::StatusOr<Costs> Overlapped(const Setting& setting);

// one_source.cc
enum class OneSource { kScaleAdd, kRmsNorm, kSoftmax, kHalfProduct, kNibbleProduct };
absl::StatusOr<Costs> TimeOneSource(const Setting& setting, OneSource which, bool is_large);

template <OneSource kWhich>
absl::StatusOr<Costs> Small(const Setting& setting) {
  return TimeOneSource(setting, kWhich, /*is_large=*/false);
}

template <OneSource kWhich>
absl::StatusOr<Costs> Large(const Setting& setting) {
  return TimeOneSource(setting, kWhich, /*is_large=*/true);
}

// plan.cc
absl::StatusOr<Costs> PlanPeak(const Setting& setting);
absl::StatusOr<Costs> PlanPeakRandom(const Setting& setting);
absl::StatusOr<Costs> PlanScaling(const Setting& setting);

// scaling.cc
absl::StatusOr<Costs> ManyCommands(const Setting& setting);
absl::StatusOr<Costs> ManyHeld(const Setting& setting);
absl::StatusOr<Costs> ManyBuffers(const Setting& setting);
absl::StatusOr<Costs> ManySemaphores(const Setting& setting);

struct Unit {
  std::string_view name;
  double size;  // In seconds or bytes.
};

struct Row {
  std::string_view name;
  Unit unit;
  absl::StatusOr<Costs> (*run)(const Setting& setting);
  bool only_if_named = false;  // It takes much time or memory.
};

inline constexpr Unit kNanoseconds = {"ns", 1e-9};
inline constexpr Unit kMicroseconds = {"us", 1e-6};
inline constexpr Unit kMilliseconds = {"ms", 1e-3};
inline constexpr Unit kMebibytes = {"MiB", 1 << 20};

inline constexpr Row kRows[] = {
    {"round_trip", kMicroseconds, RoundTrip},
    {"record_submit", kNanoseconds, RecordSubmit},
    {"record_views", kNanoseconds, RecordViews},
    {"sequence", kNanoseconds, Sequence},
    {"eager", kNanoseconds, Eager},
    {"replay", kMicroseconds, Replay},
    {"replay_rotating", kMicroseconds, ReplayRotating, /*only_if_named=*/true},
    {"overlapped", kMicroseconds, Overlapped, /*only_if_named=*/true},
    {"chain", kMicroseconds, Chain},
    {"stock_round_trip", kMicroseconds, WithStockKernel<RoundTrip>},
    {"stock_record", kNanoseconds, WithStockKernel<RecordSubmit>},
    {"stock_sequence", kNanoseconds, WithStockKernel<Sequence>},
    {"stock_eager", kNanoseconds, WithStockKernel<Eager>},
    {"batch_idle", kMicroseconds, BatchIdle, /*only_if_named=*/true},
    {"threads", kMicroseconds, Threads, /*only_if_named=*/true},
    {"devices", kMicroseconds, Devices, /*only_if_named=*/true},
    {"open", kMilliseconds, Open},
    {"alloc_free", kNanoseconds, AllocFree},
    {"file_read", kMilliseconds, FileRead},
    {"file_read_host", kMilliseconds, FileReadHost},
    {"load_small", kMilliseconds, LoadSmall, /*only_if_named=*/true},
    {"load_zlib", kMilliseconds, LoadZlib, /*only_if_named=*/true},
    {"load_zstd", kMilliseconds, LoadZstd, /*only_if_named=*/true},
    {"load_clang", kMilliseconds, LoadClang, /*only_if_named=*/true},
    {"pipeline_cache", kMilliseconds, PipelineCache, /*only_if_named=*/true},
    {"memory_read", kMilliseconds, MemoryRead, /*only_if_named=*/true},
    {"async_copy", kMicroseconds, AsyncCopy},
    {"scale_add_small", kMicroseconds, Small<OneSource::kScaleAdd>, /*only_if_named=*/true},
    {"scale_add_large", kMicroseconds, Large<OneSource::kScaleAdd>, /*only_if_named=*/true},
    {"rms_norm_small", kMicroseconds, Small<OneSource::kRmsNorm>, /*only_if_named=*/true},
    {"rms_norm_large", kMicroseconds, Large<OneSource::kRmsNorm>, /*only_if_named=*/true},
    {"softmax_small", kMicroseconds, Small<OneSource::kSoftmax>, /*only_if_named=*/true},
    {"softmax_large", kMicroseconds, Large<OneSource::kSoftmax>, /*only_if_named=*/true},
    {"matvec_f16_small", kMicroseconds, Small<OneSource::kHalfProduct>, /*only_if_named=*/true},
    {"matvec_f16_large", kMicroseconds, Large<OneSource::kHalfProduct>, /*only_if_named=*/true},
    {"matvec_q4_small", kMicroseconds, Small<OneSource::kNibbleProduct>, /*only_if_named=*/true},
    {"matvec_q4_large", kMicroseconds, Large<OneSource::kNibbleProduct>, /*only_if_named=*/true},
    {"c_round_trip", kMicroseconds, CRoundTrip},
    {"c_record_submit", kNanoseconds, CRecordSubmit},
    {"plan_peak", kMebibytes, PlanPeak},
    {"plan_peak_random", kMebibytes, PlanPeakRandom},
    // These come last, as they change how the heap behaves.
    {"plan_scaling", kMilliseconds, PlanScaling},
    {"many_commands", kNanoseconds, ManyCommands, /*only_if_named=*/true},
    {"many_held", kNanoseconds, ManyHeld, /*only_if_named=*/true},
    {"many_buffers", kNanoseconds, ManyBuffers, /*only_if_named=*/true},
    {"many_semaphores", kNanoseconds, ManySemaphores, /*only_if_named=*/true},
};

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_ROWS_ROWS_H_
