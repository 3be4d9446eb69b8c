// Packets as the records of a pcap file: ERF for InfiniBand, Ethernet frames for RoCE.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "mad/frame.hpp"
#include "mad/timing.hpp"

namespace fpgacm::port {

/// Each `time` counts from 1970.
class CaptureRecords {
 public:
  explicit CaptureRecords(mad::Link link) : link_(link) {}

  void add_file_header();
  /// `packet.path` is as its sender sees it. False if it cannot be encoded.
  [[nodiscard]] bool add(Time time, const mad::Packet& packet);
  /// As it is, from its LRH or IP header on, however wrong.
  void add_frame(Time time, const Path& path, Bytes frame);
  /// With the header of the file's link type already on it.
  void add_whole(Time time, Bytes frame);
  /// It keeps its memory.
  void clear() { ends_.clear(); }

  [[nodiscard]] std::size_t count() const { return ends_.size(); }
  [[nodiscard]] Bytes bytes() const {
    return Bytes{buffer_}.first(ends_.empty() ? 0 : ends_.back());
  }
  /// How many of the first `size` bytes are whole records.
  [[nodiscard]] std::size_t whole_part(std::size_t size) const;

 private:
  // Each of these adds its headers, and returns the room for what follows them.
  MutableBytes room_for_bytes(std::size_t size);
  MutableBytes room_for_record(Time time, std::size_t size);
  MutableBytes room_for_frame(Time time, const Path& path, std::size_t size);

  mad::Link link_;
  std::vector<std::uint8_t> buffer_;
  std::vector<std::size_t> ends_;  ///< Of each record in the buffer.
};

inline constexpr std::size_t kCaptureHeaderSize = 24;

}  // namespace fpgacm::port
