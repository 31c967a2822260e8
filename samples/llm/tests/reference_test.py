"""Compares halyard-llm on the real default model with Hugging Face's results.

usage: reference_test.py DEVICE [MAX_TOKENS]

With MAX_TOKENS, which is for slow devices, long prompts are left out too.
"""

import json
import sys
import unittest
from pathlib import Path

from harness import generate, run

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())
DEVICE = sys.argv[1]
MAX_TOKENS = int(sys.argv[2]) if len(sys.argv) > 2 else None
LONG_PROMPT_TOKENS = 100
SKIPPED = 77


class ReferenceTest(unittest.TestCase):
    def test_greedy_tokens_are_those_of_transformers(self):
        for case in REFERENCE["generations"]:
            if MAX_TOKENS and len(case["prompt_tokens"]) > LONG_PROMPT_TOKENS:
                continue
            with self.subTest(case["prompt"]):
                expected = case["tokens"][:MAX_TOKENS]
                flags = ["--prompt", case["prompt"], *(["--raw"] if case["raw"] else [])]
                result = generate("--device", DEVICE, "--max-tokens", len(expected), *flags)
                self.assertEqual(result["model"], REFERENCE["model"])
                self.assertEqual(result["prompt_tokens"], case["prompt_tokens"])
                self.assertEqual(result["tokens"], expected)
                if expected == case["tokens"]:
                    self.assertEqual(result["text"], case["text"])

    @unittest.skipUnless(DEVICE == "cpu", "the tokenizer does not depend on the device")
    def test_awkward_text_has_the_tokens_that_tokenizers_gives(self):
        for case in REFERENCE["encodings"]:
            with self.subTest(ascii(case["text"])):
                flags = ["--raw", "--prompt", case["text"], "--max-tokens", 1]
                result = generate("--device", DEVICE, *flags)
                self.assertEqual(result["prompt_tokens"], case["tokens"])


if __name__ == "__main__":
    download = run("--device", "cpu", "--raw", "--prompt", "a", "--max-tokens", 1)
    if "cannot reach" in download.stderr:
        print(download.stderr)
        sys.exit(SKIPPED)
    unittest.main(argv=sys.argv[:1])
