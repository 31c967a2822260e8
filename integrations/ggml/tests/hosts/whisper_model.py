"""Converts openai/whisper-tiny to whisper.cpp's file format, which is older than GGUF."""

import json
import re
import struct

import hub
import numpy as np

MODEL = "openai/whisper-tiny"
FILES = ["config.json", "preprocessor_config.json", "vocab.json", "model.safetensors"]
MAGIC = 0x67676D6C

# The entries of config.json, in the order of the file's header.
HEADER = """vocab_size max_source_positions d_model encoder_attention_heads encoder_layers
    max_target_positions d_model decoder_attention_heads decoder_layers num_mel_bins"""

# What turns the hub's names of tensors into whisper.cpp's, in this order.
RENAMINGS = {
    r"^model\.": "",
    r"\.layers\.": ".blocks.",
    r"encoder\.layer_norm": "encoder.ln_post",
    r"final_layer_norm": "mlp_ln",
    r"layer_norm": "ln",
    r"self_attn": "attn",
    r"encoder_attn": "cross_attn",
    r"q_proj": "query",
    r"k_proj": "key",
    r"v_proj": "value",
    r"out_proj": "out",
    r"fc1": "mlp.0",
    r"fc2": "mlp.2",
    r"embed_positions\.weight": "positional_embedding",
    r"embed_tokens": "token_embedding",
}


def integers(*values):
    return struct.pack(f"<{len(values)}i", *values)


def vocabulary(folder):
    """vocab.json spells a printable byte as itself, and the others as U+0100 onwards."""
    hidden = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
    to_bytes = dict(enumerate(hidden, 0x100))
    ids = json.loads((folder / "vocab.json").read_bytes())
    yield integers(len(ids))
    for token in sorted(ids, key=ids.get):
        text = token.translate(to_bytes).encode("latin-1")
        yield integers(len(text)) + text


def tensors(folder):
    for name, values in hub.read_weights(folder):
        for pattern, replacement in RENAMINGS.items():
            name = re.sub(pattern, replacement, name)
        is_half = values.ndim > 1 and "positional" not in name
        if re.search(r"conv\d\.bias", name):
            values = values[:, np.newaxis]
        yield integers(values.ndim, len(name), is_half, *reversed(values.shape)) + name.encode()
        yield values.astype(np.float16 if is_half else np.float32).tobytes()


def write(path):
    folder = hub.fetch(MODEL, FILES)
    config = json.loads((folder / "config.json").read_bytes())
    preprocessor = json.loads((folder / "preprocessor_config.json").read_bytes())
    filters = np.array(preprocessor["mel_filters"], np.float32)
    with path.open("wb") as file:
        has_halves = 1
        file.write(integers(MAGIC, *(config[entry] for entry in HEADER.split()), has_halves))
        file.write(integers(*filters.shape) + filters.tobytes())
        file.writelines(vocabulary(folder))
        file.writelines(tensors(folder))
