"""What the check of the layout lets pass, and what it refuses."""

import re
import unittest

from layout import EXCEPTIONS, ROOT, find_faults


def faults(file, header):
    return list(find_faults(file, f"// A comment.\n#include {header}\n"))


class LayoutTest(unittest.TestCase):
    def test_includes_that_cross_the_layout_are_refused_with_their_line(self):
        for file, header in [
            ("hal/include/halyard/queue.h", "halyard/driver/queue.h"),
            ("hal/core/queue/queue.cc", "drivers/cpu/driver.h"),
            ("hal/core/queue/queue.cc", "vulkan/vulkan_core.h"),
            ("hal/core/memory/storage.cc", "hal/core/scheduling/scheduler.h"),
            ("hal/core/queue/queue.cc", "hal/layers/builtin.h"),
            ("hal/layers/trace/tracer.cc", "hal/layers/check/state.h"),
            ("hal/plan/bind.cc", "hal/core/base/access.h"),
            ("hal/plan/bind.cc", "halyard/driver/errors.h"),
            ("drivers/cuda/driver.cc", "drivers/amd/targets.h"),
            ("drivers/cpu/queue.cc", "hal/core/base/access.h"),
            ("drivers/cpu/queue.cc", "../../hal/core/base/access.h"),
            ("drivers/cpu/driver_test.cc", "hal/core/base/access.h"),
            ("drivers/cuda/driver.cc", "tools/sim/cuda/control.h"),
            ("drivers/hip/driver.cc", "drivers/cuda/driver.h"),
            ("drivers/stream/queue.h", "cuda.h"),
            ("device_libs/include/halyard/kernel.h", "halyard/buffer.h"),
            ("cts/cases/order_test.cc", "halyard/driver/queue.h"),
            ("samples/llm/main.cc", "hip/hip_runtime_api.h"),
        ]:
            with self.subTest(file=file, header=header):
                expected = [f"{file}:2: the layout does not let it include {header}"]
                self.assertEqual(faults(file, f'"{header}"'), expected)
                self.assertEqual(faults(file, f"<{header}>"), expected)

    def test_includes_within_the_layout_pass(self):
        for file, header in [
            ("hal/core/queue/queue.cc", '"halyard/driver/queue.h"'),
            ("drivers/cuda/driver.cc", "<cuda.h>"),
            ("drivers/cuda/driver_test.cc", '"tools/sim/cuda/control.h"'),
            ("samples/hello/hello.cc", "<vector>"),
        ]:
            with self.subTest(file=file, header=header):
                self.assertEqual(faults(file, header), [])

    def test_no_exception_is_for_the_core_or_the_planner(self):
        for path in (ROOT / "hal").rglob("*.[ch]*"):
            file = str(path.relative_to(ROOT))
            if not file.startswith("hal/include/"):
                self.assertEqual([each for each in EXCEPTIONS if re.match(each, file)], [], file)

    def test_a_new_folder_needs_a_row(self):
        self.assertRegex(faults("drivers/metal/queue.cc", "<vector>")[0], "has no row")


if __name__ == "__main__":
    unittest.main()
