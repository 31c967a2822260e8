"""Memory that is shared with other libraries, on every driver."""

import ctypes
import weakref

import numpy as np
import pytest

import halyard
from halyard import f32, u8, u32

CPU, CUDA, ROCM = 1, 2, 10
DEVICE_TYPES = {"amdgpu": ROCM, "cuda": CUDA, "hip": ROCM}


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint8 * 4),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


def address_in(capsule, name):
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)


class OldProtocol:
    """Stands between two libraries, as if one were from before DLPack 1.0."""

    def __init__(self, inner):
        self.inner = inner
        self.__dlpack_device__ = inner.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.inner.__dlpack__()


class Foreign:
    """Another library's tensor of four words on a GPU, in a capsule that NumPy makes."""

    def __init__(self, place, address, on_stream=lambda stream: None):
        self.place, self.address, self.on_stream = place, address, on_stream
        self.template = np.zeros(4, np.uint32)

    def __dlpack_device__(self):
        return self.place

    def __dlpack__(self, stream=None):
        self.on_stream(stream)
        capsule = self.template.__dlpack__()
        tensor = DLTensor.from_address(address_in(capsule, b"dltensor"))
        tensor.data, tensor.byte_offset, tensor.device = self.address - 8, 8, self.place
        return capsule


@pytest.fixture
def gpu_type(device):
    if device.info().driver not in DEVICE_TYPES:
        pytest.skip("DLPack has no device type for this driver")
    return DEVICE_TYPES[device.info().driver]


@pytest.mark.parametrize("wrap", [lambda array: array, OldProtocol, np.ndarray.__dlpack__])
def test_a_kernel_writes_an_array_that_the_buffer_keeps_alive(device, queue, program, wrap):
    array = np.arange(7, dtype=np.uint32)[1:].reshape(2, 1, 3)
    buffer = device.from_dlpack(wrap(array))
    queue.dispatch(program.find_kernel("mix"), 6, [buffer, buffer, u32(1)])
    queue.finish()
    assert array.ravel().tolist() == [4, 7, 10, 13, 16, 19]

    alive = weakref.ref(array)
    del array
    assert alive() is not None
    del buffer
    assert alive() is None


@pytest.mark.parametrize(
    "convert", [np.from_dlpack, np.asarray, lambda tensor: np.from_dlpack(OldProtocol(tensor))]
)
def test_an_array_over_a_buffer_sees_its_writes_and_keeps_it_alive(device, queue, convert):
    idle_bytes = device.memory().host_live_bytes
    buffer = device.allocate(28, memory="host").slice(4)
    array = convert(buffer.view(f32, (2, 3)))
    queue.fill(buffer, f32(1.5))
    queue.fill(buffer.slice(12, 4), f32(2))
    queue.finish()
    del buffer
    assert array.tolist() == [[1.5, 1.5, 1.5], [2, 1.5, 1.5]]
    assert device.memory().host_live_bytes == idle_bytes + 256
    del array
    assert device.memory().host_live_bytes == idle_bytes


def test_an_unused_capsule_frees_its_buffer(device):
    for version in None, (1, 0):
        capsule = device.allocate(8, memory="host").__dlpack__(max_version=version)
        assert device.memory().host_live_bytes == 256
        del capsule
        assert device.memory().host_live_bytes == 0


@pytest.mark.parametrize("method", ["from_dlpack", "import_host"])
def test_read_only_memory_stays_read_only(device, queue, get, method):
    array = np.uint32([1, 2])
    array.flags.writeable = False
    buffer = getattr(device, method)(array).slice(4)
    assert buffer.read_only
    assert get(buffer) == [2]
    recorder = device.record()
    recorder.fill(halyard.slot(0), 0)
    for write in (
        lambda: queue.fill(buffer, 0),
        lambda: queue.upload(buffer.view(u32), b"1234"),
        lambda: queue.execute(recorder.finish(), [buffer]),
    ):
        with pytest.raises(ValueError, match="read-only import"):
            write()
    assert not np.from_dlpack(buffer).flags.writeable
    assert memoryview(buffer).readonly
    with pytest.raises(BufferError, match="read-only"):
        buffer.__dlpack__()


@pytest.mark.parametrize("index", [np.s_[:, ::2], np.s_[::-1], np.s_[:, 1]])
def test_a_strided_array_is_refused(device, queue, index):
    array = np.zeros((4, 4), np.uint8)[index]
    for use in (
        device.from_dlpack,
        device.import_host,
        lambda a: queue.upload(device.allocate(16), a),
    ):
        with pytest.raises(halyard.InvalidArgumentError, match="is strided"):
            use(array)


def test_empty_and_zero_dimensional_arrays_are_contiguous(device):
    assert device.from_dlpack(np.zeros((0, 4))[:, ::2]).size_bytes == 0
    assert device.from_dlpack(np.array(1, np.complex128)).size_bytes == 16
    assert np.from_dlpack(device.allocate(0, memory="host").view(f32, (3, 0))).shape == (3, 0)


def test_a_capsule_is_consumed_once_and_not_by_a_refusal(device):
    capsule = np.zeros(4).__dlpack__(max_version=(1, 0))
    version = ctypes.c_uint32.from_address(address_in(capsule, b"dltensor_versioned"))
    version.value = 2
    with pytest.raises(ValueError, match="of DLPack 2"):
        device.from_dlpack(capsule)
    version.value = 1
    closed = halyard.open_device("cpu")
    closed.close()
    with pytest.raises(halyard.FailedPreconditionError):
        closed.from_dlpack(capsule)
    assert device.from_dlpack(capsule).size_bytes == 32
    with pytest.raises(ValueError, match="used already"):
        device.from_dlpack(capsule)


@pytest.mark.parametrize(
    ("place", "name"),
    [((CUDA, 5), "CUDA device 5"), ((ROCM, 5), "ROCm device 5"), ((8, 0), "8, 0")],
)
def test_a_tensor_on_another_device_is_refused(device, place, name):
    tensor = Foreign(place, 4096)
    for offered in tensor, tensor.__dlpack__():
        with pytest.raises(ValueError, match=f"{name}.*not on the host or on {device.info().uri}"):
            device.from_dlpack(offered)


def test_memory_that_an_array_points_into_cannot_be_freed(queue):
    buffer = queue.allocate(8, memory="host")
    array = np.from_dlpack(buffer.slice(4))
    with pytest.raises(BufferError, match="points into it"):
        queue.free(buffer)
    del array
    queue.free(buffer)
    with pytest.raises(BufferError, match="no memory"):
        memoryview(buffer)


def test_an_export_that_would_need_a_copy_is_refused(device):
    buffer = device.allocate(8, memory="host")
    with pytest.raises(BufferError, match="a copy"):
        buffer.__dlpack__(copy=True)
    with pytest.raises(BufferError, match=r"not \(2, 0\)"):
        buffer.__dlpack__(dl_device=(CUDA, 0))
    with pytest.raises(BufferError, match="cannot see device memory"):
        memoryview(device.allocate(8))
    if device.info().driver == "vulkan":
        with pytest.raises(BufferError, match="device memory of vulkan://0"):
            np.from_dlpack(device.allocate(8))


def test_device_memory_is_exported_with_its_gpu(device, queue, gpu_type, get):
    buffer = device.allocate(64, affinity=halyard.affinity_of(1)).slice(16)
    view = buffer.view(halyard.bf16, (4, 6))
    assert view.__dlpack_device__() == (gpu_type, 1)
    capsule = view.__dlpack__(stream=1)
    tensor = DLTensor.from_address(address_in(capsule, b"dltensor"))
    assert (tensor.data, list(tensor.device)) == (buffer.address, [gpu_type, 1])
    assert (tensor.shape[:2], tensor.strides[:2]) == ([4, 6], [6, 1])
    assert list(tensor.dtype) == [4, 16, 1, 0]

    again = device.from_dlpack(view, synchronize=False)
    assert (again.address, again.memory, again.affinity) == (buffer.address, "device", 2)
    with device.create_queue(affinity=2) as other:
        other.fill(again, u8(1))
    assert get(buffer, np.uint8) == [1] * 48
    with pytest.raises(ValueError, match="device 1, not on the host or on"):
        device.from_dlpack(view, affinity=1)


def test_an_import_waits_for_the_producers_work(device, queue, gpu_type):
    memory = device.allocate(16)
    if not device.info().capabilities.native_stream:
        with pytest.raises(NotImplementedError, match="synchronize=False"):
            device.from_dlpack(Foreign((gpu_type, 0), memory.address))
        return

    # The stream also writes host memory, where it can be seen without any further wait.
    witness = device.allocate(16, memory="host")
    with queue:
        queue.fill(witness, 0)

    def produce(stream):
        cuda = gpu_type == CUDA
        with open("/proc/self/maps") as maps:  # noqa: PTH123
            soname = "libcuda.so" if cuda else "libamdhip64.so"
            vendor = ctypes.CDLL(next(line.split()[-1] for line in maps if soname in line))
        fill = vendor.cuMemsetD32Async if cuda else vendor.hipMemsetD32Async
        fill.argtypes = ctypes.c_uint64, ctypes.c_uint32, ctypes.c_size_t, ctypes.c_void_p
        if cuda:
            assert vendor.cuCtxPushCurrent_v2(ctypes.c_void_p(device.native().context)) == 0
        for buffer in memory, witness:
            assert fill(buffer.address, 42, 4, stream) == 0
        if cuda:
            assert vendor.cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p())) == 0

    imported = device.from_dlpack(Foreign((gpu_type, 0), memory.address, produce))
    assert memoryview(witness.view(u32)).tolist() == [42] * 4
    result = np.zeros(4, np.uint32)
    queue.download(result, imported)
    assert result.tolist() == [42] * 4


def test_an_import_without_synchronizing_says_so_to_the_producer(device, gpu_type):
    memory, streams = device.allocate(16), []
    tensor = Foreign((gpu_type, 0), memory.address, streams.append)
    template = weakref.ref(tensor.template)
    imported = device.from_dlpack(tensor, synchronize=False)
    assert (streams, imported.address, imported.size_bytes) == ([-1], memory.address, 16)
    del tensor
    assert template() is not None
    del imported
    assert template() is None


def test_amdgpu_refuses_where_hip_would_number_the_gpus_otherwise(device, monkeypatch):
    if device.info().driver != "amdgpu":
        pytest.skip("the other drivers follow the same masks as their vendors' libraries")
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "1")
    with pytest.raises(BufferError, match="HIP_VISIBLE_DEVICES"):
        device.allocate(8).__dlpack__()


def test_native_memory_is_released_after_its_last_use(device, queue, get):
    memory, gate, released = device.allocate(8), halyard.Semaphore(), []
    imported = device.import_native(memory.native(), release=lambda: released.append(True))
    queue.fill(imported, u32(3), wait=gate.at(1))
    del imported
    assert not released
    gate.signal(1)
    assert get(memory) == [3, 3]
    assert released == [True]
