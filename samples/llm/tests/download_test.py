"""Downloads by halyard-llm, from a stand-in for the hub on the loopback interface."""

import contextlib
import json
import os
import pty
import subprocess
import threading
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import ModelTest, command, generate, run

NAME = "owner/tiny"
WEIGHTS = "model.safetensors"


def names_in(folder):
    return [path.name for path in folder.iterdir()]


class Hub(ThreadingHTTPServer):
    """Serves a folder as `NAME`. `faults` maps a file to an HTTP status, "cut" or "stall"."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder = folder
        self.faults = {}
        self.redirect = None
        self.lists_files = True
        self.requests = []
        self.stalled = threading.Event()
        self.resume = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.resume.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        name = self.path.removeprefix(f"/{NAME}/resolve/main/")
        hub.requests.append((name, self.headers["Authorization"]))
        fault = hub.faults.get(name, None if name in names_in(hub.folder) else 404)
        if hub.lists_files and self.path == f"/api/models/{NAME}":
            files = [{"rfilename": file} for file in names_in(hub.folder)]
            self.send_file(json.dumps({"siblings": files}).encode(), None)
        elif isinstance(fault, int):
            self.send_error(fault)
        elif hub.redirect:
            self.send_response(302)
            self.send_header("Location", hub.redirect + self.path)
            self.end_headers()
        else:
            self.send_file((hub.folder / name).read_bytes(), fault)

    def send_file(self, content, fault):
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:100])
        if fault == "stall":
            self.server.stalled.set()
            self.server.resume.wait()
        if fault != "cut":
            with contextlib.suppress(ConnectionError):
                self.wfile.write(content[100:])

    def log_message(self, *_):
        pass


class DownloadTest(ModelTest):
    def setUp(self):
        super().setUp()
        self.hub = self.start_hub()
        self.cache = self.scratch / "cache/halyard/models"
        self.by_name = self.flags(model=NAME)
        self.env = {
            **os.environ,
            "HF_ENDPOINT": self.hub.url + "/",
            "HF_TOKEN": "",
            "XDG_CACHE_HOME": str(self.scratch / "cache"),
            "no_proxy": "*",
        }

    def start_hub(self):
        hub = Hub(self.model)
        self.addCleanup(hub.stop)
        return hub

    def start(self, stderr=subprocess.DEVNULL):
        arguments = command(*self.by_name, "--prompt", "Ahoy")
        return subprocess.Popen(arguments, env=self.env, stdout=subprocess.DEVNULL, stderr=stderr)

    def assert_works(self):
        expected = generate(*self.flags(model=self.hub.folder))["tokens"]
        self.assertEqual(generate(*self.by_name, env=self.env)["tokens"], expected)
        self.assertCountEqual(names_in(self.cache), [".lock", "owner--tiny"])

    def assert_fails_cleanly(self, *causes):
        self.assert_refused(run(*self.by_name, env=self.env), *causes)
        self.assertEqual(names_in(self.cache), [".lock"])

    def test_a_model_is_downloaded_once(self):
        self.assert_works()
        self.hub.requests.clear()
        self.assert_works()
        self.assertEqual(self.hub.requests, [])

    def test_shards_are_downloaded(self):
        self.hub.folder = self.make_model("sharded", "--shards", "3")
        self.assert_works()

    def test_the_cache_is_under_home_by_default(self):
        self.env.update(XDG_CACHE_HOME="", HOME=str(self.scratch))
        self.cache = self.scratch / ".cache/halyard/models"
        self.assert_works()

    def test_the_token_goes_to_the_hub_and_not_where_it_redirects(self):
        storage = self.start_hub()
        self.hub.redirect = storage.url
        self.env["HF_TOKEN"] = "made-up"
        self.assert_works()
        self.assertEqual({token for _, token in self.hub.requests}, {"Bearer made-up"})
        self.assertEqual({token for _, token in storage.requests}, {None})

    def test_a_terminal_gets_a_progress_bar(self):
        self.hub.folder = self.make_model("large", "--vocabulary-size", "6000")
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.assertEqual(self.start(stderr=terminal).wait(), 0)
        self.assertIn(b"##] 100% of 1 MB", os.read(screen, 1 << 16))

    def test_a_failed_download_leaves_nothing_and_can_be_tried_again(self):
        for file, fault, cause in [
            ("config.json", 404, "no such folder or public model"),
            ("config.json", 401, "HF_TOKEN"),
            ("tokenizer_config.json", 500, "500"),
            (WEIGHTS, 404, f"{WEIGHTS}: "),
            (WEIGHTS, "cut", f"cannot download {self.hub.url}/{NAME}/resolve/main/{WEIGHTS}"),
        ]:
            with self.subTest(file=file, fault=fault):
                self.hub.faults = {file: fault}
                self.assert_fails_cleanly(cause)
        self.hub.faults = {}
        self.assert_works()

    def test_damaged_weights_are_not_kept(self):
        (self.model / WEIGHTS).write_text("<html>Please sign in</html>")
        self.assert_fails_cleanly("no safetensors file")

    def test_an_unsupported_model_is_refused_before_its_weights(self):
        (self.model / "config.json").write_text('{"model_type": "gpt2"}')
        self.assert_fails_cleanly("gpt2")
        self.assertEqual(self.hub.requests, [("config.json", None)])

    def test_a_repository_in_another_format_is_refused_by_the_formats_name(self):
        (self.model / WEIGHTS).rename(self.model / "pytorch_model.bin")
        self.assert_fails_cleanly("pytorch_model.bin", "PyTorch format, which is unsupported")
        self.hub.folder = self.scratch / "quantized"
        self.hub.folder.mkdir()
        (self.hub.folder / "tiny-Q4_K_M.gguf").touch()
        self.assert_fails_cleanly("tiny-Q4_K_M.gguf", "GGUF format, which is unsupported")

    def test_a_hub_that_lists_no_files_still_names_what_is_missing(self):
        self.hub.lists_files = False
        (self.model / WEIGHTS).unlink()
        self.assert_fails_cleanly(f"{WEIGHTS}: ")

    def test_a_name_that_says_gguf_is_refused_as_such(self):
        for name in ["owner/Tiny-GGUF", "owner/Tiny-GGUF:Q4_K_M", "owner/tiny/tiny.Q8_0.gguf"]:
            with self.subTest(name):
                result = run(*self.flags(model=name), env=self.env)
                self.assert_refused(result, "GGUF format, which is unsupported")

    def test_a_shard_cannot_leave_the_folder(self):
        (self.model / WEIGHTS).unlink()
        index = {"weight_map": {"a": "../a.safetensors"}}
        (self.model / f"{WEIGHTS}.index.json").write_text(json.dumps(index))
        self.assert_fails_cleanly("in the same folder")

    def test_a_silent_hub_times_out(self):
        # It keeps its port, but accepts nothing.
        self.hub.shutdown()
        self.env["HF_HUB_DOWNLOAD_TIMEOUT"] = "1"
        self.assert_fails_cleanly(f"cannot reach {self.hub.url}")

    def test_a_cache_that_cannot_be_made_is_named(self):
        (self.scratch / "cache").touch()
        self.assert_refused(run(*self.by_name, env=self.env), str(self.cache))

    def test_the_remains_of_a_killed_download_are_cleared(self):
        self.hub.faults = {WEIGHTS: "stall"}
        with self.start() as process:
            self.assertTrue(self.hub.stalled.wait(60))
            process.kill()
        self.assertFalse((self.cache / "owner--tiny").exists())
        self.hub.faults = {}
        self.assert_works()

    def test_two_commands_share_one_download(self):
        self.hub.faults = {WEIGHTS: "stall"}
        with self.start() as first:
            self.assertTrue(self.hub.stalled.wait(60))
            with self.start(stderr=subprocess.PIPE) as second:
                notice = second.stderr.readline()
                self.hub.resume.set()
                self.assertEqual((first.wait(), second.wait()), (0, 0))
        self.assertIn(b"Waiting for another download", notice)
        self.assertEqual(self.hub.requests.count((WEIGHTS, None)), 1)


if __name__ == "__main__":
    unittest.main()
