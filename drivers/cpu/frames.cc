#include "drivers/cpu/frames.h"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <string_view>

#include "halyard/driver/byte_reader.h"
#include "halyard/driver/errors.h"
#include "halyard/kernel/host_abi.h"

namespace halyard::cpu {
namespace {

enum class Immediate : uint8_t { kSize32, kNegatedSize32, kSize64, kNegatedSize64 };

// Instructions with which GCC or clang makes a frame.
struct Prologue {
  std::string_view opcode;  // The bytes before the immediate.
  Immediate immediate;
  std::string_view use = {};  // The instruction that takes the size from a register, if any.
  size_t max_gap_bytes = 0;   // Bytes that the compiler may schedule before `use`.
};

constexpr Prologue kPrologues[] = {
    // sub $size, %rsp
    {"\x48\x81\xec", Immediate::kSize32},
    // lea -size(%rsp), %rsp
    {"\x48\x8d\xa4\x24", Immediate::kNegatedSize32},
    // The ends of the loops of -fstack-clash-protection:
    // lea -size(%rsp), %r11
    {"\x4c\x8d\x9c\x24", Immediate::kNegatedSize32},
    // mov %rsp, %r11; sub $size, %r11
    {"\x49\x89\xe3\x49\x81\xeb", Immediate::kSize32},
    // Frames of 2 GiB and more:
    // mov $size, %eax or %rax; sub %rax, %rsp
    {"\xb8", Immediate::kSize32, "\x48\x29\xc4"},
    {"\x48\xb8", Immediate::kSize64, "\x48\x29\xc4"},
    // mov $-size, %r11; and then add %r11, %rsp or lea (%rsp,%r11), %rsp or add %rsp, %r11
    {"\x49\xbb", Immediate::kNegatedSize64, "\x4c\x01\xdc", 64},
    {"\x49\xbb", Immediate::kNegatedSize64, "\x4a\x8d\x24\x1c", 64},
    {"\x49\xbb", Immediate::kNegatedSize64, "\x49\x01\xe3", 64},
};

// Returns the frame size in `code`, the bytes after the opcode, or 0 if they are no real prologue.
uint64_t ReadFrameBytes(const Prologue& prologue, std::span<const std::byte> code) {
  driver::ByteReader reader(code);
  int64_t size_bytes = 0;
  switch (prologue.immediate) {
    case Immediate::kSize32:
      size_bytes = reader.Read<uint32_t>();
      break;
    case Immediate::kNegatedSize32:
      size_bytes = -int64_t{reader.Read<int32_t>()};
      break;
    case Immediate::kSize64:
      size_bytes = reader.Read<int64_t>();
      break;
    case Immediate::kNegatedSize64:
      size_bytes = static_cast<int64_t>(-reader.Read<uint64_t>());
      break;
  }
  const std::string_view next =
      driver::AsText(code).substr(reader.position(), prologue.max_gap_bytes + prologue.use.size());
  const bool is_used = next.find(prologue.use) != std::string_view::npos;
  return is_used && size_bytes > 0 && size_bytes % 8 == 0 ? size_bytes : 0;
}

// For an `alloca` of a constant size, clang copies %rsp to a register and lowers the copy. Returns
// the size if `code`, which begins with the prefix 0x48 or 0x49, does that, and otherwise 0.
uint64_t ReadAllocaBytes(std::span<const std::byte> code) {
  driver::ByteReader reader(code);
  // mov %rsp, %copy
  const auto [prefix, move, operands] = reader.Read<std::array<uint8_t, 3>>();
  constexpr uint8_t kFramePointer = 5;
  const uint8_t copy = operands & 7;
  if (move != 0x89 || (operands & ~7) != 0xe0) return 0;
  if (prefix == 0x48 && copy == kFramePointer) return 0;

  const auto next_prefix = reader.Read<uint8_t>();
  const auto opcode = reader.Read<uint8_t>();
  if ((next_prefix & ~4) != prefix) return 0;  // Bit 2 only selects a lea's destination.
  const auto size_bytes = [&](Immediate immediate) {
    return ReadFrameBytes({"", immediate}, code.subspan(std::min(reader.position(), code.size())));
  };
  // add $-size, %rax or sub $size, %rax
  if (copy == 0 && opcode == 0x05) return size_bytes(Immediate::kNegatedSize32);
  if (copy == 0 && opcode == 0x2d) return size_bytes(Immediate::kSize32);
  // The same for the other registers, or lea -size(%copy), %any
  const auto mode = reader.Read<uint8_t>();
  if (opcode == 0x81 && mode == (0xc0 | copy)) return size_bytes(Immediate::kNegatedSize32);
  if (opcode == 0x81 && mode == (0xe8 | copy)) return size_bytes(Immediate::kSize32);
  if (opcode != 0x8d || (mode & 0xc7) != (0x80 | copy)) return 0;
  if (copy == 4 && reader.Read<uint8_t>() != 0x24) return 0;  // %r12 takes one more byte.
  return size_bytes(Immediate::kNegatedSize32);
}

// Like `ReadAllocaBytes`, for 2 GiB and more: mov $-size, %copy; add %rsp, %copy
uint64_t ReadHugeAllocaBytes(std::span<const std::byte> code) {
  const auto [prefix, move] = driver::ByteReader(code).Read<std::array<uint8_t, 2>>();
  if ((move & ~7) != 0xb8) return 0;
  const char add[] = {static_cast<char>(prefix), 1, static_cast<char>(0xe0 | (move & 7))};
  return ReadFrameBytes({"", Immediate::kNegatedSize64, {add, sizeof(add)}}, code.subspan(2));
}

// Returns the size of each frame of more than `min_bytes`, keyed by the address of its prologue.
std::map<uint64_t, uint64_t> FindFrames(const driver::ElfTables& elf, uint64_t min_bytes) {
  std::map<uint64_t, uint64_t> frames;
  for (const Elf64_Shdr& section : elf.sections) {
    if ((section.sh_flags & SHF_EXECINSTR) == 0) continue;
    const std::span<const std::byte> code = elf.Content(section);
    const std::string_view text = driver::AsText(code);
    for (const Prologue& prologue : kPrologues) {
      for (size_t at = 0; (at = text.find(prologue.opcode, at)) != std::string_view::npos; ++at) {
        const uint64_t size_bytes =
            ReadFrameBytes(prologue, code.subspan(at + prologue.opcode.size()));
        if (size_bytes > min_bytes) frames[section.sh_addr + at] = size_bytes;
      }
    }
    for (const char prefix : {'\x48', '\x49'}) {
      for (size_t at = 0; (at = text.find(prefix, at)) != std::string_view::npos; ++at) {
        const uint64_t size_bytes =
            std::max(ReadAllocaBytes(code.subspan(at)), ReadHugeAllocaBytes(code.subspan(at)));
        if (size_bytes > min_bytes) frames[section.sh_addr + at] = size_bytes;
      }
    }
  }
  return frames;
}

// Returns true if `name` is a kernel's body, or a function that the body may be inlined in.
bool IsKernel(std::string_view name) {
  constexpr size_t kLongestMangling = sizeof("_ZL999") - 1;
  return name.find("halyard_body_") <= kLongestMangling ||
         name.find("N7halyard6kernel8internal") <= kLongestMangling ||
         name.starts_with(kernel::host_abi::kEntryPrefix);
}

// Removes the frames that lie in kernels from `frames`, and returns the largest kernel's total.
uint64_t TakeKernelFrames(const driver::ElfTables& elf, std::map<uint64_t, uint64_t>& frames) {
  uint64_t largest_bytes = 0;
  for (const Elf64_Shdr& table : elf.sections) {
    if (frames.empty() || (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM)) continue;
    for (const Elf64_Sym& symbol : driver::ReadTable<Elf64_Sym>(elf.Content(table))) {
      const std::string_view name = elf.String(table.sh_link, symbol.st_name).value_or("");
      if (!IsKernel(name)) continue;
      uint64_t sum_bytes = 0;
      auto frame = frames.lower_bound(symbol.st_value);
      while (frame != frames.end() && frame->first - symbol.st_value < symbol.st_size) {
        sum_bytes += frame->second;
        frame = frames.erase(frame);
      }
      largest_bytes = std::max(largest_bytes, sum_bytes);
    }
  }
  return largest_bytes;
}

}  // namespace

absl::Status CheckFrames(const ElfFile& file, uint64_t max_bytes) {
  if (file.tables().header.e_machine != EM_X86_64) return absl::OkStatus();
  std::map<uint64_t, uint64_t> frames = FindFrames(file.tables(), max_bytes / 32);
  uint64_t total_bytes = TakeKernelFrames(file.tables(), frames);
  for (const auto& [address, size_bytes] : frames) total_bytes += size_bytes;
  if (total_bytes <= max_bytes) return absl::OkStatus();
  const bool is_stripped = file.FindSection(SHT_SYMTAB) == nullptr && frames.size() > 1;
  return driver::OutOfRange(
      "a kernel of the host object may need ", total_bytes,
      " bytes of stack for its locals, over the limit of ", max_bytes,
      is_stripped
          ? "; the object is stripped, so all of its kernels count together: keep its symbols"
          : "");
}

}  // namespace halyard::cpu
