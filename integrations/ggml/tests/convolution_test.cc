#include <string_view>

#include "integrations/ggml/tests/op_test.h"

namespace halyard::ggml {
namespace {

class ConvolutionTest : public OpTest {
 protected:
  static constexpr ggml_type kF32 = GGML_TYPE_F32, kF16 = GGML_TYPE_F16;
  static constexpr double kHalves = 1e-6;
};

TEST_F(ConvolutionTest, UnfoldsSignalsImagesAndVolumes) {
  for (const ggml_type type : {kF32, kF16}) {
    Check(ggml_im2col(context, Random(kF16, {3, 5, 4}), Random(type, {70, 5, 2}), 2, 0, 1, 0, 1, 0,
                      /*is_2D=*/false, kF16),
          kExact);
    Check(ggml_im2col(context, Random(kF16, {3, 2, 3, 1}), Random(kF32, {9, 8, 3, 2}), 1, 2, 3, 1,
                      2, 3, /*is_2D=*/true, type),
          kExact);
  }
  Check(ggml_im2col_3d(context, Random(kF32, {2, 3, 2, 2}), Random(kF32, {5, 6, 7, 6}), 2, 1, 2, 3,
                       2, 0, 1, 3, 1, 2, kF32),
        kExact);
}

TEST_F(ConvolutionTest, ConvolvesImagesAndVolumes) {
  for (const ggml_type type : {kF32, kF16}) {
    Check(ggml_conv_2d_direct(context, Random(type, {3, 2, 5, 7}), Random(kF32, {19, 11, 5, 2}), 1,
                              2, 3, 1, 2, 3),
          kHalves);
    Check(ggml_conv_3d_direct(context, Random(type, {2, 3, 2, 6}), Random(kF32, {5, 6, 7, 4}), 1, 2,
                              3, 2, 0, 1, 3, 1, 2, /*n_channels=*/2, /*n_batch=*/2,
                              /*n_channels_out=*/3),
          kHalves);
  }
}

TEST_F(ConvolutionTest, ConvolvesTransposed) {
  Check(ggml_conv_transpose_1d(context, Random(kF32, {5, 3, 4}), Random(kF32, {13, 4}), 3, 0, 1));
  Check(ggml_conv_transpose_2d_p0(context, Random(kF16, {3, 2, 5, 4}), Random(kF32, {6, 7, 4}), 2),
        kHalves);
}

TEST_F(ConvolutionTest, UnfoldsLargeImagesInParts) {
  const std::string_view device =
      ggml_backend_dev_description(ggml_backend_get_device(stream.get()));
  if (device.find("cpu://") == device.npos) GTEST_SKIP() << "a GPU's parts are too large to test";
  // The filters take two dispatches, and so does each part: of the lines, or of one line.
  EXPECT_EQ(Check(ggml_conv_2d_direct(context, Random(kF32, {9, 9, 4, 2}),
                                      Random(kF32, {70, 50, 4, 2}), 1, 1, 4, 4, 1, 1)),
            2 + 2 * 2);
  EXPECT_EQ(Check(ggml_conv_transpose_1d(context, Random(kF32, {16, 2, 64}),
                                         Random(kF32, {300, 64}), 8, 0, 1)),
            2 + 2 * 2);
}

TEST_F(ConvolutionTest, ConvolvesEachChannelInEitherOrder) {
  Check(ggml_conv_2d_dw_direct(context, Random(kF32, {3, 2, 1, 5}), Random(kF32, {19, 11, 5, 2}), 1,
                               2, 3, 1, 2, 3));
  ggml_tensor* filters = ggml_permute(context, Random(kF32, {5, 1, 3, 2}), 3, 2, 0, 1);
  ggml_tensor* images = ggml_permute(context, Random(kF32, {5, 9, 8, 2}), 2, 0, 1, 3);
  Check(ggml_conv_2d_dw_direct(context, filters, images, 2, 1, 1, 1, 1, 1));
}

}  // namespace
}  // namespace halyard::ggml
