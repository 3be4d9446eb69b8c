// Writes packets as a pcap file: ERF records for InfiniBand, Ethernet frames for RoCE.
#pragma once

#include <string>

#include "os/descriptor.hpp"
#include "transport/transport.hpp"

namespace fpgacm::transport {

/// Nothing is buffered, so the file is whole whenever the program ends.
class CaptureWriter {
 public:
  /// Replaces the file if there is one. "-" is standard output.
  static Result<CaptureWriter> create(const std::string& path, mad::Link link);

  /// `packet.path` is as its sender sees it, and `time` counts from 1970. After a failure the file
  /// still holds every earlier packet.
  Result<> write(Time time, const mad::Packet& packet);
  /// As it is, from its LRH or IP header on, however wrong.
  Result<> write_frame(Time time, const Path& path, Bytes frame);
  /// With the header of the file's link type already on it.
  Result<> write_whole(Time time, Bytes frame);

 private:
  CaptureWriter(os::Descriptor file, std::string path, mad::Link link);
  Result<> append(Bytes bytes);

  os::Descriptor file_;
  std::string path_;
  mad::Link link_;
};

}  // namespace fpgacm::transport
