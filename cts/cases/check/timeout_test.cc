// What a wait says when it times out.

#include <vector>

#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

class TimeoutTest : public DeviceTest {
 protected:
  Queue Named(const char* label) const { return Must(device_.CreateQueue({.label = label})); }

  const Semaphore ready_{{.label = "ready"}};
  const Semaphore done_{{.label = "done"}};
};
CTS_DRIVER_INDEPENDENT(TimeoutTest);

TEST_F(TimeoutTest, SaysThatNothingIsToSignal) {
  Must(done_.Signal(2));
  ExpectError(done_.Wait(3, kMoment), kDeadlineExceeded,
              {R"(after 10ms the semaphore "done" is at 2, short of 3, and no submitted work)"});
}

TEST_F(TimeoutTest, FollowsHeldWorkToItsCause) {
  const Queue decode = Named("decode");
  const Buffer word = MakeWords({0});
  Must(decode.Fill(word, 1, {.wait = {ready_.At(4)}}));
  Must(decode.Dispatch(Find("count"), {}, {word}, {.signal = {done_.At(2)}}));
  EXPECT_EQ(done_.Wait(1, kMoment).message(),
            R"(after 10ms the semaphore "done" is at 0, short of 1; Dispatch "count" (operation 2 )"
            R"(of queue "decode") is to signal that, and is held behind Fill (operation 1 of )"
            R"(queue "decode"), which waits because the semaphore "ready" is at 0, short of 4, )"
            R"(and no submitted work signals that)");
  ExpectError(decode.Finish(kMoment), kDeadlineExceeded,
              {"\"decode\" has finished 0 of 2", "Fill", "\"ready\" is at 0, short of 4"});
}

TEST_F(TimeoutTest, NamesACycle) {
  const Buffer word = MakeWords({0});
  Must(Named("a").Execute(RecordMix(1, 0, {.label = "step"}), {word, word},
                          {.wait = {ready_.At(1)}, .signal = {done_.At(1)}}));
  Must(Named("b").Barrier({.wait = {done_.At(1)}, .signal = {ready_.At(1)}}));
  ExpectError(done_.Wait(1, kMoment), kDeadlineExceeded,
              {"Execute \"step\"", "Barrier (operation 1 of queue \"b\")", "cycle"});
}

TEST_F(TimeoutTest, NamesACallThatIsStillRunning) {
  Must(Named("a").Call(BlockUntil(ready_.At(1)), {.signal = {done_.At(1)}}));
  ExpectError(done_.Wait(1, kMoment), kDeadlineExceeded, {"\"a\"", "running on the host"});
  Must(ready_.Signal(1));
}

TEST_F(TimeoutTest, NamesEachPointThatIsNotReached) {
  Must(ready_.Signal(1));
  const absl::Status status = WaitAll({ready_.At(1), done_.At(5), ready_.At(6)}, kMoment);
  ExpectError(status, kDeadlineExceeded, {"\"done\" is at 0, short of 5", "short of 6"});
  ExpectError(WaitAny(std::vector(1000, done_.At(1)), kMoment), kDeadlineExceeded, {"997"});
}

TEST_F(TimeoutTest, CutsALongChainShort) {
  for (uint64_t link = 1; link < 100; ++link) {
    Must(NewQueue().Barrier({.wait = {done_.At(link)}, .signal = {done_.At(link + 1)}}));
  }
  const absl::Status status = done_.Wait(100, kMoment);
  ExpectError(status, kDeadlineExceeded, {"short of 100", "short of 99", "in turn"});
  EXPECT_LT(status.message().size(), 1500U);
}

}  // namespace
}  // namespace halyard::cts
