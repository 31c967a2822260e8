#include <bit>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "bindings/c/src/convert.h"
#include "bindings/c/src/handles.h"

struct halyard_planner {
  halyard::MemoryPlanner value;
  absl::Status status;  // Of the first declaration that never reached `value`.
};

namespace halyard::c {
namespace {

PlanValue ToValue(halyard_plan_value value) { return std::bit_cast<PlanValue>(value); }

// The members of `halyard_value_options` that a kind of value takes.
enum class Takes : uint8_t { kAlignment, kReadOnly, kBoth };

absl::StatusOr<const halyard_value_options*> ReadOptions(const halyard_value_options* given,
                                                         Takes takes) {
  HALYARD_ASSIGN_OR_RETURN(given, Read("halyard_value_options", given));
  if (takes == Takes::kAlignment && given->read_only != 0) return Invalid("it takes no read_only");
  if (takes == Takes::kReadOnly && given->alignment_bytes != 0) {
    return Invalid("it takes no alignment_bytes");
  }
  return given;
}

template <typename Declare>
halyard_plan_value Add(halyard_planner* planner, const char* name, Takes takes,
                       const halyard_value_options* options, Declare declare) noexcept {
  if (planner == nullptr) return 0;
  PlanValue value;
  planner->status.Update(Catch([&] {
    HALYARD_C_NEED(name);
    const auto checked = ReadOptions(options, takes);
    HALYARD_RETURN_IF_ERROR(internal::Within(checked.status(), internal::Quoted(name)));
    value = declare(planner->value, **checked);
    return absl::OkStatus();
  }));
  return std::bit_cast<halyard_plan_value>(value);
}

template <typename Options>
Options Aligned(const halyard_value_options& given, Options options = {}) {
  if (given.alignment_bytes != 0) options.alignment_bytes = given.alignment_bytes;
  return options;
}

absl::StatusOr<BindOptions> ToBindOptions(const halyard_bind_options* given) {
  HALYARD_ASSIGN_OR_RETURN(given, Read("halyard_bind_options", given));
  HALYARD_ASSIGN_OR_RETURN(const auto externals,
                           ListOf("externals", given->externals, given->external_count));
  BindOptions options;
  HALYARD_ASSIGN_OR_RETURN(options.allocate, ToOptions(given->allocate));
  for (const auto& [external, ref] : externals) {
    const size_t index = options.slots.size() + options.buffers.size();
    if (ref.read_only != 0) {
      return Invalid("externals[", index, "] is read-only; declare its value so instead");
    }
    if (ref.kind == HALYARD_REF_SLOT && ref.index <= UINT32_MAX &&
        ref.size_bytes == HALYARD_TO_END) {
      options.slots.push_back(
          {ToValue(external), static_cast<uint32_t>(ref.index), ref.offset_bytes});
    } else if (ref.kind == HALYARD_REF_BUFFER && ref.object != nullptr) {
      const Buffer& whole = static_cast<const halyard_buffer*>(ref.object)->value;
      HALYARD_ASSIGN_OR_RETURN(Buffer range, whole.Slice(ref.offset_bytes, ref.size_bytes));
      options.buffers.push_back({ToValue(external), std::move(range)});
    } else {
      return Invalid("externals[", index, "] is neither a buffer nor the rest of a slot");
    }
  }
  return options;
}

halyard_error* GiveText(const halyard_plan* plan, std::string (MemoryPlan::*print)() const,
                        char** text) {
  return Guard([&] {
    HALYARD_C_NEED(plan, text);
    char* copy = strdup((plan->value.*print)().c_str());
    if (copy == nullptr) throw std::bad_alloc();
    *text = copy;
    return absl::OkStatus();
  });
}

}  // namespace
}  // namespace halyard::c

using namespace halyard::c;
using halyard::MemoryPlanner;

halyard_error* halyard_planner_create(halyard_planner** planner) {
  return Guard([&] {
    HALYARD_C_NEED(planner);
    *planner = new halyard_planner();
    return absl::OkStatus();
  });
}

void halyard_planner_release(halyard_planner* planner) { delete planner; }

halyard_plan_value halyard_planner_named(halyard_planner* planner, const char* name) {
  return Add(planner, name, Takes::kBoth, nullptr,
             [&](MemoryPlanner& to, const auto&) { return to.Named(name); });
}

halyard_plan_value halyard_planner_constant(halyard_planner* planner, const char* name,
                                            uint64_t size_bytes,
                                            const halyard_value_options* options) {
  return Add(planner, name, Takes::kAlignment, options,
             [&](MemoryPlanner& to, const halyard_value_options& given) {
               return to.Constant(name, size_bytes, Aligned<halyard::ValueOptions>(given));
             });
}

halyard_plan_value halyard_planner_transient(halyard_planner* planner, const char* name,
                                             uint64_t size_bytes, uint32_t step,
                                             const halyard_value_options* options) {
  return Add(planner, name, Takes::kAlignment, options,
             [&](MemoryPlanner& to, const halyard_value_options& given) {
               return to.Transient(name, size_bytes, step, Aligned<halyard::ValueOptions>(given));
             });
}

halyard_plan_value halyard_planner_external(halyard_planner* planner, const char* name,
                                            uint64_t size_bytes,
                                            const halyard_value_options* options) {
  return Add(planner, name, Takes::kBoth, options,
             [&](MemoryPlanner& to, const halyard_value_options& given) {
               return to.External(
                   name, size_bytes,
                   Aligned(given, halyard::ExternalOptions{.read_only = given.read_only != 0}));
             });
}

halyard_plan_value halyard_planner_view(halyard_planner* planner, const char* name,
                                        halyard_plan_value source, uint64_t offset_bytes,
                                        uint64_t size_bytes, const halyard_value_options* options) {
  return Add(planner, name, Takes::kAlignment, options,
             [&](MemoryPlanner& to, const halyard_value_options& given) {
               return to.View(name, ToValue(source),
                              Aligned(given, halyard::ViewOptions{offset_bytes, size_bytes}));
             });
}

halyard_plan_value halyard_planner_tie(halyard_planner* planner, const char* name,
                                       halyard_plan_value operand, uint32_t step,
                                       uint64_t size_bytes, const halyard_value_options* options) {
  return Add(planner, name, Takes::kReadOnly, options,
             [&](MemoryPlanner& to, const halyard_value_options& given) {
               return to.Tie(name, ToValue(operand), step,
                             {size_bytes, /*writes=*/given.read_only == 0});
             });
}

void halyard_planner_use(halyard_planner* planner, uint32_t step, const halyard_plan_value* values,
                         size_t value_count) {
  if (planner == nullptr) return;
  planner->status.Update(Catch([&] {
    HALYARD_ASSIGN_OR_RETURN(const auto list, ListOf("values", values, value_count));
    for (const halyard_plan_value value : list) planner->value.Use(step, {ToValue(value)});
    return absl::OkStatus();
  }));
}

halyard_error* halyard_planner_plan(const halyard_planner* planner,
                                    const halyard_plan_options* options, halyard_plan** plan) {
  return Guard([&] {
    HALYARD_C_NEED(planner, plan);
    HALYARD_RETURN_IF_ERROR(planner->status);
    HALYARD_ASSIGN_OR_RETURN(options, Read("halyard_plan_options", options));
    const uint64_t largest = options->max_allocation_bytes;
    return Give(planner->value.Plan({largest != 0 ? largest : halyard::kToEnd}), plan);
  });
}

halyard_error* halyard_plan_get_summary(const halyard_plan* plan, halyard_plan_summary* summary) {
  return Guard([&] {
    HALYARD_C_NEED(plan);
    const halyard::PlanSummary sums = plan->value.summary();
    return Write("summary",
                 {.allocation_count = sums.allocation_count,
                  .constant_bytes = sums.constant_bytes,
                  .transient_bytes = sums.transient_bytes,
                  .peak_live_bytes = sums.peak_live_bytes},
                 summary);
  });
}

halyard_error* halyard_plan_locate(const halyard_plan* plan, halyard_plan_value value,
                                   halyard_placement* placement) {
  return Guard([&] {
    HALYARD_C_NEED(plan);
    HALYARD_ASSIGN_OR_RETURN(const halyard::Placement place, plan->value.Locate(ToValue(value)));
    return Write("placement",
                 {.root = std::bit_cast<halyard_plan_value>(place.root),
                  .allocation = place.allocation ? int64_t{*place.allocation} : -1,
                  .offset_bytes = place.offset_bytes,
                  .size_bytes = place.size_bytes},
                 placement);
  });
}

halyard_error* halyard_plan_to_table(const halyard_plan* plan, char** text) {
  return GiveText(plan, &halyard::MemoryPlan::ToTable, text);
}

halyard_error* halyard_plan_to_svg(const halyard_plan* plan, char** text) {
  return GiveText(plan, &halyard::MemoryPlan::ToSvg, text);
}

void halyard_text_release(char* text) { std::free(text); }

halyard_error* halyard_plan_bind(const halyard_plan* plan, const halyard_device* device,
                                 const halyard_bind_options* options, halyard_bound_plan** bound) {
  return Guard([&] {
    HALYARD_C_NEED(plan, device, bound);
    HALYARD_ASSIGN_OR_RETURN(const halyard::BindOptions converted, ToBindOptions(options));
    return Give(plan->value.Bind(device->value, converted), bound);
  });
}

halyard_error* halyard_bound_plan_buffer(const halyard_bound_plan* bound, halyard_plan_value value,
                                         halyard_buffer** buffer) {
  return Guard([&] {
    HALYARD_C_NEED(bound, buffer);
    return Give(bound->value.buffer(ToValue(value)), buffer);
  });
}

halyard_error* halyard_bound_plan_get_plan(const halyard_bound_plan* bound, halyard_plan** plan) {
  return Guard([&] {
    HALYARD_C_NEED(bound, plan);
    *plan = new halyard_plan(bound->value.plan());
    return absl::OkStatus();
  });
}
