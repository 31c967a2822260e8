#include "tools/trace/summary.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "absl/strings/str_replace.h"

namespace halyard::tools {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;

constexpr char kTrace[] = R"([
{"pid":0,"tid":0,"ph":"M","name":"process_name","args":{"name":"host"}},
{"pid":1,"tid":0,"ph":"M","name":"process_name","args":{"name":"cpu://0"}},
{"pid":1,"tid":7,"ph":"M","name":"thread_name","args":{"name":"de\ncode"}},
{"pid":0,"tid":5,"ph":"X","ts":0,"dur":9000,"cat":"host","name":"Upload"},
{"pid":1,"tid":7,"ph":"X","ts":0,"dur":1000,"cat":"operation","name":"Upload","args":{"bytes":2000000}},
{"pid":1,"tid":7,"ph":"X","ts":3000,"dur":4000,"cat":"operation","name":"Execute"},
{"pid":1,"tid":7,"ph":"X","ts":3000,"dur":1000,"cat":"kernel","name":"norm"},
{"pid":1,"tid":7,"ph":"X","ts":4000,"dur":3000,"cat":"kernel","name":"dot","args":{"count":2,"concurrent":3}},
{"pid":1,"tid":7,"ph":"X","ts":4000,"dur":3000,"cat":"transfer","name":"Fill","args":{"count":1,"concurrent":3,"bytes":500000}}
]
)";

constexpr char kSummary[] = R"(   total ms   share      count      mean us  kernel
      2.000   66.7%          2     1000.000  dot
      1.000   33.3%          1     1000.000  norm

    busy ms     idle ms  queue, and its longest gaps
      5.000       2.000  de\x0acode on cpu://0
                  2.000    at 1.000 ms, before Execute

   total ms          MB      count        GB/s  transfer
      1.000       0.500          1       0.500  Fill
      1.000       2.000          1       2.000  Upload
)";

std::string Summarize(const std::string& contents) {
  const std::string path = testing::TempDir() + "trace-" + std::to_string(getpid()) + ".json";
  std::ofstream(path) << contents;
  const absl::StatusOr<std::string> summary = SummarizeTrace(path);
  std::remove(path.c_str());
  return summary.ok() ? *summary : summary.status().ToString();
}

TEST(SummaryTest, AddsUpKernelsGapsAndTransfersAndSharesOutAConcurrentGroup) {
  EXPECT_EQ(Summarize(kTrace), kSummary);
}

TEST(SummaryTest, ATraceThatAnotherProgramSavedGivesTheSame) {
  EXPECT_EQ(Summarize("\xef\xbb\xbf" + absl::StrReplaceAll(kTrace, {{"\n{", "\r\n  {\r\n"}})),
            kSummary);
  EXPECT_EQ(Summarize(std::string(R"({"traceEvents":)") + kTrace + "}"), kSummary);
}

TEST(SummaryTest, EveryCutIsReadUpToItsLastWholeEvent) {
  const std::string trace = kTrace;
  for (size_t size = trace.find("}},") + 2; size <= trace.rfind(']'); ++size) {
    ASSERT_THAT(Summarize(trace.substr(0, size)), EndsWith(" events.\n")) << size;
  }
  EXPECT_EQ(Summarize(trace.substr(0, trace.rfind(']'))),
            std::string(kSummary) + "\nThe trace is cut off after 9 events.\n");
}

TEST(SummaryTest, WhatIsNoTraceIsRefusedWithTheCause) {
  EXPECT_THAT(Summarize(""), HasSubstr("no trace"));
  EXPECT_THAT(Summarize("{}"), HasSubstr("no trace"));
  EXPECT_THAT(Summarize("[ph] "), HasSubstr("not JSON at byte 2"));
  EXPECT_THAT(Summarize(R"([{"ph":"X","dur":"long"}])"), HasSubstr("event 1 is wrong"));
  EXPECT_THAT(Summarize(std::string(1 << 20, '[')), HasSubstr("nests too deeply"));
  EXPECT_THAT(SummarizeTrace("/missing.json").status().ToString(), HasSubstr("No such file"));
  EXPECT_THAT(SummarizeTrace("/").status().ToString(), HasSubstr("Is a directory"));
}

}  // namespace
}  // namespace halyard::tools
