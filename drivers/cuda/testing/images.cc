#include "drivers/cuda/testing/images.h"

#include <elf.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "cts/support/check.h"
#include "cts/support/runner.h"
#include "gtest/gtest.h"

namespace halyard::cts {
namespace {

template <typename T>
void PutValue(Data& data, size_t offset_bytes, const T& value) {
  Put(data, offset_bytes, std::as_bytes(std::span(&value, 1)));
}

void ExpectParametersFit(const ExecutableInfo& info) {
  for (const KernelInfo& kernel : info.kernels) {
    for (const ParameterInfo& parameter : kernel.parameters) {
      EXPECT_LE(uint64_t{parameter.offset_bytes} + parameter.size_bytes, kernel.argument_bytes);
      if (parameter.kind == ParameterKind::kPointer) {
        EXPECT_EQ(parameter.size_bytes, 8);
      }
    }
  }
}

}  // namespace

Data Text(const std::string& text) {
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

Data Ptx(const std::string& declarations, const std::string& target, const std::string& version) {
  return Text(absl::StrCat(".version ", version, "\n.target ", target, "\n.address_size 64\n",
                           declarations));
}

std::string StoreKernel(uint32_t value) {
  return absl::StrCat(R"(.visible .entry store(.param .u64 to) {
  .reg .u64 %to;
  .reg .u32 %value;
  ld.param.u64 %to, [to];
  mov.u32 %value, )",
                      value, R"(;
  st.u32 [%to], %value;
  ret;
}
)");
}

Data CubinHeader(uint8_t abi_version, uint32_t flags) {
  Elf64_Ehdr header = {};
  header.e_ident[EI_CLASS] = ELFCLASS64;
  header.e_ident[EI_DATA] = ELFDATA2LSB;
  header.e_ident[EI_ABIVERSION] = abi_version;
  header.e_type = ET_EXEC;
  header.e_machine = EM_CUDA;
  header.e_flags = flags;
  Data file(sizeof(header));
  PutValue(file, 0, header);
  Put(file, 0, Text(ELFMAG));
  return file;
}

Data Fatbin(const std::vector<PtxEntry>& entries) {
  constexpr uint16_t kHeaderBytes = 16;
  constexpr uint32_t kEntryHeaderBytes = 64;
  Data file(kHeaderBytes);
  for (const PtxEntry& entry : entries) {
    const size_t start = file.size();
    const uint64_t padded_bytes = entry.ptx.size() / 8 * 8 + 8;
    file.resize(start + kEntryHeaderBytes + padded_bytes);
    PutValue(file, start, uint16_t{1});
    PutValue(file, start + 4, kEntryHeaderBytes);
    PutValue(file, start + 8, padded_bytes);
    PutValue(file, start + 28, entry.architecture);
    PutValue(file, start + 40, entry.flags);
    PutValue(file, start + 56, padded_bytes);
    Put(file, start + kEntryHeaderBytes, entry.ptx);
  }
  PutValue(file, 0, uint32_t{0xba55ed50});
  PutValue(file, 4, uint16_t{1});
  PutValue(file, 6, kHeaderBytes);
  PutValue(file, 8, uint64_t{file.size() - kHeaderBytes});
  return file;
}

void ExpectEveryCutRefused(const Data& file) {
  for (size_t size = 0; size < file.size() && !testing::Test::HasFailure(); ++size) {
    SCOPED_TRACE(size);
    ExpectError(InspectExecutable(std::span(file).first(size)), kInvalidArgument);
  }
}

void ExpectMutationsHandled(const Data& file) {
  constexpr int kRounds = 2000;
  constexpr uint32_t kSeed = 3;
  Note("seed " + std::to_string(kSeed));
  std::mt19937 random(kSeed);  // NOLINT(bugprone-random-generator-seed): to be repeatable.
  int refused = 0;
  for (int round = 0; round < kRounds && !testing::Test::HasFailure(); ++round) {
    SCOPED_TRACE(round);
    Data damaged = file;
    for (int edit = 0; edit <= round % 4; ++edit) {
      // The file's own bytes make likelier neighbours than noise does.
      const std::byte value = round % 2 == 0 ? file[random() % file.size()] : std::byte(random());
      damaged[random() % file.size()] = value;
    }
    const auto variants = InspectExecutable(damaged);
    if (variants.ok()) {
      ExpectParametersFit(variants->front());
    } else {
      ++refused;
      ExpectError(variants, kInvalidArgument);
    }
  }
  EXPECT_GT(refused, 0);
}

}  // namespace halyard::cts
