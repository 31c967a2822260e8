// A program with an Abseil of its own, which uses libhalyard.so: host BUNDLE URI

#include <halyard/c_api.h>

#include <fstream>
#include <iostream>

#include "absl/status/status.h"

extern "C" int hello_main(int argc, char** argv);

int main(int argc, char** argv) {
  // The library's Abseil makes this error, and the program's makes another of it.
  halyard_device* device = nullptr;
  halyard_error* error = halyard_open_device("abacus", &device);
  const absl::Status status(static_cast<absl::StatusCode>(halyard_error_code(error)),
                            halyard_error_message(error));
  halyard_error_release(error);
  std::cout << status << "\n" << std::ifstream("/proc/self/maps").rdbuf() << std::flush;
  return hello_main(argc, argv);
}
