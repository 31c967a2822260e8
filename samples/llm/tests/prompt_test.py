"""How halyard-llm takes its prompt from standard input."""

import json
import os
import pty
import subprocess
import unittest

from harness import ModelTest, command, generate, run

DEFAULT = b"What is gravity?"
TEXT = "Grüße,\n  🌍!"


class PromptTest(ModelTest):
    def prompt(self, *flags, **options):
        """The random model has a token for each byte, so its tokens spell a raw prompt."""
        return bytes(generate(*self.flags("--raw", *flags), **options)["prompt_tokens"])

    def test_a_piped_prompt_is_answered_as_the_flag_would_be(self):
        piped = generate(*self.flags(), input=f"{TEXT}\n \n\n".encode())
        given = generate(*self.flags("--prompt", TEXT))
        for key in "prompt_tokens", "tokens":
            self.assertEqual(piped[key], given[key])

    def test_a_file_gives_the_same_prompt_however_it_was_saved(self):
        file = self.scratch / "prompt.txt"
        for mark, encoding, line_end in [
            ("", "utf-8", "\n"),
            ("", "utf-8", "\r"),
            ("\ufeff", "utf-8", "\r\n"),
            ("\ufeff", "utf-16-le", "\r\n"),
            ("\ufeff", "utf-16-be", "\n"),
        ]:
            file.write_text(f"{mark}{TEXT}\n", encoding, newline=line_end)
            with self.subTest(encoding=encoding, line_end=line_end), file.open() as stdin:
                self.assertEqual(self.prompt(stdin=stdin), TEXT.encode())

    def test_a_raw_prompt_loses_only_the_last_line_end(self):
        self.assertEqual(self.prompt(input=b" a "), b" a ")
        self.assertEqual(self.prompt(input=b"a\n\n"), b"a\n")

    def test_the_flag_leaves_standard_input_alone(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        self.assertEqual(self.prompt("--prompt", "idle", stdin=reader), b"idle")
        os.write(writer, b"the script's next line")
        self.assertEqual(self.prompt("--prompt", "busy", stdin=reader), b"busy")
        self.assertEqual(os.read(reader, 100), b"the script's next line")

    def test_a_slow_writer_is_announced_and_waited_for(self):
        reader, writer = os.pipe()
        os.set_blocking(reader, False)
        arguments = command(*self.flags("--raw", "--json"))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(arguments, stdin=reader, **pipes) as process:
            os.close(reader)
            notice = process.stderr.readline()
            os.write(writer, b"late")
            os.close(writer)
            self.assertIn(b"Waiting for the prompt on standard input", notice)
            self.assertEqual(json.load(process.stdout)["prompt_tokens"], [*b"late"])

    def test_no_input_means_the_default_prompt(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.assertEqual(self.prompt(stdin=terminal), DEFAULT)
        self.assertEqual(self.prompt(stdin=subprocess.DEVNULL), DEFAULT)
        self.assertEqual(self.prompt(preexec_fn=lambda: os.close(0)), DEFAULT)
        self.assertEqual(self.prompt(input=b""), DEFAULT)
        self.assertIn("Standard input is empty", run(*self.flags(), input=b"").stderr)

    def test_what_is_no_text_is_refused(self):
        for content, cause in [
            ("Grüße".encode("cp1252"), "neither UTF-8"),
            ("no mark".encode("utf-16-le"), "neither UTF-8"),
            ("cut".encode("utf-16")[:-1], "neither UTF-8"),
            ("wide".encode("utf-32"), "neither UTF-8"),
            (b"\xef\xbb\xbf \r\n", "blank"),
            (b"y\n" * (9 << 20), "over the limit"),
        ]:
            with self.subTest(content[:20]):
                self.assert_refused(run(*self.flags(), input=content), "standard input", cause)

    def test_an_empty_file_or_a_folder_as_input_is_refused(self):
        (self.scratch / "empty").touch()
        for path, cause in (self.scratch / "empty", "blank"), (self.model, "directory"):
            stdin = os.open(path, os.O_RDONLY)
            self.addCleanup(os.close, stdin)
            self.assert_refused(run(*self.flags(), stdin=stdin), "standard input", cause)


if __name__ == "__main__":
    unittest.main()
