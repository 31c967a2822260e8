#include "drivers/cpu/executable.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "drivers/cpu/buffer.h"
#include "drivers/cpu/host_object.h"
#include "halyard/status_macros.h"

namespace halyard::cpu {
namespace {

absl::Status SystemError(const char* call) {
  return absl::ResourceExhaustedError(absl::StrCat("cannot load the host object: ", call, ": ",
                                                   std::generic_category().message(errno)));
}

// Each load goes through a file of its own in memory, and so has its own globals.
class Executable final : public driver::Executable {
 public:
  explicit Executable(ExecutableInfo info) : info_(std::move(info)) {}

  ~Executable() override {
    if (library_ != nullptr) dlclose(library_);
    // The loader knows an object by its path. If this one has stayed loaded, as C++ objects may,
    // its path must never stand for another.
    if (void* resident = library_ ? dlopen(path_.c_str(), RTLD_NOW | RTLD_NOLOAD) : nullptr) {
      dlclose(resident);
    } else if (file_ >= 0) {
      close(file_);
    }
  }

  absl::Status Open(std::span<const std::byte> image) {
    file_ = memfd_create("halyard-kernels", MFD_CLOEXEC);
    if (file_ < 0) return SystemError("memfd_create");
    while (!image.empty()) {
      const ssize_t written = write(file_, image.data(), image.size());
      if (written < 0) return SystemError("write");
      image = image.subspan(written);
    }
    // With "self" in the path, a debugger would open one of its own files and hang on it.
    std::error_code error;
    const std::filesystem::path process = std::filesystem::canonical("/proc/self", error);
    if (error) return absl::UnavailableError("host objects need /proc: " + error.message());
    path_ = absl::StrCat(process.string(), "/fd/", file_);
    library_ = dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library_ != nullptr) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("cannot load the host object: ", dlerror()));
  }

  const ExecutableInfo& info() const override { return info_; }

  absl::StatusOr<std::unique_ptr<driver::Kernel>> CreateKernel(
      size_t index, std::span<const Constant> /*constants*/) override {
    const KernelInfo& info = info_.kernels[index];
    HALYARD_ASSIGN_OR_RETURN(void* entry, Find(kernel::host_abi::kEntryPrefix + info.name));
    return std::make_unique<Kernel>(info, reinterpret_cast<kernel::host_abi::Entry>(entry));
  }

  absl::StatusOr<std::unique_ptr<driver::Buffer>> FindGlobal(size_t index) override {
    HALYARD_ASSIGN_OR_RETURN(void* variable, Find(info_.globals[index].name));
    return ViewOf(variable);
  }

 private:
  absl::StatusOr<void*> Find(const std::string& symbol) const {
    if (void* address = dlsym(library_, symbol.c_str())) return address;
    return absl::InvalidArgumentError("the host object is damaged: it does not export " + symbol);
  }

  const ExecutableInfo info_;
  int file_ = -1;
  std::string path_;
  void* library_ = nullptr;
};

}  // namespace

absl::StatusOr<std::unique_ptr<driver::Executable>> LoadExecutable(
    std::span<const std::byte> image) {
  HALYARD_ASSIGN_OR_RETURN(ExecutableInfo info, ReflectHostObject(image));
  auto executable = std::make_unique<Executable>(std::move(info));
  HALYARD_RETURN_IF_ERROR(executable->Open(image));
  return executable;
}

}  // namespace halyard::cpu
