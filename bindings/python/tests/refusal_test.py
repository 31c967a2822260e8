"""Bad input, and the exceptions that it gets."""

import ctypes
import gzip
import io
import math
import os
import pickle
import struct
import tempfile
from pathlib import Path

import numpy as np
import pytest

import halyard
from halyard import bf16, f16, f32, i32, u32


@pytest.mark.parametrize("kind", ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"])
def test_an_integer_must_fit(kind):
    make = getattr(halyard, kind)
    limits = np.iinfo(f"{kind[0]}{make.size_bytes}")
    for value in limits.min, limits.max:
        assert bytes(make(value)) == np.array(value, limits.dtype).tobytes()
        assert make(value).value == value
    for value in limits.min - 1, limits.max + 1:
        with pytest.raises(halyard.OutOfRangeError, match=f"^{value} does not fit in {kind}$"):
            make(value)
    with pytest.raises(TypeError, match="integer, not float"):
        make(1.0)


def test_a_float_is_rounded_once_and_must_fit():
    assert bytes(f16(0.1)) == np.float16(0.1).tobytes()
    assert bytes(f32(0.1)) == struct.pack("f", 0.1)
    assert bf16(1 + 2**-8).value == 1
    assert bf16(1 + 2**-8 + 2**-40).value == 1 + 2**-7  # Through a float, it would be 1.
    assert bf16(3 * 2**-134).value == 2**-132
    for make, too_large in (f16, 65520), (bf16, 3.4e38), (f32, 3.5e38):
        assert make(-math.inf).value == -math.inf
        assert math.isnan(make(math.nan).value)
        with pytest.raises(ValueError, match="does not fit"):
            make(too_large)


@pytest.mark.parametrize(
    ("argument", "error", "message"),
    [
        (2, TypeError, r"argument 2 needs a type, as in halyard.i32\(2\)"),
        (2.0, TypeError, r"halyard.f32\(2.0\)"),
        (np.float64(2), ValueError, "argument 2.*takes 4 bytes, not 8"),
        (np.zeros(1, np.float32), TypeError, "import_host.*not ndarray"),
        ("2", TypeError, "argument 2 must be.*not str"),
    ],
)
def test_an_argument_is_never_guessed_at(queue, program, argument, error, message):
    with pytest.raises(error, match=message):
        queue.dispatch(program.find_kernel("saxpy"), 1, [None, None, argument, u32(0)])
    queue.finish()


def test_declared_types_are_checked(queue, program):
    with pytest.raises(ValueError, match=r"parameter 2.* has 4 bytes, and f64 has 8"):
        program.find_kernel("saxpy", types=[None, None, halyard.f64, u32])
    with pytest.raises(ValueError, match="has 4 parameters, not 1"):
        program.find_kernel("saxpy", types=[f32])
    with pytest.raises(TypeError, match="ScalarType or None"):
        program.find_kernel("saxpy", types=[None, None, float, int])
    saxpy = program.find_kernel("saxpy", types=[None, None, f32, u32])
    for scalars, error, message in [
        ([1, 0.5], TypeError, "argument 3: u32 must be given an integer"),
        ([1, -1], halyard.OutOfRangeError, "argument 3: -1 does not fit"),
        ([i32(1), 0], TypeError, r"argument 2: halyard.i32\(1\) is not of the type f32"),
        ([1], ValueError, "takes 4 arguments, not 3"),
    ]:
        with pytest.raises(error, match=message):
            queue.dispatch(saxpy, 1, [None, None, *scalars])


def test_each_refusal_names_its_cause(device, queue, program):
    buffer, nothing = device.allocate(8), program.find_kernel("nothing")
    never = halyard.Semaphore().at(1)
    small = halyard.open_device("cpu?memory_limit=1MiB")
    for call, error, message in [
        (lambda: halyard.open_device("metal"), ValueError, "metal"),
        (lambda: halyard.open_device("cpu://7"), halyard.UnavailableError, "7"),
        (lambda: small.allocate(2 << 20), MemoryError, "2097152"),
        (lambda: device.allocate(-1), ValueError, "size_bytes is -1"),
        (lambda: device.allocate(2.0), TypeError, "size_bytes must be an integer"),
        (lambda: device.allocate(1, memory="disk"), ValueError, "'device' or 'host'"),
        (lambda: device.load_executable(b"junk"), halyard.InvalidArgumentError, "junk"),
        (lambda: device.load_executable("/no/such"), FileNotFoundError, "/no/such"),
        (lambda: device.load_executable(io.StringIO()), TypeError, "binary mode"),
        (lambda: device.from_dlpack([1]), TypeError, "__dlpack__"),
        (lambda: program.find_kernel("saxpi"), LookupError, "saxpi"),
        (lambda: buffer.slice(4, 5), halyard.OutOfRangeError, "8"),
        (lambda: buffer.view(f32, (3,)), ValueError, r"f32\[3\] is not the buffer's 8 bytes"),
        (lambda: buffer.view(f32, (2**62, 2**62)), ValueError, "not the buffer's"),
        (lambda: buffer.slice(1, 4).view(f32), ValueError, "not aligned"),
        (lambda: queue.fill(buffer, 1), TypeError, "pattern needs a type"),
        (lambda: queue.fill(np.zeros(1), 0), TypeError, "to must be a Buffer"),
        (lambda: queue.dispatch(nothing, (1, 1, 1, 1)), ValueError, "4 axes"),
        (lambda: queue.dispatch(nothing, 2**40), ValueError, "limit"),
        (lambda: queue.dispatch(nothing, 1.0), TypeError, "workgroups must be an integer"),
        (lambda: queue.barrier(wait=halyard.Semaphore()), TypeError, r"semaphore.at\(1\)"),
        (lambda: queue.download(bytearray(9), buffer, wait=never), ValueError, "9"),
        (lambda: queue.download(b"12345678", buffer), ValueError, "read-only"),
        (lambda: queue.download(np.array([None]), buffer), ValueError, "Python objects"),
        (lambda: queue.upload(buffer, [1]), TypeError, "buffer protocol, not list"),
        (lambda: queue.call(3), TypeError, "callable"),
        (lambda: queue.call(coroutine), TypeError, "async"),
        (lambda: queue.finish(math.nan), ValueError, "not a number"),
    ]:
        with pytest.raises(error, match=message):
            call()
    queue.finish()


async def coroutine():
    pass


def test_a_recorder_keeps_its_first_error_for_finish(device):
    recorder = device.record()
    recorder.copy(device.allocate(4), device.allocate(8))
    with pytest.raises(halyard.OutOfRangeError, match="Copy"):
        recorder.finish()


def test_a_file_whose_descriptor_has_other_bytes_is_refused(device, queue, tmp_path):
    buffer = device.allocate(1)
    with gzip.open(tmp_path / "a.gz", "wb") as packed, (tmp_path / "a.txt").open("w") as text:
        for file in packed, text, io.BytesIO(b"1"):
            with pytest.raises(TypeError, match="plain file open in binary mode"):
                queue.write(file, buffer)
    for buffering in -1, 0:
        with tempfile.NamedTemporaryFile(buffering=buffering) as file, queue:
            queue.write(file, buffer)


def test_a_refused_transfer_leaves_no_file_and_no_descriptor(device, queue, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    descriptors = set(Path("/proc/self/fd").iterdir())
    with pytest.raises(ValueError, match="slot"):
        queue.write(tmp_path / "new", halyard.slot(0))
    with pytest.raises(ValueError, match="pipe"):
        queue.read(device.allocate(1), tmp_path / "pipe")
    assert not (tmp_path / "new").exists()
    assert set(Path("/proc/self/fd").iterdir()) == descriptors


@pytest.mark.parametrize("kind", halyard.Error.__subclasses__())
def test_an_error_keeps_its_code_through_a_semaphore(queue, kind):
    semaphore = halyard.Semaphore()
    queue.barrier(wait=semaphore.at(1))
    semaphore.fail(kind("wörn out"))
    for wait in semaphore.query, lambda: semaphore.wait(1), queue.finish:
        with pytest.raises(kind, match="wörn out") as caught:
            wait()
    assert type(pickle.loads(pickle.dumps(caught.value))) is kind


def test_a_timeout_tells_of_the_whole_wait(queue):
    semaphore = halyard.Semaphore()
    queue.barrier(wait=semaphore.at(1))
    for wait in lambda timeout: semaphore.wait(1, timeout), queue.finish:
        with pytest.raises(halyard.DeadlineExceededError, match="after 150ms"):
            wait(0.15)


def test_a_plugin_is_loaded_once():
    path = Path(os.environ["HALYARD_PLUGIN"])
    halyard.load_driver_plugin(path)
    drivers = {driver.name: driver for driver in halyard.list_devices()}
    assert isinstance(drivers["good"].error, halyard.UnavailableError)
    assert (drivers["cpu"].error, drivers["cpu"].devices[0].kind) == (None, "cpu")
    with pytest.raises(halyard.AlreadyExistsError):
        halyard.load_driver_plugin(path)
    with pytest.raises(ValueError, match="refusal_test"):
        halyard.load_driver_plugin(__file__)


def test_a_number_of_the_wrong_kind_is_refused_whoever_typed_it(device, queue, program):
    saxpy, x = program.find_kernel("saxpy"), device.allocate(4)
    assert [each.number_kind for each in saxpy.info().parameters[2:]] == ["float", "integer"]
    for integer in halyard.i32(2), np.int32(2), np.array(2, np.uint32), ctypes.c_int(2):
        with pytest.raises(halyard.InvalidArgumentError, match="a float, not an integer"):
            queue.dispatch(saxpy, 1, [x, x, integer, halyard.u32(0)])
    for real in halyard.f32(0), np.float32(0), ctypes.c_float(0):
        with pytest.raises(halyard.InvalidArgumentError, match="an integer, not a float"):
            queue.dispatch(saxpy, 1, [x, x, real, real])
    mistyped = program.find_kernel("saxpy", types=[None, None, halyard.i32, halyard.u32])
    with pytest.raises(halyard.InvalidArgumentError, match="a float, not an integer"):
        queue.dispatch(mistyped, 1, [x, x, 2, 0])
    with pytest.raises(halyard.InvalidArgumentError, match="big-endian"):
        queue.dispatch(saxpy, 1, [x, x, np.array(2, ">f4"), halyard.u32(0)])
