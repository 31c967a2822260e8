halyard_add_layer(halyard_trace SOURCES operation.cc timed_list.cc tracer.cc writer.cc)
target_link_libraries(halyard_trace PRIVATE nlohmann_json::nlohmann_json)

halyard_add_test(halyard_trace_test SOURCES device_clock_test.cc LIBRARIES halyard_driver_contract)
