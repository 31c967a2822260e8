"""Converts the project's default model to GGUF, and prints the file's path.

The model and the file are kept in the cache folder. For other models there is llama.cpp's own
converter.
"""

import argparse
import json
import sys
from pathlib import Path

import gguf
import hub
import model_file
from model_file import TYPES, Floats, Type

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The LLM sample shares the folder, and needs generation_config.json.
FILES = ["config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json"]

# Each of GGUF's keys, and the entry of config.json that has its value.
KEYS = {
    "attention.head_count": "num_attention_heads",
    "attention.head_count_kv": "num_key_value_heads",
    "attention.layer_norm_rms_epsilon": "rms_norm_eps",
    "block_count": "num_hidden_layers",
    "context_length": "max_position_embeddings",
    "embedding_length": "hidden_size",
    "feed_forward_length": "intermediate_size",
}


def interleave_halves(rows: Floats, heads: int) -> Floats:
    """llama.cpp rotates neighbouring values of a head, where the hub's layout pairs its halves."""
    return rows.reshape(heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def convert(folder: Path, weights: Type, path: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    keys = {key: config[entry] for key, entry in KEYS.items()}
    keys["rope.freq_base"] = float(config["rope_theta"])
    writer = model_file.start("llama", weights, keys)
    writer.add_name(MODEL)
    add_tokenizer(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, keys["block_count"])
    for name, values in hub.read_weights(folder):
        if "q_proj" in name:
            values = interleave_halves(values, keys["attention.head_count"])
        elif "k_proj" in name:
            values = interleave_halves(values, keys["attention.head_count_kv"])
        kind = weights if values.ndim == 2 else Type.F32
        if "embed_tokens" in name and kind in (Type.Q4_0, Type.Q5_0):
            # It is also the output matrix, for which llama-quantize does the same.
            kind = Type.Q8_0
        new_name = names[name.removesuffix(".weight")] + ".weight"
        writer.add_tensor(new_name, gguf.quantize(values, kind), raw_dtype=kind)
    model_file.finish(writer, path)


def default_model(type_name: str) -> Path:
    """Returns the converted model, after fetching and converting it if need be."""
    path = hub.cache_folder() / f"{MODEL.replace('/', '--')}-{type_name}.gguf"
    if not path.exists():
        folder = hub.fetch(MODEL, [*FILES, "model.safetensors"])
        print(f"halyard: converting {MODEL} to {type_name}", file=sys.stderr)
        convert(folder, TYPES[type_name], path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--type", choices=TYPES, default="q8_0", help="of the weights (q8_0)")
    try:
        print(default_model(parser.parse_args().type))
    except OSError as error:
        sys.exit(f"halyard: cannot get {MODEL}: {error}")


if __name__ == "__main__":
    main()
