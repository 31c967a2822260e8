"""Which kernels the compile driver records as awaiting earlier work on every path."""

import unittest

from halyard_compiler import forms, overlap

WAIT = f"// begin inline asm\n{forms.AWAIT_MARK}\n// end inline asm\n"


def is_recorded(body):
    module = (
        f".visible .entry k(\n.param .u64 p\n)\n.reqntid 32\n{{\n.reg .b32 %r<2>;\n{body}\n}}\n"
    )
    return overlap.record(module.encode()).decode() == f"{module}{overlap.RECORD}k\n"


class OverlapTest(unittest.TestCase):
    def test_reads_and_private_writes_may_come_first(self):
        for early in (
            "",
            "ld.global.b32 %r1, [%rd1];",
            "st.shared.b32 [%r1], 1; st.local.v2.b32 [%rd1], {%r1, %r1};",
            "atom.shared.add.u32 %r1, [%r1], 1;",
            "$L1:\n@%p1 bra $L1;",
            "@%p1 bra $L1;\ntrap;\n$L1:",
            f"@!%p1 bra $L1;\n{WAIT}ret;\n$L1: // exit",
        ):
            with self.subTest(early):
                self.assertTrue(is_recorded(f"{early}\n{WAIT}st.global.b32 [%rd1], 1;\nret;"))

    def test_no_path_may_write_or_end_without_the_wait(self):
        for early in (
            "st.global.b32 [%rd1], 1;",
            "@%p1 st.b32 [%rd1], 1;",
            "{ .reg .b16 %n; cvt.u8.u32 %n, %r1;\n\tst.global.b8 [%rd1], %n; }",
            "atom.relaxed.gpu.global.add.u32 %r1, [%rd1], 1;",
            "red.add.u32 [%rd1], 1;",
            "@%p1 exit;",
            "@%p1 bra $END;",
            "bra.uni $END;",
            "call.uni (r),\nf,\n(a);",
        ):
            with self.subTest(early):
                self.assertFalse(is_recorded(f"{early}\n{WAIT}$END:\nret;"))
        self.assertFalse(is_recorded("trap;"))

    def test_restrict_is_dropped_only_from_a_module_that_waits(self):
        module = "declare void @k(ptr noalias noundef %x)\n"
        self.assertIn("noalias", forms.prepare_for_gpu(module))
        self.assertNotIn("noalias", forms.prepare_for_gpu(f"{module}; {forms.AWAIT_MARK}\n"))
