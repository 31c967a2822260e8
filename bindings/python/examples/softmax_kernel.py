"""The Triton kernel of triton_softmax.py."""

import triton
import triton.language as tl


@triton.jit  # type: ignore[untyped-decorator]
def softmax(
    out: tl.tensor, x: tl.tensor, scale: tl.tensor, columns: tl.tensor, BLOCK: tl.constexpr
) -> None:
    """Each workgroup takes one row."""
    column = tl.arange(0, BLOCK)
    inside = column < columns
    index = tl.program_id(0) * columns + column
    row = tl.where(inside, tl.load(x + index, mask=inside) * scale, -float("inf"))
    weights = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + index, weights / tl.sum(weights, axis=0), mask=inside)
