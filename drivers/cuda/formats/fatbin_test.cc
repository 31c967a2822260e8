#include "drivers/cuda/testing/describe.h"
#include "drivers/cuda/testing/images.h"
#include "gtest/gtest.h"

namespace halyard::cts {
namespace {

Data TwoEntries() {
  return Fatbin({{50, Ptx(StoreKernel(1))}, {80, Ptx(StoreKernel(2), "sm_80")}});
}

TEST(FatbinTest, KernelsAreThoseOfItsFirstEntry) {
  EXPECT_EQ(Declarations(TwoEntries()), Lines{"store(0:pointer)"});
}

TEST(FatbinTest, DamageToALaterEntryIsFound) {
  ExpectError(InspectExecutable(Fatbin({{50, Ptx(StoreKernel(1))}, {80, Ptx(".entry k(")}})),
              kInvalidArgument, {"cut off"});
}

TEST(FatbinTest, EntryThatDoesNotDecompressIsRefused) {
  for (const uint64_t method : {0x2000, 0x8000}) {
    ExpectError(InspectExecutable(Fatbin({{80, Ptx(StoreKernel(1)), method}})), kInvalidArgument,
                {"ptx-sm_80", "decompress"});
  }
}

TEST(FatbinTest, EmptyOneIsRefused) {
  ExpectError(InspectExecutable(Fatbin({})), kInvalidArgument, {"neither a cubin nor PTX"});
}

TEST(FatbinTest, EveryCutIsRefused) { ExpectEveryCutRefused(TwoEntries()); }

TEST(FatbinTest, MutatedFileIsRefusedOrSound) { ExpectMutationsHandled(TwoEntries()); }

}  // namespace
}  // namespace halyard::cts
