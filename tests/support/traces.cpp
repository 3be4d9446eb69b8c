#include "support/traces.hpp"

#include <pcap/pcap.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <optional>
#include <stdexcept>

#include "mad/frame.hpp"

namespace fpgacm::test {
namespace {

CapturedFrame frame_on(mad::Link link, Bytes bytes) {
  return {.link = link, .bytes = {bytes.begin(), bytes.end()}};
}

std::optional<CapturedFrame> open_ethernet(Bytes record) {
  constexpr std::size_t kHeaderSize = 14;
  if (record.size() < kHeaderSize) return std::nullopt;
  const Bytes payload = record.subspan(kHeaderSize);
  switch (mad::read_bits(record.data(), mad::at(12), 16)) {
    case 0x0800:
    case 0x86dd: return frame_on(mad::Link::kRoceV2, payload);
    case 0x8915: return frame_on(mad::Link::kRoceV1, payload);
    default: return std::nullopt;
  }
}

std::optional<CapturedFrame> open_erf(Bytes record) {
  constexpr std::size_t kHeaderSize = 16;
  constexpr std::uint8_t kInfiniBandType = 21;
  if (record.size() < kHeaderSize || record[8] != kInfiniBandType) return std::nullopt;
  const std::size_t wire_length = mad::read_bits(record.data(), mad::at(14), 16);
  const Bytes payload = record.subspan(kHeaderSize);
  return frame_on(mad::Link::kInfiniBand, payload.first(std::min(wire_length, payload.size())));
}

}  // namespace

std::filesystem::path source_root() { return FPGACM_SOURCE_DIR; }

std::filesystem::path linux_traces() { return source_root() / "tests/samples/linux"; }

std::filesystem::path linux_trace(const std::string& name) {
  return linux_traces() / (name + ".pcap");
}

std::filesystem::path public_traces() {
  if (const char* folder = std::getenv("FPGACM_PUBLIC_TRACES")) return folder;
  return source_root().parent_path() / "shared/traces/public";
}

std::vector<std::filesystem::path> traces_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator{folder}) {
    if (entry.path().extension() == ".pcap") files.push_back(entry.path());
  }
  std::sort(files.begin(), files.end());
  return files;
}

std::vector<CapturedFrame> read_frames(const std::filesystem::path& file) {
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  const std::unique_ptr<pcap_t, void (*)(pcap_t*)> capture{
      pcap_open_offline_with_tstamp_precision(file.c_str(), PCAP_TSTAMP_PRECISION_NANO,
                                              error.data()),
      pcap_close};
  if (!capture) throw std::runtime_error(error.data());
  const int link_type = pcap_datalink(capture.get());
  if (link_type != DLT_EN10MB && link_type != DLT_ERF) {
    throw std::runtime_error(file.string() + " is neither Ethernet nor ERF");
  }

  std::vector<CapturedFrame> frames;
  for (std::size_t number = 1;; ++number) {
    pcap_pkthdr* header = nullptr;
    const std::uint8_t* data = nullptr;
    const int status = pcap_next_ex(capture.get(), &header, &data);
    if (status == PCAP_ERROR_BREAK) return frames;
    if (status != 1) throw std::runtime_error(pcap_geterr(capture.get()));
    const Bytes record{data, header->caplen};
    auto frame = link_type == DLT_ERF ? open_erf(record) : open_ethernet(record);
    if (!frame) continue;
    frame->number = number;
    frame->time = std::chrono::seconds{header->ts.tv_sec} + Duration{header->ts.tv_usec};
    frames.push_back(std::move(*frame));
  }
}

std::vector<CapturedDatagram> read_datagrams(const std::filesystem::path& file,
                                             mad::MadClass mad_class) {
  std::vector<CapturedDatagram> datagrams;
  for (const CapturedFrame& captured : read_frames(file)) {
    const auto frame = mad::decode_frame(captured.link, captured.bytes);
    if (!frame) continue;
    const auto datagram = mad::datagram_of(frame->packet);
    if (!datagram || mad::header_of(datagram->mad).mgmt_class != mad_class) continue;
    datagrams.push_back({captured.number, captured.time, *datagram});
  }
  return datagrams;
}

}  // namespace fpgacm::test
