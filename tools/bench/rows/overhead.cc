// The rows that time operations too small to cost anything but overhead.

#include <array>
#include <memory>
#include <utility>

#include "tools/bench/halyard_runner.h"
#include "tools/bench/rows/rows.h"

namespace halyard::bench {
namespace {

// Does a row's work once, adds it to the expectation, and gives its cost.
using Sample = absl::StatusOr<Seconds> (*)(Runner& runner, Expectation& expectation);

// A sequence as one submission for each step, with a wait after every `Batch` of them.
template <uint32_t Batch>
absl::StatusOr<Seconds> SampleDispatches(Runner& runner, Expectation& expectation) {
  static_assert(kSteps % Batch == 0);
  expectation.AddSequence();
  const Stopwatch watch;
  for (uint32_t index = 0; index < kSteps; ++index) {
    HALYARD_RETURN_IF_ERROR(runner.Dispatch(StepAt(index)));
    if ((index + 1) % Batch == 0) HALYARD_RETURN_IF_ERROR(runner.Wait());
  }
  return watch.Read() / kSteps;
}

absl::StatusOr<Seconds> SampleRecording(Runner& runner, Expectation& expectation) {
  expectation.AddSequence();
  const Stopwatch watch;
  HALYARD_RETURN_IF_ERROR(runner.RecordAndSubmit());
  const Seconds elapsed = watch.Read();
  HALYARD_RETURN_IF_ERROR(runner.Wait());
  return elapsed / kSteps;
}

// A sequence from its first call until its end has been seen and its commands are released.
template <absl::Status (Runner::*kSubmit)()>
absl::StatusOr<Seconds> SampleWhole(Runner& runner, Expectation& expectation) {
  expectation.AddSequence();
  const Stopwatch watch;
  HALYARD_RETURN_IF_ERROR((runner.*kSubmit)());
  HALYARD_RETURN_IF_ERROR(runner.Wait());
  return watch.Read() / kSteps;
}

template <uint32_t Tables>
absl::StatusOr<Seconds> SampleReplays(Runner& runner, Expectation& expectation) {
  for (uint32_t table = 0; table < Tables; ++table) expectation.AddSequence(table);
  const Stopwatch watch;
  for (uint32_t table = 0; table < Tables; ++table) {
    HALYARD_RETURN_IF_ERROR(runner.Replay(table));
    HALYARD_RETURN_IF_ERROR(runner.Wait());
  }
  return watch.Read() / Tables;
}

absl::StatusOr<Seconds> SampleAllocations(Runner& runner, Expectation& /*expectation*/) {
  constexpr std::array<uint64_t, 4> kCycle = {16 << 10, 128 << 10, 1 << 20, 8 << 20};
  std::array<uint64_t, 200> sizes_bytes = {};
  for (size_t i = 0; i < sizes_bytes.size(); ++i) sizes_bytes[i] = kCycle[i % kCycle.size()];
  const Stopwatch watch;
  HALYARD_RETURN_IF_ERROR(runner.AllocateAndFree(sizes_bytes));
  return watch.Read() / sizes_bytes.size();
}

absl::StatusOr<Side> MakeSide(std::string_view name, absl::StatusOr<std::unique_ptr<Runner>> opened,
                              const DeviceInfo& info, Sample sample) {
  HALYARD_ASSIGN_OR_RETURN(const std::shared_ptr<Runner> runner, std::move(opened));
  // The CPU gets a workgroup for each thread, so that both sides may fork and join.
  const Grid grid = {.workgroups = info.kind == DeviceKind::kCpu ? info.compute_units : 1};
  HALYARD_RETURN_IF_ERROR(runner->Prepare(grid));
  const auto expectation = std::make_shared<Expectation>();
  const auto check = [=]() -> absl::Status {
    std::vector<uint32_t> words(grid.all_words());
    HALYARD_RETURN_IF_ERROR(runner->Read(words));
    return expectation->Check(grid, words);
  };
  return Side{name, [=] { return sample(*runner, *expectation); }, check};
}

absl::StatusOr<Costs> BesideVendor(const Setting& setting, Sample sample, Placement placement) {
  const DeviceInfo& info = setting.device.info();
  std::vector<Side> sides;
  HALYARD_ASSIGN_OR_RETURN(
      sides.emplace_back(),
      MakeSide("Halyard", OpenHalyard(setting.device, setting.kernel_form), info, sample));
  if (const Baseline* baseline = setting.baseline()) {
    const Hardware hardware = {info.uuid, info.ordinal, info.compute_units, info.targets};
    HALYARD_ASSIGN_OR_RETURN(sides.emplace_back(),
                             MakeSide(baseline->name, baseline->open(hardware), info, sample));
  }
  return setting.Time(std::move(sides), placement);
}

// Each side gets a new device, since what earlier rows left in the run's own would favour it.
absl::StatusOr<Costs> BesideCpp(const Setting& setting, Sample sample, Placement placement) {
  HALYARD_ASSIGN_OR_RETURN(const Device device, OpenDevice(setting.uri));
  const DeviceInfo& info = device.info();
  HALYARD_ASSIGN_OR_RETURN(const Side c, MakeSide("C", OpenHalyardC(setting.uri), info, sample));
  HALYARD_ASSIGN_OR_RETURN(const Side cpp, MakeSide("C++", OpenHalyard(device), info, sample));
  return setting.Time({c, cpp}, placement);
}

Side Starting(std::string_view name, std::vector<std::string> arguments) {
  return {name, [arguments = std::move(arguments)] { return TimeUntilChildWrites(arguments); }};
}

}  // namespace

absl::StatusOr<Costs> RoundTrip(const Setting& setting) {
  return BesideVendor(setting, SampleDispatches<1>, Placement::kWithDevice);
}

absl::StatusOr<Costs> RecordSubmit(const Setting& setting) {
  return BesideVendor(setting, SampleRecording, Placement::kApart);
}

absl::StatusOr<Costs> RecordViews(const Setting& setting) {
  Setting with_views = setting;
  with_views.kernel_form = KernelForm::kViews;
  return RecordSubmit(with_views);
}

absl::StatusOr<Costs> Sequence(const Setting& setting) {
  return BesideVendor(setting, SampleWhole<&Runner::RecordAndSubmit>, Placement::kWithDevice);
}

absl::StatusOr<Costs> Eager(const Setting& setting) {
  return BesideVendor(setting, SampleWhole<&Runner::SubmitEagerly>, Placement::kWithDevice);
}

absl::StatusOr<Costs> Replay(const Setting& setting) {
  return BesideVendor(setting, SampleReplays<2>, Placement::kWithDevice);
}

absl::StatusOr<Costs> ReplayRotating(const Setting& setting) {
  return BesideVendor(setting, SampleReplays<kTables>, Placement::kWithDevice);
}

absl::StatusOr<Costs> Chain(const Setting& setting) {
  return BesideVendor(setting, SampleDispatches<kSteps>, Placement::kWithDevice);
}

absl::StatusOr<Costs> AllocFree(const Setting& setting) {
  return BesideVendor(setting, SampleAllocations, Placement::kWithDevice);
}

absl::StatusOr<Costs> CRoundTrip(const Setting& setting) {
  return BesideCpp(setting, SampleDispatches<1>, Placement::kWithDevice);
}

absl::StatusOr<Costs> CRecordSubmit(const Setting& setting) {
  return BesideCpp(setting, SampleRecording, Placement::kApart);
}

absl::StatusOr<Costs> Open(const Setting& setting) {
  const DeviceInfo& info = setting.device.info();
  std::vector<Side> sides = {Starting("Halyard", {"--device", setting.uri, kOpenOnly})};
  if (const Baseline* baseline = setting.baseline()) {
    sides.push_back(Starting(baseline->name, {"--device", setting.uri, kOpenOnly, info.driver,
                                              std::to_string(info.ordinal),
                                              std::to_string(info.compute_units), info.uuid}));
  }
  return setting.Time(std::move(sides), Placement::kAnywhere);
}

}  // namespace halyard::bench
