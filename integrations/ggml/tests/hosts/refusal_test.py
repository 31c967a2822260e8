"""A host that cannot use the backend says why, and goes on without it."""

import os
import re
import unittest

from harness import BACKEND, MODULES, HostTest, device_flags, run


def release_of(backend):
    return re.search(r"-([\d.]+)\.so$", backend)[1]


class RefusalTest(HostTest):
    def assert_refused(self, *causes, **options):
        result = self.succeed("llama-bench", "--list-devices", **options)
        self.assertIn("Available devices", result.stdout)
        self.assertNotIn("HALYARD0", result.stdout)
        messages = "\n".join(re.findall(r"(?i).*halyard:.*", result.stderr))
        for cause in causes:
            self.assertIn(cause, messages, result.stderr)
        self.assertEqual(run("llama-bench", *device_flags(), **options).returncode, 1)

    def test_the_host_that_it_was_built_for_lists_the_device(self):
        self.assertIn("HALYARD0: ", self.succeed("llama-bench", "--list-devices").stdout)

    def test_a_host_that_reports_another_release_is_refused(self):
        preload = MODULES / "libggml_other_release.so"
        self.assert_refused("0.1.2", release_of(BACKEND), LD_PRELOAD=preload)

    @unittest.skipUnless("HALYARD_GGML_OTHER_BACKEND" in os.environ, "there is only one host")
    def test_the_backend_for_another_host_refuses_this_one(self):
        other = os.environ["HALYARD_GGML_OTHER_BACKEND"]
        self.assert_refused(release_of(BACKEND), release_of(other), GGML_BACKEND_PATH=other)

    def test_a_wrong_uri_is_named(self):
        self.assert_refused("abacus", uris=["abacus://0"])


if __name__ == "__main__":
    unittest.main()
