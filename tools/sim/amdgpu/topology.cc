#include "tools/sim/amdgpu/topology.h"

#include <unistd.h>

#include <initializer_list>
#include <utility>
#include <vector>

#include "tools/sim/amdgpu/seam.h"

namespace halyard::sim::amdgpu {
namespace {

using Files = std::map<std::string, std::string>;

// From the kernel's kfd_sysfs.h and kfd_crat.h.
constexpr uint64_t kAqlDoorbells = 2 << 12;
constexpr uint64_t kSramEcc = 1 << 26;
constexpr uint64_t kFirmwareReportsExceptions = 1 << 29;
enum Heap { kHostHeap = 0, kPublicHeap = 1, kPrivateHeap = 2 };
enum Link { kPcie = 2, kXgmi = 11 };
constexpr uint64_t kGpuDataCache = 1 | 8;

// Few, since ROCr and HIP size their own kernels' grids by it.
constexpr uint64_t kComputeUnits = 4;

std::string Properties(std::initializer_list<std::pair<const char*, uint64_t>> properties) {
  std::string text;
  for (const auto& [name, value] : properties) text += Text(name, " ", value, "\n");
  return text;
}

// The host has a link to a card only if it can reach the card's memory.
std::vector<int> Neighbours(const Settings& settings, int from) {
  std::vector<int> nodes;
  for (int to = 0; to <= settings.gpus; ++to) {
    const bool linked = to == 0 || (from == 0 ? settings.large_bar : settings.peers);
    if (linked && to != from) nodes.push_back(to);
  }
  return nodes;
}

void AddNode(const Settings& settings, int node, uint32_t id, const std::string& properties,
             Heap heap, uint64_t heap_bytes, Files& files) {
  const std::string folder = Text("nodes/", node, "/");
  int links = 0;
  for (const int to : Neighbours(settings, node)) {
    const bool has_host = node == 0 || to == 0;
    files[Text(folder, "io_links/", links++, "/properties")] = Properties({
        {"type", has_host ? kPcie : kXgmi},
        {"node_from", node},
        {"node_to", to},
        {"weight", has_host ? 20 : 15},
        {"flags", 1},
    });
  }
  files[folder + "gpu_id"] = Text(id, "\n");
  files[folder + "properties"] = properties + Properties({
                                                  {"mem_banks_count", 1},
                                                  {"io_links_count", links},
                                                  {"p2p_links_count", 0},
                                              });
  files[folder + "mem_banks/0/properties"] = Properties({
      {"heap_type", heap},
      {"size_in_bytes", heap_bytes},
      {"width", 4096},
      {"mem_clk_max", 1600},
  });
}

void AddHost(const Settings& settings, Files& files) {
  const std::string properties = Properties({
      {"cpu_cores_count", sysconf(_SC_NPROCESSORS_ONLN)},
      {"max_engine_clk_ccompute", 2000},
  });
  const uint64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  AddNode(settings, 0, 0, properties, kHostHeap, bytes, files);
}

void AddCard(const Settings& settings, int gpu, Files& files) {
  const Card& card = settings.cards[gpu];
  const bool is_rdna = card.version >= 100000;
  const uint64_t simds_per_unit = is_rdna ? 2 : 4;
  const uint64_t first_simd = 0x80000000 + 0x1000 * gpu;
  // The kernel numbers a board's partitions as PCI functions, and gives them all the board's id.
  const int partitions = settings.partitions ? 8 : 1;
  const int board = gpu / partitions;
  const std::string properties = Properties({
      {"gfx_target_version", card.version},
      {"vendor_id", 0x1002},
      {"device_id", 0x7fff},  // No product's, since ROCr trusts a known one over the version.
      {"location_id", (board + 1) << 8 | gpu % partitions},
      {"unique_id", 0x51b0000000000000 + board},
      {"hive_id", settings.peers && settings.gpus > 1 ? 0x51b0 : 0},
      {"drm_render_minor", kFirstRenderMinor + gpu},
      {"capability", kAqlDoorbells | kFirmwareReportsExceptions | (card.sramecc ? kSramEcc : 0)},
      {"fw_version", 100},  // Older than asynchronous reclaim of scratch memory.
      {"simd_id_base", first_simd},
      {"simd_count", kComputeUnits * simds_per_unit},
      {"simd_per_cu", simds_per_unit},
      {"cu_per_simd_array", kComputeUnits},
      {"array_count", 1},
      {"simd_arrays_per_engine", 1},
      {"num_xcc", 1},
      {"max_waves_per_simd", is_rdna ? 16 : 8},
      {"wave_front_size", is_rdna ? 32 : 64},
      {"lds_size_in_kb", kLdsBytes / 1024},
      {"max_slots_scratch_cu", 32},
      {"max_engine_clk_fcompute", 1700},
      {"num_cp_queues", 24},
      {"num_sdma_engines", 0},  // So ROCr copies with kernels.
      {"caches_count", 2},
  });
  const int node = gpu + 1;
  const Heap heap = settings.large_bar ? kPublicHeap : kPrivateHeap;
  AddNode(settings, node, GpuId(gpu), properties, heap, settings.memory_bytes, files);
  for (const int level : {1, 2}) {
    files[Text("nodes/", node, "/caches/", level - 1, "/properties")] = Properties({
        {"processor_id_low", first_simd},
        {"level", level},
        {"size", level == 1 ? 16 : 8192},
        {"cache_line_size", 64},
        {"type", kGpuDataCache},
    });
  }
}

}  // namespace

Files DescribeTopology(const Settings& settings) {
  Files files = {
      {"generation_id", "1\n"},
      {"system_properties", Properties({{"platform_id", 0}})},
  };
  AddHost(settings, files);
  for (int gpu = 0; gpu < settings.gpus; ++gpu) AddCard(settings, gpu, files);
  return files;
}

}  // namespace halyard::sim::amdgpu
