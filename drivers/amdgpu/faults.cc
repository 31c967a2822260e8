#include "drivers/amdgpu/faults.h"

#include <chrono>
#include <cstring>

#include "absl/base/thread_annotations.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "drivers/amd/halted_gpus.h"
#include "halyard/status_macros.h"

namespace halyard::amdgpu {
namespace {

// A kernel may finish before its fault is reported.
constexpr auto kFaultDelay = std::chrono::milliseconds(250);

struct FaultReason {
  uint32_t bit;
  const char* text;
};

constexpr FaultReason kFaultReasons[] = {
    {HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT, "the page is not mapped"},
    {HSA_AMD_MEMORY_FAULT_READ_ONLY, "the page is read-only"},
    {HSA_AMD_MEMORY_FAULT_NX, "the page is not executable"},
    {HSA_AMD_MEMORY_FAULT_HOST_ONLY, "the page is for the host alone"},
    {HSA_AMD_MEMORY_FAULT_DRAMECC, "an ECC error in memory"},
    {HSA_AMD_MEMORY_FAULT_SRAMECC, "an ECC error on the chip"},
    {static_cast<uint32_t>(HSA_AMD_MEMORY_FAULT_HANG), "the GPU hung and was reset"},
    {HSA_AMD_MEMORY_FAULT_IMPRECISE, "the address may be inexact"},
};

// The list is intrusive, so that it needs no destructor and leaks nothing at dlclose.
struct Watchers {
  driver::Mutex mutex;
  Faults* first ABSL_GUARDED_BY(mutex) = nullptr;
};

constinit Watchers watchers;

std::string DescribeFault(const hsa_amd_gpu_memory_fault_info_t& fault) {
  std::string text = absl::StrFormat(
      "a memory fault (HSA_AMD_GPU_MEMORY_FAULT_EVENT) at address 0x%x", fault.virtual_address);
  for (const FaultReason& reason : kFaultReasons) {
    if ((fault.fault_reason_mask & reason.bit) != 0) absl::StrAppend(&text, "; ", reason.text);
  }
  return text;
}

}  // namespace

absl::StatusOr<Faults::Handle> Faults::Watch(std::shared_ptr<const Library> hsa, hsa_agent_t agent,
                                             const std::string& pci_address) {
  HALYARD_RETURN_IF_ERROR(hsa->SetEventHandler(&OnSystemEvent));
  driver::MutexLock lock(watchers.mutex);
  if (const char* reason = amd::WhyHalted(pci_address)) return absl::DataLossError(reason);
  Handle faults(new Faults(std::move(hsa), agent, pci_address));
  faults->next_ = std::exchange(watchers.first, faults.get());
  return faults;
}

void Faults::Release::operator()(Faults* faults) const {
  if (faults->halted()) return Library::KeepThisCodeLoaded();
  {
    driver::MutexLock lock(watchers.mutex);
    Faults** link = &watchers.first;
    while (*link != faults) link = &(*link)->next_;
    *link = faults->next_;
  }
  delete faults;
}

void Faults::NoteQueueError(hsa_status_t error) {
  const std::string cause = absl::StrCat("a queue error, ", hsa_->Describe(error));
  driver::MutexLock lock(watchers.mutex);
  Raise(cause, /*halts=*/false);
}

absl::Status Faults::cause() const { return absl::DataLossError(cause_); }

void Faults::NoteCompleted(uint64_t submissions) {
  last_completion_.store(driver::Clock::now());
  in_flight_.fetch_sub(submissions);
}

hsa_status_t Faults::OnSystemEvent(const hsa_amd_event_t* event, void* /*unused*/) {
  int type = 0;  // The value may be newer than the header's enum.
  std::memcpy(&type, &event->event_type, sizeof(type));
  const bool is_fault = type == HSA_AMD_GPU_MEMORY_FAULT_EVENT;
  if (!is_fault && type != kHardwareExceptionEvent) return HSA_STATUS_ERROR;
  const hsa_agent_t agent = event->memory_fault.agent;  // Both kinds of event begin with it.
  const std::string cause =
      is_fault ? DescribeFault(event->memory_fault)
               : "a hang or an ECC error that reset the GPU (HSA_AMD_GPU_HW_EXCEPTION_EVENT)";

  bool answered = false;
  driver::MutexLock lock(watchers.mutex);
  for (Faults* faults = watchers.first; faults != nullptr; faults = faults->next_) {
    if (faults->agent_.handle != agent.handle) continue;
    answered |= !is_fault || faults->WasBusy();
    amd::NoteHalted(faults->pci_address_, cause);
    faults->Raise(cause, /*halts=*/true);
  }
  return answered ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR;
}

bool Faults::WasBusy() const {
  return in_flight_.load() != 0 || last_completion_.load() > driver::Clock::now() - kFaultDelay;
}

void Faults::Raise(const std::string& cause, bool halts) {
  if (cause_.empty()) cause_ = cause;
  if (halts) halted_.store(true, std::memory_order_release);
  raised_.store(true, std::memory_order_release);
}

}  // namespace halyard::amdgpu
