#include "tools/sim/amdgpu/isa/wave.h"

#include <algorithm>
#include <bit>
#include <string>

#include "tools/sim/amdgpu/isa/fail.h"

namespace halyard::sim::amdgpu::isa {
namespace {

std::string RegisterName(unsigned code) {
  if (code >= kA0) return 'a' + std::to_string(code - kA0);
  if (code >= kV0) return 'v' + std::to_string(code - kV0);
  return 's' + std::to_string(code);
}

struct RealConstant {
  uint16_t half;
  double value;
};

// The codes of operands that are neither registers nor numbers.
constexpr unsigned kLdsBase = 235;
constexpr unsigned kLdsLimit = 236;
constexpr unsigned kPrivateBase = 237;
constexpr unsigned kPrivateLimit = 238;
constexpr unsigned kVccIsZero = 251;
constexpr unsigned kExecIsZero = 252;
constexpr unsigned kScc = 253;

constexpr unsigned kFirstRealConstant = 240;
constexpr RealConstant kRealConstants[] = {
    {0x3800, 0.5}, {0xb800, -0.5}, {0x3c00, 1},
    {0xbc00, -1},  {0x4000, 2},    {0xc000, -2},
    {0x4400, 4},   {0xc400, -4},   {0x3118, 0x1.45f306dc9c882p-3},  // 1 / (2 pi), rounded down.
};

}  // namespace

Wave::Wave(const Kernel& kernel, AddressSpace& memory, Lds& lds, unsigned index)
    : kernel_(kernel),
      memory_(memory),
      lds_(lds),
      index_(index),
      vectors_(kernel.vector_registers) {}

void Wave::Reset() {
  state = State::kRunning;
  pc = kernel_.entry;
  indexes_vectors = false;
  SetMode(kernel_.descriptor.mode());
  scalars_.fill(kPoison);
  loading_.reset();
  for (Register& vector : vectors_) vector.lanes.fill(kPoison);
  scratch_.clear();
  copies_.clear();
  waited_ = issued_;
}

void Wave::SetMode(uint32_t mode) {
  if (Field(mode, 0, 4) != 0) Illegal("the interpreter only rounds to nearest");
  if (Field(mode, 6, 2) != 3) Illegal("the interpreter never flushes f16 or f64 subnormals");
  mode_ = mode;
}

uint64_t Wave::Uniform(unsigned code, Type type, uint32_t literal) const {
  if (code >= kScalars) return Constant(code, type, literal);
  return IsWide(type) ? Pair(code) : Scalar(code);
}

uint64_t Wave::Constant(unsigned code, Type type, uint32_t literal) const {
  if (code < kMinusOne) return code - kZero;
  if (code <= kMinusSixteen) return kAllLanes - (code - kMinusOne);
  if (code - kFirstRealConstant < std::size(kRealConstants)) {
    const auto [half, value] = kRealConstants[code - kFirstRealConstant];
    if (type == Type::kHalf || type == Type::kHalfPair) return half;
    if (IsWide(type)) return std::bit_cast<uint64_t>(value);
    const auto single = std::bit_cast<uint32_t>(static_cast<float>(value));
    return type == Type::kBrainFloatPair ? single >> 16 : single;
  }
  switch (code) {
    case kLdsBase:
      return kLdsAperture;
    case kLdsLimit:
      return kLdsAperture + ~0U;
    case kPrivateBase:
      return kScratchAperture;
    case kPrivateLimit:
      return kScratchAperture + ~0U;
    case kVccIsZero:
      return Pair(kVcc) == 0;
    case kExecIsZero:
      return exec() == 0;
    case kScc:
      return scc;
    case kLiteral:
      if (type == Type::kDouble) return Join(0, literal);
      return type == Type::kSigned64 ? int64_t{static_cast<int32_t>(literal)} : int64_t{literal};
    default:
      Illegal("the interpreter does not know operand ", code);
  }
}

Lanes& Wave::LoadVector(unsigned code, Ticket ticket) {
  Register& found = Find(code);
  // An earlier load may still be on its way here only if it is sure to come first.
  if (found.ticket.memory > waited_.memory && ticket.lds != 0) NotWaitedFor(code, "vmcnt");
  if (found.ticket.lds > waited_.lds && ticket.memory != 0) NotWaitedFor(code, "lgkmcnt");
  found.ticket = ticket;
  return found.lanes;
}

void Wave::LoadScalar(unsigned code, uint32_t value) {
  SetScalar(code, value);
  loading_[code] = true;
}

void Wave::LoadLds(const LdsCopy& copy, Ticket ticket) {
  lds_.Begin(copy, index_);
  copies_.emplace_back(ticket, copy);
}

void Wave::Wait(unsigned vmcnt, unsigned lgkmcnt) {
  if (issued_.memory - waited_.memory > vmcnt) waited_.memory = issued_.memory - vmcnt;
  // Scalar loads share this counter, but may all have come first, or be the ones still left.
  if (issued_.lds - waited_.lds > lgkmcnt) waited_.lds = issued_.lds - lgkmcnt;
  if (lgkmcnt == 0) loading_.reset();

  auto copy = copies_.begin();
  for (; copy != copies_.end() && copy->first.memory <= waited_.memory; ++copy) {
    lds_.Finish(copy->second, index_);
  }
  copies_.erase(copies_.begin(), copy);
}

std::byte* Wave::Scratch(unsigned lane, uint32_t offset, unsigned size) {
  const uint32_t limit = kernel_.scratch_bytes;
  if (uint64_t{offset} + size > limit) {
    Violation("scratch at ", Hex{offset}, " is outside the work-item's ", limit, " bytes");
  }
  if (scratch_.empty()) scratch_.resize(limit / 4 * kLanes, kPoison);
  return reinterpret_cast<std::byte*>(scratch_.data()) + lane * limit + offset;
}

void Wave::NotAllocated(unsigned code) {
  Violation(RegisterName(code), " is not among the kernel's registers");
}

void Wave::NotWaitedFor(unsigned code, const char* counter) {
  Violation(RegisterName(code), " is used before the s_waitcnt ", counter, " for the load into it");
}

}  // namespace halyard::sim::amdgpu::isa
