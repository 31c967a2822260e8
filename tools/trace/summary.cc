#include "tools/trace/summary.h"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "nlohmann/json.hpp"
#include "tools/common/text.h"

namespace halyard::tools {
namespace {

using nlohmann::json;

// Times are in microseconds, as in the file.
struct Total {
  double count = 0;
  double time = 0;
  double bytes = 0;
};

// A queue's operations come in their order.
struct QueueTotal {
  static constexpr size_t kGapsShown = 3;
  using Gap = std::tuple<double, double, std::string>;  // Its length, its start, and what follows.

  void Add(const std::string& name, double start, double length) {
    if (end && start > *end) {
      idle += start - *end;
      gaps.emplace_back(start - *end, *end, name);
      std::ranges::sort(gaps, std::greater());
      gaps.resize(std::min(gaps.size(), kGapsShown));
    }
    busy += length;
    end = start + length;
  }

  std::string name;
  double busy = 0;
  double idle = 0;
  std::optional<double> end;
  std::vector<Gap> gaps;
};

class Summary {
 public:
  // Throws if a member has the wrong type.
  void Add(const json& event) {
    const auto phase = event.at("ph").get<std::string>();
    const auto name = event.value("name", "");
    const auto category = event.value("cat", "");
    const json arguments = event.value("args", json::object());
    const std::pair track(event.value("pid", int64_t{0}), event.value("tid", int64_t{0}));
    if (phase == "M" && name == "process_name") processes_[track.first] = arguments.at("name");
    if (phase == "M" && name == "thread_name") queues_[track].name = arguments.at("name");
    if (phase != "X") return;

    const auto length = event.at("dur").get<double>();
    if (category == "operation") queues_[track].Add(name, event.at("ts"), length);
    if (category != "kernel" && !arguments.contains("bytes")) return;
    Total& total =
        category == "kernel" ? kernels_[arguments.value("kernel", name)] : transfers_[name];
    const double count = arguments.value("count", 1.0);
    total.count += count;
    total.time += length * count / arguments.value("concurrent", 1.0);
    total.bytes += arguments.value("bytes", 0.0);
  }

  bool is_halyards() const { return processes_.contains(0) && processes_.at(0) == "host"; }
  std::string Text() const { return Kernels() + "\n" + Queues() + "\n" + Transfers(); }

 private:
  using Totals = std::map<std::string, Total>;

  static std::vector<std::pair<std::string, Total>> LongestFirst(const Totals& totals) {
    std::vector<std::pair<std::string, Total>> rows(totals.begin(), totals.end());
    std::ranges::sort(rows, {},
                      [](const auto& row) { return std::pair(-row.second.time, row.first); });
    return rows;
  }

  static double Ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

  std::string Kernels() const {
    double all = 0;
    for (const auto& [name, total] : kernels_) all += total.time;
    std::string text = "   total ms   share      count      mean us  kernel\n";
    for (const auto& [name, total] : LongestFirst(kernels_)) {
      absl::StrAppendFormat(&text, "%11.3f %6.1f%% %10.0f %12.3f  %s\n", total.time / 1e3,
                            100 * Ratio(total.time, all), total.count,
                            Ratio(total.time, total.count), Printable(name));
    }
    return text;
  }

  std::string Queues() const {
    std::string text = "    busy ms     idle ms  queue, and its longest gaps\n";
    for (const auto& [track, queue] : queues_) {
      if (!queue.end) continue;
      const auto process = processes_.find(track.first);
      absl::StrAppendFormat(&text, "%11.3f %11.3f  %s on %s\n", queue.busy / 1e3, queue.idle / 1e3,
                            Printable(queue.name),
                            process != processes_.end() ? Printable(process->second) : "?");
      for (const auto& [length, start, next] : queue.gaps) {
        absl::StrAppendFormat(&text, "%23.3f    at %.3f ms, before %s\n", length / 1e3, start / 1e3,
                              Printable(next));
      }
    }
    return text;
  }

  std::string Transfers() const {
    std::string text = "   total ms          MB      count        GB/s  transfer\n";
    for (const auto& [name, total] : LongestFirst(transfers_)) {
      absl::StrAppendFormat(&text, "%11.3f %11.3f %10.0f %11.3f  %s\n", total.time / 1e3,
                            total.bytes / 1e6, total.count, Ratio(total.bytes / 1e3, total.time),
                            Printable(name));
    }
    return text;
  }

  Totals kernels_;
  Totals transfers_;
  std::map<int64_t, std::string> processes_;
  std::map<std::pair<int64_t, int64_t>, QueueTotal> queues_;
};

}  // namespace

absl::StatusOr<std::string> SummarizeTrace(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  if (!file) return absl::ErrnoToStatus(errno, path);
  const auto wrong = [&path](const auto&... cause) {
    return absl::InvalidArgumentError(absl::StrCat(path, ": ", cause...));
  };

  Summary summary;
  uint64_t events = 0;
  // Each event is dropped as soon as it has been counted.
  const auto take = [&](int depth, json::parse_event_t step, json& value) {
    constexpr int kDeepest = 16;
    if (depth > kDeepest) throw std::length_error("it nests too deeply");
    if (step != json::parse_event_t::object_end || !value.contains("ph")) return true;
    summary.Add(value);
    ++events;
    return false;
  };
  bool is_cut = false;
  try {
    std::ignore = json::parse(file.get(), take);
  } catch (const json::parse_error& error) {
    if (std::ferror(file.get()) != 0) return absl::ErrnoToStatus(errno, path);
    is_cut = std::feof(file.get()) != 0;
    if (!is_cut) return wrong("it is not JSON at byte ", error.byte);
  } catch (const std::exception& error) {
    return wrong("event ", events + 1, " is wrong: ", error.what());
  }
  if (!summary.is_halyards()) return wrong("it is no trace of Halyard's");
  return summary.Text() +
         (is_cut ? absl::StrCat("\nThe trace is cut off after ", events, " events.\n") : "");
}

}  // namespace halyard::tools
