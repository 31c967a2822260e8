// Inspects a library's file, to decide whether executables can share the library.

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

// An STB_GNU_UNIQUE variable, such as GCC's inline ones. All libraries share one copy of it.
struct UniqueVariable {
  bool CanShareWith(const UniqueVariable& other) const { return hash && hash == other.hash; }

  // The hash of the value. Empty if the variable is writable, or points to anything but strings.
  std::optional<size_t> hash;
};

// Keeps the file mapped, so that the old content remains after a build has replaced the file.
class LibraryFile {
 public:
  // The file counts as empty if it cannot be read.
  explicit LibraryFile(const std::string& path);
  LibraryFile(const LibraryFile&) = delete;
  LibraryFile& operator=(const LibraryFile&) = delete;
  ~LibraryFile();

  // Returns true if the contents differ, and false if either file is empty.
  bool DiffersFrom(const LibraryFile& other) const;

  // Returns true if the library can start a thread or register a callback, which would crash after
  // the library is unloaded.
  bool MayLeaveCodeBehind() const;

  // Returns true if the library imports a function that sets the action of a signal.
  bool SetsSignals() const;

  // Returns the unique variables that the library both defines and references, keyed by symbol.
  // Those of the C++ library are left out, since the process is meant to have one of each.
  std::map<std::string, UniqueVariable> UniqueVariables() const;

 private:
  struct stat status_ = {};
  std::span<std::byte> bytes_;
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_LIBRARY_FILE_H_
