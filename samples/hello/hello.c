// The same kernel from C99: halyard-hello-c BUNDLE URI

#include <halyard/c_api.h>
#include <stdio.h>
#include <stdlib.h>

static void check(halyard_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s\n", halyard_error_message(error));
  exit(1);
}

static halyard_executable* load(const halyard_device* device, const char* path) {
  static char bytes[1 << 20];
  FILE* file = fopen(path, "rb");
  if (file == NULL) check(halyard_error_create(HALYARD_NOT_FOUND, "cannot open the bundle"));
  const size_t size_bytes = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  halyard_executable* program = NULL;
  check(halyard_device_load_executable(device, bytes, size_bytes, NULL, &program));
  return program;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  enum { kCount = 1024 };
  const uint32_t count = kCount;
  const float a = 2;
  const float half = 0.5f;
  float values[kCount];
  for (int i = 0; i < kCount; ++i) values[i] = (float)i;

  halyard_device* device = NULL;
  halyard_kernel* saxpy = NULL;
  halyard_buffer* bias = NULL;
  halyard_buffer* y = NULL;
  halyard_queue* queue = NULL;
  check(halyard_open_device(argv[2], &device));
  halyard_executable* program = load(device, argv[1]);
  check(halyard_executable_find_kernel(program, "saxpy", NULL, &saxpy));
  check(halyard_executable_find_global(program, "bias", 0, &bias));
  check(halyard_device_allocate(device, sizeof values, NULL, &y));
  check(halyard_device_create_queue(device, NULL, &queue));

  const halyard_launch launch = halyard_launch_1d(kCount / 256, 256);
  const halyard_argument arguments[] = {
      halyard_by_ref(halyard_read_only(halyard_whole(y))), halyard_by_ref(halyard_whole(y)),
      halyard_by_float(&a, sizeof a), halyard_by_integer(&count, sizeof count)};
  check(halyard_queue_upload(queue, halyard_whole(y), values, sizeof values, NULL));
  check(halyard_queue_fill(queue, halyard_whole(bias), &half, sizeof half, NULL));
  check(halyard_queue_dispatch(queue, saxpy, &launch, arguments, 4, NULL));
  check(halyard_queue_download(queue, values, sizeof values, halyard_whole(y), NULL));
  printf("%s: y = %g, %g, ..., %g\n", halyard_device_get_info(device, 0)->uri, values[0], values[1],
         values[kCount - 1]);

  halyard_queue_release(queue);
  halyard_buffer_release(y);
  halyard_buffer_release(bias);
  halyard_kernel_release(saxpy);
  halyard_executable_release(program);
  halyard_device_release(device);
  return 0;
}
