// The methods of `Queue` that move bytes between a buffer and an array or a file.

#include <memory>
#include <utility>

#include "bindings/python/src/commands.h"
#include "bindings/python/src/convert.h"
#include "bindings/python/src/objects.h"

namespace halyard::python {
namespace {

using HostMemory = Hint<"halyard._types.HostMemory">;
using FileLike = Hint<"halyard._types.File">;

void SubmitUpload(const PyQueue& self, const RefLike& to, const HostMemory& source,
                  const Points& wait, const Points& signal) {
  const Ref target = ToRef(to, "to");
  HostBytes bytes(source, "source");
  // Above this size an upload waits for the work before it, and a thread costs little beside it.
  constexpr size_t kStagedBytes = 1 << 20;
  if (bytes.span().size() <= kStagedBytes) {
    return Check(Submit(self, wait, signal, [&](const Queue& queue, const Order& order) {
      return queue.Upload(target, bytes.span(), order);
    }));
  }
  Check(RunInterruptibly([queue = self.queue.get(), target, order = ToOrder(wait, signal),
                          kept = Kept<HostBytes>(new HostBytes(std::move(bytes)))] {
    return queue.Upload(target, kept->span(), order);
  }));
}

// `Queue::Download` cannot be interrupted, so all that it would wait for is waited for first. An
// interruption then leaves nothing submitted and `to` untouched. A failure is left for the download
// to meet, which passes it on to its signals.
void SubmitDownload(const PyQueue& self, const HostMemory& to, const RefLike& source,
                    const Points& wait, const Points& signal) {
  const Queue& queue = self.queue.get();
  const HostBytes bytes(to, "to");
  if (bytes.read_only()) RaiseInvalid("to is read-only; use a bytearray or a writable array");
  const Ref from = ToRef(source, "source");
  const Order order = ToOrder(wait, signal);

  // A source that is too small is refused without waiting.
  absl::Status earlier;  // A layer gives some errors only once.
  const PyBuffer* buffer = nullptr;
  if (!nb::try_cast(source, buffer) || bytes.span().size() <= buffer->buffer.get().size_bytes()) {
    const auto wait_for_points = [&](absl::Duration step) { return WaitAll(order.wait, step); };
    earlier.Update(WaitInterruptibly(absl::InfiniteDuration(), wait_for_points));
    earlier.Update(FinishInterruptibly(queue));
  }
  Check(WithoutGil([&] { return queue.Download(bytes.span(), from, order); }));
  Check(earlier);
}

void SubmitDownloadAsync(const PyQueue& self, const HostMemory& to, const RefLike& source,
                         const Points& wait, const Points& signal) {
  const std::shared_ptr<HostBytes> bytes = Kept<HostBytes>(new HostBytes(to, "to"));
  if (bytes->read_only()) RaiseInvalid("to is read-only; use a bytearray or a writable array");
  const Ref from = ToRef(source, "source");
  Check(Submit(self, wait, signal, [&](const Queue& queue, const Order& order) {
    return queue.DownloadAsync(bytes->span(), from, order, bytes);
  }));
}

// Calls `transfer` with the file's descriptor, which is good until that returns.
void WithDescriptor(nb::handle file, bool writes, absl::FunctionRef<absl::Status(int)> transfer) {
  const nb::object opened = Import("halyard._files", "Descriptor")(file, writes);
  try {
    Check(transfer(nb::cast<int>(opened.attr("number"))));
  } catch (const nb::python_error&) {
    opened.attr("close")(nb::arg("refused") = true);
    throw;
  }
  opened.attr("close")(nb::arg("refused") = false);
}

void SubmitRead(const PyQueue& self, const RefLike& to, const FileLike& file,
                const Integer& file_offset_bytes, const Points& wait, const Points& signal) {
  const Ref target = ToRef(to, "to");
  const uint64_t offset = ToUnsigned(file_offset_bytes, "file_offset_bytes");
  WithDescriptor(file, /*writes=*/false, [&](int descriptor) {
    return Submit(self, wait, signal, [&](const Queue& queue, const Order& order) {
      return queue.Read(target, descriptor, offset, order);
    });
  });
}

void SubmitWrite(const PyQueue& self, const FileLike& file, const RefLike& source,
                 const Integer& file_offset_bytes, const Points& wait, const Points& signal) {
  const Ref from = ToRef(source, "source");
  const uint64_t offset = ToUnsigned(file_offset_bytes, "file_offset_bytes");
  WithDescriptor(file, /*writes=*/true, [&](int descriptor) {
    return Submit(self, wait, signal, [&](const Queue& queue, const Order& order) {
      return queue.Write(descriptor, offset, from, order);
    });
  });
}

}  // namespace

void DefineTransfers(nb::class_<PyQueue>& queue) {
  using namespace nb::literals;

  DefineOperation(queue, "upload",
                  "Copies all of `source` to the start of `to`. `source` is free again on return.",
                  SubmitUpload, "to"_a, "source"_a, nb::kw_only());
  DefineOperation(queue, "download",
                  "Fills `to` from the start of `source`, and blocks until then.", SubmitDownload,
                  "to"_a, "source"_a, nb::kw_only());
  DefineOperation(queue, "download_async",
                  "As `download`, but returns at once.\n\n"
                  "`to` is kept alive, and is not to be used until the operation has ended.",
                  SubmitDownloadAsync, "to"_a, "source"_a, nb::kw_only());
  DefineOperation(queue, "read",
                  "Fills all of `to` from a path, a binary file or a descriptor.\n\n"
                  "The file's position is neither used nor moved, and it may be closed at once.",
                  SubmitRead, "to"_a, "file"_a, "file_offset_bytes"_a = 0, nb::kw_only());
  DefineOperation(queue, "write",
                  "Stores all of `source` in a path, a binary file or a descriptor.\n\n"
                  "A missing path is created. The file's other bytes stay as they are.",
                  SubmitWrite, "file"_a, "source"_a, "file_offset_bytes"_a = 0, nb::kw_only());
}

}  // namespace halyard::python
