// Chooses among the formats at run time.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_VISIT_FORMAT_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_VISIT_FORMAT_H_

#include "integrations/ggml/kernels/format_id.h"
#include "integrations/ggml/kernels/formats.h"

namespace halyard::ggml {

// Calls `visit` with `data` as a pointer to the format's elements, and then `more`. One kernel thus
// serves all the formats, and only their unpacking is compiled many times.
HALYARD_GGML_INLINE void VisitFormat(Format format, const void* data, auto visit, auto... more) {
  switch (format) {
    case Format::kF32:
      return visit(static_cast<const float*>(data), more...);
    case Format::kF16:
      return visit(static_cast<const hk::Half*>(data), more...);
    case Format::kBF16:
      return visit(static_cast<const hk::BFloat16*>(data), more...);
    case Format::kQ40:
      return visit(static_cast<const Q40*>(data), more...);
    case Format::kQ41:
      return visit(static_cast<const Q41*>(data), more...);
    case Format::kQ50:
      return visit(static_cast<const Q50*>(data), more...);
    case Format::kQ51:
      return visit(static_cast<const Q51*>(data), more...);
    case Format::kQ80:
      return visit(static_cast<const Q80*>(data), more...);
    case Format::kQ2K:
      return visit(static_cast<const Q2K*>(data), more...);
    case Format::kQ3K:
      return visit(static_cast<const Q3K*>(data), more...);
    case Format::kQ4K:
      return visit(static_cast<const Q4K*>(data), more...);
    case Format::kQ5K:
      return visit(static_cast<const Q5K*>(data), more...);
    case Format::kQ6K:
      return visit(static_cast<const Q6K*>(data), more...);
    case Format::kIq4Nl:
      return visit(static_cast<const Iq4Nl*>(data), more...);
    case Format::kIq4Xs:
      return visit(static_cast<const Iq4Xs*>(data), more...);
    case Format::kMxfp4:
      return visit(static_cast<const Mxfp4*>(data), more...);
  }
}

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_VISIT_FORMAT_H_
