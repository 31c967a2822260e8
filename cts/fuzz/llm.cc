// The files of a model in the LLM sample.

#include <cstdint>
#include <string>
#include <vector>

#include "cts/fuzz/harness.h"
#include "halyard/driver/byte_reader.h"
#include "samples/llm/model/checkpoint.h"
#include "samples/llm/model/config.h"
#include "samples/llm/text/tokenizer.h"

namespace halyard::fuzz {
namespace {

std::filesystem::path FolderWith(std::string_view name, Input input) {
  return WriteScratchFile(name, driver::AsText(input)).parent_path();
}

// Each tensor of the header is found, and its numbers lie in the file.
const Fuzzer kSafetensors("safetensors", [](Input input) {
  const auto checkpoint = llm::Checkpoint::Open(FolderWith(llm::kWeightsFile, input));
  if (!Accepted(checkpoint.status())) return;
  driver::ByteReader file(input);
  const std::string_view header = driver::AsText(file.Take(file.Read<uint64_t>()));
  for (const auto& [name, entry] : llm::Json::Parse(header, "the header")->Members()) {
    if (name == "__metadata__") continue;
    std::vector<uint64_t> shape;
    uint64_t count = 1;
    for (const llm::Json& extent : entry["shape"].Items()) {
      count *= shape.emplace_back(extent.Integer(0, UINT64_MAX));
    }
    const absl::StatusOr<llm::Tensor> tensor = checkpoint->Find(name, shape);
    CheckOk(tensor.status());
    Check(tensor->size_bytes == count * llm::SizeOf(tensor->type));
    driver::ByteReader numbers(input, tensor->file_offset_bytes);
    numbers.Take(tensor->size_bytes);
    Check(numbers.ok() && tensor->file_offset_bytes >= file.position());
  }
});

// The engine can divide by its sizes. As an index of shards, it names nothing outside the folder.
const Fuzzer kConfig("config", [](Input input) {
  const auto config = llm::ReadConfig(FolderWith("config.json", input));
  if (Accepted(config.status())) {
    Check(config->layers != 0 && config->head_size != 0 && config->vocabulary_size != 0);
    Check(config->kv_heads != 0 && config->heads % config->kv_heads == 0);
    Check(uint64_t{config->heads} * config->head_size <= llm::kMaxDimension);
  }
  const auto shards = llm::ReadShardNames(FolderWith(llm::kShardIndexFile, input));
  if (!Accepted(shards.status())) return;
  for (const std::filesystem::path name : *shards) Check(name == name.filename());
});

// No byte of a message becomes more than one token.
const Fuzzer kTokenizer("tokenizer", [](Input input) {
  const absl::StatusOr<llm::Json> json = llm::Json::Parse(driver::AsText(input), "tokenizer.json");
  if (!Accepted(json.status())) return;
  const absl::StatusOr<llm::Tokenizer> tokenizer = llm::Tokenizer::FromJson(*json);
  if (!Accepted(tokenizer.status())) return;
  const std::string text = "<s>aab 123 é\n";
  const auto tokens = tokenizer->Encode(llm::ChatPrompt{text, text, ""});
  if (!Accepted(tokens.status())) return;
  Check(tokens->size() <= 2 * text.size());
  for (const llm::Token token : *tokens) {
    Check(token <= llm::kMaxDimension && tokenizer->Decode(token).size() <= input.size());
  }
});

}  // namespace
}  // namespace halyard::fuzz
