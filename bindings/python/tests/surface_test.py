"""What people and type checkers see of the package."""

import os
import re
import subprocess
import sys
from pathlib import Path

import halyard
from halyard import _core, _errors, _info

MANUAL = Path(__file__).parents[3] / "docs/python.md"


def test_the_stubs_are_those_of_the_module(tmp_path):
    fresh = tmp_path / "_core.pyi"
    stubgen = [sys.executable, "-m", "nanobind.stubgen", "--quiet", "--module", "halyard._core"]
    subprocess.run([*stubgen, "--output-file", fresh], check=True)
    kept = Path(halyard.__file__).with_name("_core.pyi")
    assert kept.read_text() == fresh.read_text(), "build the target halyard_python_stubs"


def test_the_package_exports_every_class_and_function_with_a_docstring():
    names = {name for name in vars(_core) if not name.startswith("_")} - {"VERSION"}
    for module in _errors, _info:
        classes = (value for value in vars(module).values() if isinstance(value, type))
        names |= {kind.__name__ for kind in classes if kind.__module__ == module.__name__}
    assert names == set(halyard.__all__)
    assert all(getattr(halyard, name).__doc__ for name in names)


def test_the_manuals_first_example_runs_and_type_checks(tmp_path):
    example = re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    (tmp_path / "example.py").write_text(example.replace('"auto"', '"cpu"'))
    (tmp_path / "kernels.halyard").symlink_to(os.environ["HALYARD_KERNELS"])
    output = subprocess.check_output([sys.executable, "example.py"], cwd=tmp_path, text=True)
    assert output == "[1. 3. 5. 7.]\n"

    mistake = "\nqueue.fill(y, 1.5)\n"
    (tmp_path / "example.py").write_text(example + mistake)
    cache = Path(halyard.__file__).parents[1] / ".mypy_cache"
    mypy = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", cache, "example.py"]
    report = subprocess.run(mypy, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    (error,) = re.findall("error: .*", report) or [report]
    assert 'Argument 2 to "fill" of "Queue"' in error


def test_reprs_say_what_an_object_is(device, program):
    buffer = device.allocate(8, memory="host", label="it's")
    described = '<halyard.Buffer "it\'s" of 8 host bytes on cpu://0>'
    assert repr(device).startswith("<halyard.Device cpu://0 '")
    for value, text in [
        (buffer, described),
        (buffer.view(halyard.u8, (2, 4)), f"<halyard.Tensor u8[2, 4] of {described}>"),
        (device.create_queue(label="main"), "<halyard.Queue 'main' on cpu://0>"),
        (halyard.Semaphore(label="done").at(3), "<halyard.Semaphore 'done'>.at(3)"),
        (halyard.read_only(halyard.slot(1, 0, 4)), "halyard.read_only(halyard.slot(1, 0, 4))"),
        (halyard.Indirect(halyard.slot(2)), "halyard.Indirect(halyard.slot(2))"),
        (program, "<halyard.Executable on cpu://0>"),
        (program.find_kernel("mix"), "<halyard.Kernel 'mix'>"),
        (device.record().finish(), "<halyard.CommandBuffer with 0 slots>"),
        (halyard.f16(0.1), "halyard.f16(0.0999755859375)"),
    ]:
        assert repr(value) == text
