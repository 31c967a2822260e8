"""Has espeak-ng speak a sentence, and whisper.cpp transcribe it."""

import re
import subprocess
import unittest

import whisper_model
from harness import HostTest, traced_kernels

SENTENCE = "thank you very much for listening to this story"


class WhisperTest(HostTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.model, cls.speech = cls.scratch / "whisper.bin", cls.scratch / "speech.wav"
        whisper_model.write(cls.model)
        speak = ["espeak-ng", "-v", "en-us", "-s", "150", "-w", cls.speech, SENTENCE]
        subprocess.run(speak, check=True)

    def transcribe(self, *flags, **options):
        flags = ["--model", self.model, "--file", self.speech, "--no-timestamps", *flags]
        return self.succeed("whisper-cli", "--threads", 2, *flags, **options)

    def assert_agrees(self, *flags):
        expected = self.transcribe(*flags, "--no-gpu", uris=()).stdout
        self.assertEqual(re.findall(r"\w+", expected.lower()), SENTENCE.split())
        trace = self.scratch / "trace.json"
        result = self.transcribe(*flags, HALYARD_CHECK=1, HALYARD_TRACE=trace)
        self.assertEqual(result.stdout, expected)
        self.assertIn("using HALYARD0 backend", result.stderr)
        self.assertEqual(re.findall(r"halyard: (?!HALYARD0 is ).*", result.stderr), [])
        return " ".join(traced_kernels(trace))

    def test_the_device_transcribes_as_the_hosts_cpu_backend_does(self):
        kernels = self.assert_agrees()
        for name in "unfold", "multiply", "matvec", "norm", "attend":
            self.assertIn(name, kernels)

    def test_so_it_does_without_flash_attention(self):
        self.assertIn("softmax", self.assert_agrees("--no-flash-attn"))


if __name__ == "__main__":
    unittest.main()
