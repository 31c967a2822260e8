// Raw HSA, for the simulator's own tests.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_TESTING_FIXTURE_H_
#define HALYARD_TOOLS_SIM_AMDGPU_TESTING_FIXTURE_H_

#include <gtest/gtest.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <source_location>
#include <string>
#include <vector>

#include "tools/sim/amdgpu/control.h"
#include "tools/sim/amdgpu/packet.h"

namespace halyard::sim::amdgpu {

// Aborts on an error.
void Must(hsa_status_t status, std::source_location where = std::source_location::current());

// Whether `condition` comes to hold, and whether it holds all through a short while.
bool Soon(const std::function<bool()>& condition);
bool Stays(const std::function<bool()>& condition);

const Control& control();

struct Order {
  bool barrier = true;
  hsa_fence_scope_t acquire = HSA_FENCE_SCOPE_SYSTEM;
  hsa_fence_scope_t release = HSA_FENCE_SCOPE_SYSTEM;
};

uint16_t Header(hsa_packet_type_t type, Order order = {});
Packet Barrier(const std::vector<hsa_signal_t>& signals = {}, Order order = {},
               hsa_packet_type_t type = HSA_PACKET_TYPE_BARRIER_AND);

struct Arguments {
  void* to = nullptr;
  const void* from = nullptr;
  uint32_t value = 0;
};

enum class Place { kFineHost, kCoarseHost, kCard };

// ROCr, from hsa_init to hsa_shut_down. It frees what it has made.
class Runtime {
 public:
  Runtime();
  ~Runtime();

  hsa_signal_t Signal(hsa_signal_value_t value = 1);
  hsa_amd_memory_pool_t Pool(Place place, int gpu = 0) const;

  // Only `gpu` may use it, and the host if it is the host's. Host memory holds zeros.
  uint32_t* Allocate(Place place, size_t bytes = 4096, int gpu = 0);
  void Free(void* memory);

  // A dispatch of one work-item of a kernel in kernels.cc.
  Packet Kernel(const std::string& name, const Arguments& arguments, Order order = {}, int gpu = 0);

  hsa_agent_t host = {};
  std::vector<hsa_agent_t> gpus;

 private:
  hsa_executable_t Load(int gpu);

  std::vector<hsa_signal_t> signals_;
  std::vector<void*> allocations_;
  std::map<int, hsa_executable_t> executables_;
};

class Ring {
 public:
  explicit Ring(Runtime& runtime, int gpu = 0);
  ~Ring() { Must(hsa_queue_destroy(queue_)); }

  // Gives the packet's slot, and rings no doorbell.
  Packet& Write(const Packet& packet);
  void RingDoorbell();

  // Writes the packets and rings once. Gives the completion signal of the last.
  hsa_signal_t Submit(std::vector<Packet> packets);

  // Submits and waits. Gives the queue's error, if it comes instead.
  hsa_status_t Run(const std::vector<Packet>& packets);

  hsa_queue_t* queue() const { return queue_; }
  hsa_status_t error() const { return error_; }

 private:
  Runtime& runtime_;
  hsa_queue_t* queue_ = nullptr;
  std::atomic<hsa_status_t> error_ = HSA_STATUS_SUCCESS;
};

bool Completes(hsa_signal_t signal);
bool StaysPending(hsa_signal_t signal);

// Runs `body` in a new process, whose machine has these settings. Its expectations count.
void InNewProcess(const std::map<std::string, std::string>& variables,
                  const std::function<void()>& body);

}  // namespace halyard::sim::amdgpu

#endif  // HALYARD_TOOLS_SIM_AMDGPU_TESTING_FIXTURE_H_
