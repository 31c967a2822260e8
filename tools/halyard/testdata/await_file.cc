// A host kernel that ends only while the file `go` exists.

#include <halyard/kernel.h>
#include <unistd.h>

HALYARD_KERNEL(await_file) {
  while (access("go", F_OK) != 0) usleep(1000);
}
