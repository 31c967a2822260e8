// Prints the outcome of each call that would load a shared object: probe PLUGIN

#include <iostream>

#include "halyard/halyard.h"

int main(int /*argc*/, char** argv) {
  for (const halyard::DriverInfo& driver : halyard::ListDevices()) {
    std::cout << "list " << driver.name << ": " << driver.status << "\n";
    if (driver.name.starts_with('/')) continue;
    std::cout << "open " << driver.name << ": " << halyard::OpenDevice(driver.name).status()
              << "\n";
  }
  std::cout << "open auto: " << halyard::OpenDevice("auto").status() << "\n";
  std::cout << "load: " << halyard::LoadDriverPlugin(argv[1]) << "\n";
}
