"""Compares libhalyard.so and its header with abi.txt, and calls every function with zeros.

usage: abi_test.py CLANG LIBRARY [--update]
"""

import ctypes
import json
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
LIST = HERE.parent / "abi.txt"
CLANG, LIBRARY = sys.argv[1:3]
C99 = [CLANG, "-xc", "-std=c99", "-pedantic-errors", "-Wall", "-Werror", f"-I{HERE.parent}/include"]
HEADER = "#include <halyard/c_api.h>\n"


def output(*command, text=None):
    return subprocess.run(command, input=text, check=True, stdout=subprocess.PIPE, text=True).stdout


def declarations(kind):
    tree = json.loads(output(*C99, "-fsyntax-only", "-Xclang", "-ast-dump=json", "-", text=HEADER))
    return [node for node in tree["inner"] if node["kind"] == kind and not node.get("isImplicit")]


def children(node, kind):
    return [child for child in node.get("inner", []) if child["kind"] == kind]


def functions():
    return [node for node in declarations("FunctionDecl") if node.get("storageClass") != "static"]


def describe():
    """A line for each function, type, constant and member, with the figures of the compiler."""
    lines = [f"function {node['name']}: {node['type']['qualType']}" for node in functions()]
    for node in declarations("TypedefDecl"):
        if node["name"].startswith("halyard_") and "struct" not in node["type"]["qualType"].split():
            lines.append(f"type {node['name']}: {node['type']['qualType']}")
    figures = []
    for node in declarations("EnumDecl"):
        names = [constant["name"] for constant in children(node, "EnumConstantDecl")]
        figures += [(f"constant {name} =", name) for name in names]
    for node in declarations("RecordDecl"):
        name = node.get("name", "")
        if not name.startswith("halyard_") or not node.get("completeDefinition"):
            continue
        figures.append((f"struct {name} of", f"sizeof({name})"))
        for field in children(node, "FieldDecl"):
            label = f"  {field['name']}: {field['type']['qualType']} at"
            figures.append((label, f"offsetof({name}, {field['name']})"))
    prints = "".join(f'printf("{label} %d\\n", (int){value});' for label, value in figures)
    program = f"{HEADER}#include <stdio.h>\nint main(void) {{{prints}}}\n"
    with tempfile.TemporaryDirectory() as folder:
        output(*C99, "-o", f"{folder}/figures", "-", text=program)
        return "\n".join(sorted(lines)) + "\n" + output(f"{folder}/figures")


class AbiTest(unittest.TestCase):
    maxDiff = None

    def test_header_is_as_listed(self):
        self.assertMultiLineEqual(LIST.read_text(), describe())

    def test_library_exports_the_declared_functions_and_nothing_else(self):
        symbols = output("nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY)
        declared = {f"{node['name']}@@HALYARD_1" for node in functions()}
        self.assertEqual(set(symbols.split()) - {"HALYARD_1"}, declared)

    def test_library_links_no_vendor_library(self):
        needed = re.findall(r"NEEDED.*\[(.*)\]", output("readelf", "--dynamic", LIBRARY))
        self.assertIn("libc.so.6", needed)
        self.assertEqual([name for name in needed if re.search("cuda|hip|hsa|vulkan", name)], [])

    def test_every_function_survives_zeros_and_those_with_errors_name_the_null(self):
        library = ctypes.CDLL(LIBRARY)
        library.halyard_error_message.restype = ctypes.c_char_p
        sizes = dict(re.findall(r"^struct (\w+) of (\d+)$", LIST.read_text(), re.MULTILINE))

        def c_type(name):
            if name not in sizes:
                return ctypes.c_void_p
            words = [("words", ctypes.c_uint64 * (int(sizes[name]) // 8))]
            return type(name, (ctypes.Structure,), {"_fields_": words})

        for node in functions():
            result = node["type"]["qualType"].split("(")[0].strip()
            function = library[node["name"]]
            function.restype = c_type(result)
            zeros = [c_type(each["type"]["qualType"])() for each in children(node, "ParmVarDecl")]
            error = function(*zeros)
            allowed = node["name"] in (
                "halyard_error_create",
                "halyard_finish_all",
                "halyard_wait_all",
            )
            if result == "halyard_error *" and not allowed:
                with self.subTest(node["name"]):
                    message = library.halyard_error_message(ctypes.c_void_p(error))
                    self.assertRegex(message, rb"^\w+ is null$")


if __name__ == "__main__":
    if "--update" in sys.argv:
        LIST.write_text(describe())
    unittest.main(argv=sys.argv[:1])
