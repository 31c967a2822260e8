// halyard-llm: generates text with a Llama-style model on any Halyard device.

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "halyard/halyard.h"
#include "llm_kernels.h"
#include "nlohmann/json.hpp"
#include "samples/llm/engine/engine.h"
#include "samples/llm/hub/hub.h"
#include "samples/llm/model/checkpoint.h"
#include "samples/llm/model/config.h"
#include "samples/llm/text/chat_template.h"
#include "samples/llm/text/prompt.h"
#include "samples/llm/text/tokenizer.h"
#include "samples/llm/text/utf8.h"

namespace halyard::llm {
namespace {

constexpr char kDefaultPrompt[] = "What is gravity?";

struct Options {
  std::string device = "auto";
  std::string model = "HuggingFaceTB/SmolLM2-135M-Instruct";
  std::optional<std::string> prompt;
  uint32_t max_tokens = 256;
  bool raw = false;
  bool json = false;
};

struct Model {
  std::filesystem::path folder;
  Config config;
  Tokenizer tokenizer;
  Checkpoint checkpoint;
};

// Says which model an error is about.
template <typename T>
absl::StatusOr<T> About(const std::string& model, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return absl::Status(result.status().code(), absl::StrCat(model, ": ", result.status().message()));
}

absl::StatusOr<Model> ReadModel(const std::filesystem::path& folder) {
  HALYARD_ASSIGN_OR_RETURN(Config config, ReadConfig(folder));
  HALYARD_ASSIGN_OR_RETURN(Tokenizer tokenizer, Tokenizer::Read(folder));
  HALYARD_ASSIGN_OR_RETURN(Checkpoint checkpoint, Checkpoint::Open(folder));
  return Model{folder, std::move(config), std::move(tokenizer), std::move(checkpoint)};
}

// With --prompt, standard input is left alone: it may be an idle pipe, or a script's own input.
absl::StatusOr<std::string> ChoosePrompt(const Options& options) {
  if (options.prompt) return *options.prompt;
  HALYARD_ASSIGN_OR_RETURN(const std::optional<std::string> piped, ReadPipedPrompt());
  if (!piped) return kDefaultPrompt;
  // Blank lines at the end of a file are no part of a message, but a raw prompt may need them.
  return options.raw ? *piped : std::string(absl::StripTrailingAsciiWhitespace(*piped));
}

absl::StatusOr<std::vector<Token>> EncodePrompt(const Model& model, const std::string& text,
                                                bool raw) {
  if (raw) return model.tokenizer.Encode(text);
  HALYARD_ASSIGN_OR_RETURN(const std::string source, ReadChatTemplate(model.folder));
  HALYARD_ASSIGN_OR_RETURN(const ChatPrompt chat, ApplyChatTemplate(source, text, absl::Now()));
  return model.tokenizer.Encode(chat);
}

absl::Status Print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return absl::OkStatus();
  }
  return absl::ErrnoToStatus(errno, "cannot write to standard output");
}

double Rate(size_t tokens, absl::Duration time) {
  return tokens == 0 ? 0 : static_cast<double>(tokens) / absl::ToDoubleSeconds(time);
}

// The first card's, with a URI that lists them all.
DeviceInfo Describe(const Device& device) {
  DeviceInfo info = device.info();
  for (uint32_t card = 1; card < device.physical_device_count(); ++card) {
    absl::StrAppend(&info.uri, ",", device.info(AffinityOf(card)).ordinal);
  }
  return info;
}

// Generates, streams the text or prints the JSON, and then prints the rates.
absl::Status Answer(const Options& options, const DeviceInfo& device, const Engine& engine,
                    const Tokenizer& tokenizer, const std::vector<Token>& prompt) {
  Utf8Stream stream;
  std::string text;
  const auto emit = [&](const std::string& more) {
    text += more;
    return options.json ? absl::OkStatus() : Print(more);
  };
  const auto on_token = [&](Token token) { return emit(stream.Append(tokenizer.Decode(token))); };
  HALYARD_ASSIGN_OR_RETURN(const Generation generation, engine.Generate(prompt, on_token));
  HALYARD_RETURN_IF_ERROR(emit(stream.Finish()));

  const size_t count = generation.tokens.size();
  const double prompt_rate = Rate(prompt.size(), generation.prompt_time);
  const double decode_rate = Rate(count - 1, generation.decode_time);
  const char* limit = count == options.max_tokens ? "max_tokens" : "context";
  const nlohmann::ordered_json report = {
      {"model", ToValidUtf8(options.model)},
      {"device", device.uri},
      {"text", text},
      {"stop", generation.ended ? "end_token" : limit},
      {"prompt_tokens", prompt},
      {"tokens", generation.tokens},
      {"prompt_tokens_per_second", prompt_rate},
      {"tokens_per_second", decode_rate},
  };
  HALYARD_RETURN_IF_ERROR(Print(options.json ? report.dump() + "\n" : "\n"));
  absl::FPrintF(stderr, "%s (%s): read %d tokens at %.1f tokens/s, wrote %d%s%s\n", device.uri,
                device.name, prompt.size(), prompt_rate, count,
                count > 1 ? absl::StrFormat(" at %.1f tokens/s", decode_rate) : "",
                generation.ended ? "" : absl::StrCat(", stopped by ", limit));
  return absl::OkStatus();
}

absl::Status Run(const Options& options) {
  HALYARD_ASSIGN_OR_RETURN(const std::string text, ChoosePrompt(options));
  // The device comes before the model, so that a wrong URI is refused before a long download.
  HALYARD_ASSIGN_OR_RETURN(const Device device, OpenDevice(options.device));
  HALYARD_ASSIGN_OR_RETURN(const auto folder, About(options.model, FindModel(options.model)));
  HALYARD_ASSIGN_OR_RETURN(const Model model, About(folder, ReadModel(folder)));
  HALYARD_ASSIGN_OR_RETURN(const std::vector<Token> prompt, EncodePrompt(model, text, options.raw));

  const size_t context = model.config.context_length;
  if (prompt.size() >= context) {
    return absl::OutOfRangeError(absl::StrFormat(
        "the prompt has %d tokens, which leaves no room in the model's context of %d",
        prompt.size(), context));
  }
  const auto length = static_cast<uint32_t>(std::min(context, prompt.size() + options.max_tokens));
  HALYARD_ASSIGN_OR_RETURN(const Engine engine,
                           Engine::Create(device, llm_kernels(), model.config, model.checkpoint,
                                          {.max_length = length}));
  return Answer(options, Describe(device), engine, model.tokenizer, prompt);
}

// Messages quote files and arguments, which may hold line breaks.
void PrintError(std::string message) {
  std::ranges::replace_if(message, absl::ascii_iscntrl, ' ');
  absl::FPrintF(stderr, "halyard-llm: %s\n", ToValidUtf8(message));
}

int Main(int argc, char** argv) {
  Options options;
  CLI::App app("Generates text with a Llama-style model, always taking the likeliest token.",
               "halyard-llm");
  app.option_defaults()->always_capture_default();
  app.add_option("--device", options.device, "Where to run, such as cpu, vulkan://0 or cuda://0,1")
      ->type_name("URI");
  app.add_option("--model", options.model, "A folder, or OWNER/NAME on Hugging Face")
      ->type_name("NAME_OR_FOLDER");
  app.add_option_function<std::string>(
      "--prompt", [&options](const std::string& text) { options.prompt = text; },
      absl::StrCat("Your message; by default standard input, or else \"", kDefaultPrompt, "\""));
  app.add_option("--max-tokens", options.max_tokens, "The most tokens to generate")
      ->type_name("N")
      ->check(CLI::Range(1, INT32_MAX).description(""));
  app.add_flag("--raw", options.raw, "Continue the prompt as it is, without the chat template");
  app.add_flag("--json", options.json, "Print one JSON object with the text, tokens and rates");
  app.footer(R"(Examples:
  halyard-llm --prompt "Write a haiku about sailing."
  halyard-llm < question.txt
  halyard-llm --device vulkan --raw --prompt "Once upon a time" --max-tokens 32
  halyard-llm --model HuggingFaceTB/SmolLM2-360M-Instruct --json)");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    PrintError(absl::StrCat(error.what(), " (see --help)"));
    return 2;
  }

  const absl::Status status = Run(options);
  if (!status.ok()) PrintError(std::string(status.message()));
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace halyard::llm

int main(int argc, char** argv) { return halyard::llm::Main(argc, argv); }
