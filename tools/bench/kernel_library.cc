#include "tools/bench/kernel_library.h"

#include <md5.h>
#include <zlib.h>
#include <zstd.h>

#include <random>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "halyard/status_macros.h"

namespace halyard::bench {
namespace {

constexpr uint32_t kFamilySize = 2;
constexpr uint32_t kStepsInFamily = 230;
constexpr uint32_t kConstantCount = 64;
constexpr uint32_t kIndexMask = Table().size() - 1;

enum Opcode : uint32_t {
  kOpMemoryModel = 14,
  kOpEntryPoint = 15,
  kOpExecutionMode = 16,
  kOpCapability = 17,
  kOpTypeVoid = 19,
  kOpTypeInt = 21,
  kOpTypeRuntimeArray = 29,
  kOpTypeStruct = 30,
  kOpTypePointer = 32,
  kOpTypeFunction = 33,
  kOpConstant = 43,
  kOpSpecConstant = 50,
  kOpFunction = 54,
  kOpFunctionEnd = 56,
  kOpVariable = 59,
  kOpLoad = 61,
  kOpStore = 62,
  kOpAccessChain = 65,
  kOpDecorate = 71,
  kOpMemberDecorate = 72,
  kOpIAdd = 128,
  kOpISub = 130,
  kOpBitwiseXor = 198,
  kOpBitwiseAnd = 199,
  kOpLabel = 248,
  kOpReturn = 253,
};

// x = second(first(x, table[x & kIndexMask]), constant)
struct MixStep {
  Opcode first;
  Opcode second;
  uint32_t constant;    // Less than kConstantCount.
  uint32_t unused_ids;  // An optimizer leaves gaps between identifiers, which compress badly.
};

// A kernel leaves out a few of its family's steps, which renumbers all that follows them.
std::vector<MixStep> StepsOf(uint32_t kernel) {
  constexpr Opcode kMixers[] = {kOpIAdd, kOpISub, kOpBitwiseXor};
  std::mt19937 family(kernel / kFamilySize);
  std::mt19937 own(~kernel);
  std::vector<MixStep> steps;
  for (uint32_t i = 0; i < kStepsInFamily; ++i) {
    const MixStep step = {kMixers[family() % 3], kMixers[family() % 3],
                          static_cast<uint32_t>(family() % kConstantCount),
                          static_cast<uint32_t>(family() % 32)};
    if (own() % 50 != 0) steps.push_back(step);
  }
  return steps;
}

uint32_t Apply(Opcode mixer, uint32_t a, uint32_t b) {
  return mixer == kOpIAdd ? a + b : mixer == kOpISub ? a - b : a ^ b;
}

class ModuleWriter {
 public:
  std::string Write(uint32_t kernel) && {
    Declare(LibraryKernelName(kernel));
    Emit(kOpFunction, {kVoid, kMain, 0, kMainType});
    Emit(kOpLabel, {next_id_++});
    const uint32_t argument = Value(kOpAccessChain, kAddressPointer, {kArguments, kConstants});
    const uint32_t table = Value(kOpLoad, kTablePointer, {argument});
    uint32_t x = kSeed;
    for (const MixStep& step : StepsOf(kernel)) {
      next_id_ += step.unused_ids;
      const uint32_t index = Value(kOpBitwiseAnd, kUint, {x, kConstants + kIndexMask});
      const uint32_t place = Value(kOpAccessChain, kUintPointer, {table, kConstants, index});
      x = Value(step.first, kUint, {x, Value(kOpLoad, kUint, {place, kAligned, 4})});
      x = Value(step.second, kUint, {x, kConstants + step.constant});
    }
    const uint32_t first = Value(kOpAccessChain, kUintPointer, {table, kConstants, kConstants});
    Emit(kOpStore, {first, x, kAligned, 4});
    Emit(kOpReturn, {});
    Emit(kOpFunctionEnd, {});
    words_[3] = next_id_;
    return {reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(uint32_t)};
  }

 private:
  // The identifiers that every module has. That of the constant `n` is `kConstants + n`.
  enum Id : uint32_t {
    kMain = 1,
    kVoid,
    kMainType,
    kUint,
    kArray,
    kTable,
    kTablePointer,
    kUintPointer,
    kBlock,
    kBlockPointer,
    kAddressPointer,
    kArguments,
    kSeed,
    kConstants,
  };
  static constexpr uint32_t kAligned = 2;

  void Emit(Opcode opcode, const std::vector<uint32_t>& operands) {
    words_.push_back(static_cast<uint32_t>(operands.size() + 1) << 16 | opcode);
    words_.insert(words_.end(), operands.begin(), operands.end());
  }

  uint32_t Value(Opcode opcode, uint32_t type, std::vector<uint32_t> operands) {
    operands.insert(operands.begin(), {type, next_id_});
    Emit(opcode, operands);
    return next_id_++;
  }

  void Declare(const std::string& name) {
    constexpr uint32_t kPushConstant = 9;
    constexpr uint32_t kPhysicalStorageBuffer = 5349;
    Emit(kOpCapability, {/*Shader*/ 1});
    Emit(kOpCapability, {/*PhysicalStorageBufferAddresses*/ 5347});
    Emit(kOpMemoryModel, {/*PhysicalStorageBuffer64*/ 5348, /*GLSL450*/ 1});
    std::vector<uint32_t> entry = {/*GLCompute*/ 5, kMain};
    entry.resize(entry.size() + name.size() / sizeof(uint32_t) + 1);
    name.copy(reinterpret_cast<char*>(&entry[2]), name.size());
    entry.push_back(kArguments);
    Emit(kOpEntryPoint, entry);
    Emit(kOpExecutionMode, {kMain, /*LocalSize*/ 17, 1, 1, 1});
    Emit(kOpDecorate, {kSeed, /*SpecId*/ 1, 0});
    Emit(kOpDecorate, {kArray, /*ArrayStride*/ 6, 4});
    for (const uint32_t block : {kTable, kBlock}) {
      Emit(kOpDecorate, {block, /*Block*/ 2});
      Emit(kOpMemberDecorate, {block, 0, /*Offset*/ 35, 0});
    }
    Emit(kOpTypeVoid, {kVoid});
    Emit(kOpTypeFunction, {kMainType, kVoid});
    Emit(kOpTypeInt, {kUint, 32, 0});
    Emit(kOpTypeRuntimeArray, {kArray, kUint});
    Emit(kOpTypeStruct, {kTable, kArray});
    Emit(kOpTypePointer, {kTablePointer, kPhysicalStorageBuffer, kTable});
    Emit(kOpTypePointer, {kUintPointer, kPhysicalStorageBuffer, kUint});
    Emit(kOpTypeStruct, {kBlock, kTablePointer});
    Emit(kOpTypePointer, {kBlockPointer, kPushConstant, kBlock});
    Emit(kOpTypePointer, {kAddressPointer, kPushConstant, kTablePointer});
    Emit(kOpVariable, {kBlockPointer, kArguments, kPushConstant});
    Emit(kOpSpecConstant, {kUint, kSeed, 0});
    for (uint32_t n = 0; n < kConstantCount; ++n) Emit(kOpConstant, {kUint, kConstants + n, n});
  }

  std::vector<uint32_t> words_ = {0x07230203, /*version 1.5*/ 0x10500, 0, /*bound*/ 0, 0};
  uint32_t next_id_ = kConstants + kConstantCount;
};

template <typename... Numbers>
void AppendNumbers(std::string& file, Numbers... numbers) {
  (file.append(reinterpret_cast<const char*>(&numbers), sizeof(numbers)), ...);
}

std::string PackPlain(uint32_t count, std::string_view other_code) {
  std::string images;
  std::vector<std::pair<std::string, uint64_t>> sizes;
  const auto add = [&](std::string id, std::string_view image) {
    images += image;
    sizes.emplace_back(std::move(id), image.size());
  };
  for (uint32_t i = 0; i < count; ++i) add(LibraryKernelName(i), ModuleWriter().Write(i));
  if (!other_code.empty()) add("other", other_code);

  std::string table = "__CLANG_OFFLOAD_BUNDLE__";
  AppendNumbers(table, uint64_t{sizes.size()});
  uint64_t offset = table.size();
  for (const auto& [id, size] : sizes) offset += 3 * sizeof(uint64_t) + id.size();
  for (const auto& [id, size] : sizes) {
    AppendNumbers(table, offset, size, uint64_t{id.size()});
    table += id;
    offset += size;
  }
  return table + images;
}

absl::StatusOr<std::string> Compress(const std::string& plain, Packing packing) {
  std::string body(ZSTD_compressBound(plain.size()), '\0');
  size_t size = body.size();
  bool succeeded = false;
  if (packing == Packing::kZlib) {
    succeeded = compress(reinterpret_cast<Bytef*>(body.data()), &size,
                         reinterpret_cast<const Bytef*>(plain.data()), plain.size()) == Z_OK;
  } else if (ZSTD_CCtx* encoder = ZSTD_createCCtx()) {
    ZSTD_CCtx_setParameter(encoder, ZSTD_c_enableLongDistanceMatching, 1);
    ZSTD_CCtx_setParameter(encoder, ZSTD_c_checksumFlag, packing == Packing::kZstd ? 1 : 0);
    size = ZSTD_compress2(encoder, body.data(), size, plain.data(), plain.size());
    succeeded = ZSTD_isError(size) == 0;
    ZSTD_freeCCtx(encoder);
  }
  if (!succeeded) return absl::InternalError("the bundle could not be compressed");
  body.resize(size);
  return body;
}

}  // namespace

Table InitialTable() {
  Table table;
  for (uint32_t i = 0; i < table.size(); ++i) table[i] = (i + 1) * 0x9e3779b9;
  return table;
}

std::string LibraryKernelName(uint32_t kernel) { return absl::StrCat("kernel_", kernel); }

uint32_t LibraryKernelResult(uint32_t kernel, uint32_t seed) {
  const Table table = InitialTable();
  uint32_t x = seed;
  for (const MixStep& step : StepsOf(kernel)) {
    x = Apply(step.second, Apply(step.first, x, table[x & kIndexMask]), step.constant);
  }
  return x;
}

absl::StatusOr<std::string> BundleLibrary(uint32_t count, Packing packing,
                                          std::string_view other_code) {
  const std::string plain = PackPlain(count, other_code);
  HALYARD_ASSIGN_OR_RETURN(const std::string body, Compress(plain, packing));

  std::array<uint8_t, MD5_DIGEST_LENGTH> digest;
  MD5_CTX md5;
  MD5Init(&md5);
  MD5Update(&md5, reinterpret_cast<const uint8_t*>(plain.data()), plain.size());
  MD5Final(digest.data(), &md5);
  std::string file = "CCOB";
  AppendNumbers(file, /*version*/ uint16_t{2}, /*method*/ uint16_t{packing != Packing::kZlib},
                static_cast<uint32_t>(kBundleHeaderBytes + body.size()),
                static_cast<uint32_t>(plain.size()));
  return file.append(digest.begin(), digest.begin() + 8).append(body);
}

}  // namespace halyard::bench
