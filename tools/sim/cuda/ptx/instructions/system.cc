// The functions that the driver supplies.

#include <bit>
#include <cstdio>
#include <string>

#include "tools/sim/cuda/error.h"
#include "tools/sim/cuda/ptx/instructions/control.h"
#include "tools/sim/cuda/ptx/instructions/word.h"
#include "tools/sim/cuda/ptx/thread.h"

namespace halyard::sim::cuda::ptx {
namespace {

// Reads memory on behalf of the running function.
struct Reader {
  uint64_t Word(Space space, uint64_t address, uint32_t size) const {
    return LoadWord(thread.Access(space, address, size, site, /*writing=*/false), size);
  }

  uint64_t Parameter(size_t index) const {
    const std::vector<Extent>& parameters = thread.frames.back().function->signature.parameters;
    if (index >= parameters.size()) {
      throw Error(CUDA_ERROR_ILLEGAL_INSTRUCTION, "too few arguments");
    }
    return Word(Space::kLocal, thread[kFrameSlot] + parameters[index].offset, 8);
  }

  std::string String(uint64_t address) const {
    std::string text;
    while (const uint64_t c = Word(Space::kGeneric, address++, 1)) text += static_cast<char>(c);
    return text;
  }

  Thread& thread;
  const Instruction& site;
};

const Instruction* FailAssertion(Thread& thread, const Instruction& in) {
  const Reader reader = {thread, in};
  throw Error(CUDA_ERROR_ASSERT, "assertion failed: ", reader.String(reader.Parameter(0)));
}

// Prints one conversion, such as `%5.2f`, of the value that `next` is moved past.
void PrintValue(const Reader& reader, const std::string& conversion, uint64_t& next) {
  const auto take = [&](uint32_t size) {
    next = AlignUp(next, size) + size;
    return reader.Word(Space::kGeneric, next - size, size);
  };
  const auto has = [&](const char* letters) {
    return conversion.find_first_of(letters) != std::string::npos;
  };
  if (has("s")) {
    std::printf(conversion.c_str(), reader.String(take(8)).c_str());
  } else if (has("aAeEfFgG")) {
    std::printf(conversion.c_str(), std::bit_cast<double>(take(8)));
  } else if (has("lp")) {
    std::printf(conversion.c_str(), take(8));
  } else {
    std::printf(conversion.c_str(), static_cast<uint32_t>(take(4)));
  }
}

// A conversion that it does not know is printed as it is written.
const Instruction* Print(Thread& thread, const Instruction& in) {
  constexpr std::string_view kConversions = "aAcdeEfFgGiopsuxX";
  const Reader reader = {thread, in};
  const std::string format = reader.String(reader.Parameter(0));
  uint64_t next = reader.Parameter(1);
  for (size_t at = 0; at < format.size(); ++at) {
    const size_t end =
        format[at] == '%' ? format.find_first_not_of("#+-. 0123456789hl", at + 1) : format.size();
    if (end < format.size() && kConversions.find(format[end]) != std::string_view::npos) {
      PrintValue(reader, format.substr(at, end + 1 - at), next);
      at = end;
    } else {
      std::putchar(format[at]);
      if (format.compare(at, 2, "%%") == 0) ++at;
    }
  }
  return &in + 1;
}

}  // namespace

Handler FindSystemCall(std::string_view name) {
  if (name == "vprintf") return Print;
  return name == "__assertfail" ? FailAssertion : nullptr;
}

}  // namespace halyard::sim::cuda::ptx
