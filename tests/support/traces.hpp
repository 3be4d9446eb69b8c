// Captures of real peers. The reader is libpcap's, so tests do not lean on the one they check.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "mad/cm_codec.hpp"
#include "mad/crc.hpp"
#include "mad/timing.hpp"

namespace fpgacm::test {

std::filesystem::path source_root();
/// tests/samples/linux.
std::filesystem::path linux_traces();
/// One of its captures, such as "rping".
std::filesystem::path linux_trace(const std::string& name);
/// $FPGACM_PUBLIC_TRACES, or ../shared/traces/public beside the source. It may not exist.
std::filesystem::path public_traces();
/// A folder's *.pcap, in order of name.
std::vector<std::filesystem::path> traces_in(const std::filesystem::path& folder);

struct CapturedFrame {
  std::size_t number = 0;  ///< From 1, as Wireshark counts.
  Time time{};             ///< Since 1970.
  mad::Link link{};
  std::vector<std::uint8_t> bytes;  ///< As `mad::decode_frame` takes them.
};

/// The InfiniBand, RoCEv1 and IP frames of an Ethernet or ERF capture. Throws if it is unreadable.
std::vector<CapturedFrame> read_frames(const std::filesystem::path& file);

struct CapturedDatagram {
  std::size_t number = 0;
  Time time{};
  mad::Datagram datagram;  ///< As its receiver sees it.
};

std::vector<CapturedDatagram> read_datagrams(const std::filesystem::path& file,
                                             mad::MadClass mad_class = mad::MadClass::kCm);

/// A capture's CM messages of one kind, in order.
template <class Message>
std::vector<Message> read_messages(const std::filesystem::path& file) {
  std::vector<Message> messages;
  for (const CapturedDatagram& captured : read_datagrams(file)) {
    const mad::Mad& mad = captured.datagram.mad;
    if (mad::cm_attribute(mad) != Message::kAttribute) continue;
    messages.push_back(mad::decode_cm<Message>(mad));
  }
  return messages;
}

}  // namespace fpgacm::test
