// The rows that time the scheduler: beside many threads, and while it gathers work.

#include <cstdint>
#include <cstring>
#include <ctime>
#include <latch>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "tools/bench/rows/rows.h"

namespace halyard::bench {
namespace {

constexpr uint32_t kRequestsPerSample = 8192;

// One thread of a server, with a queue of its own.
struct Client {
  static absl::StatusOr<Client> Create(const Device& device) {
    Client client;
    HALYARD_ASSIGN_OR_RETURN(client.queue, device.CreateQueue());
    HALYARD_ASSIGN_OR_RETURN(client.word, device.Allocate(sizeof(uint32_t)));
    return client;
  }

  // Each request uploads a word and downloads it again.
  absl::Status Serve(uint32_t requests) const {
    for (uint32_t sent = 1; sent <= requests; ++sent) {
      uint32_t received = 0;
      HALYARD_RETURN_IF_ERROR(queue.Upload(word, std::as_bytes(std::span(&sent, 1))));
      HALYARD_RETURN_IF_ERROR(
          queue.Download(std::as_writable_bytes(std::span(&received, 1)), word));
      if (received != sent) return WrongResult("a request sent ", sent, " and got ", received);
    }
    return absl::OkStatus();
  }

  Queue queue;
  Buffer word;
};

// Gives the processor time of the whole process for one request.
absl::StatusOr<Seconds> SampleRequests(const std::vector<Client>& clients) {
  std::vector<absl::Status> results(clients.size());
  std::latch start(1);
  std::vector<std::jthread> threads;
  threads.reserve(clients.size());
  for (size_t i = 0; i < clients.size(); ++i) {
    threads.emplace_back([&, i] {
      start.wait();
      results[i] = clients[i].Serve(kRequestsPerSample / clients.size());
    });
  }
  const std::clock_t before = std::clock();
  start.count_down();
  threads.clear();
  const Seconds used(static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC);
  for (const absl::Status& result : results) HALYARD_RETURN_IF_ERROR(result);
  return used / kRequestsPerSample;
}

// `open` gives the device of each client in turn.
absl::StatusOr<Side> ServingSide(std::string_view name, size_t count,
                                 absl::FunctionRef<absl::StatusOr<Device>()> open) {
  std::vector<Client> clients(count);
  for (Client& client : clients) {
    HALYARD_ASSIGN_OR_RETURN(const Device device, open());
    HALYARD_ASSIGN_OR_RETURN(client, Client::Create(device));
  }
  return Side{name, [clients = std::move(clients)] { return SampleRequests(clients); }};
}

// Gives the time on the device between two timestamps, of which the second begins a long run of
// operations. The caller then stays away from Halyard, so that only the watcher can submit a batch.
absl::StatusOr<Seconds> SampleGap(const Queue& queue, const Buffer& ticks, double period_ns,
                                  bool signals) {
  constexpr int kFillsAfter = 100;
  HALYARD_RETURN_IF_ERROR(queue.Timestamp(ticks));
  HALYARD_RETURN_IF_ERROR(
      queue.Timestamp(ticks.Slice(8), signals ? Order{.signal = {Semaphore().At(1)}} : Order()));
  for (int i = 0; i < kFillsAfter; ++i) HALYARD_RETURN_IF_ERROR(queue.Fill(ticks.Slice(16), i));
  std::this_thread::sleep_for(std::chrono::milliseconds(3));
  HALYARD_RETURN_IF_ERROR(queue.Finish());
  uint64_t times[2];
  std::memcpy(times, ticks.data(), sizeof(times));
  return Seconds(static_cast<double>(times[1] - times[0]) * period_ns * 1e-9);
}

}  // namespace

absl::StatusOr<Costs> Threads(const Setting& setting) {
  const auto shared = [&setting] { return setting.device; };
  HALYARD_ASSIGN_OR_RETURN(const Side many, ServingSide("128 threads", 128, shared));
  HALYARD_ASSIGN_OR_RETURN(const Side few, ServingSide("8 threads", 8, shared));
  return setting.Time({many, few}, Placement::kAnywhere);
}

absl::StatusOr<Costs> Devices(const Setting& setting) {
  const auto own = [&setting] { return OpenDevice(setting.uri); };
  HALYARD_ASSIGN_OR_RETURN(const Side many, ServingSide("8 devices", 8, own));
  HALYARD_ASSIGN_OR_RETURN(const Side one, ServingSide("1 device", 1, own));
  return setting.Time({many, one}, Placement::kAnywhere);
}

absl::StatusOr<Costs> BatchIdle(const Setting& setting) {
  const DeviceInfo& info = setting.device.info();
  if (!info.capabilities.timestamps) return Costs();
  HALYARD_ASSIGN_OR_RETURN(const Queue queue, setting.device.CreateQueue());
  HALYARD_ASSIGN_OR_RETURN(const Buffer ticks,
                           setting.device.Allocate(20, {.memory = Memory::kHost}));
  const auto side = [&](std::string_view name, bool signals) {
    return Side{
        name, [&, signals] { return SampleGap(queue, ticks, info.timestamp_period_ns, signals); }};
  };
  return setting.Time({side("gathered", false), side("signalled", true)}, Placement::kApart);
}

}  // namespace halyard::bench
