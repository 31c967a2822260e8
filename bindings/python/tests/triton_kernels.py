"""The Triton kernels of triton_products.py. Matrices are dense, and stored by rows."""

import triton
import triton.language as tl


@triton.jit
def matmul(
    out: tl.tensor,
    a: tl.tensor,
    b: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    depth: tl.tensor,
    TILE: tl.constexpr,
    STEP: tl.constexpr,
    PRECISION: tl.constexpr,
) -> None:
    """Each workgroup computes one square tile of a @ b."""
    i = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None]
    j = (tl.program_id(1) * TILE + tl.arange(0, TILE))[None, :]
    total = tl.zeros((TILE, TILE), out.dtype.element_ty)
    for start in range(0, depth, STEP):
        k = start + tl.arange(0, STEP)
        left = tl.load(a + i * depth + k[None, :], (i < rows) & (k[None, :] < depth), 0)
        right = tl.load(b + k[:, None] * columns + j, (k[:, None] < depth) & (j < columns), 0)
        total = tl.dot(left, right, total, input_precision=PRECISION, out_dtype=total.dtype)
    tl.store(out + i * columns + j, total, (i < rows) & (j < columns))


@triton.jit
def attention(
    out: tl.tensor,
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    tokens: tl.tensor,
    TILE: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    """Causal attention with a running softmax. A workgroup takes a tile of one head's queries."""
    head = tl.program_id(1) * tokens * WIDTH + tl.arange(0, WIDTH)[None, :]
    own = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None]
    queries = tl.load(q + head + own * WIDTH, own < tokens, 0)
    peak = tl.full((TILE, 1), -float("inf"), tl.float32)
    mass = tl.zeros((TILE, 1), tl.float32)
    total = tl.zeros((TILE, WIDTH), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * TILE, TILE):
        other = (start + tl.arange(0, TILE))[:, None]
        keys = tl.load(k + head + other * WIDTH, other < tokens, 0)
        values = tl.load(v + head + other * WIDTH, other < tokens, 0)
        scores = tl.dot(queries, tl.trans(keys)) * WIDTH**-0.5
        scores = tl.where(tl.trans(other) <= own, scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, axis=1, keep_dims=True))
        weights = tl.exp(scores - new_peak)
        decay = tl.exp(peak - new_peak)
        mass = mass * decay + tl.sum(weights, axis=1, keep_dims=True)
        total = tl.dot(weights.to(values.dtype), values, total * decay)
        peak = new_peak
    tl.store(out + head + own * WIDTH, total / mass, own < tokens)


@triton.jit
def chain(out: tl.tensor, a: tl.tensor, b: tl.tensor, TILE: tl.constexpr) -> None:
    """Stores the transpose of a @ b, and then b @ a @ b. Both take a trip through shared memory."""
    i, j = tl.arange(0, TILE)[:, None], tl.arange(0, TILE)[None, :]
    right = tl.load(b + i * TILE + j)
    product = tl.dot(tl.load(a + i * TILE + j), right).to(tl.float16)
    tl.store(out + j * TILE + i, product)
    tl.store(out + (TILE + i) * TILE + j, tl.dot(right, product))
