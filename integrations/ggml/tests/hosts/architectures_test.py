"""Runs a tiny random model of each architecture, and compares its logits with the host's own."""

import itertools
import unittest

import gguf
import numpy as np
import random_model
from harness import URI, HostTest

# A token for each byte. With the first token and a space that is 41, which goes past the models'
# sliding windows, and is batches of 20, 20 and 1.
PROMPT = "Pack my box with five dozen liquor jugs"
BATCH = 20

# The most squared error of a token's logits, as a share of their square. Backends round activations
# to 8 bits, each in its own way, before they multiply them by quantized weights.
LIMITS = {"f16": 1e-4, "quantized": 5e-3}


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
        exact = weights == "f16" and random_model.Has.GPT_OSS not in has and "-ctk" not in flags
        expected = self.logits(model, *flags, uris=())
        self.assertGreater(expected.std(), 0.5)
        for batch in batches:
            actual = self.logits(model, *flags, "--ubatch-size", batch, **options)
            self.assertTrue(np.isfinite(actual).all())
            errors = ((actual - expected) ** 2).sum(axis=1) / (expected**2).sum(axis=1)
            # Where two experts nearly tie, rounding decides which of them a token goes to.
            error = np.quantile(errors, 0.85 if random_model.Has.EXPERTS in has else 1)
            limit = LIMITS["f16" if exact else "quantized"]
            self.assertLess(error, limit, f"in batches of {batch}, by token: {errors}")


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
                self.assert_agrees(architecture, "q4_k_m", batches=[1, 8, 64])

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
