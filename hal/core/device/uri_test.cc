// What no device is needed for. registry_test.cc has the rest.

#include "hal/core/device/uri.h"

#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace halyard::internal {
namespace {

TEST(UriTest, OneOverTheLimitIsRefused) {
  std::string uri = "cpu?trace=";
  uri.resize(kMaxUriBytes, 'x');
  EXPECT_EQ(ParseUri(uri).value().options.at("trace").size(), kMaxUriBytes - 10);
  EXPECT_THAT(ParseUri(uri + 'x').status().ToString(), testing::HasSubstr("limit of 65536"));
}

TEST(UriTest, ANulCannotCutAPathShort) {
  using std::string_literals::operator""s;
  EXPECT_THAT(ParseUri("cpu?trace=a\0.json"s).status().ToString(), testing::HasSubstr("NUL"));
}

}  // namespace
}  // namespace halyard::internal
