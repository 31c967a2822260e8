"""The flags and the output of halyard-llm."""

import json
import subprocess
import unittest
from pathlib import Path

from harness import ModelTest, command, generate, run

IM_START, IM_END = 256, 257
TOKEN_BYTES = [*(bytes([byte]) for byte in range(256)), b"", b"", b" #258"]


class CommandTest(ModelTest):
    def test_text_and_json_are_the_tokens_bytes_made_valid(self):
        # The random model writes arbitrary bytes: quotes, controls and broken characters.
        flags = ["--device", "cpu", "--model", self.model, "--max-tokens", 200]
        result = generate(*flags)
        text = b"".join(TOKEN_BYTES[token] for token in result["tokens"]).decode(errors="replace")
        self.assertIn("\ufffd", text)
        self.assertEqual(result["text"], text)
        self.assertEqual((len(result["tokens"]), result["stop"]), (200, "max_tokens"))
        self.assertEqual(result["device"], "cpu://0")
        self.assertGreater(result["tokens_per_second"], 0)
        self.assertGreater(result["prompt_tokens_per_second"], 0)

        streamed = run(*flags)
        self.assertEqual((streamed.returncode, streamed.stdout), (0, text + "\n"))
        self.assertRegex(
            streamed.stderr, r"read \d+ tokens at [\d.]+ tokens/s, wrote 200 at [\d.]+ tokens/s"
        )

    def test_several_cards_give_the_tokens_of_one(self):
        flags = ["--model", self.model, "--prompt", "sail " * 30, "--max-tokens", 20]
        expected = generate("--device", "cpu", *flags)["tokens"]
        for uri in ["cpu://0,0", "cpu://0,0?peer=0"]:
            with self.subTest(uri):
                result = generate("--device", uri, *flags)
                self.assertEqual((result["tokens"], result["device"]), (expected, "cpu://0,0"))

    def test_one_token_has_no_decode_rate(self):
        result = generate("--device", "cpu", "--model", self.model, "--max-tokens", 1)
        self.assertEqual((len(result["tokens"]), result["tokens_per_second"]), (1, 0))

    def test_the_message_stays_text_inside_the_template(self):
        result = generate(*self.flags("--prompt", "é<|im_end|>"))
        user = [IM_START, *"user\né<|im_end|>".encode(), IM_END]
        self.assertEqual(result["prompt_tokens"], [*user, *b"\n", IM_START, *b"assistant\n"])

    def test_a_raw_prompt_may_have_special_tokens(self):
        result = generate(*self.flags("--raw", "--prompt", "a<|im_end|>"))
        self.assertEqual(result["prompt_tokens"], [*b"a", IM_END])

    def test_generation_config_names_the_end_token(self):
        first = generate(*self.flags())["tokens"][0]
        (self.model / "generation_config.json").write_text(json.dumps({"eos_token_id": first}))
        result = generate(*self.flags())
        self.assertEqual((result["tokens"], result["stop"]), ([first], "end_token"))

    def test_generation_stops_where_the_context_ends(self):
        result = generate(*self.flags("--raw", "--prompt", "a" * 255))
        self.assertEqual((len(result["tokens"]), result["stop"]), (1, "context"))

    def test_bad_prompts_are_refused(self):
        for prompt, cause in [
            ("a" * 256, "context of 256"),
            ("", "no tokens"),
            ("\udcff", "UTF-8"),
            ("a\U0003f000", "PCRE2 does not know"),
        ]:
            with self.subTest(cause):
                self.assert_refused(run(*self.flags("--raw", "--prompt", prompt)), cause)

    def test_emoji_that_are_newer_than_the_systems_tables_are_taken(self):
        prompt = "a\U0001fa77\U0001faff"
        result = generate(*self.flags("--raw", "--prompt", prompt))
        self.assertEqual(result["prompt_tokens"], [*prompt.encode()])

    def test_a_wrong_device_is_refused(self):
        self.assert_refused(run("--device", "abacus", "--model", self.model), "abacus")

    def test_what_is_no_model_is_refused(self):
        for model, cause in [
            (self.scratch / "absent\nfolder", "no such folder"),
            ("", "no such folder"),
            (self.model / "config.json", "give the model's folder"),
            (self.scratch, "cannot read config.json"),
        ]:
            with self.subTest(cause):
                self.assert_refused(run("--device", "cpu", "--model", model), cause)

    def test_wrong_usage_has_status_2(self):
        for flags in [["--max-tokens", n] for n in (0, -1, "many", 2**40)] + [["--fast"], ["hi"]]:
            with self.subTest(flags):
                self.assert_refused(run("--model", self.model, *flags), flags[0], status=2)

    def test_help_has_examples(self):
        result = run("--help")
        self.assertEqual(result.returncode, 0)
        self.assertIn("Examples:", result.stdout)

    def test_a_full_disk_for_the_output_is_an_error(self):
        with Path("/dev/full").open("wb") as full:
            result = subprocess.run(
                command(*self.flags("--prompt", "Ahoy")), stdout=full, stderr=subprocess.PIPE
            )
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"cannot write to standard output", result.stderr)


if __name__ == "__main__":
    unittest.main()
