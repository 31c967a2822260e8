"""Plain descriptions. The C++ structs of the same names say what each field means."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from halyard._errors import Error

if TYPE_CHECKING:
    from halyard._core import PlanValue

ElementType: TypeAlias = Literal[
    "int8",
    "uint8",
    "int16",
    "uint16",
    "int32",
    "uint32",
    "int64",
    "uint64",
    "float8_e4m3",
    "float8_e5m2",
    "bfloat16",
    "float16",
    "float32",
    "float64",
]


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """A call that goes past one of these raises `OutOfRangeError`."""

    max_allocation_bytes: int
    max_descriptor_bytes: int
    max_workgroups: tuple[int, int, int]
    max_workgroup_size: tuple[int, int, int]
    max_grid_size: tuple[int, int, int]
    max_workgroup_invocations: int
    max_shared_memory_bytes: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Capabilities:
    """A call that needs an absent one raises `UnimplementedError`."""

    globals: bool
    timestamps: bool
    host_import: bool
    device_import: bool
    native_stream: bool
    device_indirect_dispatch: bool
    cooperative_launch: bool = False
    clusters: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class MatrixShape:
    """One subgroup's `result = a * b + c`, where `a` is `m` by `k`, and `b` is `k` by `n`."""

    m: int
    n: int
    k: int
    a: ElementType
    b: ElementType
    c: ElementType
    result: ElementType


@dataclass(frozen=True, slots=True, kw_only=True)
class Features:
    """What a kernel may use on the device."""

    int8: bool
    int16: bool
    int64: bool
    float16: bool
    float64: bool
    bfloat16: bool
    float8: bool
    integer_dot_product: bool
    subgroup_vote: bool
    subgroup_ballot: bool
    subgroup_shuffle: bool
    subgroup_arithmetic: bool
    min_subgroup_size: int
    max_subgroup_size: int
    matrix_shapes: tuple[MatrixShape, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class DeviceInfo:
    """One physical device. `targets` names the code that it runs, best first."""

    driver: str
    ordinal: int
    uri: str
    name: str
    uuid: str
    pci_address: str
    kind: Literal["discrete_gpu", "integrated_gpu", "software_gpu", "cpu"]
    targets: tuple[str, ...]
    memory_bytes: int
    compute_units: int
    subgroup_size: int
    timestamp_period_ns: float
    limits: Limits
    capabilities: Capabilities
    features: Features


@dataclass(frozen=True, slots=True, kw_only=True)
class DriverInfo:
    """A driver with its devices. `error` says why it is unavailable, if it is."""

    name: str
    error: Error | None
    devices: tuple[DeviceInfo, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class MemoryUse:
    """Live bytes are held by buffers and work; reserved ones were taken from the vendor."""

    budget_bytes: int
    live_bytes: int
    peak_bytes: int
    reserved_bytes: int
    vendor_free_bytes: int | None
    host_live_bytes: int
    host_reserved_bytes: int


@dataclass(frozen=True, slots=True, kw_only=True)
class ParameterInfo:
    """A kernel's parameter. None stands for what the binary does not record."""

    name: str
    kind: Literal["pointer", "value", "descriptor"]
    offset_bytes: int
    size_bytes: int
    buffer_alignment_bytes: int
    number_kind: Literal["integer", "float"] | None = None
    mutability: Literal["const", "mutable"] | None = None
    set: int = 0
    binding: int = 0
    array_index: int = 0
    array_length: int = 0
    array_is_unsized: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class ConstantInfo:
    """A SPIR-V specialization constant."""

    name: str
    id: int
    size_bytes: int
    number_kind: Literal["integer", "float"] | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class KernelInfo:
    """An entry point. `workgroup_size` is the only one that it runs with, if it declares one."""

    name: str
    parameters: tuple[ParameterInfo, ...]
    argument_bytes: int
    workgroup_size: tuple[int, int, int] | None
    shared_memory_bytes: int
    constants: tuple[ConstantInfo, ...]
    sizes_depend_on_constants: bool = False
    has_unknown_shared_memory: bool = False
    problem: str = ""
    needs_cooperative_launch: bool = False
    cluster_size: tuple[int, int, int] | None = None
    awaits_earlier_work: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class GlobalInfo:
    """An executable's own variable. Kernels cannot write one that is `constant`."""

    name: str
    size_bytes: int
    constant: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class ExecutableInfo:
    """The code for one target. Unless a driver of this build `reflected` it, it lists nothing."""

    target: str
    size_bytes: int
    reflected: bool
    kernels: tuple[KernelInfo, ...]
    globals: tuple[GlobalInfo, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class NativeDevice:
    """The vendor's handles as integers; 0 for those that the driver does not have."""

    device: int
    context: int
    physical_device: int
    queue_family: int


@dataclass(frozen=True, slots=True)
class NativeBuffer:
    """Device memory. On Vulkan, `handle` is the VkBuffer and `offset_bytes` the place in it."""

    address: int
    size_bytes: int
    handle: int = 0
    offset_bytes: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class NativeWork:
    """What the function of `Queue.native` is given. `stream` is 0 where the driver has none."""

    stream: int
    buffers: tuple[NativeBuffer, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Placement:
    """Where a value lies: in an allocation, or with None for that, within its external root."""

    root: PlanValue
    allocation: int | None
    offset_bytes: int
    size_bytes: int


@dataclass(frozen=True, slots=True, kw_only=True)
class PlanSummary:
    """What a plan takes. No packing of its transients can beat `peak_live_bytes`."""

    allocation_count: int
    constant_bytes: int
    transient_bytes: int
    peak_live_bytes: int
