#include "cts/support/bundle.h"

#include <md5.h>
#include <zlib.h>
#include <zstd.h>

#include <cstring>
#include <string_view>

#include "gtest/gtest.h"

namespace halyard::cts {
namespace {

constexpr std::string_view kPlainMagic = "__CLANG_OFFLOAD_BUNDLE__";

void Append(Data& file, std::span<const std::byte> bytes) {
  const size_t end = file.size();
  file.resize(end + bytes.size());
  Put(file, end, bytes);
}

void AppendText(Data& file, std::string_view text) { Append(file, std::as_bytes(std::span(text))); }

void AppendNumber(Data& file, uint64_t number, size_t width) {
  Append(file, Repeated(number, width, width));
}

uint64_t NumberAt(std::span<const std::byte> file, size_t offset, size_t width) {
  uint64_t number = 0;
  std::memcpy(&number, &file[offset], width);
  return number;
}

Data Compress(const Data& plain, Compression method) {
  Data body(2 * plain.size() + kKiB);
  size_t size = body.size();
  if (method == Compression::kZstd) {
    size = ZSTD_compress(body.data(), size, plain.data(), plain.size(), /*compressionLevel=*/1);
  } else {
    EXPECT_EQ(compress(reinterpret_cast<Bytef*>(body.data()), &size,
                       reinterpret_cast<const Bytef*>(plain.data()), plain.size()),
              Z_OK);
  }
  body.resize(size);
  return body;
}

}  // namespace

std::vector<BundleEntry> Unbundle(std::span<const std::byte> file) {
  constexpr size_t kHeaderBytes = 24;
  size_t size = NumberAt(file, 12, 4);
  Data plain(size);
  EXPECT_EQ(
      uncompress(reinterpret_cast<Bytef*>(plain.data()), &size,
                 reinterpret_cast<const Bytef*>(&file[kHeaderBytes]), file.size() - kHeaderBytes),
      Z_OK);

  std::vector<BundleEntry> entries(NumberAt(plain, kPlainMagic.size(), 8));
  size_t row = kPlainMagic.size() + 8;
  for (BundleEntry& entry : entries) {
    Append(entry.image,
           AsBytes(plain).subspan(NumberAt(plain, row, 8), NumberAt(plain, row + 8, 8)));
    entry.id.assign(reinterpret_cast<const char*>(&plain[row + 24]), NumberAt(plain, row + 16, 8));
    row += 24 + entry.id.size();
  }
  return entries;
}

Data PlainBundle(std::span<const BundleEntry> entries, size_t alignment) {
  size_t table_bytes = kPlainMagic.size() + 8;
  for (const BundleEntry& entry : entries) table_bytes += 24 + entry.id.size();

  Data file(table_bytes);
  Data table;
  AppendText(table, kPlainMagic);
  AppendNumber(table, entries.size(), 8);
  for (const BundleEntry& entry : entries) {
    file.resize((file.size() + alignment - 1) / alignment * alignment);
    AppendNumber(table, file.size(), 8);
    AppendNumber(table, entry.image.size(), 8);
    AppendNumber(table, entry.id.size(), 8);
    AppendText(table, entry.id);
    Append(file, entry.image);
  }
  Put(file, 0, table);
  return file;
}

Data CompressedBundle(const Data& plain, Compression method, uint16_t version) {
  uint8_t digest[MD5_DIGEST_LENGTH];
  MD5_CTX md5;
  MD5Init(&md5);
  MD5Update(&md5, reinterpret_cast<const uint8_t*>(plain.data()), plain.size());
  MD5Final(digest, &md5);

  const Data body = Compress(plain, method);
  const size_t width = version == 2 ? 4 : 8;
  Data file;
  AppendText(file, "CCOB");
  AppendNumber(file, version, 2);
  AppendNumber(file, static_cast<uint16_t>(method), 2);
  AppendNumber(file, 16 + 2 * width + body.size(), width);
  AppendNumber(file, plain.size(), width);
  Append(file, std::as_bytes(std::span(digest)).first(8));
  Append(file, body);
  return file;
}

}  // namespace halyard::cts
