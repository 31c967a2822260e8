from collections.abc import Callable, Mapping, Sequence
import os
from typing import (
    Any,
    Literal,
    NoReturn,
    SupportsFloat,
    SupportsIndex
)

import halyard._info
import halyard._types


VERSION: str = '0.1.0'

class Device:
    """
    One or more physical devices, from `open_device`. Leaving a `with` block closes it.

    An `affinity` is a mask of them. Its lowest bit selects one, and None stands for all.
    """

    @property
    def physical_device_count(self) -> int: ...

    def info(self, affinity: SupportsIndex | None = None) -> halyard._info.DeviceInfo:
        """The identity, limits and capabilities of a physical device."""

    def peers(self, affinity: SupportsIndex | None = None) -> int:
        """The physical devices whose allocations this one can use."""

    def native(self, affinity: SupportsIndex | None = None) -> halyard._info.NativeDevice:
        """The vendor's own handles."""

    def memory(self, affinity: SupportsIndex | None = None) -> halyard._info.MemoryUse:
        """The budget and its use, summed over the physical devices."""

    def allocate(self, size_bytes: SupportsIndex, *, memory: Literal['device', 'host'] = 'device', affinity: SupportsIndex | None = None, label: str = '') -> Buffer:
        """
        Uninitialized memory that never moves. Host memory is pinned and always mapped.
        """

    def trim(self) -> None:
        """Gives the vendor back all reserved memory that nothing uses."""

    def close(self) -> None:
        """
        Finishes all work that can run, and cancels what waits for a missing signal.

        Raises a failure that no call has raised yet. Buffers keep their memory.
        """

    def __enter__(self) -> Device: ...

    def __exit__(self, *exception: object) -> None: ...

    def __repr__(self) -> str: ...

    def import_host(self, memory: halyard._types.HostMemory, *, release: Callable[[], object] | None = None, affinity: SupportsIndex | None = None, label: str = '') -> Buffer:
        """
        Makes an array's own memory a host buffer, which keeps the array alive.

        `release` is called on any thread once no buffer and no work uses the memory.
        """

    def import_native(self, memory: halyard._info.NativeBuffer, *, release: Callable[[], object] | None = None, affinity: SupportsIndex | None = None, label: str = '') -> Buffer:
        """
        Makes a vendor library's device memory a buffer. It must last until `release`.
        """

    def from_dlpack(self, tensor: object, *, synchronize: bool = True, affinity: SupportsIndex | None = None, label: str = '') -> Buffer:
        """
        Makes a contiguous tensor's own memory a buffer, which keeps the tensor alive.

        For a tensor on a GPU, `synchronize` blocks until its producer's work is done.
        """

    def load_executable(self, source: halyard._types.Source) -> Executable:
        """Loads the best variant in a path, a binary file or bytes."""

    def record(self, *, one_shot: bool = False, affinity: SupportsIndex | None = None, label: str = '', infer_barriers: bool = False, max_threads: int = 0) -> Recorder:
        """
        Starts a command buffer. With `one_shot` it is cheaper to make, and runs once.

        With `infer_barriers`, commands whose memory does not conflict may run together.
        On a CPU, at most `max_threads` workers run each dispatch, or all if that is 0.
        """

    def create_queue(self, *, affinity: SupportsIndex | None = None, label: str = '', role: Literal['compute', 'transfer'] = 'compute', priority: Literal['low', 'normal', 'high'] = 'normal', exclusive: bool = False) -> Queue:
        """
        A new queue. They are cheap, and one that waits never stops another.

        Roles and priorities are kept on separate hardware queues as far as there are enough.
        An `exclusive` queue shares its own with no other, or raises ResourceExhaustedError.
        """

class ScalarType:
    """A type of number, such as `f32` or `u8`."""

    @property
    def name(self) -> str: ...

    @property
    def size_bytes(self) -> int: ...

    def __call__(self, value: SupportsFloat) -> Scalar:
        """Floats are rounded to nearest. A number that does not fit is refused."""

    def __repr__(self) -> str: ...

class Scalar:
    """A number of a stated type, such as `f32(0.5)`."""

    @property
    def type(self) -> ScalarType: ...

    @property
    def value(self) -> float:
        """The number, as it was rounded."""

    def __bytes__(self) -> bytes: ...

    def __array__(self, dtype: Any | None = None, copy: bool | None = None) -> Any: ...

    def __repr__(self) -> str: ...

bool8: ScalarType = ...

i8: ScalarType = ...

i16: ScalarType = ...

i32: ScalarType = ...

i64: ScalarType = ...

u8: ScalarType = ...

u16: ScalarType = ...

u32: ScalarType = ...

u64: ScalarType = ...

bf16: ScalarType = ...

f16: ScalarType = ...

f32: ScalarType = ...

f64: ScalarType = ...

class Semaphore:
    """A value that starts at 0 and only rises, for any queue of any device."""

    def __init__(self, *, label: str = '') -> None: ...

    @property
    def label(self) -> str: ...

    def at(self, value: SupportsIndex) -> Point:
        """The point to give to an operation's `wait` or `signal`."""

    def signal(self, value: SupportsIndex) -> None:
        """Raises the value, which must be above the last."""

    def fail(self, error: BaseException) -> None:
        """Fails every value not reached yet, for good."""

    def query(self) -> int:
        """
        The highest value signalled so far. Raises if the semaphore has failed.
        """

    def wait(self, value: SupportsIndex, timeout: float | None = None) -> None:
        """
        Blocks until `value` is reached. A timeout, in seconds, cancels nothing.
        """

    def __repr__(self) -> str: ...

class Point:
    """A value of a semaphore, from `Semaphore.at`."""

    @property
    def semaphore(self) -> Semaphore: ...

    @property
    def value(self) -> int: ...

    def __repr__(self) -> str: ...

def wait_all(points: halyard._types.Points, timeout: float | None = None) -> None:
    """
    Blocks until every point is reached, or raises the error of one that has failed.
    """

def wait_any(points: halyard._types.Points, timeout: float | None = None) -> int:
    """
    Blocks until a point is reached, and gives the lowest index of those that are.
    """

class Buffer:
    """
    A range of some storage, which it keeps alive. Host memory has the buffer protocol.
    """

    @property
    def size_bytes(self) -> int: ...

    @property
    def offset_bytes(self) -> int:
        """Where the range starts in its storage."""

    @property
    def memory(self) -> Literal['device', 'host']: ...

    @property
    def affinity(self) -> int:
        """The one physical device that it belongs to."""

    @property
    def label(self) -> str: ...

    @property
    def alignment_bytes(self) -> int:
        """
        The largest power of two that its address is certain to be a multiple of.
        """

    @property
    def read_only(self) -> bool:
        """Whether it was imported from read-only memory."""

    @property
    def address(self) -> int:
        """
        Where kernels find it; 0 while a queue-ordered allocation has no memory.
        """

    def native(self) -> halyard._info.NativeBuffer:
        """The range as a vendor's library takes it."""

    def slice(self, offset_bytes: SupportsIndex, size_bytes: SupportsIndex | None = None) -> Buffer:
        """A view of part of the range; by default, to its end."""

    def wait_for_writes(self, timeout: float | None = None) -> None:
        """
        Blocks until all submitted work that may write the range has ended.

        Raises if that work has failed, or waits for a signal that nobody has submitted.
        """

    def __repr__(self) -> str: ...

    def view(self, type: ScalarType, shape: halyard._types.Extent | None = None, *, synchronize: bool = True) -> Tensor:
        """
        All of the buffer as an array in C order; by default, of one axis.

        Unless `synchronize` is false, each export waits for the work that writes it.
        """

    def __dlpack__(self, *, stream: Any | None = None, max_version: tuple[int, int] | None = None, dl_device: tuple[int, int] | None = None, copy: bool | None = None) -> Any:
        """
        Lends the memory, once the work that writes it has ended. `stream=-1` does not wait.
        """

    def __array__(self, dtype: Any | None = None, copy: bool | None = None) -> Any: ...

    def __dlpack_device__(self) -> tuple[int, int]: ...

class Tensor:
    """A buffer with a type and a shape, for NumPy, PyTorch and the like."""

    @property
    def buffer(self) -> Buffer: ...

    @property
    def type(self) -> ScalarType: ...

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __repr__(self) -> str: ...

    def __dlpack__(self, *, stream: Any | None = None, max_version: tuple[int, int] | None = None, dl_device: tuple[int, int] | None = None, copy: bool | None = None) -> Any:
        """
        Lends the memory, once the work that writes it has ended. `stream=-1` does not wait.
        """

    def __array__(self, dtype: Any | None = None, copy: bool | None = None) -> Any: ...

    def __dlpack_device__(self) -> tuple[int, int]: ...

class Ref:
    """Memory for a command, from `slot`, `read_only` or a plan."""

    def __array__(self, *args: object, **kwargs: object) -> NoReturn: ...

    def __repr__(self) -> str: ...

def slot(index: SupportsIndex, offset_bytes: SupportsIndex = 0, size_bytes: SupportsIndex | None = None) -> Ref:
    """
    A range of whatever each `Queue.execute` binds at `index`; by default, all of it.
    """

def read_only(ref: halyard._types.RefLike) -> Ref:
    """
    States that a command only reads `ref`. A fill or copy into it is refused.
    """

class Bytes:
    """
    A struct argument. `refs` maps offsets in it to the memory whose addresses go there.
    """

    def __init__(self, data: halyard._types.HostMemory, refs: Mapping[int, halyard._types.RefLike | None]) -> None: ...

    def __repr__(self) -> str: ...

class Indirect:
    """Workgroup counts that the device reads as it runs: three `u32`."""

    def __init__(self, counts: halyard._types.RefLike) -> None: ...

    def __repr__(self) -> str: ...

def list_devices() -> list[halyard._info.DriverInfo]:
    """
    Every driver with its devices, or the reason that it has none. Opens nothing.
    """

def open_device(uri: str = 'auto') -> Device:
    """
    Opens `driver[://device[,device...]][?key=value&...]`, such as "cuda://0,1".
    """

def finish_all() -> None:
    """
    Finishes all work that can run, on every device, as the exit does.

    Raises a failure that no call has raised yet.
    """

def load_driver_plugin(path: str | os.PathLike[str]) -> None:
    """
    Adds the driver in a shared object to the process. The path must be absolute.
    """

def affinity_of(index: SupportsIndex) -> int:
    """The affinity of one physical device, counted as the URI lists them."""

class Kernel:
    """An entry point. It keeps its executable alive."""

    def info(self, affinity: SupportsIndex | None = None) -> halyard._info.KernelInfo:
        """What the kernel declares."""

    def max_resident_workgroups(self, *, workgroup_size: halyard._types.Extent | None = None, cluster_size: halyard._types.Extent | None = None, shared_memory_bytes: SupportsIndex = 0, affinity: SupportsIndex | None = None) -> int:
        """
        The most workgroups that a cooperative dispatch of this shape can have.
        """

    def __repr__(self) -> str: ...

class Executable:
    """Device code, loaded on each physical device."""

    def info(self, affinity: SupportsIndex | None = None) -> halyard._info.ExecutableInfo:
        """The variant that was chosen. This reads all its kernels."""

    def describe_kernel(self, name: str, affinity: SupportsIndex | None = None) -> halyard._info.KernelInfo:
        """What one kernel declares. This compiles nothing."""

    def find_kernel(self, name: str, *, types: Sequence[ScalarType | None] | None = None, constants: halyard._types.Constants | None = None, ignore_unknown_constants: bool = False, subgroup_size: SupportsIndex | None = None, array_lengths: Mapping[tuple[int, int], int] | None = None, awaits_earlier_work: bool = False, skips_grid_sync: bool = False) -> Kernel:
        """
        Finds an entry point, which the vendor may have to compile.

        `types` has one entry for each parameter, None for buffers and structs, and lets
        dispatches pass plain numbers. `constants` specializes SPIR-V, by id or by name.
        `array_lengths` maps the set and binding of an unsized descriptor array to its length.
        `awaits_earlier_work` states that a stock CUDA kernel waits for earlier grids on every
        path, and `skips_grid_sync` that its launches never reach its `grid.sync()`.
        """

    def find_global(self, name: str, affinity: SupportsIndex | None = None) -> Buffer:
        """
        The executable's own variable, as a buffer that keeps the executable alive.
        """

    def __repr__(self) -> str: ...

def inspect_executable(source: halyard._types.Source) -> list[halyard._info.ExecutableInfo]:
    """
    Describes each variant in a path, a binary file or bytes, without running any.
    """

class CommandBuffer:
    """Immutable commands, which may be in flight many times at once."""

    @property
    def slot_count(self) -> int:
        """How many bindings `Queue.execute` needs."""

    @property
    def label(self) -> str: ...

    def __repr__(self) -> str: ...

class Recorder:
    """
    Builds a command buffer. Commands are as on `Queue`, and may also name slots.

    An argument of the wrong type raises at once. Any other error waits for `finish`.
    """

    class Group:
        """The context manager of `concurrent`."""

        def __enter__(self) -> None: ...

        def __exit__(self, *exception: object) -> None: ...

    def fill(self, to: halyard._types.RefLike, pattern: halyard._types.ScalarLike | Literal[0]) -> None:
        """Repeats a pattern over all of `to`."""

    def copy(self, to: halyard._types.RefLike, source: halyard._types.RefLike) -> None:
        """Copies all of `source` to the start of `to`."""

    def dispatch(self, kernel: Kernel, workgroups: halyard._types.Extent | Indirect, arguments: Sequence[object] = (), *, workgroup_size: halyard._types.Extent | None = None, cluster_size: halyard._types.Extent | None = None, uses: Sequence[halyard._types.RefLike | None] = (), shared_memory_bytes: SupportsIndex = 0, label: str = '', cooperative: bool = False) -> None:
        """Runs a kernel."""

    def timestamp(self, to: halyard._types.RefLike) -> None:
        """Writes the device's clock as a `u64`."""

    def native(self, refs: Sequence[halyard._types.RefLike | None], function: Callable[[halyard._info.NativeWork], object], *, capturable: bool = False) -> None:
        """
        As `Queue.native`, for each execution.

        `capturable` states that `function` only enqueues work, and the same each time. A
        driver may then capture one call into its graph, and not call it again.
        """

    def concurrent(self) -> Recorder.Group:
        """
        Inside `with` this, commands may run together, so none may write what another uses.
        """

    def finish(self) -> CommandBuffer:
        """
        Gives the commands, or raises the first error. Either way the recorder is spent.
        """

    def __repr__(self) -> str: ...

class Queue:
    """
    A stream whose operations run one after another, and mostly return at once.

    Each also waits for the points in `wait`, and signals those in `signal` when it is done.
    Work that fails fails the queue for good. Leaving a `with` block finishes the queue.
    """

    @property
    def affinity(self) -> int:
        """The one physical device that it belongs to."""

    @property
    def label(self) -> str: ...

    def finish(self, timeout: float | None = None) -> None:
        """
        Blocks until all that was submitted has ended, and raises the queue's error, if any.
        """

    def __enter__(self) -> Queue: ...

    def __exit__(self, *exception: object) -> None: ...

    def __repr__(self) -> str: ...

    def fill(self, to: halyard._types.RefLike, pattern: halyard._types.ScalarLike | Literal[0], *, wait: halyard._types.Points = (), signal: halyard._types.Points = ()) -> None:
        """Repeats a typed number, or 0, over all of `to`."""

    def copy(self, to: halyard._types.RefLike, source: halyard._types.RefLike, *, wait: halyard._types.Points = (), signal: halyard._types.Points = ()) -> None:
        """Copies all of `source` to the start of `to`, between any devices."""

    def dispatch(self, kernel: Kernel, workgroups: halyard._types.Extent | Indirect, arguments: Sequence[object] = (), *, workgroup_size: halyard._types.Extent | None = None, cluster_size: halyard._types.Extent | None = None, uses: Sequence[halyard._types.RefLike | None] = (), shared_memory_bytes: SupportsIndex = 0, label: str = '', cooperative: bool = False, wait: halyard._types.Points = (), signal: halyard._types.Points = ()) -> None:
        """Runs a kernel. `uses` keeps alive what it reaches only by address."""

    def timestamp(self, to: halyard._types.RefLike, *, wait: halyard._types.Points = (), signal: halyard._types.Points = ()) -> None:
        """Writes the device's clock as a `u64` to the start of `to`."""

    def execute(self, commands: CommandBuffer, bindings: Sequence[halyard._types.RefLike | None] = (), *, wait: halyard._types.Points = (), signal: halyard._types.Points = ()) -> None:
        """Runs a command buffer with `bindings[i]` as slot i."""

    def barrier(self, *, wait: halyard._types.Points = (), signal: halyard._types.Points = ()) -> None:
        """Does nothing but wait and signal."""

    def call(self, function: Callable[[], object], *, wait: halyard._types.Points = (), signal: halyard._types.Points = ()) -> None:
        """Runs `function` on a worker thread. An exception fails the queue."""

    def native(self, refs: Sequence[halyard._types.RefLike | None], function: Callable[[halyard._info.NativeWork], object], *, wait: halyard._types.Points = (), signal: halyard._types.Points = ()) -> None:
        """
        Lets `function` put work on the memory of `refs` into the vendor's stream.

        It runs when the operation is issued, and must not block or call Halyard.
        """

    def allocate(self, size_bytes: SupportsIndex, *, memory: Literal['device', 'host'] = 'device', label: str = '', wait: halyard._types.Points = (), signal: halyard._types.Points = ()) -> Buffer:
        """
        A buffer that has memory from here until `free`, or its last reference.
        """

    def free(self, buffer: Buffer, *, wait: halyard._types.Points = (), signal: halyard._types.Points = ()) -> None:
        """Ends a whole buffer from `allocate`."""

    def upload(self, to: halyard._types.RefLike, source: halyard._types.HostMemory, *, wait: halyard._types.Points = (), signal: halyard._types.Points = ()) -> None:
        """
        Copies all of `source` to the start of `to`. `source` is free again on return.
        """

    def download(self, to: halyard._types.HostMemory, source: halyard._types.RefLike, *, wait: halyard._types.Points = (), signal: halyard._types.Points = ()) -> None:
        """Fills `to` from the start of `source`, and blocks until then."""

    def download_async(self, to: halyard._types.HostMemory, source: halyard._types.RefLike, *, wait: halyard._types.Points = (), signal: halyard._types.Points = ()) -> None:
        """
        As `download`, but returns at once.

        `to` is kept alive, and is not to be used until the operation has ended.
        """

    def read(self, to: halyard._types.RefLike, file: halyard._types.File, file_offset_bytes: SupportsIndex = 0, *, wait: halyard._types.Points = (), signal: halyard._types.Points = ()) -> None:
        """
        Fills all of `to` from a path, a binary file or a descriptor.

        The file's position is neither used nor moved, and it may be closed at once.
        """

    def write(self, file: halyard._types.File, source: halyard._types.RefLike, file_offset_bytes: SupportsIndex = 0, *, wait: halyard._types.Points = (), signal: halyard._types.Points = ()) -> None:
        """
        Stores all of `source` in a path, a binary file or a descriptor.

        A missing path is created. The file's other bytes stay as they are.
        """

AFTER_LAST_STEP: int = 4294967295

class PlanValue:
    """One value of a planner, and of its plans."""

    @property
    def name(self) -> str: ...

    def __eq__(self, arg: object | None, /) -> bool: ...

    def __hash__(self) -> int: ...

    def __repr__(self) -> str: ...

class MemoryPlan:
    """Where each value lies. It needs no device."""

    def summary(self) -> halyard._info.PlanSummary:
        """What the allocations take."""

    def locate(self, value: PlanValue) -> halyard._info.Placement:
        """Where one value lies."""

    def bind(self, device: Device, externals: Mapping[PlanValue, Buffer | int | tuple[int, int]] | None = None, *, memory: Literal['device', 'host'] = 'device', affinity: SupportsIndex | None = None, label: str = '') -> BoundPlan:
        """
        Makes the allocations.

        `externals` gives each external value a buffer, a slot's index, or an index and an
        offset in bytes.
        """

    def to_table(self) -> str:
        """A line for each value."""

    def to_svg(self) -> str:
        """A picture of offset against time."""

    def __repr__(self) -> str: ...

class BoundPlan:
    """A plan with memory."""

    def __getitem__(self, arg: PlanValue, /) -> Ref:
        """The value for a command. That of a constant is read-only."""

    def buffer(self, value: PlanValue) -> Buffer:
        """The same range, for loading and reading it."""

    @property
    def plan(self) -> MemoryPlan:
        """The plan as it was packed for this device."""

    def __repr__(self) -> str: ...

class MemoryPlanner:
    """Collects named values and their uses. Errors wait for `plan`."""

    def __init__(self) -> None: ...

    def named(self, name: str) -> PlanValue:
        """The value of this name, whether it is declared already or will be."""

    def constant(self, name: str, size_bytes: SupportsIndex, *, alignment_bytes: SupportsIndex = 256) -> PlanValue:
        """Has its bytes for good, and no step writes it."""

    def transient(self, name: str, size_bytes: SupportsIndex, step: SupportsIndex, *, alignment_bytes: SupportsIndex = 256) -> PlanValue:
        """
        Has its bytes from `step`, which first writes it, through its last use.
        """

    def external(self, name: str, size_bytes: SupportsIndex, *, alignment_bytes: SupportsIndex = 1, read_only: bool = False) -> PlanValue:
        """Lies in a buffer or a slot that `MemoryPlan.bind` is given."""

    def view(self, name: str, source: PlanValue, offset_bytes: SupportsIndex = 0, size_bytes: SupportsIndex | None = None, *, alignment_bytes: SupportsIndex = 1) -> PlanValue:
        """An alias of part of `source`."""

    def tie(self, name: str, operand: PlanValue, step: SupportsIndex, *, size_bytes: SupportsIndex | None = None, writes: bool = True) -> PlanValue:
        """An alias that `step` computes in place."""

    def use(self, step: SupportsIndex, values: Sequence[PlanValue]) -> None:
        """States that `step` reads or writes `values`."""

    def plan(self, *, max_allocation_bytes: SupportsIndex | None = None) -> MemoryPlan:
        """Packs the values. The same declarations always give the same plan."""

    def __repr__(self) -> str: ...
