"""The `halyard` command's words and files, which no driver changes, against real NumPy."""

import io
import os
import resource
import stat
import subprocess
import unittest
from pathlib import Path

import numpy as np
from command_fixture import BUNDLE, TOOL, CommandTest, run
from numpy.testing import assert_array_equal

TYPES = {"bool": "?", "bf16": "u2"}
TYPES |= {f"f{bits}": f"f{bits // 8}" for bits in (16, 32, 64)}
TYPES |= {f"{kind}{bits}": f"{kind}{bits // 8}" for kind in "iu" for bits in (8, 16, 32, 64)}


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def copy(source, destination, size_bytes=0):
    return run("copy_bytes", "--", source, destination, f"u32:{size_bytes}")


class UsageTest(CommandTest):
    def test_each_help_has_examples(self):
        for command in ([], ["devices"], ["inspect"], ["run"]):
            self.assertIn(b"Examples:\n  halyard ", self.succeed(*command, "--help"))

    def test_wrong_usage_is_status_2(self):
        cases = [
            ("subcommand", []),
            ("launch", ["launch"]),
            ("--jsno", ["devices", "--jsno"]),
            ("FILE", ["inspect"]),
            ("--device", ["run", BUNDLE, "--kernel", "echo", "--workgroups", "1"]),
            ("at most three", run("echo", workgroups="1,1,1,1")),
            ("'-1' is not a count", run("echo", "--shared-memory=-1")),
            ("NAME=A.npy", run("echo", "--set-global", "calls")),
            ("u8:256: 256 is outside 0 to 255", run("echo", "--", "u8:256")),
            ("'float' is not a type; .* f32", run("echo", "--", "float:1")),
            ("out:b.npy: expected a path and a type", run("echo", "--", "out:b.npy")),
        ]
        for cause, words in cases:
            with self.subTest(words):
                self.refuse(cause, *words, status=2)

    def test_an_unknown_driver_is_a_failure_that_lists_the_known_ones(self):
        words = ["run", BUNDLE, "--device", "tpu", "--kernel", "echo", "--workgroups", "1"]
        self.refuse("tpu.*cpu", *words)

    def test_inspect_names_a_file_that_it_cannot_use(self):
        Path("cut.halyard").write_bytes(Path(BUNDLE).read_bytes()[:100])
        self.refuse("cut.halyard: ", "inspect", "cut.halyard")
        self.refuse("Is a directory", "inspect", ".")
        self.refuse("it is a device", "inspect", os.devnull)
        self.refuse(r"two\\x0alines: No such file", "inspect", "two\nlines")

    def test_an_executable_over_the_limit_is_refused_unread(self):
        with Path("huge").open("wb") as file:
            file.truncate(1 << 40)
        result = subprocess.run([TOOL, "inspect", "huge"], capture_output=True, timeout=60)
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"huge: it is over the limit of 2147483648 bytes", result.stderr)

    def test_a_full_standard_output_is_a_failure(self):
        with Path("/dev/full").open("wb") as full:
            result = subprocess.run([TOOL, "inspect", BUNDLE], stdout=full, stderr=subprocess.PIPE)
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"No space left", result.stderr)

    def test_scalars_have_the_bits_that_numpy_gives_them(self):
        cases = [
            ("echo_floats", {"i8": -3, "f16": 0.1, "f32": -2.5e-3, "f64": 1 / 3}),
            ("echo", {"bool": 1, "i16": -300, "i32": -1, "i64": -(2**63)}),
            ("echo", {"u8": 255, "u16": 65535, "u32": 2**32 - 1, "u64": 2**64 - 1}),
        ]
        for kernel, values in cases:
            words = [f"{name}:{value}" for name, value in values.items()]
            self.succeed(*run(kernel, "--", "out:b.npy:4xu64", *words))
            scalars = [np.array(value, TYPES[name]) for name, value in values.items()]
            expected = [int.from_bytes(scalar.tobytes(), "little") for scalar in scalars]
            self.assertEqual(np.load("b.npy").tolist(), expected)


class NpyTest(CommandTest):
    def check(self, array, version=None):
        """A kernel sees the array little-endian in C order, and inout gives it back as it was."""
        Path("a.npy").write_bytes(saved(array, version))
        size = array.nbytes
        self.succeed(*copy("inout:a.npy:same.npy", f"out:seen.npy:{size}xu8", size))
        assert_array_equal(np.load("same.npy"), array, strict=True)
        plain = array.dtype.newbyteorder("<")
        assert_array_equal(np.load("seen.npy").view(plain), array.astype(plain).ravel())

    def test_every_plain_type_is_read_in_both_byte_orders(self):
        for code in [*sorted(set(TYPES.values())), "c8", "c16", "g", "S3", "U3", "m8[ms]", "M8[D]"]:
            for order in "<>":
                with self.subTest(order + code):
                    self.check(np.arange(6).reshape(2, 3).astype(order + code))
        self.check(np.array([1 + 2j, 3 - 4j], ">c8"))

    def test_every_shape_is_read_in_both_memory_orders(self):
        for shape in [(), (0,), (3, 0, 2), (1,), (5, 3), (2, 3, 1, 4)]:
            array = np.arange(np.prod(shape), dtype=">f4").reshape(shape)
            for order in "CF":
                with self.subTest(shape=shape, order=order):
                    self.check(array.copy(order))

    def test_every_version_is_read(self):
        for major in (1, 2, 3):
            self.check(np.arange(5.0), (major, 0))

    def test_structured_types_are_read(self):
        inner = [("x", ">f4"), ("flag", "u1")]
        fields = [(("title", 'it\'s "a"'), ">i2"), ("é", inner, (2,)), ("m", "<f8", (2, 2))]
        for align in (False, True):
            self.check(np.arange(6).astype(np.dtype(fields, align=align)).reshape(2, 3).T)
        self.check(np.arange(3).astype([("重み", ">f2")]), (3, 0))

    def test_an_output_is_the_file_that_numpy_would_write(self):
        for name, code in TYPES.items():
            self.succeed(*copy("null", f"out:b.npy:2x3x{name}"))
            self.assertEqual(Path("b.npy").read_bytes(), saved(np.zeros((2, 3), code)), name)

    def test_other_files_are_refused_by_name(self):
        good = saved(np.arange(4))
        archive = io.BytesIO()
        np.savez(archive, a=np.arange(4))
        cases = [
            ("Python objects", saved(np.array([{}, 1], object))),
            ("Python objects", saved(np.zeros(2, [("a", "i4"), ("b", "O")]))),
            (".npz archive", archive.getvalue()),
            ("cut off", good[:-1]),
            ("cut off", good[:40]),
            ("must hold just one", good + good),
            ("empty", b""),
            ("not a .npy file", b"1,2,3\n"),
        ]
        for cause, contents in cases:
            with self.subTest(cause):
                Path("a.npy").write_bytes(contents)
                self.refuse(f"a.npy: .*{cause}", *copy("in:a.npy", "out:b.npy:4xu8"))


class OutputTest(CommandTest):
    def test_paths_may_hold_colons_spaces_commas_and_brackets(self):
        np.save("12:30 [ä, b].npy", np.arange(3))
        self.succeed(*copy("inout:12:30 [ä, b].npy:12:31 b.npy", "out:12:32 c:3xi64", 24))
        assert_array_equal(np.load("12:31 b.npy"), [0, 1, 2])
        assert_array_equal(np.load("12:32 c"), [0, 1, 2])

    def test_pipes_are_read_and_written(self):
        file = saved(np.arange(3))
        output = self.succeed(*copy("inout:/dev/fd/0:/dev/fd/1", "null"), input=file)
        self.assertEqual(output, file)

    def test_a_replaced_file_keeps_its_permissions_and_links(self):
        Path("old.npy").touch(0o600)
        Path("link.npy").symlink_to("old.npy")
        Path("dangling.npy").symlink_to("new.npy")
        self.succeed(*copy("out:link.npy:1xu8", "out:dangling.npy:2xu8"), umask=0o027)
        for name, size, mode in [("old.npy", 1, 0o600), ("new.npy", 2, 0o640)]:
            self.assertEqual(np.load(name).size, size)
            self.assertEqual(stat.S_IMODE(Path(name).stat().st_mode), mode)
        self.assertTrue(Path("link.npy").is_symlink())

    def test_an_unwritable_path_is_found_before_the_run(self):
        Path("folder").mkdir()
        Path("file").touch()
        cases = [
            ("No such file", "missing/b.npy"),
            ("Is a directory", "folder"),
            ("Is a directory", "new/"),
            ("Not a directory", "file/b.npy"),
            ("too long", "n" * 300),
            ("two outputs", "folder/../a.npy"),
        ]
        for cause, path in cases:
            with self.subTest(path):
                # An argument is missing, which would be the error if the dispatch came first.
                self.refuse(cause, *run("copy_bytes", "--", "out:a.npy:u8", f"out:{path}:u8"))

    @unittest.skipIf(os.geteuid() == 0, "root may write anything")
    def test_a_read_only_file_is_not_replaced(self):
        Path("b.npy").touch(0o444)
        self.refuse("b.npy: Permission denied", *copy("null", "out:b.npy:u8"))

    def test_no_output_changes_when_a_later_one_does_not_fit(self):
        def limit_files_to_4_mb():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4_000_000, 4_000_000))

        Path("a.npy").write_text("an earlier result")
        self.refuse("No space left", *copy("out:a.npy:u8", "out:/dev/full:u8"))
        words = copy("out:a.npy:u8", "out:b.npy:5000000xu8")
        self.refuse("b.npy: File too large", *words, preexec_fn=limit_files_to_4_mb)
