#include "tools/bench/process.h"

#include <fcntl.h>
#include <malloc.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <filesystem>
#include <fstream>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "halyard/status_macros.h"

namespace halyard::bench {
namespace {

bool IsAnotherThreadRunning() {
  const std::string self = std::to_string(gettid());
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    if (task.path().filename() == self) continue;
    std::ifstream status(task.path() / "status");
    for (std::string line; std::getline(status, line);) {
      if (line.starts_with("State:\tR")) return true;
    }
  }
  return false;
}

absl::StatusOr<int> WaitForExitCode(pid_t child) {
  int status = 0;
  if (waitpid(child, &status, 0) < 0) return absl::ErrnoToStatus(errno, "waitpid");
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  return absl::InternalError(absl::StrCat("a child process died of signal ", WTERMSIG(status)));
}

}  // namespace

Cores::Cores() : device_core_(sched_getcpu()) { sched_getaffinity(0, sizeof(all_), &all_); }

absl::Status Cores::Place(Placement placement) const {
  cpu_set_t cores = all_;
  if (placement == Placement::kWithDevice) {
    CPU_ZERO(&cores);
    CPU_SET(device_core_, &cores);
  } else if (placement == Placement::kApart && CPU_COUNT(&cores) > 1) {
    CPU_CLR(device_core_, &cores);
  }
  if (sched_setaffinity(0, sizeof(cores), &cores) != 0) {
    return absl::ErrnoToStatus(errno, "sched_setaffinity");
  }
  return absl::OkStatus();
}

void KeepFreedPages() {
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
  mallopt(M_MMAP_MAX, 0);
}

void ReturnFreedPages() { malloc_trim(0); }

absl::Status WaitUntilOtherThreadsSleep() {
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(10);
  while (IsAnotherThreadRunning()) {
    if (Clock::now() > deadline) {
      return absl::FailedPreconditionError(
          "one side's idle threads never sleep, and would slow the other; use --no-baseline, or "
          "a wait policy that blocks");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> AskInChild(absl::FunctionRef<bool()> question) {
  const pid_t child = fork();
  if (child < 0) return absl::ErrnoToStatus(errno, "fork");
  if (child == 0) _exit(question() ? 0 : 1);
  HALYARD_ASSIGN_OR_RETURN(const int code, WaitForExitCode(child));
  return code == 0;
}

absl::StatusOr<Clock::duration> TimeUntilChildWrites(std::vector<std::string> arguments) {
  std::string program = "/proc/self/exe";
  std::vector<char*> argv = {program.data()};
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, "pipe2");
  const absl::Cleanup close_reader = [&ends] { close(ends[0]); };
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const absl::Cleanup destroy_actions = [&actions] { posix_spawn_file_actions_destroy(&actions); };
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);

  pid_t child = 0;
  const Clock::time_point start = Clock::now();
  const int error = posix_spawn(&child, program.c_str(), &actions, nullptr, argv.data(), environ);
  close(ends[1]);
  if (error != 0) return absl::ErrnoToStatus(error, "posix_spawn");
  char first = 0;
  const bool wrote = read(ends[0], &first, 1) == 1;
  const Clock::duration elapsed = Clock::now() - start;

  HALYARD_ASSIGN_OR_RETURN(const int code, WaitForExitCode(child));
  if (!wrote || code != 0) {
    return absl::InternalError(absl::StrCat("a child process failed with exit status ", code));
  }
  return elapsed;
}

}  // namespace halyard::bench
