"""What halyard-llm makes of damaged, unusual and unsupported model files."""

import json
import struct
import unittest

from harness import ModelTest, generate, run

WEIGHTS = "model.safetensors"
NORM = "model.norm.weight"


def with_header(header, data=b""):
    return struct.pack("<Q", len(header)) + header + data


def edited(text, path, value):
    """The JSON text with `value` at a dotted path."""
    root = node = json.loads(text)
    *parents, last = [int(key) if key.isdigit() else key for key in path.split(".")]
    for key in parents:
        node = node[key]
    node[last] = value
    return json.dumps(root).encode()


class FilesTest(ModelTest):
    def assert_file_refused(self, name, content, *causes):
        file = self.model / name
        original = file.read_bytes()
        file.write_bytes(content)
        with self.subTest(causes):
            self.assert_refused(run(*self.flags()), *causes)
        file.write_bytes(original)

    def assert_edit_refused(self, name, path, value, *causes):
        content = edited((self.model / name).read_bytes(), path, value)
        self.assert_file_refused(name, content, *causes)

    def test_files_saved_on_windows_give_the_same_tokens(self):
        expected = generate(*self.flags())["tokens"]
        for file in self.model.glob("*.json"):
            file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
        self.assertEqual(generate(*self.flags())["tokens"], expected)

    def test_both_spellings_of_the_rope_base_give_the_same_tokens(self):
        file = self.model / "config.json"
        original = file.read_bytes()
        default = generate(*self.flags())["tokens"]
        file.write_bytes(edited(original, "rope_theta", 3))
        expected = generate(*self.flags())["tokens"]
        self.assertNotEqual(expected, default)
        parameters = {"rope_type": "default", "rope_theta": 3}
        file.write_bytes(edited(original, "rope_parameters", parameters))
        self.assertEqual(generate(*self.flags())["tokens"], expected)

    def test_broken_json_is_refused(self):
        for name in ["config.json", "tokenizer.json", "tokenizer_config.json"]:
            for content in [b"", b'{"a": \xff', b"[" * 50_000 + b"]" * 50_000]:
                self.assert_file_refused(name, content, name, "JSON")

    def test_unsupported_and_absurd_settings_are_refused_by_name(self):
        for key, value in [
            ("model_type", "gpt2"),
            ("architectures", ["LlamaForSequenceClassification"]),
            ("hidden_act", "gelu"),
            ("attention_bias", True),
            ("mlp_bias", True),
            ("rope_interleaved", True),
            ("sliding_window", 128),
            ("partial_rotary_factor", 0.5),
            ("quantization_config", {"bits": 4}),
            ("rope_scaling", {"type": "linear", "factor": 2}),
            ("rope_scaling", {"rope_type": "llama3"}),
            ("rope_parameters", {"rope_type": "yarn"}),
            ("rope_theta", -1),
            ("hidden_size", 50),
            ("hidden_size", "48"),
            ("head_dim", 20),
            ("vocab_size", 2**40),
            ("num_hidden_layers", None),
            ("num_attention_heads", 0),
            ("num_key_value_heads", 3),
            ("eos_token_id", [-1]),
        ]:
            self.assert_edit_refused("config.json", key, value, "config.json", key)

    def test_a_config_that_does_not_fit_the_weights_is_refused(self):
        self.assert_edit_refused("config.json", "num_hidden_layers", 2**24, "lack", "layers.2.")
        self.assert_edit_refused("config.json", "intermediate_size", 96, "[80, 48]", "[96, 48]")

    def test_unsupported_and_broken_tokenizers_are_refused_by_name(self):
        split = {"type": "Split", "behavior": "Isolated", "invert": False}
        steps = [{**split, "pattern": {"Regex": "("}}, {"type": "ByteLevel"}]
        for path, value, cause in [
            ("model.type", "Unigram", "Unigram"),
            ("model.byte_fallback", True, "SentencePiece"),
            ("model.dropout", 0.1, "model.dropout"),
            ("model.vocab", {}, "model.vocab"),
            ("model.merges", ["a b"], "model.merges[0]"),
            ("normalizer", {"type": "NFC"}, "NFC"),
            ("pre_tokenizer.type", "Metaspace", "Metaspace"),
            ("pre_tokenizer.add_prefix_space", True, "add_prefix_space"),
            ("pre_tokenizer", {"type": "Sequence", "pretokenizers": steps}, "parenthesis"),
            ("post_processor", {"type": "BertProcessing"}, "BertProcessing"),
            ("decoder", None, "decoder"),
            ("added_tokens.0.lstrip", True, "added_tokens[0].lstrip"),
            ("added_tokens.0.content", "", "added_tokens[0].content"),
            ("added_tokens.0.id", 5000, "vocab_size"),
        ]:
            self.assert_edit_refused("tokenizer.json", path, value, cause)

    def test_a_missing_or_unknown_chat_template_points_to_raw(self):
        self.assert_edit_refused("tokenizer_config.json", "chat_template", None, "--raw")
        (self.model / "chat_template.jinja").write_text("[INST] {{ messages[0].content }}")
        self.assert_refused(run(*self.flags()), "chat template", "--raw")
        self.assertEqual(len(generate(*self.flags("--raw"))["tokens"]), 8)

    def test_cut_off_weights_are_refused(self):
        whole = (self.model / WEIGHTS).read_bytes()
        for size in [0, 7, 8, 100, len(whole) // 2, len(whole) - 1]:
            self.assert_file_refused(WEIGHTS, whole[:size], WEIGHTS, "cut off")

    def test_other_files_in_place_of_weights_are_refused(self):
        for content, cause in [
            (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
            (b"<!DOCTYPE html>", "no safetensors file"),
            (b"\xff" * 64, "no safetensors file"),
            (with_header(b"{nonsense"), "not valid JSON"),
            (with_header(b"{}"), "lack the tensor"),
        ]:
            self.assert_file_refused(WEIGHTS, content, cause)

    def test_a_file_or_folder_in_another_format_is_refused_by_the_formats_name(self):
        for index, (name, format_name) in enumerate(
            [
                ("tiny.Q4_K_M.gguf", "GGUF"),
                ("Q8_0/TINY-00001-of-00002.GGUF", "GGUF"),
                ("ggml-model-q4_0.bin", "GGML"),
                ("pytorch_model-00001-of-00002.bin", "PyTorch"),
                ("consolidated.00.pth", "PyTorch"),
                ("onnx/model.onnx", "ONNX"),
                ("tf_model.h5", "TensorFlow"),
                ("adapter_model.safetensors", "LoRA adapter"),
            ]
        ):
            folder = self.scratch / str(index)
            (folder / name).parent.mkdir(parents=True)
            (folder / name).write_bytes(b"weights")
            (folder / "config.json").write_text('{"model_type": "llama"}')
            for model in folder, folder / name:
                with self.subTest(model):
                    cause = f"{format_name} format, which is unsupported"
                    self.assert_refused(run(*self.flags(model=model)), cause, WEIGHTS)

    def test_a_gguf_file_is_known_without_its_extension(self):
        (self.scratch / "blob").write_bytes(b"GGUF\3\0\0\0")
        self.assert_refused(run(*self.flags(model=self.scratch / "blob")), "GGUF format")

    def test_a_sentencepiece_tokenizer_is_refused_by_name(self):
        (self.model / "tokenizer.json").rename(self.model / "tokenizer.model")
        self.assert_refused(run(*self.flags()), "SentencePiece")

    def test_other_formats_beside_the_supported_ones_do_no_harm(self):
        expected = generate(*self.flags())["tokens"]
        for name in ["tiny.gguf", "pytorch_model.bin", "tokenizer.model"]:
            (self.model / name).touch()
        self.assertEqual(generate(*self.flags())["tokens"], expected)

    def test_absurd_tensors_are_refused(self):
        whole = (self.model / WEIGHTS).read_bytes()
        end = 8 + struct.unpack_from("<Q", whole)[0]
        for change, cause in [
            ({"dtype": "I8"}, '"I8"'),
            ({"dtype": "F32"}, "must make the 96 bytes"),
            ({"shape": [2**63 + 24, 2]}, "shape[0]"),
            ({"shape": [48] + [1] * 15}, "config.json implies [48]"),
            ({"shape": [48] + [1] * 16}, "at most 16 dimensions"),
            ({"shape": [-48]}, "shape[0]"),
            ({"shape": [6, 8]}, "config.json implies [48]"),
            ({"data_offsets": [96, 0]}, "data_offsets[1]"),
            ({"data_offsets": [2**64 - 97, 2**64 - 1]}, "cut off"),
            ({"data_offsets": [0]}, "two numbers"),
            ({"data_offsets": [0, 96]}, "overlap"),
        ]:
            header = json.loads(whole[8:end])
            header[NORM].update(change)
            content = with_header(json.dumps(header).encode(), whole[end:])
            self.assert_file_refused(WEIGHTS, content, cause)

    def test_text_over_the_limit_is_refused_unread(self):
        for name in ["chat_template.jinja", "config.json"]:
            with (self.model / name).open("wb") as file:
                file.truncate(100_000_001)
            self.assert_refused(run(*self.flags()), name, "over the limit of 100000000")

    def test_a_missing_shard_is_named(self):
        self.model = self.make_model("sharded", "--shards", "2")
        (self.model / "model-00002-of-00002.safetensors").unlink()
        self.assert_refused(run(*self.flags()), "cannot read model-00002-of-00002.safetensors")


if __name__ == "__main__":
    unittest.main()
