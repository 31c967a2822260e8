// The fixture of the cases that open their device with `?check=1`.

#ifndef CTS_CASES_CHECK_FIXTURE_H_
#define CTS_CASES_CHECK_FIXTURE_H_

#include <cstdint>
#include <string>

#include "cts/support/fixture.h"

namespace halyard::cts {

// Its queues `a_` and `b_` have labels, and `data_` is 64 bytes that have been written.
class CheckedTest : public DeviceTest {
 protected:
  void SetUp() override { OpenChecked(UriWith("check=1")); }

  void OpenChecked(const std::string& uri) {
    Open(uri);
    a_ = Must(device_.CreateQueue({.label = "a"}));
    b_ = Must(device_.CreateQueue({.label = "b"}));
    nothing_ = LoadKernel(device_, "nothing");
    data_ = Blank("data");
    Must(queue_.Fill(data_, 0));
    Await(queue_);
  }

  void TearDown() override {
    data_ = Buffer();
    nothing_ = Kernel();
    DeviceTest::TearDown();
  }

  // 64 bytes that have never been written.
  Buffer Blank(const std::string& label, Memory memory = Memory::kDevice) const {
    return Must(device_.Allocate(64, {.memory = memory, .label = label}));
  }

  // A dispatch that is given `ref`.
  absl::Status Use(const Queue& queue, const Ref& ref, const Order& order = {}) const {
    return queue.Dispatch(nothing_, {.uses = {ref}}, {}, order);
  }
  void Use(Recorder& recorder, const Ref& ref) const {
    recorder.Dispatch(nothing_, {.uses = {ref}});
  }

  static void ExpectCaught(const Outcome& outcome, Mentions mentions = {"race"},
                           Where where = Where::current()) {
    ExpectError(outcome, kFailedPrecondition, mentions, where);
  }

  Queue a_;
  Queue b_;
  Kernel nothing_;
  Buffer data_;
};

}  // namespace halyard::cts

#endif  // CTS_CASES_CHECK_FIXTURE_H_
