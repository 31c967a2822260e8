// Runs the sample's kernel on the sample plugin, through libhalyard.so: host PLUGIN BUNDLE

#include <halyard/c_api.h>
#include <stdio.h>
#include <stdlib.h>

static void check(halyard_error* error) {
  if (error == NULL) return;
  const int unimplemented = halyard_error_code(error) == HALYARD_UNIMPLEMENTED;
  printf("%s: %s\n", unimplemented ? "Unimplemented" : "Failed", halyard_error_message(error));
  exit(!unimplemented);
}

int main(int argc, char** argv) {
  static char bundle[1 << 20];
  FILE* file = argc == 3 ? fopen(argv[2], "rb") : NULL;
  if (file == NULL) return 2;
  const size_t bundle_bytes = fread(bundle, 1, sizeof bundle, file);
  float values[] = {1, 2, 3, 4};
  const float a = 2;
  const uint32_t count = 4;

  halyard_device* device = NULL;
  halyard_executable* program = NULL;
  halyard_kernel* saxpy = NULL;
  halyard_buffer* y = NULL;
  halyard_queue* queue = NULL;
  check(halyard_load_driver_plugin(argv[1]));
  check(halyard_open_device("serial", &device));
  check(halyard_device_load_executable(device, bundle, bundle_bytes, NULL, &program));
  check(halyard_executable_find_kernel(program, "saxpy", NULL, &saxpy));
  check(halyard_device_import(device, values, sizeof values, NULL, &y));
  check(halyard_device_create_queue(device, NULL, &queue));

  const halyard_launch launch = halyard_launch_1d(1, count);
  const halyard_argument arguments[] = {
      halyard_by_ref(halyard_whole(y)), halyard_by_ref(halyard_whole(y)),
      halyard_by_value(&a, sizeof a), halyard_by_value(&count, sizeof count)};
  check(halyard_queue_dispatch(queue, saxpy, &launch, arguments, 4, NULL));
  check(halyard_queue_finish(queue, HALYARD_FOREVER));
  printf("y = %g, %g, %g, %g\n", values[0], values[1], values[2], values[3]);

  halyard_buffer* bias = NULL;
  check(halyard_executable_find_global(program, "bias", 0, &bias));
  return 1;
}
