// The limits on executables, and how text is told to be PTX. The CTS has the rest.

#include "hal/core/executables/bundle.h"

#include <elf.h>
#include <sys/mman.h>

#include <algorithm>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "halyard/driver/elf_tables.h"

namespace halyard::internal {
namespace {

using ::testing::HasSubstr;

template <typename... Values>
std::string Packed(const Values&... values) {
  return (std::string(reinterpret_cast<const char*>(&values), sizeof(values)) + ...);
}

absl::StatusOr<std::vector<Bundle>> ReadText(const std::string& file) {
  return ReadBundles(std::as_bytes(std::span(file)));
}

std::string RefusalOf(const std::string& file) { return ReadText(file).status().ToString(); }

// Its entries are all the file's first `size_bytes`, each under another name.
std::string PlainOf(uint64_t count, uint64_t size_bytes) {
  std::string file = "__CLANG_OFFLOAD_BUNDLE__" + Packed(count);
  for (uint64_t i = 0; i < count; ++i) file += Packed(uint64_t{0}, size_bytes, sizeof(i), i);
  return file;
}

// Zstandard's shortest form of so many spaces, then padding that the header counts.
std::string CompressedSpaces(uint64_t count, uint32_t padding_bytes = 0) {
  std::string frame = Packed(uint32_t{0xfd2fb528}, uint8_t{0xe0}, count);
  for (uint64_t rest = count; rest > 0;) {
    const auto run = static_cast<uint32_t>(std::min<uint64_t>(rest, 1 << 17));
    rest -= run;
    frame += Packed(run << 3 | 2 | (rest == 0 ? 1 : 0)).substr(0, 3) + ' ';
  }
  frame += Packed(uint32_t{0x184d2a50}, padding_bytes) + std::string(padding_bytes, '\0');
  return "CCOB" + Packed(uint16_t{3}, uint16_t{1}, 32 + frame.size(), count, uint64_t{0}) + frame;
}

TEST(BundleLimitTest, AFileOverTheLimitIsRefusedUnread) {
  constexpr size_t kSize = kMaxExecutableBytes + 1;
  void* const unreadable = mmap(nullptr, kSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(unreadable, MAP_FAILED);
  EXPECT_THAT(ReadBundles({static_cast<std::byte*>(unreadable), kSize}).status().ToString(),
              HasSubstr("2147483649 bytes, over the limit of 2147483648"));
  munmap(unreadable, kSize);
}

TEST(BundleLimitTest, ASmallFileCannotExpandFar) {
  constexpr uint64_t kFloor = 16 << 20;
  EXPECT_THAT(RefusalOf(CompressedSpaces(kFloor)), HasSubstr("16777216 bytes are no offload"));
  EXPECT_THAT(RefusalOf(CompressedSpaces(kFloor + 1)), HasSubstr("over the limit of 16777216"));
  EXPECT_THAT(RefusalOf(CompressedSpaces(kFloor + 1, 16'000)), HasSubstr("are no offload"));
  EXPECT_THAT(RefusalOf(CompressedSpaces(kMaxExecutableBytes + 1, 4 << 20)),
              HasSubstr("over the limit of 2147483648"));
}

TEST(BundleLimitTest, EntriesAreLimitedInNumberAndMayNotPileUp) {
  EXPECT_EQ(ReadText(PlainOf(kMaxBundleEntries, 1)).value()[0].variants.size(), kMaxBundleEntries);
  EXPECT_THAT(RefusalOf(PlainOf(kMaxBundleEntries + 1, 1)), HasSubstr("over the limit of 65536"));
  EXPECT_THAT(RefusalOf(PlainOf(100, 1000)), HasSubstr("its entries overlap"));
}

TEST(BundleLimitTest, PartsAreLimitedInNumber) {
  const auto repeated = [](const std::string& part, size_t count) {
    std::string file;
    for (size_t i = 0; i < count; ++i) file += part;
    return file;
  };
  EXPECT_EQ(ReadText(repeated(PlainOf(1, 1), 3) + "junk").value().size(), 3U);
  EXPECT_THAT(RefusalOf(repeated(PlainOf(1, 1), kMaxBundleEntries + 1)),
              HasSubstr("parts are over the limit of 65536"));
}

TEST(IdentifyTest, CommentsDoNotNameThePtxTarget) {
  const std::string ptx =
      "// .version 7.0 .target sm_50\n.version 8.0\n//.target sm_70\n"
      ".target /* sm_75 */ sm_80\n";
  EXPECT_EQ(ReadText(ptx).value()[0].variants[0].target, "ptx-sm_80");
  EXPECT_EQ(ReadText(std::string(1 << 17, '/') + ptx).value()[0].variants[0].target, "ptx-sm_80");
  EXPECT_THAT(RefusalOf("Write .version before .target sm_80."), HasSubstr("are no offload"));
}

TEST(IdentifyTest, AByteOrderMarkIsNoPartOfPtx) {
  const std::string ptx = ".version 8.0\n.target sm_80\n";
  const Bundle bundle = std::move(ReadText("\xef\xbb\xbf" + ptx).value()[0]);
  EXPECT_EQ(driver::AsText(bundle.variants[0].images[0]), ptx);
}

// Of a file of 1,200 zeros and 1,200 letters, all of which is the string table, and these sections.
std::string ElfVerdict(size_t count, Elf64_Shdr section, size_t segment_count = 0) {
  const std::string image = std::string(1200, '\0') + std::string(1200, 'n');
  driver::ElfTables tables = {std::as_bytes(std::span(image)), {}, {}, {}};
  tables.segments.resize(segment_count);
  tables.sections.resize(1 + count, section);
  tables.sections[0] = {};
  tables.sections[0].sh_size = image.size();
  return tables.CheckLimits().ToString();
}

TEST(ElfLimitTest, SegmentsAreFew) {
  EXPECT_EQ(ElfVerdict(0, {}, 256), "OK");
  EXPECT_THAT(ElfVerdict(0, {}, 257), HasSubstr("257 segments, over the limit of 256"));
}

TEST(ElfLimitTest, TablesMayCoverTheFileOnlySoOften) {
  for (const uint32_t type : {SHT_REL, SHT_RELA, SHT_NOTE, SHT_SYMTAB, SHT_DYNSYM}) {
    Elf64_Shdr table = {};
    table.sh_type = type;
    table.sh_size = 40 * sizeof(Elf64_Sym);
    EXPECT_EQ(ElfVerdict(40, table), "OK");
    EXPECT_THAT(ElfVerdict(41, table), HasSubstr("over 16 times its size"));
  }
}

TEST(ElfLimitTest, OneLongNameCannotServeEverySection) {
  Elf64_Shdr named = {};
  named.sh_name = 1200;
  EXPECT_EQ(ElfVerdict(32, named), "OK");
  EXPECT_THAT(ElfVerdict(33, named), HasSubstr("over 16 times its size"));
}

}  // namespace
}  // namespace halyard::internal
