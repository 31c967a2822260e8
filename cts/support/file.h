// Files in memory, for the cases that read and write them.

#ifndef CTS_SUPPORT_FILE_H_
#define CTS_SUPPORT_FILE_H_

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <filesystem>
#include <iterator>
#include <span>
#include <string>

#include "cts/support/data.h"
#include "gtest/gtest.h"

namespace halyard::cts {

class Descriptor {
 public:
  explicit Descriptor(int value) : value_(value) { EXPECT_GE(value, 0); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(value_); }

  int get() const { return value_; }

  Data Contents() const {
    Data data(std::filesystem::file_size(path()));
    EXPECT_EQ(pread(value_, data.data(), data.size(), 0), std::ssize(data));
    return data;
  }

  Descriptor Reopened(int flags) const { return Descriptor(open(path().c_str(), flags)); }

 private:
  std::string path() const { return "/proc/self/fd/" + std::to_string(value_); }

  int value_;
};

inline Descriptor FileWith(std::span<const std::byte> contents) {
  const int file = memfd_create("weights", MFD_CLOEXEC);
  EXPECT_EQ(pwrite(file, contents.data(), contents.size(), 0), std::ssize(contents));
  return Descriptor(file);
}

// Counts what a folder such as /proc/self/fd or /proc/self/task lists.
inline ptrdiff_t CountEntries(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

}  // namespace halyard::cts

#endif  // CTS_SUPPORT_FILE_H_
