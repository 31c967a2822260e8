#include "drivers/amdgpu/markers.h"

#include <cstdint>
#include <memory>
#include <vector>

#include "drivers/amdgpu/testing/fixture.h"

namespace halyard::amdgpu {
namespace {

// The host plays the GPU's part, by changing the signals.
class MarkersTest : public testing::Test {
 protected:
  // Takes every signal, for the tickets 10, 20 and so on.
  void SetUp() override {
    cts::Must(reader_.Create());
    cts::Must(markers_.Create());
    while (const auto signal = markers_.Add(markers_.last_ticket() + 10))
      signals_.push_back(*signal);
  }

  static void Decrement(hsa_signal_t signal) {
    HALYARD_ROCR(hsa_signal_subtract_screlease)(signal, 1);
  }

  const std::shared_ptr<const Library> hsa_ = cts::Must(Library::Open());
  Timeline reader_{*hsa_};
  Markers markers_{*hsa_};
  std::vector<hsa_signal_t> signals_;
};

TEST_F(MarkersTest, ReaderGetsTheFirstMarkerThatCoversItsTicket) {
  EXPECT_EQ(markers_.Read(1, 0, {&reader_, 1}).handle, signals_.at(0).handle);
  EXPECT_EQ(markers_.Read(20, 0, {&reader_, 1}).handle, signals_.at(1).handle);
  EXPECT_EQ(markers_.Read(21, 0, {&reader_, 1}).handle, signals_.at(2).handle);
}

TEST_F(MarkersTest, SignalIsReusedOnlyOnceItIsZeroAndItsReaderIsComplete) {
  const uint64_t ticket = markers_.last_ticket() + 1;
  const hsa_signal_t oldest = markers_.Read(10, 1, {&reader_, 2});
  EXPECT_FALSE(markers_.Add(ticket));
  Decrement(oldest);
  Decrement(reader_.signal());
  EXPECT_FALSE(markers_.Add(ticket));
  Decrement(reader_.signal());
  EXPECT_EQ(markers_.Add(ticket).value_or(hsa_signal_t{}).handle, oldest.handle);
  EXPECT_EQ(hsa_->signal_load_scacquire(oldest), 1);
}

}  // namespace
}  // namespace halyard::amdgpu
