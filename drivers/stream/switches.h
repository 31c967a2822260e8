// The faster ways of working that a URI can turn off, as in "cuda://0?overlap=0".

#ifndef HALYARD_DRIVERS_STREAM_SWITCHES_H_
#define HALYARD_DRIVERS_STREAM_SWITCHES_H_

namespace halyard::stream {

// A vendor also turns off what its device or its library lacks.
struct Switches {
  // Their URI keys, in the order of the members.
  static constexpr const char* kKeys[] = {"overlap",       "signal_words", "table_graphs",
                                          "graph_uploads", "copy_nodes",   "native_capture"};

  bool overlap = true;        // A kernel that awaits earlier work starts before that has ended.
  bool signal_words = true;   // A stream marks its progress in host memory, and not with events.
  bool table_graphs = true;   // Each binding table that recurs gets a graph of its own.
  bool graph_uploads = true;  // A graph goes to the GPU before its first launch.
  bool copy_nodes = true;  // In a graph, copy engines make the large copies to and from the host.
  bool native_capture = true;  // A capturable native function becomes part of the graph.
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_SWITCHES_H_
