"""Runs llama.cpp's programs on the default model, which is downloaded if it is not in the cache."""

import json
import re
import subprocess
import time
import unittest
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from convert import default_model
from harness import LLAMA_FLAGS, ROOT, URI, HostTest, command, device_flags, environment

CAPITALS = {"France": "Paris", "Italy": "Rome", "Japan": "Tokyo", "Germany": "Berlin"}


class PerplexityTest(HostTest):
    def perplexity(self, weights, *flags, **options):
        text = self.scratch / "docs.txt"
        text.write_bytes(b"".join(page.read_bytes() for page in sorted(ROOT.glob("docs/*.md"))))
        # With quantized weights, rounding alone moves one chunk's perplexity by about 1%.
        chunks = 2 if weights == "f16" else 40
        flags = ["--file", text, "--ctx-size", 256, "--chunks", chunks, *flags]
        result = self.llama("llama-perplexity", "-m", default_model(weights), *flags, **options)
        return float(re.search(r"Final estimate: PPL = ([\d.]+)", result.stderr)[1])

    def assert_agrees(self, weights, *flags, **options):
        expected = self.perplexity(weights, *flags, uris=())
        actual = self.perplexity(weights, *flags, **options)
        print(f"{weights}: {actual}, and {expected} on the host's CPU backend")
        self.assertLess(expected, 200, "the model was converted wrongly")
        self.assertAlmostEqual(actual / expected, 1, delta=0.005)

    def test_it_is_within_half_a_percent_of_the_hosts(self):
        for weights in "f16", "q4_0":  # The output matrix of the second is in Q8_0.
            with self.subTest(weights):
                self.assert_agrees(weights)

    def test_so_it_is_over_two_devices_and_the_checker_is_quiet(self):
        self.assert_agrees("f16", "--ubatch-size", 64, uris=[URI, URI], HALYARD_CHECK=1)


class ServerTest(HostTest):
    def start(self):
        """Gives the server's address on loopback, once it has loaded the model."""
        self.log = self.scratch / "server.log"
        flags = ["--host", "127.0.0.1", "--port", 0, "--parallel", len(CAPITALS), "--metrics"]
        flags += ["-m", default_model("q8_0"), "--ctx-size", 1024, *LLAMA_FLAGS, *device_flags()]
        with self.log.open("w") as log:
            self.server = subprocess.Popen(
                command("llama-server", *flags),
                env=environment(HALYARD_CHECK=1),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.addCleanup(self.server.wait)
        self.addCleanup(self.server.kill)
        while not (found := re.search(r"listening on (http://127\.0\.0\.1:\d+)\s", self.text())):
            self.assertIsNone(self.server.poll(), self.text()[-4000:])
            time.sleep(0.05)
        return found[1]

    def text(self):
        return self.log.read_text(errors="replace")

    def test_parallel_requests_get_their_own_answers(self):
        address = self.start()
        client = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def ask(country):
            prompt = f"The capital of Spain is Madrid. The capital of {country} is"
            body = {"prompt": prompt, "n_predict": 16, "temperature": 0, "ignore_eos": True}
            with client.open(f"{address}/completion", json.dumps(body).encode()) as reply:
                return json.load(reply)["content"]

        with ThreadPoolExecutor(len(CAPITALS)) as pool:
            answers = list(pool.map(ask, CAPITALS))
        for answer, capital in zip(answers, CAPITALS.values(), strict=True):
            self.assertRegex(answer, rf"^ {capital}\b")
        with client.open(f"{address}/metrics") as reply:
            busy = re.search(r"(?m)^llamacpp:n_busy_slots_per_decode (\S+)", reply.read().decode())
        self.assertGreater(float(busy[1]), 1.5, "the requests did not share batches")
        self.server.terminate()
        self.assertEqual(self.server.wait(), 0, self.text()[-4000:])
        self.assert_ran_on_devices(self.text())


if __name__ == "__main__":
    unittest.main()
