// Writes packets as a pcap file: ERF records for InfiniBand, Ethernet frames for RoCE.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "os/descriptor.hpp"
#include "port/transport.hpp"

namespace fpgacm::port {

/// What a new capture may take the place of, besides an empty file.
enum class Replace : std::uint8_t {
  kNothing,
  kSimulation,  ///< A capture of ours whose clock began at zero, which a run can make again.
  kAnything,
};

/// Each `write` reaches the file at once, so the file is whole whenever the program ends.
class CaptureWriter {
 public:
  /// "-" is standard output.
  static Result<CaptureWriter> create(const std::string& path, mad::Link link,
                                      Replace replace = Replace::kNothing);

  /// `packet.path` is as its sender sees it, and `time` counts from 1970. After a failure the file
  /// still holds every earlier packet.
  Result<> write(Time time, const mad::Packet& packet);
  /// As it is, from its LRH or IP header on, however wrong.
  Result<> write_frame(Time time, const Path& path, Bytes frame);
  /// With the header of the file's link type already on it.
  Result<> write_whole(Time time, Bytes frame);

  /// As `write`, but it may wait for the next `flush` or `write`, to share its system call.
  Result<> buffer(Time time, const mad::Packet& packet);
  Result<> flush();

 private:
  CaptureWriter(os::Descriptor file, std::string path, mad::Link link);
  [[nodiscard]] std::size_t used() const { return ends_.empty() ? 0 : ends_.back(); }
  // Each of these adds its headers to the buffer, and returns the room for what follows them.
  MutableBytes add_bytes(std::size_t size);
  MutableBytes add_record(Time time, std::size_t size);
  MutableBytes add_frame(Time time, const Path& path, std::size_t size);
  void take_back_half_a_record(std::size_t written);

  os::Descriptor file_;
  std::string path_;
  mad::Link link_;
  std::vector<std::uint8_t> buffer_;
  std::vector<std::size_t> ends_;  ///< Of each record in the buffer.
};

}  // namespace fpgacm::port
