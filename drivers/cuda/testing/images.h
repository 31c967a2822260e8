// Executables for tests that must not need NVIDIA's compilers.

#ifndef HALYARD_DRIVERS_CUDA_TESTING_IMAGES_H_
#define HALYARD_DRIVERS_CUDA_TESTING_IMAGES_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cts/support/data.h"

namespace halyard::cts {

Data Text(const std::string& text);

// A module with these declarations.
Data Ptx(const std::string& declarations, const std::string& target = "sm_50",
         const std::string& version = "8.0");

// The declaration of a kernel `store(to)`, which writes the word `value`.
std::string StoreKernel(uint32_t value);

// A cubin's ELF header alone.
Data CubinHeader(uint8_t abi_version, uint32_t flags);

struct PtxEntry {
  uint32_t architecture;
  Data ptx;
  uint64_t flags = 0;
};

// Uncompressed, whatever the flags claim.
Data Fatbin(const std::vector<PtxEntry>& entries);

// Expects that `InspectExecutable` refuses each shorter prefix of a binary file.
void ExpectEveryCutRefused(const Data& file);

// Expects that with a few bytes changed, the file is either refused or has parameters that fit.
void ExpectMutationsHandled(const Data& file);

}  // namespace halyard::cts

#endif  // HALYARD_DRIVERS_CUDA_TESTING_IMAGES_H_
