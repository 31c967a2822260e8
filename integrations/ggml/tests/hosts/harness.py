"""What the tests through a host's programs share. CTest sets these in the environment:

HALYARD_GGML_PROGRAMS   the folder of the host's programs
HALYARD_GGML_BACKEND    the backend that was built for that host
HALYARD_GGML_MODULES    the folder of the libraries that tests preload
HALYARD_GGML_URI        the device to test
"""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

PROGRAMS = Path(os.environ["HALYARD_GGML_PROGRAMS"])
BACKEND = os.environ["HALYARD_GGML_BACKEND"]
MODULES = Path(os.environ["HALYARD_GGML_MODULES"])
URI = os.environ["HALYARD_GGML_URI"]
ROOT = Path(__file__).resolve().parents[4]

# The level of logging at which llama.cpp names its devices and counts the splits of its graphs.
LLAMA_FLAGS = ["--verbosity", 4, "--fit", "off", "--offline", "--threads", 2]


def command(program, *arguments):
    return [PROGRAMS / program, *map(str, arguments)]


def environment(uris=(URI,), **variables):
    """Has a host load the backend with these devices, or not at all if there are none."""
    # conda-forge's host has ggml's own Vulkan backend linked in.
    settings = {**os.environ, "GGML_DISABLE_VULKAN": "1", "GGML_NO_BACKTRACE": "1"}
    settings["LD_PRELOAD"] = f"{settings.get('LD_PRELOAD', '')} {MODULES}/libggml_flush_log.so"
    if uris:
        settings |= {"GGML_BACKEND_PATH": BACKEND, "GGML_HALYARD_DEVICES": ";".join(uris)}
    return settings | {name: str(value) for name, value in variables.items()}


def device_flags(uris=(URI,)):
    return ["--device", ",".join(f"HALYARD{index}" for index in range(len(uris))) or "none"]


def run(program, *arguments, uris=(URI,), **variables):
    result = subprocess.run(
        command(program, *arguments),
        env=environment(uris, **variables),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    # Debian's ggml misses its installed folder once for each kind of backend.
    result.stderr = re.sub(r".*failed to enumerate.*\n", "", result.stderr)
    return result


def traced_kernels(trace):
    """Gives the names of the kernels that a trace saw run."""
    events = json.loads(trace.read_bytes())
    kernels = [event for event in events if event.get("cat") == "kernel"]
    return {event.get("args", {}).get("kernel", event["name"]) for event in kernels}


class HostTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.scratch = Path(scratch.name)

    def succeed(self, program, *arguments, **options):
        result = run(program, *arguments, **options)
        self.assertEqual(result.returncode, 0, result.stdout[-2000:] + result.stderr[-4000:])
        return result

    def llama(self, program, *arguments, uris=(URI,), **variables):
        """Runs one of llama.cpp's programs on these devices, or on the host's own CPU backend."""
        flags = [*LLAMA_FLAGS, *device_flags(uris)]
        result = self.succeed(program, *flags, *arguments, uris=uris, **variables)
        if uris:
            self.assert_ran_on_devices(result.stderr, len(uris))
        return result

    def assert_ran_on_devices(self, log, count=1):
        """The host looks the embeddings up, which is one split, and each device has one more."""
        buffers = "\n".join(re.findall(r".*model buffer size.*", log))
        for index in range(count):
            self.assertRegex(buffers, rf"HALYARD{index} +model buffer size = +(?!0\.00)\d")
        lines = "\n".join(re.findall(r"graph.* splits = .*", log))
        splits = re.findall(r"(?:splits =|\),) (\d+)", lines)
        self.assertEqual(set(splits), {str(count + 1)}, lines)
        # A failed graph need not end the program, so the backend's errors are looked for too.
        self.assertEqual(re.findall(r"(?m)^[\d.]+ E .*", log), [])
