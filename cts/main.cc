// halyard-cts --device URI [GoogleTest flags]. docs/cts.md is the guide.

#include "cts/support/runner.h"
#include "halyard/halyard.h"

int main(int argc, char** argv) {
  return halyard::cts::RunSuite(
      argc, argv, [] { return halyard::OpenDevice(halyard::cts::DeviceUri()).status(); });
}
