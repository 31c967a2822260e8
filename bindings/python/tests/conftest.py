"""CTest names the device and the kernels in the environment."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import halyard


@pytest.fixture
def device():
    with halyard.open_device(os.environ["HALYARD_DEVICE"]) as opened:
        yield opened


@pytest.fixture
def queue(device):
    return device.create_queue()


@pytest.fixture
def program(device):
    return device.load_executable(os.environ["HALYARD_KERNELS"])


@pytest.fixture
def put(device, queue):
    """Makes a device buffer of an array."""

    def upload(array):
        buffer = device.allocate(array.nbytes)
        queue.upload(buffer, array)
        return buffer

    return upload


@pytest.fixture
def get(queue):
    """Makes a list of a buffer."""

    def download(buffer, dtype=np.uint32):
        array = np.empty(buffer.size_bytes // np.dtype(dtype).itemsize, dtype)
        queue.download(array, buffer)
        return array.tolist()

    return download


@pytest.fixture
def script():
    """Runs a program that has a device and a queue. By default it must end well, and silently."""

    def run(source, status=0, complaint=""):
        start = (
            "import os, signal, sys, threading, time, halyard\n"
            "device = halyard.open_device(os.environ['HALYARD_DEVICE'])\n"
            "queue = device.create_queue()\n"
        )
        # From 3.12, Python warns of each fork in a process that has threads.
        fork_warning = "-Wignore:This process:DeprecationWarning"
        command = [sys.executable, fork_warning, "-c", start + textwrap.dedent(source)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
        assert result.returncode == status, result.stderr
        assert complaint in result.stderr if complaint else not result.stderr, result.stderr
        return result.stdout

    return run
