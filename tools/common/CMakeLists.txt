halyard_add_library(halyard_tools_common
  SOURCES text.cc
  PUBLIC halyard absl::str_format absl::strings CLI11::CLI11 nlohmann_json::nlohmann_json)
target_include_directories(halyard_tools_common PUBLIC ${PROJECT_SOURCE_DIR})
