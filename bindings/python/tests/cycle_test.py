"""Reference cycles that run through an import."""

import gc
import weakref

import numpy as np
import pytest

import halyard
from halyard import u32


def recorder_of(device, buffer):
    recorder = device.record()
    recorder.copy(halyard.slot(0), buffer)
    return recorder


def plan_of(device, buffer):
    planner = halyard.MemoryPlanner()
    value = planner.external("value", buffer.size_bytes)
    return planner.plan().bind(device, {value: buffer}), value


HOLDERS = {
    "buffer": lambda _, buffer: buffer,
    "slices": lambda _, buffer: (buffer.slice(4), buffer.slice(0, 4).slice(2)),
    "tensor": lambda _, buffer: buffer.view(u32),
    "reference": lambda _, buffer: halyard.read_only(buffer),
    "counts": lambda _, buffer: halyard.Indirect(buffer),
    "recorder": recorder_of,
    "commands": lambda device, buffer: recorder_of(device, buffer).finish(),
    "plan": plan_of,
    "planned": lambda device, buffer: (lambda plan, value: plan[value])(*plan_of(device, buffer)),
}


class Request:
    def __init__(self, device, released, hold=HOLDERS["buffer"]):
        self.name, self.released = "whole", released
        self.held = hold(device, device.import_host(np.full(4, 7, np.uint32), release=self.done))

    def done(self):
        self.released.append(self.name)


def count_requests():
    gc.collect()
    return sum(isinstance(each, Request) for each in gc.get_objects())


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_cycle_through_release_is_collected_and_released_once(device, holder):
    released = []
    request = Request(device, released, HOLDERS[holder])
    assert (count_requests(), released) == (1, [])
    del request
    assert (count_requests(), released) == (0, ["whole"])


def test_a_cycle_lasts_while_anything_outside_it_uses_the_memory(device, queue, get):
    released, gate, result = [], halyard.Semaphore(), device.allocate(16)
    outside = Request(device, released).held.slice(0, 4)
    queue.copy(result, Request(device, released).held, wait=gate.at(1))
    array = np.from_dlpack(Request(device, released).held.view(u32))
    assert (count_requests(), released) == (3, [])
    gate.signal(1)
    assert (get(outside), get(result), array.tolist()) == ([7], [7] * 4, [7] * 4)
    del outside, array
    assert (count_requests(), released) == (0, ["whole"] * 3)


def test_an_array_that_holds_its_own_import_is_collected(device):
    class Array(np.ndarray):
        pass

    array = np.zeros(4).view(Array)
    array.buffer = device.import_host(array)
    weak = weakref.ref(array)
    del array
    gc.collect()
    assert weak() is None
    assert not any(isinstance(each, Array) for each in gc.get_objects())


@pytest.mark.parametrize("through_release", [False, True])
def test_an_owner_in_a_cycle_is_not_finalized_while_work_uses_its_memory(
    device, queue, through_release
):
    class Owner(bytearray):
        def __del__(self):
            seen.append(bytes(self))

    seen, gate = [], halyard.Semaphore()
    owner = Owner(4)
    job = [device.import_host(owner, release=owner.hex if through_release else None)]
    job.append(job)
    if through_release:
        owner.job = job
    weakref.finalize(owner, seen.append, "finalized")
    queue.fill(job[0], halyard.u8(7), wait=gate.at(1))
    del owner, job
    gc.collect()
    assert seen == []
    gate.signal(1)
    queue.finish()
    gc.collect()
    assert set(seen) == {"finalized", b"\7" * 4}


def test_a_finalizer_in_an_ordinary_cycle_can_use_an_import(device, get):
    class Log:
        def __del__(self):
            seen.append(get(self.buffer))

    seen, log = [], Log()
    log.log, log.buffer = log, device.import_host(np.full(1, 7, np.uint32), release=int)
    del log
    gc.collect()
    assert seen == [[7]]


def test_a_cycle_through_release_is_broken_without_a_full_collection(device):
    released = []
    gc.collect()
    for _ in range(100_000):
        Request(device, released)
        gc.collect(0)
        if released:
            break
    assert released
