// What the file of a library tells about sharing that library between executables.

#ifndef DRIVERS_CPU_LIBRARY_FILE_H_
#define DRIVERS_CPU_LIBRARY_FILE_H_

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>

namespace halyard::cpu {

// A variable of which the system's loader keeps one for all libraries, as GCC asks for an inline
// one.
struct UniqueVariable {
  bool CanShareWith(const UniqueVariable& other) const { return hash && hash == other.hash; }

  // The hash of its value, unless it can be written or has pointers to anything but text.
  std::optional<size_t> hash;
};

// Keeps the file mapped, so it still has the old one once a build has replaced that.
class LibraryFile {
 public:
  // The file counts as empty if it cannot be read.
  explicit LibraryFile(const std::string& path);
  LibraryFile(const LibraryFile&) = delete;
  LibraryFile& operator=(const LibraryFile&) = delete;
  ~LibraryFile();

  // False if either is empty.
  bool DiffersFrom(const LibraryFile& other) const;

  // Whether it can start a thread or register a callback, which would crash if it were unloaded.
  bool MayLeaveCodeBehind() const;

  // Whether the library imports a function that sets the action of a signal.
  bool SetsSignals() const;

  // The variables that the library both defines and asks the loader for, by their symbols. Those of
  // the C++ library are left out, since the process is meant to have one of each.
  std::map<std::string, UniqueVariable> UniqueVariables() const;

 private:
  struct stat status_ = {};
  std::span<std::byte> bytes_;
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_LIBRARY_FILE_H_
