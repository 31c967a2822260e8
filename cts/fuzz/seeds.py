"""Writes a folder of first inputs for each fuzzer, from the project's own kernels and files."""

import argparse
import ctypes
import hashlib
import io
import json
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy
from halyard_compiler.bundle import compress, pack, unpack

ROOT = Path(__file__).resolve().parents[2]
# A mutation of a larger file seldom meets a byte that matters.
MOST_BYTES = 24_000

URIS = [
    b"auto",
    b" CUDA://0, 1?wait=block&memory_limit=64mib&trace=run.json ",
    b"hip://GPU-01234567-89ab-cdef-0123-456789abcdef,0000:c1:00.0,c1:00.0,00000000:c1:00.0",
]
CONFIG = {
    "model_type": "llama",
    "architectures": ["LlamaForCausalLM"],
    "num_hidden_layers": 2,
    "hidden_size": 64,
    "intermediate_size": 80,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "vocab_size": 259,
    "max_position_embeddings": 256,
    "rms_norm_eps": 1e-5,
    "tie_word_embeddings": True,
    "eos_token_id": [1, 2],
    "rope_scaling": {
        "rope_type": "llama3",
        "rope_theta": 500,
        "factor": 8,
        "low_freq_factor": 1,
        "high_freq_factor": 4,
        "original_max_position_embeddings": 64,
    },
}
SHARD_INDEX = {"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}
TENSORS = {
    "__metadata__": {"format": "pt"},
    "a": {"dtype": "BF16", "shape": [2, 3], "data_offsets": [0, 12]},
    "b": {"dtype": "F32", "shape": [1], "data_offsets": [12, 16]},
}
TOKENIZER = {
    "model": {
        "vocab": {"a": 0, "b": 1, "Ġ": 2, "1": 3, "aa": 4, "aab": 5},
        "merges": ["a a", ["aa", "b"]],
    },
    "added_tokens": [{"id": 6, "content": "<s>", "special": True, "normalized": False}],
    "pre_tokenizer": {
        "type": "Sequence",
        "pretokenizers": [
            {"type": "Digits", "individual_digits": True},
            {
                "type": "Split",
                "pattern": {"Regex": r"[\s\p{L}]+|\s+(?!\S)"},
                "behavior": "Isolated",
                "invert": False,
            },
            {"type": "ByteLevel", "add_prefix_space": False},
        ],
    },
    "post_processor": {
        "type": "TemplateProcessing",
        "single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {}}],
        "special_tokens": {"<s>": {"ids": [6]}},
    },
    "decoder": {"type": "ByteLevel"},
}


def compile_ptx(nvcc: str, modules: list[bytes], *option_sets: str) -> list[bytes]:
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for module in modules:
            Path(folder, "in.ptx").write_bytes(module)
            for options in option_sets:
                words = [nvcc, *options.split(), "-o", "out", "in.ptx"]
                subprocess.run(words, check=True, cwd=folder)
                results.append(Path(folder, "out").read_bytes())
    return results


def bundles(images: list[bytes]) -> list[bytes]:
    """The images bare, and their starts in a bundle: plain, with zlib and with Zstandard."""
    plain = pack({f"hip-gfx90a-{index}": image[:200] for index, image in enumerate(images)})
    # A frame of one raw block.
    frame = struct.pack("<IBQ", 0xFD2FB528, 0xE0, len(plain))
    frame += (len(plain) << 3 | 1).to_bytes(3, "little") + plain
    digest = hashlib.md5(plain, usedforsecurity=False).digest()
    header = struct.pack("<4sHHQQ8s", b"CCOB", 3, 1, 32 + len(frame), len(plain), digest)
    return [*images, plain, compress(plain), header + frame]


def arrays() -> Iterator[bytes]:
    fields = numpy.dtype([("a", ">u2"), ("b", [("c", "<U2"), ("é", ">c8")], (2,)), ("d", "M8[s]")])
    for version in (1, 2, 3):
        for array in (numpy.ones((2, 1, 3), ">f4", order="F"), numpy.zeros(2, fields)):
            file = io.BytesIO()
            numpy.lib.format.write_array(file, array, (version, 0))
            yield file.getvalue()


def captures() -> list[bytes]:
    """The records of the committed capture but the one with its code, as a file and bare."""
    file = io.BytesIO((ROOT / "tools/halyard/testdata/version1.hcap").read_bytes())
    short_file = file.read(20)
    zstd = ctypes.CDLL("libzstd.so.1")
    records = []
    while header := file.read(16):
        frame = file.read(int.from_bytes(header[8:12], "little"))
        entries = ctypes.create_string_buffer(MOST_BYTES)
        size = zstd.ZSTD_decompress(
            entries, ctypes.c_size_t(MOST_BYTES), frame, ctypes.c_size_t(len(frame))
        )
        if size > 0:
            short_file += header + frame
            records.append(entries.raw[:size])
    return [short_file, *(records[0] + record for record in records[1:])]


def make_seeds(kernel_bundles: list[Path], nvcc: str | None) -> dict[str, list[bytes]]:
    entries = [entry for file in kernel_bundles for entry in unpack(file.read_bytes()).items()]

    def images(kind: str) -> list[bytes]:
        return [image for name, image in entries if kind in name and len(image) <= MOST_BYTES]

    ptx = [*images("sm_50"), (ROOT / "drivers/cuda/testing/required_size.ptx").read_bytes()]
    header = json.dumps(TENSORS).encode()
    seeds = {
        "uri": URIS,
        "host_object": images("host-"),
        "code_object": images("amdgcn"),
        "spirv": images("spirv"),
        "ptx": ptx,
        "cubin": [],
        "fatbin": [],
    }
    if nvcc and b"sm_120" in subprocess.check_output([nvcc, "--list-gpu-code"]):
        seeds["cubin"] = compile_ptx(nvcc, ptx, "-cubin -arch=sm_80", "-cubin -arch=sm_120a")
        fatbin = "-fatbin -arch=sm_90a -Xfatbin=-compress-all --compress-mode="
        modes = (fatbin + mode for mode in ("none", "speed", "size"))
        seeds["fatbin"] = compile_ptx(nvcc, ptx[:1], *modes)
    return seeds | {
        "bundle": bundles([files[-1] for name, files in seeds.items() if files and name != "uri"]),
        "npy": list(arrays()),
        "capture": captures(),
        "safetensors": [struct.pack("<Q", len(header)) + header + bytes(16)],
        "config": [json.dumps(CONFIG).encode(), json.dumps(SHARD_INDEX).encode()],
        "tokenizer": [json.dumps(TOKENIZER).encode()],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("bundles", type=Path, nargs="+")
    parser.add_argument("--nvcc", help="makes cubins and fatbins, from version 12.8 on")
    options = parser.parse_args()

    shutil.rmtree(options.folder, ignore_errors=True)
    for name, files in make_seeds(options.bundles, options.nvcc).items():
        (options.folder / name).mkdir(parents=True)
        for index, contents in enumerate(files):
            (options.folder / name / str(index)).write_bytes(contents)


if __name__ == "__main__":
    main()
