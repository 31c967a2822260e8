halyard_add_library(halyard_tool_trace SOURCES summary.cc PUBLIC halyard_tools_common)

halyard_add_test(halyard_tool_trace_test
  SOURCES summary_test.cc LIBRARIES halyard_tool_trace LABELS sanitize)
