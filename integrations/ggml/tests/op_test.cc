#include "integrations/ggml/tests/op_test.h"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <numeric>
#include <set>
#include <stdexcept>
#include <utility>

#include "ggml-cpu.h"
#include "integrations/ggml/ops/graph.h"

namespace halyard::ggml {
namespace {

constexpr size_t kGuardBytes = 256;
constexpr uint8_t kFiller = 0xff;  // As a float it is NaN, which spoils any result that reads it.

struct {
  std::mutex mutex;
  std::string text;
} logged;

void Note(ggml_log_level /*level*/, const char* text, void* /*user*/) {
  const std::scoped_lock lock(logged.mutex);
  logged.text += text;
}

template <typename T>
void Append(std::vector<std::byte>& bytes, T value) {
  const auto all = std::as_bytes(std::span(&value, 1));
  bytes.insert(bytes.end(), all.begin(), all.end());
}

std::vector<float> ReadValues(const Tensor& tensor) {
  std::vector<std::byte> bytes(ggml_nbytes(&tensor));
  ggml_backend_tensor_get(&tensor, bytes.data(), 0, bytes.size());
  const Layout layout = LayoutOf(&tensor);
  const int64_t block = ggml_blck_size(tensor.type);
  std::vector<float> values(ggml_nelements(&tensor));
  for (size_t i = 0; i < values.size(); i += block) {
    const std::byte* from = layout.Row<std::byte>(bytes.data(), layout.IndexOf(i / layout.ne[0])) +
                            i % layout.ne[0] / block * layout.nb[0];
    if (tensor.type == GGML_TYPE_F32) {
      std::memcpy(&values[i], from, sizeof(float));
    } else if (tensor.type == GGML_TYPE_I32) {
      values[i] = static_cast<float>(*reinterpret_cast<const int32_t*>(from));
    } else {
      ggml_get_type_traits(tensor.type)->to_float(from, &values[i], block);
    }
  }
  return values;
}

// Returns the graph's tensors, each after its sources.
std::vector<Tensor*> TensorsOf(const ggml_cgraph& graph) {
  std::vector<Tensor*> tensors;
  std::set<Tensor*> seen = {nullptr};
  for (Tensor* node : NodesOf(graph)) {
    std::ranges::copy_if(node->src, std::back_inserter(tensors),
                         [&](Tensor* source) { return seen.insert(source).second; });
    if (seen.insert(node).second) tensors.push_back(node);
  }
  return tensors;
}

void ExpectUntouchedGuards(ggml_backend_buffer_t buffer, const std::vector<Tensor*>& tensors) {
  for (const Tensor* tensor : tensors) {
    if (tensor->view_src != nullptr || tensor->extra != nullptr) continue;
    Tensor guard = {};
    guard.type = GGML_TYPE_I8;
    guard.buffer = buffer;
    std::ranges::fill(guard.ne, 1);
    guard.ne[0] = kGuardBytes, guard.nb[0] = 1;
    guard.data = static_cast<char*>(tensor->data) + ggml_nbytes(tensor);
    std::vector<uint8_t> bytes(kGuardBytes);
    ggml_backend_tensor_get(&guard, bytes.data(), 0, kGuardBytes);
    EXPECT_EQ(std::ranges::count(bytes, kFiller), kGuardBytes) << "after " << ggml_op_desc(tensor);
  }
}

}  // namespace

ggml_backend_reg_t Backend() {
  static ggml_backend_reg* const registry = [] {
    ggml_log_set(Note, nullptr);
    const char* path = std::getenv("GGML_BACKEND_PATH");
    void* file = dlopen(path != nullptr ? path : HALYARD_GGML_BACKEND, RTLD_NOW);
    if (file == nullptr) throw std::runtime_error(dlerror());
    return reinterpret_cast<ggml_backend_reg_t (*)()>(dlsym(file, "ggml_backend_init"))();
  }();
  if (registry == nullptr) throw std::runtime_error("the backend did not load");
  return registry;
}

bool IsOnCpu() {
  const char* description = ggml_backend_dev_description(ggml_backend_reg_dev_get(Backend(), 0));
  return std::strstr(description, "(cpu:") != nullptr;
}

std::string TakeLog() {
  const std::scoped_lock lock(logged.mutex);
  return std::exchange(logged.text, {});
}

testing::AssertionResult IsClose(const std::vector<float>& got, const std::vector<float>& wanted,
                                 double tolerance) {
  double error = 0, norm = 0, worst = 0;
  size_t worst_place = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    if (std::isfinite(wanted[i])) norm += double{wanted[i]} * wanted[i];
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
    const double difference = std::abs(double{got[i]} - wanted[i]);
    error += difference * difference;
    if (!std::isnan(worst) && !(difference <= worst)) worst = difference, worst_place = i;
  }
  if (error <= tolerance * norm) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "the error is " << error / norm << ", and value " << worst_place << " is "
         << got[worst_place] << ", not " << wanted[worst_place];
}

// NOLINTNEXTLINE(bugprone-random-generator-seed): runs must repeat.
OpTest::OpTest()
    : owned_context(ggml_init({.mem_size = 64 << 20, .mem_buffer = nullptr, .no_alloc = true})),
      context(owned_context.get()),
      stream(ggml_backend_dev_init(ggml_backend_reg_dev_get(Backend(), 0), nullptr)) {}

Tensor* OpTest::Values(ggml_type type, const Shape& shape,
                       const std::function<float(size_t)>& value) {
  Tensor* tensor = ggml_new_tensor(context, type, static_cast<int>(shape.size()), shape.data());
  std::vector<float> values(ggml_nelements(tensor));
  for (size_t i = 0; i < values.size(); ++i) values[i] = value(i);
  std::vector<std::byte>& bytes = contents_[tensor];
  if (type == GGML_TYPE_I32) {
    for (const float x : values) Append(bytes, static_cast<int32_t>(x));
  } else if (type == GGML_TYPE_I64) {
    for (const float x : values) Append(bytes, static_cast<int64_t>(x));
  } else {
    bytes.resize(ggml_nbytes(tensor));
    ggml_quantize_chunk(type, values.data(), bytes.data(), 0, ggml_nrows(tensor), shape[0],
                        nullptr);
  }
  return tensor;
}

Tensor* OpTest::Random(ggml_type type, const Shape& shape, float least, float most) {
  return Values(type, shape,
                [&](size_t) { return std::uniform_real_distribution(least, most)(random_); });
}

Tensor* OpTest::Indices(ggml_type type, const Shape& shape, int count) {
  std::vector<int> all(count);
  std::iota(all.begin(), all.end(), 0);
  return Values(type, shape, [&](size_t i) {
    if (i % shape[0] == 0) std::ranges::shuffle(all, random_);
    return static_cast<float>(all.at(i % shape[0]));
  });
}

bool OpTest::Supports(const Tensor* node) const {
  return ggml_backend_supports_op(stream.get(), node);
}

// A tensor that has another's memory is marked in `extra`.
ggml_backend_buffer_ptr OpTest::Place(const std::vector<Tensor*>& tensors, ggml_backend_t backend) {
  std::map<Tensor*, size_t> offsets;
  size_t size_bytes = 0;
  for (Tensor* tensor : tensors) {
    const auto reused = reused_.find(tensor);
    tensor->extra = reused == reused_.end() ? nullptr : tensor;
    if (tensor->extra != nullptr) {
      offsets[tensor] = offsets.at(reused->second.first) + reused->second.second;
    } else if (tensor->view_src == nullptr) {
      offsets[tensor] = size_bytes;
      size_bytes += (DivideUp(ggml_nbytes(tensor), kGuardBytes) + 1) * kGuardBytes;
    }
  }
  ggml_backend_buffer_ptr buffer(ggml_backend_alloc_buffer(backend, size_bytes));
  char* base = static_cast<char*>(ggml_backend_buffer_get_base(buffer.get()));
  for (Tensor* tensor : tensors) {
    tensor->buffer = buffer.get();
    tensor->data = base + offsets.at(tensor->view_src != nullptr ? tensor->view_src : tensor) +
                   tensor->view_offs;
  }
  return buffer;
}

void OpTest::Run(ggml_backend_t backend, ggml_cgraph* graph, const std::vector<Tensor*>& tensors) {
  ggml_backend_buffer_clear(tensors[0]->buffer, kFiller);
  for (Tensor* tensor : tensors) {
    const auto found = contents_.find(tensor);
    if (found == contents_.end()) continue;
    ggml_backend_tensor_set(tensor, found->second.data(), 0, found->second.size());
  }
  EXPECT_EQ(ggml_backend_graph_compute(backend, graph), GGML_STATUS_SUCCESS) << TakeLog();
}

int OpTest::Check(const std::vector<Tensor*>& outputs, double tolerance) {
  ggml_cgraph* graph = ggml_new_graph_custom(context, 256, /*grads=*/false);
  for (Tensor* output : outputs) {
    ggml_set_output(output);
    ggml_build_forward_expand(graph, output);
  }
  const std::vector<Tensor*> tensors = TensorsOf(*graph);
  auto reused = std::exchange(reused_, {});

  const ggml_backend_ptr host(ggml_backend_cpu_init());
  ggml_backend_cpu_set_n_threads(host.get(), 1);
  ggml_backend_buffer_ptr buffer = Place(tensors, host.get());
  Run(host.get(), graph, tensors);
  std::vector<std::vector<float>> wanted;
  std::ranges::transform(outputs, std::back_inserter(wanted),
                         [](const Tensor* output) { return ReadValues(*output); });

  stream->iface.graph_optimize(stream.get(), graph);
  reused_.swap(reused);
  buffer = Place(tensors, stream.get());
  reused_.clear();
  TakeLog();
  std::vector<std::vector<float>> first;
  for (const bool replayed : {false, true}) {
    Run(stream.get(), graph, tensors);
    ExpectUntouchedGuards(buffer.get(), tensors);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const std::vector<float> got = ReadValues(*outputs[i]);
      EXPECT_TRUE(IsClose(got, replayed ? first[i] : wanted[i], replayed ? kExact : tolerance))
          << ggml_op_desc(outputs[i]) << " of " << ggml_type_name(tensors[0]->type) << ", output "
          << i << (replayed ? ", replayed" : "");
      first.push_back(got);
    }
  }
  for (Tensor* output : outputs) output->flags &= ~GGML_TENSOR_FLAG_OUTPUT;
  const std::string log = TakeLog();
  const size_t count = log.find(", as ");
  EXPECT_NE(count, std::string::npos) << log;
  return count == std::string::npos ? -1 : std::stoi(log.substr(count + std::strlen(", as ")));
}

}  // namespace halyard::ggml
