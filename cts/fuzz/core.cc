// URIs and offload bundles.

#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cts/fuzz/harness.h"
#include "hal/core/device/driver_list.h"
#include "hal/core/device/uri.h"
#include "hal/core/executables/bundle.h"
#include "halyard/driver/byte_reader.h"

// Only the formats name a bundle's images here. Their readers have fuzzers of their own.
halyard::internal::DriverList halyard::internal::ListDrivers() { return {}; }

namespace halyard::fuzz {
namespace {

// Written out again, it means the same.
const Fuzzer kUri("uri", [](Input input) {
  const absl::StatusOr<internal::Uri> uri = internal::ParseUri(driver::AsText(input));
  if (!Accepted(uri.status())) return;
  // The last & keeps a value's final spaces from being outer ones.
  const absl::StatusOr<internal::Uri> again = internal::ParseUri(
      absl::StrCat(uri->driver, "://", absl::StrJoin(uri->devices, ","), "?",
                   absl::StrJoin(uri->options, "&", absl::PairFormatter("=")), "&"));
  CheckOk(again.status());
  Check(again->driver == uri->driver);
  Check(again->devices == uri->devices);
  Check(again->options == uri->options);
  for (const auto& [key, value] : uri->options) {
    const absl::StatusOr<uint64_t> size = internal::ParseSize(value);
    if (Accepted(size.status())) Check(internal::ParseSize(absl::StrCat(*size)) == size);
  }
});

// Each target comes once, and its images are the file's own bytes. No checksum stands before the
// table of a plain bundle, which is the one that a compressed bundle has inside.
const Fuzzer kBundle("bundle", [](Input input) {
  const auto parts = internal::ReadBundles(input);
  if (!Accepted(parts.status())) return;
  Check(!parts->empty());
  const bool is_compressed = driver::AsText(input).starts_with("CCOB");
  for (const internal::Bundle& part : *parts) {
    Check(!part.variants.empty());
    std::set<std::string> targets;
    for (const driver::Variant& variant : part.variants) {
      Check(targets.insert(variant.target).second);
      Check(variant.images.size() == 1 || variant.format->has_image_per_kernel);
      for (const Input image : variant.images) {
        Check(!image.empty());
        if (is_compressed || &part != &parts->front()) continue;
        driver::ByteReader file(input, image.data() - part.bytes.data.get());
        Check(driver::AsText(file.Take(image.size())) == driver::AsText(image));
      }
    }
  }
});

}  // namespace
}  // namespace halyard::fuzz
