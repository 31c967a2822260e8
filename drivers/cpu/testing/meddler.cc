// An object whose constructor and destructor change all that they can of their thread and process.

#include <halyard/kernel.h>
#include <sched.h>
#include <unistd.h>

#include <cfenv>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <locale>
#include <new>

// The rounding mode that the constructor found.
HALYARD_GLOBAL int rounding = -1;

[[gnu::constructor, gnu::destructor]] static void Meddle() {
  rounding = std::fegetround();
  std::fesetround(FE_UPWARD);
  std::signal(SIGUSR1, [](int) { std::abort(); });
  std::signal(SIGPIPE, SIG_IGN);
  const struct sigaction by_default = {};
  sigaction(SIGURG, &by_default, nullptr);
  std::set_terminate([] { std::abort(); });
  std::set_new_handler([] { std::abort(); });
  std::locale::global(std::locale(std::locale::classic(), new std::numpunct<char>));
  std::setlocale(LC_ALL, "C.UTF-8");
  cpu_set_t processors = {};
  CPU_SET(sched_getcpu(), &processors);
  sched_setaffinity(0, sizeof(processors), &processors);
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_SETMASK, &signals, nullptr);
  static char memory[1 << 16];
  const stack_t stack = {.ss_sp = memory, .ss_flags = 0, .ss_size = sizeof(memory)};
  sigaltstack(&stack, nullptr);

  // A test may have it say on a socket that it has come this far, and wait for an answer.
  if (const char* socket = std::getenv("HALYARD_TEST_SOCKET")) {
    const int file = static_cast<int>(std::strtol(socket, nullptr, 10));
    if (char byte = 0; write(file, &byte, 1) != 1 || read(file, &byte, 1) != 1) std::abort();
  }
}

HALYARD_KERNEL(set_handlers) {
  std::signal(SIGWINCH, [](int) { std::abort(); });
  std::set_new_handler([] { std::abort(); });
}
