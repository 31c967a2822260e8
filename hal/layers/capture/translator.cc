#include "hal/layers/capture/translator.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <string>

#include "hal/core/base/errors.h"
#include "hal/core/commands/command_buffer_state.h"
#include "hal/core/executables/executable_state.h"
#include "halyard/fields.h"

namespace halyard::internal::capturing {
namespace {

format::Triple TripleOf(const Extent& extent) {
  return {extent.x.value(), extent.y.value(), extent.z.value()};
}

bool Stored(bool flag) { return flag; }
int64_t Stored(Count count) { return count.value(); }
std::string Stored(const std::string& label) { return Shortened(label); }

}  // namespace

absl::Status Unrecordable(std::string_view what) {
  return Error(absl::StatusCode::kUnimplemented, "a capture cannot record ", std::string(what));
}

format::Data KeepAlive::Keep(format::Data bytes) {
  auto* copy = static_cast<std::byte*>(bytes_.allocate(bytes.size(), /*alignment=*/1));
  std::ranges::copy(bytes, copy);
  return {copy, bytes.size()};
}

void KeepAlive::Clear() {
  bytes_.release();
  ids_.clear();
}

format::Fill Translator::operator()(const call::Fill& fill) {
  return {Use(fill.to, /*writes=*/true), BytesOf(fill.pattern)};
}

format::Copy Translator::operator()(const call::Copy& copy) {
  return {Use(copy.to, /*writes=*/true), Use(copy.from, /*writes=*/false)};
}

format::Timestamp Translator::operator()(const call::Timestamp& timestamp) {
  return {Use(timestamp.to, /*writes=*/true)};
}

format::Command Translator::operator()(call::Native) {
  status_.Update(Unrecordable("work that is put into the vendor's stream"));
  return {};
}

format::Dispatch Translator::operator()(const call::Dispatch& dispatch) {
  format::Dispatch result;
  const auto* kernel = objects_.Of<LoggedKernel>(dispatch.kernel);
  if (kernel == nullptr) return result;
  kernel->executable.dispatched = true;
  result.kernel = kernel->id.value();

  const Launch& launch = dispatch.launch;
  if (!launch.uses.empty()) {
    status_.Update(Unrecordable("Launch::uses, since the kernel follows raw addresses"));
  }
  const auto& workgroups = Access::value(launch.workgroups);
  if (const auto* indirect = std::get_if<Indirect>(&workgroups)) {
    result.indirect = Use(indirect->counts, /*writes=*/false);
  } else {
    result.workgroups = TripleOf(std::get<Extent>(workgroups));
  }
  // The size is always logged, since the variant that replays the kernel may declare none.
  const KernelInfo& info = dispatch.kernel.info(card_);
  const auto& instances = Access::state(dispatch.kernel)->instances;
  const auto usual =
      instances[std::countr_zero(card_)].default_size.value_or(std::array<uint32_t, 3>{1, 1, 1});
  result.workgroup_size =
      TripleOf(Access::value(launch.workgroup_size).value_or(Extent(usual[0], usual[1], usual[2])));
  if (const auto& size = Access::value(launch.cluster_size)) result.cluster_size = TripleOf(*size);
#define HALYARD_STORE(name) result.name = Stored(launch.name);
  HALYARD_LAUNCH_FIELDS(HALYARD_STORE)
#undef HALYARD_STORE
  AddArguments(info, dispatch.arguments, result);
  return result;
}

format::Execute Translator::operator()(const call::Execute& execute) {
  format::Execute result;
  const auto* commands = objects_.Of<LoggedCommands>(execute.commands);
  if (commands == nullptr) return result;
  result.commands = commands->id.value();
  const absl::Span<const Ref> bindings = execute.bindings.subspan(0, execute.commands.slot_count());
  for (const Ref& binding : bindings) result.bindings.push_back(RefOf(binding));

  for (const HostUse& use : commands->uses.host) uses_.Add(use.range, *use.mapping, use.writes);
  for (const auto& [slot, offset_bytes, size_bytes, writes] : commands->uses.slots) {
    if (slot >= bindings.size() || Access::buffer(bindings[slot]).memory() != Memory::kHost) {
      continue;
    }
    const auto range = Access::buffer(bindings[slot]).Slice(offset_bytes, size_bytes);
    if (range.ok()) NoteUse(*range, writes && !IsReadOnly(bindings[slot]));
  }
  return result;
}

format::Ref Translator::Use(const Ref& ref, bool writes) {
  const Buffer& range = Access::buffer(ref);
  writes = writes && !IsReadOnly(ref);
  if (const std::optional<uint32_t> slot = Access::slot(ref)) {
    uses_.slots.emplace(*slot, range.offset_bytes(), range.size_bytes(), writes);
  } else {
    NoteUse(range, writes);
  }
  return RefOf(ref);
}

format::Range Translator::UseRange(const Ref& ref, bool writes) {
  NoteUse(Access::buffer(ref), writes);
  return RangeOf(Access::buffer(ref));
}

format::Range Translator::RangeOf(const Buffer& buffer) {
  if (const auto* known = objects_.Of<LoggedBuffer>(buffer)) {
    keep_alive_.Keep(known->id);
    return {known->id->value(), buffer.offset_bytes(), buffer.size_bytes()};
  }
  if (Access::state(buffer)) {
    status_.Update(Unrecordable(Labelled("a buffer", buffer.label()) + " of another device"));
  }
  return {};
}

format::Data Translator::BytesOf(Scalar scalar) {
  const uint64_t bits = scalar.bits();
  return keep_alive_.Keep(std::as_bytes(std::span(&bits, 1)).first(scalar.size_bytes()));
}

format::Ref Translator::RefOf(const Ref& ref) {
  const Buffer& buffer = Access::buffer(ref);
  if (const std::optional<uint32_t> slot = Access::slot(ref)) {
    return format::SlotRange{*slot, buffer.offset_bytes(), buffer.size_bytes(), IsReadOnly(ref)};
  }
  if (!Access::state(buffer)) return format::Null();
  format::Range range = RangeOf(buffer);
  range.read_only = IsReadOnly(ref);
  return range;
}

void Translator::NoteUse(const Buffer& range, bool writes) {
  auto* known = objects_.Of<LoggedBuffer>(range);
  if (known != nullptr && known->mapping && range.size_bytes() != 0) {
    uses_.Add(range, *known->mapping, writes);
  }
}

void Translator::AddArguments(const KernelInfo& kernel, const ArgumentList& arguments,
                              format::Dispatch& dispatch) {
  const std::vector<ParameterInfo>& parameters = kernel.parameters;
  auto& result = dispatch.arguments;
  for (size_t i = 0; i < std::min(arguments.size(), parameters.size()); ++i) {
    const ArgumentView argument = arguments[i];
    const auto& value = Access::value(argument);
    if (const auto* ref = std::get_if<Access::Reference>(&value)) {
      const bool writes = parameters[i].mutability != Mutability::kConst;
      result.emplace_back(format::Reference{Use(Access::ToRef(*ref), writes)});
      continue;
    }
    const std::optional<Access::Bytes> blob = Access::AsBytes(argument);
    std::span<const InnerRef> refs;
    if (const Access::Struct* with_refs = Access::AsStruct(argument)) refs = with_refs->refs;
    const format::Data bytes = blob ? keep_alive_.Keep(*blob) : BytesOf(std::get<Scalar>(value));
    if (i + 1 < arguments.size() || i + 1 == parameters.size() ||
        bytes.size() < kernel.argument_bytes) {
      result.push_back(ValueFor(parameters[i], bytes, refs));
      continue;
    }
    // Split a block that holds all remaining parameters, since another variant's layout may differ.
    for (const ParameterInfo& part : std::span(parameters).subspan(i)) {
      result.push_back(ValueFor(part, bytes.subspan(part.offset_bytes, part.size_bytes), refs,
                                part.offset_bytes));
    }
  }
}

format::Argument Translator::ValueFor(const ParameterInfo& parameter, format::Data bytes,
                                      std::span<const InnerRef> refs, uint32_t offset_bytes) {
  format::Value value = {bytes};
  for (const InnerRef& inner : refs) {
    const uint64_t at = inner.offset_bytes - offset_bytes;
    if (at < bytes.size()) value.refs.push_back({at, Use(inner.ref, /*writes=*/true)});
  }
  if (parameter.kind != ParameterKind::kPointer || bytes.size() != parameter.size_bytes) {
    for (uint64_t at = 0, word = 0; at + sizeof(word) <= bytes.size(); at += sizeof(word)) {
      std::memcpy(&word, &bytes[at], sizeof(word));
      if (!objects_.host_memory().IsPointer(word) ||
          std::ranges::count(value.refs, at, &format::InnerRef::offset_bytes) != 0)
        continue;
      status_.Update(Unrecordable(
          "a raw address of mapped or imported memory within an argument; pass the buffer"));
    }
    return value;
  }
  if (!value.refs.empty()) return format::Reference{value.refs.front().ref};
  if (std::ranges::any_of(bytes, [](std::byte byte) { return byte != std::byte{0}; })) {
    status_.Update(Unrecordable("a raw address as an argument; pass the buffer"));
  }
  return format::Reference();
}

}  // namespace halyard::internal::capturing
