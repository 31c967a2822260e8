// How the stand-in fails. `Error` is thrown inside it and never crosses an entry point.

#ifndef HALYARD_CTS_SIM_CUDA_ERROR_H_
#define HALYARD_CTS_SIM_CUDA_ERROR_H_

#include <cuda.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <string>

namespace halyard::sim::cuda {

struct Hex {
  uint64_t value;
};

inline std::ostream& operator<<(std::ostream& stream, Hex hex) {
  return stream << "0x" << std::hex << hex.value << std::dec;
}

template <typename... Parts>
std::string Text(const Parts&... parts) {
  std::ostringstream stream;
  ((stream << parts), ...);
  return stream.str();
}

// Something that a correct program can meet, with the code that CUDA gives for it.
class Error : public std::runtime_error {
 public:
  template <typename... Parts>
  explicit Error(CUresult code, const Parts&... parts)
      : std::runtime_error(Text(parts...)), code_(code) {}

  CUresult code() const { return code_; }

 private:
  CUresult code_;
};

template <typename... Parts>
void Report(const Parts&... parts) {
  std::fputs(Text("halyard-sim: ", parts..., "\n").c_str(), stderr);
}

template <typename... Parts>
[[noreturn]] void Abort(const Parts&... parts) {
  Report(parts...);
  std::abort();
}

}  // namespace halyard::sim::cuda

#endif  // HALYARD_CTS_SIM_CUDA_ERROR_H_
