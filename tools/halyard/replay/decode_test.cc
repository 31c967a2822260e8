// What keeps captures of version 1 readable for good. capture_test.py has damaged files.

#include "tools/halyard/replay/decode.h"

#include <set>
#include <string>
#include <string_view>
#include <variant>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tools/halyard/replay/capture_file.h"

namespace halyard::tools {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using std::string_view_literals::operator""sv;

// Any data in the result points into `bytes`.
template <typename Kind>
Kind DecodeAs(std::string_view bytes) {
  Kind result;
  const absl::Status status = DecodeEntries(bytes, [&result](const format::Entry& entry) {
    result = std::get<Kind>(entry);
    return absl::OkStatus();
  });
  EXPECT_EQ(status, absl::OkStatus());
  return result;
}

std::string VerdictOn(std::string_view bytes) {
  return DecodeEntries(bytes, [](const format::Entry&) { return absl::OkStatus(); }).ToString();
}

std::string ListHeader(uint32_t count) {
  std::string header = "\xdd";
  for (const int shift : {24, 16, 8, 0}) header += static_cast<char>(count >> shift);
  return header;
}

// replay_test.py runs this file on every driver, and so holds each kind to its meaning.
TEST(DecodeTest, TheCommittedCaptureOpensWholeAndHasEveryKindOfVersion1) {
  CaptureFile capture = CaptureFile::Open(HALYARD_VERSION1_CAPTURE).value();
  EXPECT_FALSE(capture.is_cut_off());
  size_t count = 0;
  std::set<size_t> entries;
  std::set<size_t> operations;
  std::set<size_t> commands;
  const absl::Status status = capture.ForEach([&](const format::Entry& entry) {
    ++count;
    entries.insert(entry.index());
    if (const auto* submit = std::get_if<format::Submit>(&entry)) {
      operations.insert(submit->operation.index());
    } else if (const auto* record = std::get_if<format::Record>(&entry)) {
      commands.insert(record->command.index());
    }
    return absl::OkStatus();
  });
  EXPECT_EQ(status, absl::OkStatus());
  EXPECT_EQ(count, 123);
  EXPECT_THAT(entries, ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18,
                                   19, 20));
  EXPECT_THAT(operations, ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
  EXPECT_THAT(commands, ElementsAre(0, 1, 2, 3, 4, 5));
}

TEST(DecodeTest, FieldsThatAreZeroInTheCommittedCaptureKeepTheirPlaces) {
  const auto buffer = DecodeAs<format::CreateBuffer>("\x94\x06\x94\x01\x02\xc3\xc4\x00\x03\x04"sv);
  EXPECT_EQ(buffer.card, 3);
  EXPECT_EQ(buffer.skew_bytes, 4);
  EXPECT_EQ(DecodeAs<format::CreateQueue>("\x94\x04\x01\x02\xc4\x00"sv).card, 2);
  EXPECT_EQ(DecodeAs<format::FindGlobal>("\x95\x0a\x01\x02\x03\xc4\x00"sv).card, 3);
  EXPECT_EQ(DecodeAs<format::Store>("\x94\x12\x01\x02\xc4\x00"sv).offset_bytes, 2);
  EXPECT_EQ(DecodeAs<format::Expect>("\x94\x13\x01\x02\xc4\x00"sv).offset_bytes, 2);

  const auto begin = DecodeAs<format::BeginCommands>("\x95\x0b\x01\x02\xc3\xc4\x00"sv);
  EXPECT_EQ(begin.card, 2);
  EXPECT_TRUE(begin.one_shot);

  const auto find = DecodeAs<format::FindKernel>("\x95\x09\x01\x02\xc4\x00\x91\x92\x07\xc4\x01x"sv);
  EXPECT_EQ(find.constants.at(0).id, 7);
  EXPECT_THAT(find.constants.at(0).value, ElementsAre(std::byte{'x'}));

  const auto record = DecodeAs<format::Record>(
      "\x93\x0c\x01\x97\x02\x01\x93\x02\x03\x04\x91\x00\x93\x05\x06\x07\x08\x90"sv);
  const auto& dispatch = std::get<format::Dispatch>(record.command);
  EXPECT_THAT(dispatch.workgroups, ElementsAre(2, 3, 4));
  EXPECT_THAT(dispatch.workgroup_size, ElementsAre(5, 6, 7));
  EXPECT_EQ(dispatch.shared_memory_bytes, 8);
}

TEST(DecodeTest, TheFieldOfVersion2ComesLast) {
  const auto buffer = DecodeAs<format::CreateBuffer>("\x95\x06\x92\x01\x02\x03\x04\x05"sv);
  EXPECT_EQ(buffer.host_address, 5);
}

TEST(DecodeTest, FieldsThatAnEarlierVersionLacksKeepTheirDefaults) {
  // Both the entry and the allocation in it end early.
  const auto buffer = DecodeAs<format::CreateBuffer>("\x93\x06\x92\x01\x02\x03"sv);
  EXPECT_THAT(buffer.allocation, ::testing::FieldsAre(1, 2, false, ""));
  EXPECT_EQ(buffer.card, 3);
  EXPECT_EQ(buffer.skew_bytes, 0);
  EXPECT_EQ(buffer.host_address, 0);
}

TEST(DecodeTest, AFieldOrKindOfNoKnownVersionIsNeverPassedOver) {
  EXPECT_THAT(VerdictOn("\x93\x02\x01\x01"), HasSubstr("no known form"));
  EXPECT_THAT(VerdictOn("\x91\x7f"), HasSubstr("no known form"));
}

TEST(DecodeTest, ListsCannotClaimMoreThanTheRecordOrTheLimitHolds) {
  constexpr uint32_t kMost = 1 << 20;
  EXPECT_THAT(VerdictOn(ListHeader(kMost)), HasSubstr("its items are cut off"));
  const std::string longest = ListHeader(kMost) + std::string(kMost, '\0');
  EXPECT_THAT(VerdictOn(longest), HasSubstr("no known form"));
  EXPECT_THAT(VerdictOn(ListHeader(kMost + 1) + std::string(kMost + 1, '\0')),
              HasSubstr("array size overflow"));
  std::string many = ListHeader(8);
  for (int i = 0; i < 8; ++i) many += longest;
  EXPECT_THAT(VerdictOn(many), HasSubstr("over the limit of 8388608"));
}

}  // namespace
}  // namespace halyard::tools
