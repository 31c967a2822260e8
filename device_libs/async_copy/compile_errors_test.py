"""A tile that cannot be copied fails to compile, and the compiler says why."""

import unittest

from compilers import compile_for

DIRECT = ".invocations = 64, .form = CopyForm::kDirect"


def tile(shape, options=".invocations = 64", element="uint16_t"):
    return f"Tile<{element}, Dims{{{shape}}}, {{{options}}}>"


def complaints(target, tile_type, use=""):
    source = f"""
        #include <halyard/async_copy.h>
        using namespace halyard::kernel;
        using T = {tile_type};
        HALYARD_KERNEL(k, T::Source source) {{
          HALYARD_SHARED T tile;
          tile.StartCopy(source);
          {use}
        }}"""
    result = compile_for(target, source, "-fsyntax-only")
    return result.stderr.decode() if result.returncode != 0 else None


class CompileErrorsTest(unittest.TestCase):
    def expect(self, complaint, *mentions):
        self.assertIsNotNone(complaint, "it compiled")
        for mention in mentions:
            self.assertIn(mention, complaint)
        self.assertEqual(complaint.count("error:"), 1, complaint)

    def test_shape_that_does_not_divide_names_the_dimension_and_each_size(self):
        for target in ("gfx90a", "sm_80", "host"):
            with self.subTest(target):
                self.expect(
                    complaints(target, tile("3, 12")),
                    "a tile of 3x12 2-byte elements over 64 invocations",
                    "with 16-byte transfers, dimension 1 has 12 left",
                    "with 2-byte transfers, dimension 1 has 12 left",
                )

    def test_partial_subgroup_depends_on_the_target(self):
        three_warps = tile("6, 64", ".invocations = 96")
        self.assertIsNone(complaints("sm_80", three_warps))
        self.expect(complaints("gfx90a", three_warps), "subgroups of 64", "partial subgroup of 32")

    def test_destination_must_be_contiguous(self):
        padded = tile("16, 32", ".invocations = 64, .row_padding = 8")
        self.expect(complaints("gfx942", padded), "not contiguous", "after dimension 1")

    def test_swizzle_must_not_be_narrower_than_a_transfer(self):
        options = ".invocations = 64, .swizzle_bytes = 2"
        for refused in (
            tile("16, 64", options, "float"),
            tile("16, 64", options + ", .form = CopyForm::kDirect"),
        ):
            self.expect(
                complaints("gfx950", refused),
                "with 4-byte transfers, the swizzle of 2 bytes in dimension 1 is narrower",
            )

    def test_direct_form_is_refused_on_a_target_without_it(self):
        for target in ("gfx1100", "gfx1200", "sm_75", "host"):
            with self.subTest(target):
                self.expect(complaints(target, tile("16, 64", DIRECT)), "has no direct copy")

    def test_direct_form_is_refused_for_a_shape_that_only_ordinary_loads_take(self):
        self.assertIsNone(complaints("gfx950", tile("1, 64")))
        self.expect(
            complaints("gfx950", tile("1, 64", DIRECT)),
            "CopyForm::kDirect: cannot spread",
            "with 16-byte transfers, dimension 0",
            "with 4-byte transfers, dimension 0",
        )

    def test_stages_in_flight_need_their_tiles(self):
        self.expect(complaints("sm_80", tile("16, 64"), "WaitForCopies<1>();"), "name the tiles")

    def test_vector_must_not_straddle_the_swizzle(self):
        swizzled = tile("16, 64", ".invocations = 64, .swizzle_bytes = 4")
        self.expect(complaints("sm_80", swizzled, "tile.Read<uint64_t>(0, 0);"), "must divide")

    def test_glsl_names_what_is_wrong_with_a_swizzle(self):
        for swizzle, mention in (
            (2, "narrower_than_an_element"),
            (12, "not_a_power_of_two"),
            (32, "last_dimension_is_not_an_even_number"),
        ):
            source = f"""#version 460
                #include <halyard/async_copy.glsl>
                HALYARD_TILES(t, 1, float, FloatPtr, 4, uvec2(8, 24), HALYARD_SWIZZLE({swizzle}));
                void main() {{}}"""
            self.expect(compile_for("glsl", source).stderr.decode(), mention)


if __name__ == "__main__":
    unittest.main()
