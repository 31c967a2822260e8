// Carries out the four kinds of command. A GPU's driver would encode them instead.

#ifndef SAMPLES_PLUGIN_DRIVER_COMMANDS_H_
#define SAMPLES_PLUGIN_DRIVER_COMMANDS_H_

#include <cstddef>
#include <vector>

#include "absl/status/status.h"
#include "halyard/driver/commands.h"
#include "workgroup.h"

namespace serial {

class Interpreter {
 public:
  absl::Status Reserve() { return runner_.Reserve(); }

  void Run(const halyard::driver::CommandList& list, const halyard::driver::Bindings& bindings);

 private:
  void Run(const halyard::driver::FillCommand& fill);
  void Run(const halyard::driver::CopyCommand& copy);
  void Run(const halyard::driver::DispatchCommand& dispatch);
  void Run(const halyard::driver::TimestampCommand& timestamp);

  halyard::driver::Bindings bindings_;
  std::vector<std::byte> arguments_;
  WorkgroupRunner runner_;
};

}  // namespace serial

#endif  // SAMPLES_PLUGIN_DRIVER_COMMANDS_H_
