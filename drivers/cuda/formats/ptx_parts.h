// Cuts a PTX module into its kernels, functions and variables. CUDA compiles a module whole and
// refuses it whole, so the only way to leave a kernel out is to give CUDA text without it.

#ifndef HALYARD_DRIVERS_CUDA_FORMATS_PTX_PARTS_H_
#define HALYARD_DRIVERS_CUDA_FORMATS_PTX_PARTS_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "drivers/cuda/formats/ptx_tokens.h"

namespace halyard::cuda {

class PtxParts {
 public:
  enum class Globals : bool { kUsed, kAll };

  // `text` must outlive the object. It may be damaged in any way.
  explicit PtxParts(std::string_view text);

  // Returns true if `kernel` behaves the same in a module of its own: neither it nor a function
  // that it calls uses a global, takes a function's address or calls through a pointer.
  bool StandsAlone(std::string_view kernel) const;

  // Returns true if the module has information for a debugger, which `Select` drops.
  bool has_debug_info() const { return has_debug_info_; }

  // Returns a module of `kernels` and all that they use. Each line keeps its number.
  std::string Select(std::span<const std::string_view> kernels, Globals globals) const;

 private:
  // All the declarations and the definition of one name.
  struct Symbol {
    std::vector<size_t> uses;
    bool is_function = false;
    bool is_global = false;  // The module has one instance of it, which kernels and the host share.
    bool is_tied = false;    // It must be in the same module as the globals.
  };

  // A range of the text that is kept only with its symbol. The text between pieces is always kept.
  struct Piece {
    std::string_view text;
    size_t symbol;
    size_t line_ends;
  };

  static constexpr size_t kDebugInfo = 0;  // A symbol that nothing uses.

  std::string_view Take();
  size_t Declare(std::string_view name);
  void NoteUse(size_t user, std::string_view token, bool is_call);
  size_t ReadFunction();
  void ReadBody(size_t function);
  size_t ReadVariables(std::string_view space, bool is_extern);
  size_t ReadAlias();
  void SpreadTies();

  const std::string_view text_;
  PtxTokens tokens_;
  std::string_view last_;  // The last token that was taken.
  std::vector<Symbol> symbols_;
  std::unordered_map<std::string_view, size_t> symbol_of_name_;
  std::vector<Piece> pieces_;
  bool has_debug_info_ = false;
};

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_FORMATS_PTX_PARTS_H_
