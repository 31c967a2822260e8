"""Fetches a model from the Hugging Face hub into the LLM sample's cache, and reads its weights."""

import json
import os
import shutil
import struct
import sys
import tempfile
import urllib.request
from collections.abc import Iterator, Sequence
from pathlib import Path

import gguf
import numpy as np
from model_file import Floats


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "halyard/models"


def fetch(name: str, files: Sequence[str]) -> Path:
    """Returns the folder with these files of the repository `name`. Raises OSError."""
    folder = cache_folder() / name.replace("/", "--")
    if folder.exists():
        return folder
    endpoint = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        partial = Path(scratch, "model")
        partial.mkdir()
        for file in files:
            url = f"{endpoint}/{name}/resolve/main/{file}"
            print(f"halyard: downloading {url}", file=sys.stderr)
            with urllib.request.urlopen(url, timeout=300) as reply:
                with (partial / file).open("wb") as copy:
                    shutil.copyfileobj(reply, copy)
                if reply.length:
                    raise OSError(f"{url} ended {reply.length} bytes early")
        partial.rename(folder)
    return folder


def read_weights(folder: Path) -> Iterator[tuple[str, Floats]]:
    """Gives the name and values of each tensor in the folder's model.safetensors."""
    data = np.memmap(folder / "model.safetensors", np.uint8, "r")
    start = 8 + struct.unpack("<Q", data[:8].tobytes())[0]
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if name != "__metadata__":
            begin, end = entry["data_offsets"]
            kind = gguf.GGMLQuantizationType[entry["dtype"]]
            values = gguf.dequantize(data[start + begin : start + end], kind)
            yield name, values.reshape(entry["shape"])
