"""Writes a GGUF model with seeded random weights, of one of the architectures that are tested.

Every row is a multiple of 256 values long, so llama-quantize can turn a file in f16 into any
K-quant. The size 135m is the exception: it has the shape of the default model.
"""

import argparse
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Flag, auto
from pathlib import Path

import gguf
import model_file
import numpy as np
from model_file import TYPES, Key, Type


class Has(Flag):
    """How a model's tensors differ from those of a plain llama."""

    NOTHING = 0
    ROPE_FACTORS = auto()
    QKV_BIASES = auto()
    HEAD_NORMS = auto()  # Each head's queries and keys are normalized.
    POST_NORMS = auto()  # The results of attention and of the feed-forward network are too.
    RENAMED_NORM = auto()  # The norm before the feed-forward network is post_attention_norm.
    FUSED = auto()  # One matrix gives queries, keys and values, and one gives the gate and up.
    TIED = auto()  # The embeddings serve as the output matrix.
    EXPERTS = auto()
    GPT_OSS = auto()  # Attention sinks, a bias on every product, and experts in MXFP4.
    DELTA_NET = auto()  # Attention is gated, and every other layer has a recurrence in its place.


@dataclass(frozen=True)
class Shape:
    layers: int = 2
    width: int = 256
    heads: int = 4
    kv_heads: int = 2
    head_size: int = 64
    hidden: int = 512
    vocabulary: int = 320
    experts: int = 8
    used_experts: int = 2
    # A tensor repeats this many blocks of 32 values, so that a model is quick to make and packs
    # into little. The number is prime, so that as many rows in a run all differ.
    distinct_blocks: int = 499


@dataclass(frozen=True)
class Architecture:
    name: str  # As llama.cpp knows it.
    has: Has
    tiny: Shape = field(default_factory=Shape)
    keys: dict[str, Key] = field(default_factory=dict)


# The window and the original context are short, so that a test's prompt goes past them.
WINDOW: dict[str, Key] = {"attention.sliding_window": 16, "attention.sliding_window_pattern": 2}
YARN: dict[str, Key] = {
    "rope.scaling.type": "yarn",
    "rope.scaling.factor": 4.0,
    "rope.scaling.original_context_length": 32,
}
SOFT_CAPS: dict[str, Key] = {"attn_logit_softcapping": 5.0, "final_logit_softcapping": 5.0}
TEMPERATURE: dict[str, Key] = {"attention.temperature_scale": 0.1}
STATE_SIZE, STATE_GROUPS, STATE_HEADS, CONVOLUTION = 128, 2, 4, 4
RECURRENCE: dict[str, Key] = {
    "full_attention_interval": 2,
    "rope.dimension_count": 64,
    "rope.dimension_sections": [11, 11, 10, 0],
    "ssm.conv_kernel": CONVOLUTION,
    "ssm.group_count": STATE_GROUPS,
    "ssm.inner_size": STATE_SIZE * STATE_HEADS,
    "ssm.state_size": STATE_SIZE,
    "ssm.time_step_rank": STATE_HEADS,
}
HEADS_OF_96 = Shape(width=768, heads=8, kv_heads=8, head_size=96, hidden=256)
HEADS_OF_128 = Shape(head_size=128)
HEADS_OF_256 = Shape(heads=2, kv_heads=1, head_size=256)
GEMMA = Has.POST_NORMS | Has.TIED
GPT_OSS = Has.GPT_OSS | Has.EXPERTS | Has.QKV_BIASES | Has.RENAMED_NORM
QWEN35 = Has.DELTA_NET | Has.HEAD_NORMS | Has.RENAMED_NORM

ARCHITECTURES = {
    "llama": Architecture("llama", Has.ROPE_FACTORS | Has.TIED),
    "mixtral": Architecture("llama", Has.EXPERTS),
    "mistral": Architecture("mistral3", Has.NOTHING, HEADS_OF_128, YARN | TEMPERATURE),
    "qwen2": Architecture("qwen2", Has.QKV_BIASES),
    "qwen3": Architecture("qwen3", Has.HEAD_NORMS | Has.TIED, HEADS_OF_128),
    "qwen3moe": Architecture("qwen3moe", Has.HEAD_NORMS | Has.EXPERTS, HEADS_OF_128),
    "qwen35": Architecture("qwen35", QWEN35, HEADS_OF_256, RECURRENCE),
    "gemma2": Architecture("gemma2", GEMMA, HEADS_OF_256, WINDOW | SOFT_CAPS),
    "gemma3": Architecture("gemma3", GEMMA | Has.HEAD_NORMS, HEADS_OF_256, WINDOW),
    "phi3": Architecture("phi3", Has.FUSED, HEADS_OF_96),
    "gpt-oss": Architecture("gpt-oss", GPT_OSS, Shape(heads=8, kv_heads=1), WINDOW | YARN),
}

# Shapes for measuring speed. The last is meant for an architecture with experts.
SIZES = {
    "135m": Shape(30, 576, 9, 3, hidden=1536, vocabulary=49152, distinct_blocks=31),
    "1b": Shape(16, 2048, 32, 8, hidden=8192, vocabulary=32768, distinct_blocks=31),
    "600m-a100m": Shape(12, 1024, 16, 4, hidden=512, vocabulary=16384, experts=32, used_experts=4),
}

# A name and a shape, with the length of a row last.
Tensor = tuple[str, tuple[int, ...]]


def recurrence_tensors(shape: Shape) -> Iterator[Tensor]:
    values = STATE_SIZE * STATE_HEADS
    channels = 2 * STATE_SIZE * STATE_GROUPS + values
    yield "attn_qkv.weight", (channels, shape.width)
    yield "attn_gate.weight", (values, shape.width)
    yield "ssm_conv1d.weight", (channels, CONVOLUTION)
    yield "ssm_dt.bias", (STATE_HEADS,)
    yield "ssm_a", (STATE_HEADS,)
    yield "ssm_alpha.weight", (STATE_HEADS, shape.width)
    yield "ssm_beta.weight", (STATE_HEADS, shape.width)
    yield "ssm_norm.weight", (STATE_SIZE,)
    yield "ssm_out.weight", (shape.width, values)


def product_tensors(name: str, dimensions: tuple[int, ...], biased: bool) -> Iterator[Tensor]:
    yield f"{name}.weight", dimensions
    if biased:
        yield f"{name}.bias", dimensions[:-1]


def attention_tensors(has: Has, shape: Shape) -> Iterator[Tensor]:
    queries, keys = shape.heads * shape.head_size, shape.kv_heads * shape.head_size
    rows = {"q": queries * (2 if Has.DELTA_NET in has else 1), "k": keys, "v": keys}
    if Has.FUSED in has:
        rows = {"qkv": sum(rows.values())}
    for name, count in rows.items():
        yield from product_tensors(f"attn_{name}", (count, shape.width), Has.QKV_BIASES in has)
    yield from product_tensors("attn_output", (shape.width, queries), Has.GPT_OSS in has)
    if Has.HEAD_NORMS in has:
        yield "attn_q_norm.weight", (shape.head_size,)
        yield "attn_k_norm.weight", (shape.head_size,)
    if Has.GPT_OSS in has:
        yield "attn_sinks.weight", (shape.heads,)


def feed_forward_tensors(has: Has, shape: Shape) -> Iterator[Tensor]:
    up, down = (shape.hidden, shape.width), (shape.width, shape.hidden)
    products: dict[str, tuple[int, ...]] = {"gate": up, "up": up, "down": down}
    if Has.FUSED in has:
        products = {"up": (2 * shape.hidden, shape.width), "down": down}
    if Has.EXPERTS in has:
        products = {f"{name}_exps": (shape.experts, *matrix) for name, matrix in products.items()}
        products["gate_inp"] = (shape.experts, shape.width)
    for name, dimensions in products.items():
        yield from product_tensors(f"ffn_{name}", dimensions, Has.GPT_OSS in has)


def layer_tensors(has: Has, shape: Shape, layer: int) -> Iterator[Tensor]:
    norms = ["attn", "post_attention" if Has.RENAMED_NORM in has else "ffn"]
    if Has.POST_NORMS in has:
        norms += ["post_attention", "post_ffw"]
    for norm in norms:
        yield f"{norm}_norm.weight", (shape.width,)
    if Has.DELTA_NET in has and layer % 2 == 0:
        yield from recurrence_tensors(shape)
    else:
        yield from attention_tensors(has, shape)
    yield from feed_forward_tensors(has, shape)


def tensors(has: Has, shape: Shape) -> Iterator[Tensor]:
    yield "token_embd.weight", (shape.vocabulary, shape.width)
    yield "output_norm.weight", (shape.width,)
    if Has.TIED not in has:
        yield "output.weight", (shape.vocabulary, shape.width)
    if Has.ROPE_FACTORS in has:
        yield "rope_freqs.weight", (shape.head_size // 2,)
    for layer in range(shape.layers):
        for name, dimensions in layer_tensors(has, shape, layer):
            yield f"blk.{layer}.{name}", dimensions


def add_tensor(
    writer: gguf.GGUFWriter,
    tensor: Tensor,
    shape: Shape,
    weights: Type,
    random: np.random.Generator,
) -> None:
    """Adds values that keep the activations near 1, in the type that a real file has for them."""
    name, dimensions = tensor
    kind, mean, deviation = weights, 0.0, dimensions[-1] ** -0.5
    if name.endswith(("norm.weight", "rope_freqs.weight")):
        mean, deviation = 1.0, 0.1
    elif name.endswith("ssm_a"):
        mean, deviation = -0.2, 0.03  # The logarithm of a decay.
    elif name.endswith((".bias", "sinks.weight")):
        deviation = 0.3
    if len(dimensions) == 1 or name.endswith((".bias", "gate_inp.weight", "conv1d.weight")):
        kind = Type.F32
    elif "_exps" in name and writer.arch == "gpt-oss":
        kind = Type.MXFP4
    values = random.normal(mean, deviation, (shape.distinct_blocks, 32)).astype(np.float32)
    encoded = gguf.quantize(values, kind).view(np.uint8)
    in_bytes = gguf.quant_shape_to_byte_shape(dimensions, kind)
    size = math.prod(in_bytes)
    data = np.tile(encoded.ravel(), size // encoded.size + 1)[:size].reshape(in_bytes)
    writer.add_tensor(name, data, raw_dtype=kind)


def add_tokenizer(writer: gguf.GGUFWriter, vocabulary: int) -> None:
    """Adds a tokenizer that gives one token for each byte of a text."""
    kinds = {"<unk>": gguf.TokenType.UNKNOWN}
    kinds |= dict.fromkeys(["<s>", "</s>"], gguf.TokenType.CONTROL)
    kinds |= {f"<0x{byte:02X}>": gguf.TokenType.BYTE for byte in range(256)}
    kinds["\N{LOWER ONE EIGHTH BLOCK}"] = gguf.TokenType.NORMAL  # SentencePiece's space.
    kinds |= {f"[{token}]": gguf.TokenType.NORMAL for token in range(len(kinds), vocabulary)}
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(kinds))
    writer.add_token_types(list(kinds.values()))


def write(name: str, path: Path, type_name: str = "f16", size: str = "tiny") -> None:
    architecture = ARCHITECTURES[name]
    shape = SIZES.get(size, architecture.tiny)
    keys: dict[str, Key] = {
        "attention.head_count": shape.heads,
        "attention.head_count_kv": shape.kv_heads,
        "attention.key_length": shape.head_size,
        "attention.layer_norm_rms_epsilon": 1e-5,
        "attention.value_length": shape.head_size,
        "block_count": shape.layers,
        "context_length": 8192,
        "embedding_length": shape.width,
        "feed_forward_length": shape.hidden,
        "rope.dimension_count": shape.head_size,
    }
    if Has.EXPERTS in architecture.has:
        keys["expert_count"] = shape.experts
        keys["expert_feed_forward_length"] = shape.hidden
        keys["expert_used_count"] = shape.used_experts
    writer = model_file.start(architecture.name, TYPES[type_name], keys | architecture.keys)
    add_tokenizer(writer, shape.vocabulary)
    random = np.random.default_rng(1)
    for tensor in tensors(architecture.has, shape):
        add_tensor(writer, tensor, shape, TYPES[type_name], random)
    model_file.finish(writer, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("architecture", choices=ARCHITECTURES)
    parser.add_argument("file", type=Path)
    parser.add_argument("--type", choices=TYPES, default="f16", help="of the weights (f16)")
    parser.add_argument("--size", choices=["tiny", *SIZES], default="tiny", help="(tiny)")
    options = parser.parse_args()
    write(options.architecture, options.file, options.type, options.size)


if __name__ == "__main__":
    main()
