"""Runs a tiny random model of each architecture, and compares its logits with the host's own."""

import itertools
import unittest

import gguf
import numpy as np
import random_model
from harness import URI, HostTest
from random_model import Has

# A token for each byte. With the first token and a space that is 41, which goes past the models'
# sliding windows, and is batches of 20, 20 and 1.
PROMPT = "Pack my box with five dozen liquor jugs"
BATCH = 20


def tolerance(is_quantized, has_experts):
    """Gives a share of the tokens, and the most squared error of their logits, over their square.

    Backends round activations to 8 bits, each in its own way, for products with quantized weights.
    Where two experts nearly tie, rounding decides which of them a token goes to, and later tokens
    attend to the result. A wrong op gives errors of 0.1 and more.
    """
    if has_experts:
        return (0.5, 1e-2) if is_quantized else (0.8, 1e-4)
    return (1, 5e-3) if is_quantized else (1, 1e-4)


class ModelTest(HostTest):
    numbers = itertools.count()

    def make(self, architecture, weights="f16"):
        model = self.scratch / f"{architecture}-{weights}.gguf"
        if weights in random_model.TYPES:
            random_model.write(architecture, model, weights)
        else:
            self.succeed("llama-quantize", self.make(architecture), model, weights, 1, uris=())
        return model

    def logits(self, model, *flags, **options):
        output = self.scratch / f"logits-{next(self.numbers)}.gguf"
        flags = ["--prompt", PROMPT, "--ctx-size", 256, "--flash-attn", "on", *flags]
        self.llama("llama-results", "--model", model, "--output", output, *flags, **options)
        tokens, logits = (tensor.data for tensor in gguf.GGUFReader(output).tensors)
        return logits.reshape(tokens.size, -1)

    def assert_agrees(self, architecture, weights="f16", *flags, batches=(BATCH,), **options):
        model = self.make(architecture, weights)
        has = random_model.ARCHITECTURES[architecture].has
        is_quantized = weights != "f16" or Has.GPT_OSS in has or "-ctk" in flags
        share, limit = tolerance(is_quantized, Has.EXPERTS in has)
        expected = self.logits(model, *flags, uris=())
        self.assertGreater(expected.std(), 0.5)
        for batch in batches:
            actual = self.logits(model, *flags, "--ubatch-size", batch, **options)
            self.assertTrue(np.isfinite(actual).all())
            errors = ((actual - expected) ** 2).sum(axis=1) / (expected**2).sum(axis=1)
            self.assertLess(np.quantile(errors, share), limit, f"in batches of {batch}: {errors}")


class ArchitectureTest(ModelTest):
    def test_each_architecture_runs_on_the_device_and_the_checker_is_quiet(self):
        for architecture in random_model.ARCHITECTURES:
            with self.subTest(architecture):
                self.assert_agrees(architecture, HALYARD_CHECK=1)


class LlamaTest(ModelTest):
    def test_a_token_at_a_time_replays_one_graph_with_new_inputs(self):
        self.assert_agrees("llama", "q4_k_m", batches=[1], HALYARD_CHECK=1)

    def test_layers_are_split_over_two_devices(self):
        flags = ["--tensor-split", "1,2"]
        self.assert_agrees("llama", "f16", *flags, uris=[URI, URI], HALYARD_CHECK=1)


class VariantTest(ModelTest):
    def test_each_architecture_runs_quantized_in_batches_of_any_size(self):
        for architecture in random_model.ARCHITECTURES:
            with self.subTest(architecture):
                weights = "q8_0" if architecture == "gpt-oss" else "q4_k_m"  # Keeps its MXFP4.
                self.assert_agrees(architecture, weights, batches=[1, 8, 64])

    def test_each_architecture_runs_without_flash_attention(self):
        for architecture in random_model.ARCHITECTURES:
            with self.subTest(architecture):
                self.assert_agrees(architecture, "f16", "--flash-attn", "off", HALYARD_CHECK=1)

    def test_each_type_of_file_runs(self):
        types = "bf16 q8_0 q4_0 q4_1 q5_0 q5_1 q2_k q3_k_m q5_k_m q6_k iq4_nl iq4_xs"
        for weights in types.split():
            with self.subTest(weights):
                self.assert_agrees("llama", weights)

    def test_the_cache_may_be_quantized(self):
        self.assert_agrees("qwen3", "f16", "-ctk", "q8_0", "-ctv", "q8_0", HALYARD_CHECK=1)


if __name__ == "__main__":
    unittest.main()
