// Prints what the builtin kernels of amdgpu://0 make of a fill and a copy.

#include <halyard/halyard.h>
#include <halyard/status_macros.h>

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <span>
#include <string>

namespace {

absl::Status Run() {
  HALYARD_ASSIGN_OR_RETURN(const halyard::Device device, halyard::OpenDevice("amdgpu://0"));
  HALYARD_ASSIGN_OR_RETURN(const halyard::Queue queue, device.CreateQueue());
  std::string text = "abcdefgh";
  HALYARD_ASSIGN_OR_RETURN(const halyard::Buffer buffer, device.Allocate(text.size()));
  HALYARD_RETURN_IF_ERROR(queue.Upload(buffer, std::as_bytes(std::span(text))));
  HALYARD_RETURN_IF_ERROR(queue.Fill(buffer.Slice(1, 2), uint8_t{'-'}));
  HALYARD_RETURN_IF_ERROR(queue.Copy(buffer.Slice(5), buffer.Slice(0, 3)));
  HALYARD_RETURN_IF_ERROR(queue.Download(std::as_writable_bytes(std::span(text)), buffer));
  std::cout << text << "\n";
  return absl::OkStatus();
}

}  // namespace

int main() {
  const absl::Status status = Run();
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
