#include "tools/bench/measure.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "halyard/status_macros.h"
#include "tools/common/status.h"

namespace halyard::bench {
namespace {

// Long enough for sleeping threads to wake and spread over the cores.
constexpr std::chrono::milliseconds kWarmUp(10);
constexpr std::chrono::milliseconds kTurn(30);

// Takes at least one sample.
absl::StatusOr<std::vector<Seconds>> SampleFor(Seconds span, const Row& row, Side& side) {
  std::vector<Seconds> samples;
  const Clock::time_point start = Clock::now();
  do {
    HALYARD_ASSIGN_OR_RETURN(const Seconds sample, row.sample(side));
    samples.push_back(sample);
  } while (Clock::now() - start < span);
  return samples;
}

absl::Status TakeTurn(const Row& row, Side& side, Grid grid, std::vector<Seconds>& samples) {
  HALYARD_RETURN_IF_ERROR(SampleFor(kWarmUp, row, side).status());
  HALYARD_ASSIGN_OR_RETURN(const std::vector<Seconds> turn, SampleFor(kTurn, row, side));
  samples.insert(samples.end(), turn.begin(), turn.end());

  std::vector<uint32_t> words(kBuffers * grid.buffer_words());
  HALYARD_RETURN_IF_ERROR(side.runner->Read(words));
  return side.expectation.Check(grid, words);
}

Seconds Median(std::vector<Seconds>& samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

}  // namespace

absl::StatusOr<std::vector<double>> Measure(const Row& row, std::span<Side> sides, Grid grid,
                                            Seconds budget) {
  std::vector<std::vector<Seconds>> samples(sides.size());
  const Clock::time_point start = Clock::now();
  do {
    for (size_t i = 0; i < sides.size(); ++i) {
      if (sides.size() > 1) HALYARD_RETURN_IF_ERROR(WaitUntilOtherThreadsSleep());
      HALYARD_RETURN_IF_ERROR(tools::About(absl::StrFormat("%s on %s", row.name, sides[i].name),
                                           TakeTurn(row, sides[i], grid, samples[i])));
    }
  } while (Clock::now() - start < budget);

  std::vector<double> medians;
  medians.reserve(sides.size());
  for (std::vector<Seconds>& side : samples) medians.push_back(Median(side) / row.unit.length);
  return medians;
}

}  // namespace halyard::bench
