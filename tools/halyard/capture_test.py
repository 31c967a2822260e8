"""Captures as files: cut off, damaged, absurd and on a full disk; and the suite's own cases."""

import os
import random
import resource
import signal
import struct
import subprocess
import zlib
from pathlib import Path

import numpy
from command_fixture import TESTDATA, TOOL, CommandTest, run

HEADER_BYTES = 20
# Entries, as MessagePack.
BEGIN = b"\x92\x00\x91\xc4\x07cpu://0"
END = b"\x91\x01"


def replay(path="run.hcap", *words):
    return ["replay", path, "--device", "cpu", *words]


def capturing(path="run.hcap"):
    return {**os.environ, "HALYARD_CAPTURE": path}


def frame(contents, declared_bytes=None):
    """A Zstandard frame of one raw block."""
    header = struct.pack("<IBQ", 0xFD2FB528, 0xE0, declared_bytes or len(contents))
    return header + (len(contents) << 3 | 1).to_bytes(3, "little") + contents


def write_capture(only_frame, version=1, frame_bytes=None):
    """Follows the manual, not the library."""
    size = frame_bytes or len(only_frame)
    header = struct.pack("<II8sI", 0x184D2A50, 12, b"HALYCAPT", version)
    record = struct.pack("<IIII", 0x184D2A51, 8, size, zlib.crc32(struct.pack("<QQ", 0, size)))
    Path("run.hcap").write_bytes(header + record + only_frame)


def record_ends(data):
    ends = [HEADER_BYTES]
    while ends[-1] < len(data):
        ends.append(ends[-1] + 16 + struct.unpack_from("<I", data, ends[-1] + 8)[0])
    return ends


class CaptureFileTest(CommandTest):
    ADD = run("add_words", "--", "null", "out:sums.npy:4xu32", "u32:4")

    def capture(self):
        self.succeed(*self.ADD, env=capturing())
        return Path("run.hcap").read_bytes()

    def test_a_cut_capture_replays_its_whole_records_and_says_so(self):
        data = self.capture()
        ends = record_ends(data)
        self.assertRegex(self.succeed(*replay("run.hcap", "--verify")), rb"\AReplayed.* 16 bytes")
        for end in ends[:-1]:
            for extra_bytes in (0, 7, 20):
                Path("cut.hcap").write_bytes(data[: end + extra_bytes])
                output = self.succeed(*replay("cut.hcap", "--verify"))
                self.assertRegex(output, rb"cut off.* at byte %d\." % end)
        self.assertIn(b"16 bytes of results match", output)

    def test_damage_anywhere_is_refused(self):
        data = self.capture()
        ends = record_ends(data)
        places = [end + offset for end in ends[:-1] for offset in (0, 8, 11, 12, 16)]
        places += [end - 1 for end in ends[1:]]
        places += random.Random(1).sample(range(ends[1] + 32, ends[2]), 5)
        for place in places:
            damaged = bytearray(data)
            damaged[place] ^= 0xFF
            Path("bad.hcap").write_bytes(damaged)
            self.refuse(r"bad.hcap: the record at byte \d+ is damaged", *replay("bad.hcap"))
        Path("bad.hcap").write_bytes(data[: ends[1]] + data[ends[2] :])
        self.refuse("is damaged", *replay("bad.hcap"))

    def test_what_is_no_capture_of_this_release_is_refused(self):
        write_capture(frame(BEGIN + END))
        self.assertRegex(self.succeed(*replay()), rb"\AReplayed 0 operations")
        write_capture(frame(BEGIN + b"\x91\x7f" + END), version=3)
        self.refuse("of version 3, and this release reads up to version 2; .* newer", *replay())
        for contents in (b"", b"[{}]" * 10):
            Path("run.hcap").write_bytes(contents)
            self.refuse("not a Halyard capture", *replay())
        self.refuse("missing: cannot open it: No such file", *replay("missing"))
        self.refuse("cannot come from a pipe", *replay("/dev/stdin"), input=b"")

    def test_absurd_sizes_are_refused(self):
        write_capture(frame(BEGIN), frame_bytes=2**31)
        self.refuse("a frame of 2147483648 bytes, over the limit", *replay())
        write_capture(frame(BEGIN, declared_bytes=2**50))
        self.refuse(f"contents of {2**50} bytes, over the limit", *replay())
        buffer = b"\x94\x06\x94\x01\xcf" + (2**60).to_bytes(8, "big") + b"\xc2\xc4\x00\x00\x00"
        for entry, cause in (
            (buffer, f"a buffer of {2**60} bytes, over the limit"),
            (b"\xdd\xff\xff\xff\xff", "an entry cannot be read"),
            (b"\xc6\xff\xff\xff\xff", "an entry cannot be read"),
            (b"\x91" * 100, "an entry cannot be read"),
            (b"\x91\x7f", "no known form"),
            (b"\x95\x06\x92\x01\x02\x00\x00\xcf" + 8 * b"\xff", "past the end of the address"),
            (BEGIN, "begins twice"),
            (b"\x92\x11\x92\x05\x01", "misuses the id 5"),
            (b"\x93\x05\x05\xc4\x00\x92\x11\x92\x05\x01", "waits for what nothing signals"),
        ):
            write_capture(frame(BEGIN + entry + END))
            self.refuse(cause, *replay())

    def test_a_replay_that_cannot_go_on_says_so(self):
        queue = b"\x94\x04\x01\x00\xc4\x00"
        semaphores = b"\x93\x05\x02\xc4\x04gate\x93\x05\x03\xc4\x00"
        held_signal = b"\x96\x0e\x00\x01\x91\x05\x91\x92\x02\x01\x91\x92\x03\x01"
        wait = b"\x92\x11\x92\x03\x01"
        write_capture(frame(BEGIN + queue + semaphores + held_signal + wait + END))
        self.refuse('cannot go on.*"gate".*no submitted work signals', *replay())

    def test_a_full_disk_fails_the_run_and_leaves_a_capture_that_replays(self):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 19, 1 << 19))

        numpy.save("noise.npy", numpy.random.default_rng(1).integers(256, size=1 << 20, dtype="u1"))
        words = run("add_words", "--", "in:noise.npy", "out:sums.npy:4xu32", "u32:4")
        result = subprocess.run(
            [TOOL, *words], capture_output=True, env=capturing(), preexec_fn=limit_files
        )
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, rb"\Ahalyard: .*the capture has stopped: .*run.hcap.*\n\Z")
        self.assertIn(b"cut off", self.succeed(*replay()))

    def test_a_replay_never_captures_over_its_own_input(self):
        data = self.capture()
        self.succeed(*replay(), env=capturing())
        self.assertEqual(Path("run.hcap").read_bytes(), data)

    def test_a_replay_whose_kernel_never_ends_is_ended(self):
        flags = ["-std=c++20", "-shared", "-fPIC", "-I", os.environ["HALYARD_KERNEL_INCLUDE"]]
        compiler = os.environ["HALYARD_CXX"]
        subprocess.run([compiler, *flags, TESTDATA / "await_file.cc", "-o", "a.so"], check=True)
        Path("go").touch()
        self.succeed(*run("await_file", file="a.so"), env=capturing())
        Path("go").unlink()
        self.refuse("has not ended in 1s.*--timeout", *replay("run.hcap", "--timeout", "1"))

    def test_several_cards_need_as_many(self):
        write_capture(frame(b"\x92\x00\x92" + 2 * BEGIN[3:] + END))
        self.refuse("captured on 2 physical devices.*cpu://0,0", *replay())
        write_capture(frame(b"\x92\x00\xdc\x00\x41" + 65 * BEGIN[3:] + END))
        self.refuse("names over 64 devices", *replay())

    def test_wrong_usage_is_refused(self):
        self.refuse("requires --verify", *replay("x", "--tolerance", "1"), status=2)
        self.refuse("from 0 up", *replay("x", "--verify", "--tolerance", "nan"), status=2)
        self.refuse("f16, bf16", *replay("x", "--verify", "--tolerance-type", "u8"), status=2)
        self.refuse("--repeat", *replay("x", "--repeat", "0"), status=2)

    def test_a_trace_of_a_replay_names_its_kernel(self):
        self.capture()
        self.succeed(*replay(), env={**os.environ, "HALYARD_TRACE": "run.json"})
        self.assertIn(b"add_words", self.succeed("trace", "run.json"))


class SuiteTest(CommandTest):
    """The conformance suite passes under capture, and what it did verifies."""

    def check(self, case, *flags):
        words = [os.environ["HALYARD_CTS"], "--device", "cpu://0,0", f"--gtest_filter={case}"]
        result = subprocess.run([*words, *flags], capture_output=True, timeout=300, env=capturing())
        self.assertIn(b"[  PASSED  ] 1 test.", result.stdout)
        # The suite opens the device once before the case does.
        output = self.succeed("replay", "run.2.hcap", "--device", "cpu://0,0", "--verify")
        self.assertIn(b"bytes of results match", output)

    def test_random_programs_with_faults(self):
        for seed in (1, 2):
            self.check("ModelTest.RandomFaults*", f"--gtest_random_seed={seed}")

    def test_random_programs_from_eight_threads(self):
        self.check("StressTest.*", "--stress=3000")

    def test_two_cards_with_wait_before_signal(self):
        self.check("MultiTest.WorkPassesBackAndForth*/WithoutPeerAccess")
