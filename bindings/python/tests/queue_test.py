"""Queues, recorders and kernels, on every driver. HALYARD_DEVICE has two physical devices."""

import gc
import os
import struct
import threading
import weakref
from ctypes import Structure, c_double, c_float, c_int8, c_int32, c_uint8, c_uint16, c_uint64
from pathlib import Path

import numpy as np
import pytest

import halyard
from halyard import f32, f64, i8, i32, u8, u16, u32, u64

WORDS = np.arange(8, dtype=np.uint32)


def test_a_kernel_reads_its_global_and_its_arguments(queue, program, put, get):
    x, y = put(np.float32([1, 2, 3])), put(np.float32([10, 20, 30]))
    queue.fill(program.find_global("bias"), f32(0.5))
    arguments = [halyard.read_only(x), y, f32(2), u32(2)]
    queue.dispatch(program.find_kernel("saxpy"), 1, arguments, workgroup_size=4)
    assert get(y, np.float32) == [12.5, 24.5, 30]


@pytest.mark.parametrize(
    "kinds",
    [
        (u8, u64, u16, f32, i8, f64, i32),
        (np.uint8, np.uint64, np.uint16, np.float32, np.int8, np.float64, np.int32),
        (c_uint8, c_uint64, c_uint16, c_float, c_int8, c_double, c_int32),
        None,
    ],
)
def test_scalars_arrive_exactly(device, queue, program, get, kinds):
    values = [255, 2**64 - 1, 513, 3, -128, 0.1, -7]
    types = None if kinds else [u8, u64, u16, None, f32, i8, f64, i32]
    arguments = (
        [kind(value) for kind, value in zip(kinds, values, strict=True)] if kinds else values
    )
    out = device.allocate(56)
    kernel = program.find_kernel("echo_scalars", types=types)
    queue.dispatch(kernel, 1, [*arguments[:3], out, *arguments[3:]])
    expected = [255, 2**64 - 1, 513, 0x40400000, 2**64 - 128, 0x3FB999999999999A, 2**64 - 7]
    assert get(out, np.uint64) == expected


def test_a_struct_is_passed_by_value(device, queue, program, get):
    class Mixed(Structure):
        _fields_ = [("a", c_uint8), ("b", c_uint64), ("c", c_uint16 * 3)]

    out = device.allocate(56)
    for mixed in Mixed(2, 3, (4, 5, 6)), struct.pack("BQ3H2x", 2, 3, 4, 5, 6):
        queue.fill(out, 0)
        queue.dispatch(program.find_kernel("echo_struct"), 1, [out, u8(1), mixed, u32(7)])
        assert get(out, np.uint64) == [1, 2, 3, 4, 5, 6, 7]


def test_a_command_buffer_replays_with_other_bindings(device, queue, program, put, get):
    mix = program.find_kernel("mix", types=[None, None, u32])
    counts = put(np.uint32([2, 1, 1]))
    recorder = device.record(label="step")
    with recorder.concurrent():
        recorder.fill(halyard.slot(0, 0, 8), u32(9))
        recorder.copy(halyard.slot(0, 8), counts.slice(0, 8))
    arguments = [halyard.slot(0, offset_bytes=16), halyard.slot(1), 1]
    recorder.dispatch(mix, halyard.Indirect(counts), arguments, workgroup_size=(2, 1))
    step = recorder.finish()
    assert (step.slot_count, step.label) == (2, "step")

    for start in 0, 4:
        out = device.allocate(32)
        queue.execute(step, [out, put(WORDS).slice(4 * start)])
        assert get(out) == [9, 9, 2, 1, *(3 * word + 1 for word in range(start, start + 4))]


def test_inferred_barriers_give_the_result_in_order(device, queue, program, put, get):
    mix = program.find_kernel("mix", types=[None, None, u32])
    words = [put(np.uint32([start])) for start in (0, 1)]
    recorder = device.record(infer_barriers=True, max_threads=1)
    for word in 3 * words:
        recorder.dispatch(mix, 1, [word, word, 1])
    queue.execute(recorder.finish())
    assert [get(word) for word in words] == [[13], [40]]


def test_a_dispatch_is_named_by_its_label(queue, program):
    with pytest.raises(ValueError, match='"layer 3"'):
        queue.dispatch(program.find_kernel("mix"), 1, label="layer 3")


def test_queues_take_a_role_and_a_priority_and_exclusive_ones_run_out(device, put):
    out = np.zeros_like(WORDS)
    words = put(WORDS)
    words.wait_for_writes()
    device.create_queue(role="transfer", priority="high").download(out, words)
    assert out.tolist() == WORDS.tolist()
    with pytest.raises(ValueError, match="priority"):
        device.create_queue(priority="urgent")
    with pytest.raises(MemoryError, match="exclusive"):
        _ = [device.create_queue(exclusive=True) for _ in range(100)]


def test_an_asynchronous_download_keeps_its_array_until_it_has_ended(queue, put):
    turn = halyard.Semaphore()
    kept, dropped = np.zeros_like(WORDS), np.zeros_like(WORDS)
    alive = weakref.ref(dropped)
    words = put(WORDS)
    assert words.alignment_bytes >= 256
    queue.download_async(dropped, words, wait=turn.at(1))
    queue.download_async(kept, words, signal=turn.at(2))
    del dropped
    gc.collect()
    assert alive() is not None
    turn.signal(1)
    turn.wait(2)
    assert kept.tolist() == WORDS.tolist()
    with pytest.raises((TypeError, ValueError, BufferError)):
        queue.download_async(bytes(32), words)


def test_work_waits_for_a_signal_that_comes_later(device, queue, put):
    ready, done = halyard.Semaphore(), halyard.Semaphore()
    out = device.allocate(32, memory="host")
    queue.copy(out, put(WORDS), wait=ready.at(1), signal=[done.at(5)])
    with pytest.raises(TimeoutError):
        done.wait(5, timeout=0.01)
    ready.signal(1)
    assert halyard.wait_any([ready.at(2), done.at(5)]) == 1
    halyard.wait_all([ready.at(1), done.at(5)], timeout=0)
    assert (done.query(), bytes(out)) == (5, WORDS.tobytes())


def test_large_transfers_keep_every_byte(put, queue):
    data = np.random.default_rng(1).integers(0, 256, (3 << 20) + 5, np.uint8)
    back, done = bytearray(data.size), halyard.Semaphore()
    queue.download(back, put(data), signal=done.at(1))
    assert back == data.tobytes()
    assert done.query() == 1


def test_files_go_by_path_object_or_descriptor(device, queue, put, get, tmp_path):
    path = tmp_path / "wéights.bin"
    with queue:
        queue.write(path, put(WORDS), 4)
    assert path.read_bytes() == bytes(4) + WORDS.tobytes()

    out = device.allocate(8)
    with path.open("r+b") as file:
        file.write(struct.pack("I", 77))  # It stays in Python's buffer unless that is flushed.
        for source in file, file.fileno(), path, str(path):
            queue.fill(out, u8(255))
            queue.read(out, source)
            assert get(out) == [77, 0]
        assert file.tell() == 4
    queue.read(out, path, file_offset_bytes=28)
    assert get(out) == [6, 7]


def test_a_queue_ordered_allocation_ends_at_its_free(queue, get):
    scratch = queue.allocate(8, label="scratch")
    queue.fill(scratch, u16(1))
    assert get(scratch) == [0x10001] * 2
    queue.free(scratch)
    with pytest.raises(halyard.FailedPreconditionError, match="scratch"):
        queue.fill(scratch, 0)


def test_timestamps_rise(device, queue, get):
    times = device.allocate(16)
    recorder = device.record(one_shot=True)
    recorder.timestamp(times.slice(8))
    queue.timestamp(times)
    queue.execute(recorder.finish())
    first, second = get(times, np.uint64)
    assert 0 < first <= second


def test_affinity_chooses_the_physical_device(device, queue, program, put, get):
    second = halyard.affinity_of(1)
    far = device.allocate(32, affinity=second)
    queue.copy(far, put(WORDS))
    queue.finish()
    with device.create_queue(affinity=second) as other:
        other.dispatch(program.find_kernel("mix"), 8, [far, far, u32(0)])
    assert get(far) == (3 * WORDS).tolist()
    assert (device.physical_device_count, far.affinity, other.affinity) == (2, second, second)
    assert device.peers(second) & second
    assert device.memory(second).live_bytes == 256
    with pytest.raises(ValueError, match="0x4 selects none of the 2"):
        device.info(halyard.affinity_of(2))


def test_a_call_runs_in_order_on_another_thread(device, queue):
    out, seen = device.allocate(4, memory="host"), []
    queue.fill(out, u8(7))
    queue.call(lambda: seen.append((bytes(out), threading.current_thread())))
    queue.finish()
    ((data, thread),) = seen
    assert data == b"\7\7\7\7"
    assert thread is not threading.current_thread()


def test_a_native_function_gets_the_stream_and_the_addresses(device, queue):
    buffer, seen = device.allocate(64).slice(16), []
    queue.native([buffer, None], seen.append)
    queue.finish()
    (work,) = seen
    assert bool(work.stream) == device.info().capabilities.native_stream
    assert work.buffers == (buffer.native(), halyard.NativeBuffer(0, 0))
    assert (work.buffers[0].address, work.buffers[0].size_bytes) == (buffer.address, 48)


def test_a_native_function_that_calls_halyard_fails_instead_of_hanging(queue):
    queue.native([], lambda _: queue.barrier())
    with pytest.raises(halyard.FailedPreconditionError, match="cannot call Halyard"):
        queue.finish(30)


def test_handles_may_be_collected_inside_a_native_function(device, queue):
    gate, cancelled = [halyard.Semaphore()], device.create_queue()
    cancelled.barrier(wait=gate[0].at(1))
    queue.native([], lambda _: (gate.clear(), gc.collect(0)))
    queue.finish(30)
    with pytest.raises(halyard.CancelledError):
        cancelled.finish(30)


def test_a_plan_is_bound_and_run(device, queue, program, put, get):
    planner = halyard.MemoryPlanner()
    weight = planner.constant("weight", 32)
    result = planner.external("result", 16)
    middle = planner.transient("middle", 32, step=0)
    planner.use(0, [weight])
    half = planner.view("half", planner.tie("again", middle, step=1), 16)
    planner.use(halyard.AFTER_LAST_STEP, [half, result])
    plan = planner.plan()
    assert plan.locate(half) == halyard.Placement(
        root=planner.named("middle"), allocation=1, offset_bytes=16, size_bytes=16
    )
    assert plan.summary().peak_live_bytes == 32
    assert "weight" in plan.to_table()
    assert "<svg" in plan.to_svg()

    mix = program.find_kernel("mix")
    out = put(WORDS)
    for binding, table in (out.slice(16), []), ((0, 16), [out]):
        memory = plan.bind(device, {result: binding})
        queue.fill(out, 0)
        queue.upload(memory.buffer(weight), WORDS)
        recorder = device.record()
        recorder.dispatch(mix, 8, [memory[middle], memory[weight], u32(0)])
        recorder.dispatch(mix, 8, [memory[middle], memory[middle], u32(1)])
        recorder.copy(memory[result], memory[half])
        queue.execute(recorder.finish(), table)
        assert get(out) == [0, 0, 0, 0, 37, 46, 55, 64]
    with pytest.raises(ValueError, match="ReadOnly"):
        queue.fill(memory[weight], 0)


def test_an_executable_comes_from_a_path_a_file_or_bytes(device):
    path = Path(os.environ["HALYARD_KERNELS"])
    with path.open("rb") as file:
        sources = path, file, path.read_bytes(), np.fromfile(path, np.uint8)
        (info,) = {device.load_executable(source).info() for source in sources}
    assert info in halyard.inspect_executable(path)
    (saxpy,) = (kernel for kernel in info.kernels if kernel.name == "saxpy")
    assert [(p.kind, p.size_bytes) for p in saxpy.parameters[1:3]] == [("pointer", 8), ("value", 4)]
    assert halyard.GlobalInfo(name="totals", size_bytes=16) in info.globals


def test_constants_specialize_spirv_by_id_or_name(device, queue, get):
    if device.info().driver != "vulkan":
        pytest.skip("only SPIR-V has constants")
    program = device.load_executable(os.environ["HALYARD_SPIRV_KERNELS"])
    out = device.allocate(12)
    kernel = program.find_kernel("specialized", constants={"kNumber": u32(5), 4: True, 7: u32(3)})
    queue.dispatch(kernel, 1, [out])
    assert get(out) == [5, 1, 3]
    with pytest.raises(ValueError, match="no constant named 'kOther'"):
        program.find_kernel("specialized", constants={"kOther": u32(5)})
    table = {"kOther": u32(5), 99: u32(6), "kNumber": u32(8)}
    kernel = program.find_kernel("specialized", constants=table, ignore_unknown_constants=True)
    queue.dispatch(kernel, 1, [out])
    assert get(out) == [8, 0, 2]


def test_one_kernel_is_described_as_the_executable_lists_it(
    program: halyard.Executable,
) -> None:
    assert program.describe_kernel("mix") in program.info().kernels
    assert program.describe_kernel("mix").name == "mix"
    with pytest.raises(LookupError, match="mixer"):
        program.describe_kernel("mixer")


def test_features_give_the_subgroup_sizes_that_find_kernel_takes(
    device: halyard.Device, program: halyard.Executable
) -> None:
    info = device.info()
    assert info.features.int64
    assert info.features.min_subgroup_size <= info.subgroup_size <= info.features.max_subgroup_size
    assert program.find_kernel("mix", subgroup_size=info.subgroup_size).info().name == "mix"
    with pytest.raises(NotImplementedError, match="no subgroups of"):
        program.find_kernel("mix", subgroup_size=2 * info.features.max_subgroup_size)


def test_matrix_shapes_name_their_types(device: halyard.Device) -> None:
    columns = {"cuda": 8, "hip": 16, "amdgpu": 16}.get(device.info().driver)
    if columns is None:
        pytest.skip("only the simulated cards have known shapes")
    shape = halyard.MatrixShape(
        m=16, n=columns, k=16, a="bfloat16", b="bfloat16", c="float32", result="float32"
    )
    assert shape in device.info().features.matrix_shapes


def test_array_lengths_go_by_set_and_binding(program: halyard.Executable) -> None:
    with pytest.raises(ValueError, match="no unsized array of descriptors at set 2, binding 3"):
        program.find_kernel("mix", array_lengths={(2, 3): 4})
    with pytest.raises(ValueError, match="not a set and a binding"):
        program.find_kernel("mix", array_lengths={(2,): 4})
    with pytest.raises(TypeError, match="a key of array_lengths"):
        program.find_kernel("mix", array_lengths={2: 4})


def test_spirv_is_described_with_its_sets_and_bindings(device: halyard.Device) -> None:
    if device.info().driver != "vulkan":
        pytest.skip("only SPIR-V has descriptors")
    program = device.load_executable(os.environ["HALYARD_SPIRV_KERNELS"])
    kernel = program.describe_kernel("descriptors")
    assert [(p.set, p.binding) for p in kernel.parameters[:3]] == [(0, 1), (0, 3), (1, 0)]
    assert not kernel.sizes_depend_on_constants
    assert program.describe_kernel("specialized").sizes_depend_on_constants


def test_cooperative_dispatch_is_held_to_the_resident_workgroups(device, queue, program, put, get):
    count = program.find_kernel("count")
    counter = put(np.zeros(1, np.uint32))
    if not device.info().capabilities.clusters:
        with pytest.raises(halyard.UnimplementedError, match="clusters"):
            queue.dispatch(count, 2, [counter], cluster_size=2)
    if not device.info().capabilities.cooperative_launch:
        with pytest.raises(halyard.UnimplementedError, match="cooperative_launch"):
            count.max_resident_workgroups()
        return
    limit = count.max_resident_workgroups(workgroup_size=2)
    queue.dispatch(count, limit, [counter], workgroup_size=2, cooperative=True)
    assert get(counter) == [2 * limit]
    with pytest.raises(halyard.OutOfRangeError, match=f"limit of {limit}"):
        queue.dispatch(count, limit + 1, [counter], workgroup_size=2, cooperative=True)


def test_recorded_native_function_and_bytes_follow_a_slot(device, queue, program, put, get):
    echoed = put(np.zeros(7, np.uint64))
    mixed = halyard.Bytes(bytes(24), {8: halyard.slot(0)})
    seen = []
    recorder = device.record()
    recorder.dispatch(
        program.find_kernel("echo_struct"), 1, [echoed, halyard.u8(0), mixed, halyard.u32(0)]
    )
    recorder.native([halyard.slot(0)], lambda work: seen.append(work.buffers[0].address))
    commands = recorder.finish()
    for bound in device.allocate(4), device.allocate(4), device.allocate(4):
        queue.execute(commands, [bound])
        assert get(echoed, np.uint64)[2] == seen.pop() == bound.address
    with pytest.raises(TypeError, match="reference"):
        halyard.Bytes(bytes(8), {0: 5})
