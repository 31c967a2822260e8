"""What the tests of the command share. CTest names the two programs in the environment."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path


def command(*arguments):
    return [os.environ["HALYARD_LLM"], *map(str, arguments)]


def run(*arguments, **options):
    """Fails on output that is not UTF-8."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run(command(*arguments), capture_output=True, timeout=500, **options)
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    return result


def generate(*arguments, **options):
    result = run("--json", *arguments, **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


class ModelTest(unittest.TestCase):
    """Gives each test a scratch folder with a tiny random model in it."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)
        self.model = self.make_model("model")

    def make_model(self, name, *flags):
        folder = self.scratch / name
        subprocess.run([os.environ["HALYARD_RANDOM_MODEL"], folder, *flags], check=True)
        return folder

    def flags(self, *more, model=None):
        return ["--device", "cpu", "--model", model or self.model, "--max-tokens", 8, *more]

    def assert_refused(self, result, *causes, status=1):
        self.assertEqual((result.returncode, result.stdout), (status, ""), result.stderr)
        self.assertRegex(result.stderr, r"\Ahalyard-llm: .{10,600}\n\Z")
        for cause in causes:
            self.assertIn(cause, result.stderr)
