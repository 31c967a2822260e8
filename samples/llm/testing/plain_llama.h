// The forward pass as it is defined, in doubles. It shares no code with the engine.

#ifndef HALYARD_SAMPLES_LLM_TESTING_PLAIN_LLAMA_H_
#define HALYARD_SAMPLES_LLM_TESTING_PLAIN_LLAMA_H_

#include <vector>

#include "samples/llm/testing/random_model.h"

namespace halyard::llm {

// For each position, the logits of the token that follows it.
std::vector<std::vector<double>> PlainLogits(const RandomModel& model,
                                             const std::vector<Token>& tokens);

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_TESTING_PLAIN_LLAMA_H_
