// Bundles that are large enough to be hashed on a second thread. The CTS has small ones.

#include "hal/core/executables/expand.h"

#include <md5.h>
#include <zstd.h>

#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace halyard::internal {
namespace {

class ExpandTest : public testing::Test {
 protected:
  // Random bytes are stored as they are, so that damage to them leaves the frame well-formed. The
  // second half repeats the first, and so is decoded from the output.
  ExpandTest() {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): runs must repeat.
    while (content_.size() < 600'001) content_ += static_cast<char>(random());
    content_ += content_;
  }

  static std::string Frame(std::string_view content, bool has_checksum) {
    std::string frame(ZSTD_compressBound(content.size()), '\0');
    ZSTD_CCtx* encoder = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(encoder, ZSTD_c_enableLongDistanceMatching, 1);
    ZSTD_CCtx_setParameter(encoder, ZSTD_c_checksumFlag, has_checksum ? 1 : 0);
    frame.resize(
        ZSTD_compress2(encoder, frame.data(), frame.size(), content.data(), content.size()));
    ZSTD_freeCCtx(encoder);
    return frame;
  }

  // Returns "whole" if a bundle of `frames` expands to the content, and otherwise the error.
  std::string Verdict(const std::string& frames) const {
    std::array<uint8_t, MD5_DIGEST_LENGTH> digest;
    MD5_CTX md5;
    MD5Init(&md5);
    MD5Update(&md5, reinterpret_cast<const uint8_t*>(content_.data()), content_.size());
    MD5Final(digest.data(), &md5);
    const uint64_t sizes[] = {32 + frames.size(), content_.size()};
    std::string file("CCOB\3\0\1\0", 8);
    file.append(reinterpret_cast<const char*>(sizes), sizeof(sizes));
    file.append(digest.begin(), digest.begin() + 8).append(frames);

    const absl::StatusOr<OwnedBytes> bytes = Expand(std::as_bytes(std::span(file)));
    if (!bytes.ok()) return bytes.status().ToString();
    const std::string_view text(reinterpret_cast<const char*>(bytes->data.get()), bytes->size);
    return text == content_ ? "whole" : "different";
  }

  static std::string Damaged(std::string frame) {
    frame[frame.size() / 2] ^= 1;
    return frame;
  }

  std::string content_;
};

TEST_F(ExpandTest, FrameWithoutAChecksumIsCheckedByTheHeadersHash) {
  const std::string frame = Frame(content_, /*has_checksum=*/false);
  EXPECT_EQ(Verdict(frame), "whole");
  EXPECT_THAT(Verdict(Damaged(frame)), testing::HasSubstr("does not match its hash"));
  EXPECT_THAT(Verdict(frame.substr(0, frame.size() / 2)), testing::HasSubstr("within a frame"));
}

TEST_F(ExpandTest, FrameWithAChecksumIsCheckedByThat) {
  const std::string frame = Frame(content_, /*has_checksum=*/true);
  EXPECT_EQ(Verdict(frame), "whole");
  EXPECT_THAT(Verdict(Damaged(frame)), testing::HasSubstr("checksum"));
}

TEST_F(ExpandTest, ChecksumOfTheFirstFrameDoesNotVouchForTheSecond) {
  const std::string first = Frame(content_.substr(0, 1000), /*has_checksum=*/true);
  const std::string second = Frame(content_.substr(1000), /*has_checksum=*/false);
  EXPECT_EQ(Verdict(first + second), "whole");
  EXPECT_THAT(Verdict(first + Damaged(second)), testing::HasSubstr("does not match its hash"));
}

TEST_F(ExpandTest, ContentOfAnotherSizeThanTheHeadersIsRefused) {
  for (const std::string& other : {content_ + "x", content_.substr(1)}) {
    EXPECT_THAT(Verdict(Frame(other, /*has_checksum=*/false)), testing::HasSubstr("is damaged"));
  }
}

}  // namespace
}  // namespace halyard::internal
