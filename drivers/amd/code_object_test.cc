#include "drivers/amd/code_object.h"

#include <elf.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <string_view>

#include "device_libs/amdgpu/kernels.h"
#include "drivers/amd/builtins.h"
#include "halyard/driver/elf_tables.h"

namespace halyard::amd {
namespace {

std::span<const std::byte> BytesOf(std::string_view file) { return std::as_bytes(std::span(file)); }

// testing/stock.hip, for gfx90a at version 5.
class DamageTest : public ::testing::Test {
 protected:
  void SetUp() override {
    std::ifstream stream(HALYARD_STOCK_OBJECT, std::ios::binary);
    whole_.assign(std::istreambuf_iterator<char>(stream), {});
    ASSERT_EQ(ReadCodeObject(BytesOf(whole_)).status(), absl::OkStatus());
    tables_ = *driver::ElfTables::Read(BytesOf(whole_));
  }

  const Elf64_Shdr& Section(std::string_view name) const {
    return *std::ranges::find(tables_.sections, name,
                              [&](const Elf64_Shdr& section) { return *tables_.Name(section); });
  }

  size_t HeaderOf(std::string_view name) const {
    return tables_.header.e_shoff + (&Section(name) - tables_.sections.data()) * sizeof(Elf64_Shdr);
  }

  // Where the table has the symbol.
  size_t SymbolOf(std::string_view table, std::string_view name) const {
    const Elf64_Shdr& section = Section(table);
    size_t offset = section.sh_offset;
    for (const Elf64_Sym& symbol : driver::ReadTable<Elf64_Sym>(tables_.Content(section))) {
      if (tables_.String(section.sh_link, symbol.st_name) == name) break;
      offset += sizeof(symbol);
    }
    return offset;
  }

  template <typename T>
  std::string With(size_t offset, T value) const {
    std::string file = whole_;
    std::memcpy(&file.at(offset), &value, sizeof(value));
    return file;
  }

  std::string Replacing(std::string_view text, std::string_view by) const {
    return std::string(whole_).replace(whole_.find(text), by.size(), by);
  }

  static void ExpectRefused(std::string_view file, const std::string& cause) {
    const absl::Status status = ReadCodeObject(BytesOf(file)).status();
    EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument) << cause;
    EXPECT_THAT(status.ToString(), ::testing::HasSubstr(cause));
  }

  std::string whole_;
  driver::ElfTables tables_ = {};
};

TEST_F(DamageTest, AnImageIsReadAtAnyAlignment) {
  const std::string shifted = " " + whole_;
  const absl::StatusOr<CodeObject> object = ReadCodeObject(BytesOf(shifted).subspan(1));
  ASSERT_EQ(object.status(), absl::OkStatus());
  EXPECT_EQ(object->info.kernels.size(), 4U);
  EXPECT_EQ(shifted, " " + whole_);
}

TEST_F(DamageTest, EveryCutIsRefused) {
  for (size_t size = 0; size < whole_.size() && !HasFailure(); ++size) {
    ExpectRefused(whole_.substr(0, size), size < sizeof(Elf64_Ehdr) ? "cut off" : "damaged");
  }
}

TEST_F(DamageTest, OtherVersionsAndSystemsAreNamed) {
  ExpectRefused(With<uint8_t>(EI_ABIVERSION, 1), "version 3; versions 4 to 6");
  ExpectRefused(With<uint8_t>(EI_ABIVERSION, 5), "version 7; versions 4 to 6");
  ExpectRefused(With<uint8_t>(EI_OSABI, 65), "not for amdgcn-amd-amdhsa");
  ExpectRefused(With<uint8_t>(EI_DATA, ELFDATA2MSB), "little-endian");
}

TEST_F(DamageTest, TheHeaderAndTheMetadataMustAgreeOnTheMode) {
  const uint32_t xnack_on = tables_.header.e_flags | 0x300;
  ExpectRefused(With(offsetof(Elf64_Ehdr, e_flags), xnack_on), "header is for gfx90a:xnack+");
}

TEST_F(DamageTest, AnUnreadableFileOfAnUnknownProcessorStillHasAName) {
  const std::string file = With<uint8_t>(offsetof(Elf64_Ehdr, e_flags), 0xfe);
  EXPECT_EQ(NameTarget(BytesOf(file).first(100)), "amdgcn");
  EXPECT_EQ(NameTarget({}), "amdgcn");
}

TEST_F(DamageTest, WhatTheLoaderWouldFollowBlindlyIsRefused) {
  constexpr uint64_t kFar = uint64_t{1} << 40;
  const size_t load = tables_.header.e_phoff + 2 * sizeof(Elf64_Phdr);
  ExpectRefused(With(load + offsetof(Elf64_Phdr, p_offset), kFar), "segment 2 ends past");
  ExpectRefused(With(load + offsetof(Elf64_Phdr, p_vaddr), kFar), "impossible address");
  ExpectRefused(With<uint64_t>(load + offsetof(Elf64_Phdr, p_memsz), 1), "impossible address");
  const size_t last_load = load + 2 * sizeof(Elf64_Phdr);
  ExpectRefused(With<uint64_t>(last_load + offsetof(Elf64_Phdr, p_memsz), 1 << 30), "far larger");
  ExpectRefused(With(HeaderOf(".text") + offsetof(Elf64_Shdr, sh_size), kFar), "ends past");
  ExpectRefused(With(HeaderOf(".text") + offsetof(Elf64_Shdr, sh_addr), kFar), "is not where");
  ExpectRefused(With(HeaderOf(".text") + offsetof(Elf64_Shdr, sh_name), ~0U), "has no name");
  ExpectRefused(With(HeaderOf(".text") + offsetof(Elf64_Shdr, sh_type), SHT_NULL), "impossible");
  ExpectRefused(With(HeaderOf(".symtab") + offsetof(Elf64_Shdr, sh_type), SHT_HASH), "wrong type");
  ExpectRefused(With(HeaderOf(".symtab") + offsetof(Elf64_Shdr, sh_link), 999), "has no name");
  ExpectRefused(With(HeaderOf(".rela.dyn") + offsetof(Elf64_Shdr, sh_link), 1), "relocations");
  ExpectRefused(With(Section(".note").sh_offset + offsetof(Elf64_Nhdr, n_descsz), ~0U), "a note");
  ExpectRefused(Replacing(".strtab", ".strtub"), "needs its .symtab and .strtab");

  const size_t relocation = Section(".rela.dyn").sh_offset;
  ExpectRefused(With(relocation + offsetof(Elf64_Rela, r_offset), kFar), "relocation 0");
  ExpectRefused(With(relocation + offsetof(Elf64_Rela, r_info), kFar), "relocation 0");

  const size_t symbol = SymbolOf(".symtab", "counts");
  ExpectRefused(With(symbol + offsetof(Elf64_Sym, st_size), kFar), "\"counts\" lies outside");
  ExpectRefused(With<uint64_t>(symbol + offsetof(Elf64_Sym, st_size), 4), "tables disagree");
  ExpectRefused(With<uint16_t>(symbol + offsetof(Elf64_Sym, st_shndx), 999), "impossible type");
  ExpectRefused(With<uint16_t>(symbol + offsetof(Elf64_Sym, st_shndx), SHN_ABS), "lies outside");
  ExpectRefused(With<uint16_t>(symbol + offsetof(Elf64_Sym, st_shndx), 0), "does not define");
}

TEST_F(DamageTest, ADescriptorMustMatchItsKernel) {
  const size_t descriptor = Section(".rodata").sh_offset;
  ExpectRefused(With(descriptor, 4096), "disagree on its sizes");
  ExpectRefused(With<uint64_t>(descriptor + 16, 0), "does not point at code");
  ExpectRefused(Replacing("mixed.kd", "other.kd"), "lacks the descriptor \"other.kd\"");
}

TEST_F(DamageTest, DamagedMetadataIsRefusedWithItsField) {
  ExpectRefused(Replacing("AMDGPU", "AMDCPU"), "has no metadata");
  ExpectRefused(Replacing("amdhsa.kernels", "amdhsa.kernelz"), "no valid amdhsa.kernels");
  ExpectRefused(Replacing("amdhsa.kernels", "amdhsa.version"), "impossible key");
  ExpectRefused(Replacing(".wavefront_size\x40", ".wavefront_size\x41"), ".wavefront_size");
  ExpectRefused(Replacing(".wavefront_size\x40", ".wavefront_size\xc3"), ".wavefront_size");
  ExpectRefused(Replacing(".size\x20", ".size\x7f"), "overlaps another");
  ExpectRefused(Replacing("block_count_y", "block_count_x"), "misplaces hidden_block_count_y");
  ExpectRefused(Replacing("\xa5tiles", "\xa5mixed"), "two kernels named \"mixed\"");
}

TEST_F(DamageTest, ArgumentOfAnUnknownKindIsItsKernelsProblemAlone) {
  for (const auto& [known, unknown] :
       {std::pair("by_value", "by_valve"), std::pair("hidden_grid_dims", "hidden_grid_dime")}) {
    const std::string file = Replacing(known, unknown);
    const CodeObject object = ReadCodeObject(BytesOf(file)).value();
    ASSERT_EQ(object.refusals.size(), 1U);
    const auto& [name, refusal] = *object.refusals.begin();
    EXPECT_EQ(refusal.code(), absl::StatusCode::kUnimplemented);
    EXPECT_THAT(refusal.ToString(), ::testing::HasSubstr(unknown));
    for (const KernelInfo& kernel : object.info.kernels) {
      EXPECT_EQ(kernel.problem.empty(), kernel.name != name);
    }
  }
}

TEST_F(DamageTest, MetadataCannotAskForEndlessMemoryOrStack) {
  ExpectRefused(Replacing(".args", ".args\xdd\xff\xff\xff\xff"), "no MessagePack");
  ExpectRefused(Replacing(".args", ".args" + std::string(1000, '\x91')), "no MessagePack");
}

TEST_F(DamageTest, TablesCannotMakeEndlessWork) {
  const std::string room(1 << 17, '\0');
  ExpectRefused(With<uint16_t>(offsetof(Elf64_Ehdr, e_shnum), 1025) + room, "limit of 1024");
  ExpectRefused(With<uint16_t>(offsetof(Elf64_Ehdr, e_phnum), 257) + room, "limit of 256");
  const Elf64_Shdr& names = Section(".strtab");
  ExpectRefused(With(names.sh_offset + names.sh_size - 1, 'x'), "ends within a name");
}

void ExpectArgumentsFit(const CodeObject& object) {
  for (size_t i = 0; i < object.abis.size(); ++i) {
    const KernelInfo& info = object.info.kernels[i];
    ASSERT_LE(info.argument_bytes, object.abis[i].kernarg_bytes);
    for (const ParameterInfo& parameter : info.parameters) {
      ASSERT_LE(uint64_t{parameter.offset_bytes} + parameter.size_bytes, info.argument_bytes);
    }
    // The sanitizer sees a write past the end.
    std::vector<std::byte> kernargs(object.abis[i].kernarg_bytes);
    WriteHiddenArguments(object.abis[i].hidden, {1, 1, 1}, {}, kernargs.data());
  }
}

TEST_F(DamageTest, MutatedFilesAreRefusedOrSafeToLaunch) {
  constexpr int kRounds = 3000;
  constexpr uint32_t kSeed = 4;
  SCOPED_TRACE("seed " + std::to_string(kSeed));
  std::mt19937 random(kSeed);  // NOLINT(bugprone-random-generator-seed): to be repeatable.
  const Elf64_Shdr& code = Section(".text");
  int refused = 0;
  for (int round = 0; round < kRounds && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    std::string file = whole_;
    for (int edit = 0; edit <= round % 4; ++edit) {
      // Nothing reads the instructions.
      size_t offset = random() % (file.size() - code.sh_size);
      if (offset >= code.sh_offset) offset += code.sh_size;
      file[offset] = round % 2 == 0 ? whole_[random() % file.size()] : static_cast<char>(random());
    }
    EXPECT_NE(NameTarget(BytesOf(file)), "");
    const absl::StatusOr<CodeObject> object = ReadCodeObject(BytesOf(file));
    if (object.ok()) {
      ExpectArgumentsFit(*object);
    } else {
      EXPECT_EQ(object.status().code(), absl::StatusCode::kInvalidArgument);
      ++refused;
    }
  }
  EXPECT_GT(refused, kRounds / 2);
  EXPECT_LT(refused, kRounds);
}

TEST(HiddenArgumentsTest, EachGoesWhereItIsDeclaredAndNoOtherByteChanges) {
  std::vector<uint16_t> kernargs(16, 0xaaaa);
  const HiddenArguments hidden = {
      .workgroups = 4, .workgroup_size = 16, .grid_dimensions = 24, .dynamic_shared_bytes = 28};
  WriteHiddenArguments(hidden, {1, 2, 0x30004}, {{5, 6, 7}, 8},
                       reinterpret_cast<std::byte*>(kernargs.data()));
  EXPECT_THAT(kernargs, ::testing::ElementsAreArray<uint16_t>(
                            {0xaaaa, 0xaaaa, 1, 0, 2, 0, 4, 3, 5, 6, 7, 0xaaaa, 3, 0xaaaa, 8, 0}));
}

template <typename Arguments>
void ExpectPlainKernel(const CodeObject& object, uint32_t invocations) {
  SCOPED_TRACE(Arguments::kName);
  const auto& kernels = object.info.kernels;
  const auto found = std::ranges::find(kernels, Arguments::kName, &KernelInfo::name);
  ASSERT_NE(found, kernels.end());
  const KernelAbi& abi = object.abis[found - kernels.begin()];
  EXPECT_EQ(abi.kernarg_bytes, sizeof(Arguments));
  EXPECT_EQ(abi.group_bytes + abi.private_bytes, 0U);
  EXPECT_EQ(abi.max_workgroup_invocations, invocations);
}

TEST(BuiltinsTest, EachLibraryTakesItsStructsAndNothingElse) {
  for (const BuiltinLibrary& library : BuiltinLibraries()) {
    SCOPED_TRACE(library.target);
    EXPECT_EQ(NameTarget(library.image), library.target);
    const absl::StatusOr<CodeObject> object = ReadCodeObject(library.image);
    ASSERT_EQ(object.status(), absl::OkStatus());
    ExpectPlainKernel<builtin::Fill>(*object, builtin::kWorkgroupSize);
    ExpectPlainKernel<builtin::Copy>(*object, builtin::kWorkgroupSize);
    ExpectPlainKernel<builtin::Resolve>(*object, builtin::kWorkgroupSize);
    ExpectPlainKernel<builtin::Timestamp>(*object, 1);
    ExpectPlainKernel<builtin::TimestampAt>(*object, 1);
    ExpectPlainKernel<builtin::PatchDispatch>(*object, 1);
  }
}

}  // namespace
}  // namespace halyard::amd
