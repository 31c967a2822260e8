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
  // Variables whose initial values cannot be compared count as equal.
  bool DiffersFrom(const UniqueVariable& other) const {
    return size_bytes != other.size_bytes || (hash && other.hash && hash != other.hash);
  }

  uint64_t size_bytes;
  std::optional<size_t> hash;  // Of its initial value. Of its pointers, only those to text count.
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

  // Those that it both defines and asks the loader for, by their symbols.
  std::map<std::string, UniqueVariable> UniqueVariables() const;

 private:
  struct stat status_ = {};
  std::span<std::byte> bytes_;
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_LIBRARY_FILE_H_
