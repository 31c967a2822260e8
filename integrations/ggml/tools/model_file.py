"""Writes GGUF files, for the converter and the generator of random models."""

from collections.abc import Mapping
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

Type = gguf.GGMLQuantizationType
Floats = NDArray[np.float32]
Key = int | float | str | list[int]

# The types that the gguf package can encode and llama.cpp has a file type for. llama-quantize makes
# the others from a file in f16.
TYPES = {kind.name.lower(): kind for kind in (Type.F16, Type.BF16, Type.Q8_0, Type.Q5_0, Type.Q4_0)}


def start(architecture: str, weights: Type, keys: Mapping[str, Key]) -> gguf.GGUFWriter:
    """Returns a writer that has these keys, each under the architecture's name."""
    writer = gguf.GGUFWriter(None, architecture)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{weights.name}"])
    for key, value in keys.items():
        kind = gguf.GGUFValueType.get_type(value)
        if kind == gguf.GGUFValueType.INT32:
            kind = gguf.GGUFValueType.UINT32
        writer.add_key_value(f"{architecture}.{key}", value, kind)
    return writer


def finish(writer: gguf.GGUFWriter, path: Path) -> None:
    """Writes the file, which appears at `path` only once it is whole."""
    partial = path.with_name(path.name + ".partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    writer.write_header_to_file(partial)
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(path)
