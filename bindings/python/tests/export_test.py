"""What an export waits for, on every driver."""

import threading
import time

import numpy as np
import pytest

import halyard
from halyard import bf16, f32, u32

EXPORTS = {
    "dlpack": np.from_dlpack,
    "asarray": np.asarray,
    "array": np.array,
    "memoryview": memoryview,
}


@pytest.fixture(params=EXPORTS)
def export(request):
    return lambda lender: EXPORTS[request.param](lender).tolist()


@pytest.fixture
def words(device):
    buffer = device.allocate(8, memory="host")
    np.asarray(buffer)[:] = 0
    return buffer


def test_an_export_has_the_results_of_submitted_work(queue, words, export):
    tensor = words.view(u32)
    for value, lender, expected in (7, tensor, [7, 7]), (0, words, [0] * 8):
        queue.call(lambda: time.sleep(0.03))
        queue.fill(words, u32(value))
        assert export(lender) == expected


def test_an_export_raises_for_a_missing_signal_unless_told_not_to_wait(queue, words, export):
    gate = halyard.Semaphore(label="gate")
    queue.fill(words.slice(4), u32(7), wait=gate.at(1))
    with pytest.raises(halyard.FailedPreconditionError, match='"gate" is at 0'):
        export(words.view(u32))
    assert export(words.view(u32, synchronize=False)) == [0, 0]
    assert export(words.slice(0, 4).view(u32)) == [0]
    words.__dlpack__(stream=-1)
    gate.signal(1)
    assert export(words.view(u32)) == [0, 7]


def test_an_export_inside_a_call_raises_only_for_later_writers(queue, words, export):
    gate, seen = halyard.Semaphore(), []

    def look():
        seen.append(export(words.slice(0, 4).view(u32)))
        with pytest.raises(halyard.FailedPreconditionError, match="Call"):
            export(words)

    queue.fill(words, u32(7), wait=gate.at(1))
    queue.call(look)
    queue.fill(words.slice(4), u32(8))
    gate.signal(1)
    queue.finish()
    assert seen == [[7]]


def test_an_export_raises_the_failure_of_its_writer(queue, words, export):
    queue.read(words, "/dev/null")
    with pytest.raises(halyard.OutOfRangeError, match="no byte"):
        export(words)


def test_wait_for_writes_times_out(queue, words):
    busy, gate = threading.Event(), halyard.Semaphore()
    queue.call(lambda: (busy.wait(), gate.wait(1)))
    queue.fill(words, 0)
    with pytest.raises(TimeoutError, match="after 50ms"):
        words.wait_for_writes(0.05)
    busy.set()
    with pytest.raises(halyard.FailedPreconditionError):
        memoryview(words)
    gate.signal(1)


def test_asarray_raises_what_a_signals_handler_raises(script):
    script(
        """
        import numpy as np
        words = device.allocate(8, memory="host")
        signal.signal(signal.SIGALRM, lambda *_: sys.exit(3))
        queue.call(lambda: time.sleep(0.5))
        queue.fill(words, 0)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        np.asarray(words)
        """,
        status=3,
    )


def test_asarray_gives_numbers_or_an_error(device, words):
    for lender in device.allocate(8), device.allocate(8).view(f32), words.view(bf16):
        for wrapped in lender, [lender]:
            with pytest.raises(BufferError):
                np.asarray(wrapped)
    with pytest.raises(TypeError, match="no numbers"):
        np.asarray(halyard.read_only(words))
    number = np.asarray(f32(1.5))
    assert (number.dtype, number.item()) == (np.float32, 1.5)


def test_immutable_memory_is_refused_by_a_parameter_that_is_not_const(
    device, queue, program, words
):
    immutable = bytes(bytearray([2, 0, 0, 0]))
    buffer, mix = device.import_host(immutable), program.find_kernel("mix")
    assert [each.mutability for each in mix.info().parameters] == ["mutable", "const", None]
    queue.dispatch(mix, 1, [words, buffer, u32(1)])
    for ref in buffer, buffer.slice(0), buffer.view(u32), halyard.read_only(buffer):
        with pytest.raises(halyard.InvalidArgumentError, match="not const"):
            queue.dispatch(mix, 1, [ref, words, u32(1)])
    assert (np.asarray(words.view(u32))[0], immutable[0]) == (7, 2)
