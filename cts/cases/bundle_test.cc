// The forms that an executable file can have, whole and damaged.

#include <algorithm>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "cts/support/bundle.h"
#include "cts/support/fixture.h"
#include "cts_launch_kernels.h"
#include "cts_portable_kernels.h"

namespace halyard::cts {
namespace {

class BundleTest : public DeviceTest {
 protected:
  // Splits the images that have the kernel `mix` into the one that this device takes and the rest.
  void SetUp() override {
    DeviceTest::SetUp();
    for (const BundleEntry& entry : Unbundle(cts_portable_kernels())) {
      const ExecutableInfo info = Must(InspectExecutable(PlainBundle({&entry, 1}))).at(0);
      if (std::ranges::count(info.kernels, "mix", &KernelInfo::name) == 0) continue;
      if (info.target == Program().info().target) ours_ = entry;
      if (std::ranges::count(device_.info().targets, info.target) == 0) foreign_.push_back(entry);
    }
    ASSERT_FALSE(ours_.image.empty());
  }

  void ExpectRuns(const Data& file) {
    const Executable executable = Must(device_.LoadExecutable(file));
    EXPECT_EQ(executable.info().target, Program().info().target);
    const Buffer word = MakeWords({2});
    Must(queue_.Dispatch(Must(executable.FindKernel("mix")), {}, {word, word, 1}));
    ExpectWords(word, {7});
  }

  // The copy has no spare capacity, so a sanitizer sees any read past its end.
  void ExpectRefused(std::span<const std::byte> file, Where where = Where::current()) {
    const Data exact(file.begin(), file.end());
    ExpectError(device_.LoadExecutable(exact), kInvalidArgument, {}, where);
    ExpectError(InspectExecutable(exact), kInvalidArgument, {}, where);
  }

  // Every size within the headers, and some 32 beyond them.
  static std::vector<size_t> ShorterSizes(const Data& file) {
    std::vector<size_t> sizes;
    for (size_t size = 0; size < file.size(); size += size < 128 ? 1 : file.size() / 256 * 8 + 4) {
      sizes.push_back(size);
    }
    return sizes;
  }

  Data Plain() const { return PlainBundle({&ours_, 1}); }

  std::vector<Data> CompressedForms() const {
    return {CompressedBundle(Plain(), Compression::kZlib, 2),
            CompressedBundle(Plain(), Compression::kZlib, 3),
            CompressedBundle(Plain(), Compression::kZstd, 2),
            CompressedBundle(Plain(), Compression::kZstd, 3)};
  }

  static Data WithNumber(Data file, size_t offset, size_t width, uint64_t number) {
    Put(file, offset, Repeated(number, width, width));
    return file;
  }

  BundleEntry ours_;
  std::vector<BundleEntry> foreign_;
};

// The core reads a bundle's table and decompresses it; drivers see only their image.
using BundleFormatTest = BundleTest;
CTS_DRIVER_INDEPENDENT(BundleFormatTest);

TEST_F(BundleTest, BareImageRuns) {
  ExpectRuns(ours_.image);
  const std::vector<ExecutableInfo> variants = Must(InspectExecutable(ours_.image));
  ASSERT_EQ(variants.size(), 1U);
  EXPECT_EQ(variants[0].size_bytes, ours_.image.size());
}

TEST_F(BundleTest, PlainBundleRunsWithOrWithoutPadding) {
  for (const size_t alignment : {1, 7, 4096}) ExpectRuns(PlainBundle({&ours_, 1}, alignment));
}

TEST_F(BundleTest, CompressedBundleRunsWithEitherMethodAndEitherVersion) {
  for (const Data& file : CompressedForms()) ExpectRuns(file);
}

TEST_F(BundleTest, EmptyHostEntryAsClangWritesItIsIgnored) {
  ExpectRuns(PlainBundle(std::vector<BundleEntry>{{"host-x86_64-unknown-linux-gnu-", {}}, ours_}));
}

TEST_F(BundleTest, VariantIsChosenWhereverItStandsAmongForeignOnes) {
  foreign_.push_back({"hipv4-amdgcn-amd-amdhsa--gfx600", Noise(100)});
  for (size_t place = 0; place <= foreign_.size(); ++place) {
    std::vector<BundleEntry> entries = foreign_;
    entries.insert(entries.begin() + static_cast<ptrdiff_t>(place), ours_);
    ExpectRuns(PlainBundle(entries));
  }
}

TEST_F(BundleTest, NoMatchIsRefusedWithWhatTheDeviceTakesAndWhatTheFileHas) {
  foreign_.push_back({"hipv4-amdgcn-amd-amdhsa--gfx600", Noise(100)});
  const absl::Status status = device_.LoadExecutable(PlainBundle(foreign_)).status();
  ExpectError(status, kInvalidArgument, {"gfx600"});
  for (const std::string& target : device_.info().targets) {
    ExpectError(status, kInvalidArgument, {target});
  }
  foreign_.pop_back();
  for (const BundleEntry& entry : foreign_) {
    const std::string target = Must(InspectExecutable(entry.image)).at(0).target;
    ExpectError(status, kInvalidArgument, {target});
    ExpectError(device_.LoadExecutable(entry.image), kInvalidArgument, {target});
  }
}

TEST_F(BundleFormatTest, InspectingListsATargetThatNoDriverReadsAsUnreflected) {
  const Data file =
      PlainBundle(std::vector<BundleEntry>{{"hip-abacus-acme-none--bead9", Noise(99)}});
  const std::vector<ExecutableInfo> variants = Must(InspectExecutable(file));
  ASSERT_EQ(variants.size(), 1U);
  EXPECT_FALSE(variants[0].target.empty());
  EXPECT_EQ(variants[0].size_bytes, 99U);
  EXPECT_FALSE(variants[0].reflected);
  EXPECT_TRUE(variants[0].kernels.empty());
}

TEST_F(BundleTest, FileOfNoKnownFormatIsRefused) {
  ExpectRefused({});
  ExpectRefused(Data(4096));
  ExpectRefused(Noise(4096));
  ExpectRefused(std::as_bytes(std::span("#version 460\nvoid main() {}\n")));
  ExpectError(device_.LoadExecutable(PlainBundle({})), kInvalidArgument);
}

TEST_F(BundleFormatTest, BundleThatIsCutShortAnywhereIsRefused) {
  std::vector<Data> files = CompressedForms();
  files.push_back(Plain());
  for (const Data& file : files) {
    for (const size_t size : ShorterSizes(file)) {
      SCOPED_TRACE(size);
      ExpectRefused(AsBytes(file).first(size));
    }
    ExpectRefused(AsBytes(file).first(file.size() - 1));
  }
  ExpectRuns(Plain());
}

TEST_F(BundleTest, ImageThatIsCutShortIsRefusedBareOrInAWholeBundle) {
  // Text, such as PTX, does not state its size: cut between two kernels, it is a smaller program.
  const bool is_text = std::ranges::count(ours_.image, std::byte{0}) <= 1;
  const size_t kernels = Must(InspectExecutable(ours_.image)).at(0).kernels.size();
  for (const size_t size : ShorterSizes(ours_.image)) {
    SCOPED_TRACE(size);
    BundleEntry cut = ours_;
    cut.image.resize(size);
    for (const Data& file : {cut.image, PlainBundle({&cut, 1})}) {
      const absl::StatusOr<Executable> loaded = device_.LoadExecutable(file);
      if (is_text && loaded.ok()) {
        EXPECT_LT(loaded->info().kernels.size(), kernels);
      } else {
        ExpectError(loaded, kInvalidArgument);
      }
    }
  }
}

TEST_F(BundleFormatTest, TableThatPointsOutsideTheFileIsRefused) {
  // The count of entries, and the first one's offset, size and length of name.
  for (const size_t field : {24, 32, 40, 48}) {
    for (const uint64_t number : {uint64_t{Plain().size()}, uint64_t{1} << 40, ~uint64_t{0}}) {
      SCOPED_TRACE(field);
      ExpectRefused(WithNumber(Plain(), field, 8, number));
    }
  }
}

TEST_F(BundleFormatTest, CompressedHeaderThatLiesIsRefused) {
  for (const Compression method : {Compression::kZlib, Compression::kZstd}) {
    const Data file = CompressedBundle(Plain(), method, 3);
    ExpectRefused(WithNumber(file, 4, 2, 99));  // The version.
    ExpectRefused(WithNumber(file, 6, 2, 99));  // The method.
    for (const uint64_t total : {uint64_t{8}, uint64_t{file.size() + 1}, ~uint64_t{0}}) {
      ExpectRefused(WithNumber(file, 8, 8, total));
    }
    const uint64_t size = Plain().size();
    for (const uint64_t expanded : {uint64_t{0}, size - 1, size + 1, uint64_t{1} << 50}) {
      ExpectRefused(WithNumber(file, 16, 8, expanded));
    }
  }
}

// Clang's zstd frames have no checksum of their own; only the header's hash shows such damage.
TEST_F(BundleFormatTest, FlippedBitInCompressedDataIsRefused) {
  for (const Data& file : CompressedForms()) {
    for (size_t offset = 64; offset < file.size() - 16; offset += file.size() / 13) {
      SCOPED_TRACE(offset);
      Data damaged = file;
      damaged[offset] ^= std::byte{0x10};
      ExpectRefused(damaged);
    }
  }
}

// Not all damage to an image can be seen, and loading would run it, so this only inspects.
TEST_F(BundleTest, InspectingADamagedImageGivesAnAnswerOrAnError) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): runs must repeat.
  int refusals = 0;
  for (int attempt = 0; attempt < 300; ++attempt) {
    Data image = ours_.image;
    for (int i = 0; i < 4; ++i) {
      // Half of the damage goes to the headers.
      const size_t reach = i % 2 == 0 ? image.size() : std::min<size_t>(image.size(), 1024);
      image[random() % reach] = static_cast<std::byte>(random());
    }
    if (const absl::Status status = InspectExecutable(image).status(); !status.ok()) {
      ExpectError(status, kInvalidArgument);
      ++refusals;
    }
  }
  EXPECT_GT(refusals, 0);
}

TEST_F(BundleTest, FilesLaidEndToEndAreReadWhole) {
  const Data others = PlainBundle(Unbundle(cts_launch_kernels()));
  foreign_.push_back({"unknown-target", Noise(16)});
  const auto count = [](const Data& file) { return Must(InspectExecutable(file)).size(); };
  const Data plain = PlainBundle({&ours_, 1});
  for (const Data& first : {plain, CompressedBundle(plain, Compression::kZstd, 3)}) {
    Data file = first;
    file.resize(file.size() + 100);  // A linker pads with zeros.
    for (const Data& part : {PlainBundle(foreign_), others, first})
      file.insert(file.end(), part.begin(), part.end());
    EXPECT_EQ(count(file), 2 + count(PlainBundle(foreign_)) + count(others));
    ExpectRuns(file);
    const Executable executable = Must(device_.LoadExecutable(file));
    const Buffer word = MakeWords({2});
    Must(queue_.Dispatch(Must(executable.FindKernel("mix_awaiting_if")), {}, {word, word, 0}));
    ExpectWords(word, {7});
    EXPECT_EQ(std::ranges::count(executable.info().kernels, "mix", &KernelInfo::name), 1);
    file.pop_back();
    ExpectError(device_.LoadExecutable(file), kInvalidArgument, {"the part at byte", "cut off"});
  }
}

}  // namespace
}  // namespace halyard::cts
