// Collects the device errors that ROCr reports on its own threads.

#ifndef HALYARD_DRIVERS_AMDGPU_FAULTS_H_
#define HALYARD_DRIVERS_AMDGPU_FAULTS_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/amdgpu/library.h"
#include "halyard/driver/thread.h"

namespace halyard::amdgpu {

// Each open device has one `Faults`. A queue error affects only that device. After a memory fault
// or a hardware exception the GPU is halted: the kernel's driver runs nothing more on it for this
// process.
class Faults {
 public:
  // The deleter leaks a halted GPU's `Faults`, since its queues use it and cannot be destroyed.
  struct Release {
    void operator()(Faults* faults) const;
  };
  using Handle = std::unique_ptr<Faults, Release>;

  // Starts collecting the errors of `agent`. Returns DataLoss if the GPU is already halted.
  static absl::StatusOr<Handle> Watch(std::shared_ptr<const Library> hsa, hsa_agent_t agent,
                                      const std::string& pci_address);

  void NoteQueueError(hsa_status_t error);

  bool raised() const { return raised_.load(std::memory_order_acquire); }
  bool halted() const { return halted_.load(std::memory_order_acquire); }

  // Returns the first error, as DataLoss. `raised()` or `halted()` must be true.
  absl::Status cause() const;

  // These track whether the device is busy. ROCr does not say whose kernel caused a memory fault,
  // and aborts unless a handler claims it. A device claims a fault only if it was busy.
  void NoteSubmitted() { in_flight_.fetch_add(1, std::memory_order_relaxed); }
  void NoteCompleted(uint64_t submissions);

 private:
  Faults(std::shared_ptr<const Library> hsa, hsa_agent_t agent, std::string pci_address)
      : hsa_(std::move(hsa)), agent_(agent), pci_address_(std::move(pci_address)) {}

  static hsa_status_t OnSystemEvent(const hsa_amd_event_t* event, void* unused);

  bool WasBusy() const;
  void Raise(const std::string& cause, bool halts);

  const std::shared_ptr<const Library> hsa_;
  const hsa_agent_t agent_;
  const std::string pci_address_;
  Faults* next_ = nullptr;  // In the process's list, and guarded by its mutex.
  std::string cause_;       // Written under that mutex, once, before the two flags.
  std::atomic<bool> raised_ = false;
  std::atomic<bool> halted_ = false;
  std::atomic<uint64_t> in_flight_ = 0;
  std::atomic<driver::Clock::time_point> last_completion_ = driver::Clock::time_point::min();
};

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_FAULTS_H_
