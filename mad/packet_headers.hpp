// The headers of InfiniBand and RoCE packets.
#pragma once

#include <cstddef>
#include <cstdint>

#include <fpgacm/ids.hpp>

#include "mad/field.hpp"

namespace fpgacm::mad {

enum class LinkNext : std::uint8_t { kRaw = 0, kRawIpv6 = 1, kBth = 2, kGrh = 3 };

inline constexpr std::uint8_t kNextHeaderBth = 0x1b;
inline constexpr std::uint8_t kNextHeaderUdp = 17;
inline constexpr std::uint16_t kRoceV2Port = 4791;

struct Lrh {
  static constexpr const char* kName = "LRH";
  static constexpr std::size_t kSize = 8;

  std::uint8_t virtual_lane = 0;
  std::uint8_t link_version = 0;
  std::uint8_t sl = 0;
  LinkNext next_header{};
  Lid dlid;
  std::uint16_t packet_length = 0;  ///< In 4-byte words, LRH through ICRC.
  Lid slid;

  static constexpr void layout(auto& t) {
    t.field("virtual_lane", &Lrh::virtual_lane, at(0), 4);
    t.field("link_version", &Lrh::link_version, at(0, 4), 4);
    t.field("sl", &Lrh::sl, at(1), 4);
    t.reserved(at(1, 4), 2);
    t.field("next_header", &Lrh::next_header, at(1, 6), 2);
    t.field("dlid", &Lrh::dlid, at(2), 16);
    t.reserved(at(4), 5);
    t.field("packet_length", &Lrh::packet_length, at(4, 5), 11);
    t.field("slid", &Lrh::slid, at(6), 16);
  }
};

/// Also the IPv6 header, which has the same layout.
struct Grh {
  static constexpr const char* kName = "GRH";
  static constexpr std::size_t kSize = 40;

  std::uint8_t version = 6;
  std::uint8_t traffic_class = 0;
  std::uint32_t flow_label = 0;
  std::uint16_t payload_length = 0;  ///< In bytes, from the end of this header through the ICRC.
  std::uint8_t next_header = kNextHeaderBth;
  std::uint8_t hop_limit = 0;
  Gid sgid;
  Gid dgid;

  static constexpr void layout(auto& t) {
    t.field("version", &Grh::version, at(0), 4);
    t.field("traffic_class", &Grh::traffic_class, at(0, 4), 8);
    t.field("flow_label", &Grh::flow_label, at(1, 4), 20, Format::kHex);
    t.field("payload_length", &Grh::payload_length, at(4), 16);
    t.field("next_header", &Grh::next_header, at(6), 8);
    t.field("hop_limit", &Grh::hop_limit, at(7), 8);
    t.field("sgid", &Grh::sgid, at(8), 128);
    t.field("dgid", &Grh::dgid, at(24), 128);
  }
};

struct Ipv4Header {
  static constexpr const char* kName = "IPV4";
  static constexpr std::size_t kSize = 20;

  std::uint8_t version = 4;
  std::uint8_t header_words = 5;
  std::uint8_t type_of_service = 0;
  std::uint16_t total_length = 0;
  std::uint16_t identification = 0;
  bool dont_fragment = true;
  bool more_fragments = false;
  std::uint16_t fragment_offset = 0;
  std::uint8_t time_to_live = 0;
  std::uint8_t protocol = kNextHeaderUdp;
  std::uint16_t checksum = 0;
  std::uint32_t source = 0;
  std::uint32_t destination = 0;

  static constexpr void layout(auto& t) {
    t.field("version", &Ipv4Header::version, at(0), 4);
    t.field("header_words", &Ipv4Header::header_words, at(0, 4), 4);
    t.field("type_of_service", &Ipv4Header::type_of_service, at(1), 8);
    t.field("total_length", &Ipv4Header::total_length, at(2), 16);
    t.field("identification", &Ipv4Header::identification, at(4), 16, Format::kHex);
    t.reserved(at(6), 1);
    t.field("dont_fragment", &Ipv4Header::dont_fragment, at(6, 1), 1);
    t.field("more_fragments", &Ipv4Header::more_fragments, at(6, 2), 1);
    t.field("fragment_offset", &Ipv4Header::fragment_offset, at(6, 3), 13);
    t.field("time_to_live", &Ipv4Header::time_to_live, at(8), 8);
    t.field("protocol", &Ipv4Header::protocol, at(9), 8);
    t.field("checksum", &Ipv4Header::checksum, at(10), 16, Format::kHex);
    t.field("source", &Ipv4Header::source, at(12), 32, Format::kHex);
    t.field("destination", &Ipv4Header::destination, at(16), 32, Format::kHex);
  }
};

struct UdpHeader {
  static constexpr const char* kName = "UDP";
  static constexpr std::size_t kSize = 8;

  std::uint16_t source_port = 0;
  std::uint16_t destination_port = kRoceV2Port;
  std::uint16_t length = 0;
  std::uint16_t checksum = 0;

  static constexpr void layout(auto& t) {
    t.field("source_port", &UdpHeader::source_port, at(0), 16);
    t.field("destination_port", &UdpHeader::destination_port, at(2), 16);
    t.field("length", &UdpHeader::length, at(4), 16);
    t.field("checksum", &UdpHeader::checksum, at(6), 16, Format::kHex);
  }
};

struct Bth {
  static constexpr const char* kName = "BTH";
  static constexpr std::size_t kSize = 12;

  std::uint8_t opcode = 0;
  bool solicited_event = false;
  bool migration_request = true;  ///< Set in the migrated state, as with no alternate path.
  std::uint8_t pad_count = 0;
  std::uint8_t version = 0;
  PKey pkey;
  bool fecn = false;
  bool becn = false;
  Qpn destination_qp;
  bool acknowledge_request = false;
  Psn psn;

  static constexpr void layout(auto& t) {
    t.field("opcode", &Bth::opcode, at(0), 8, Format::kHex);
    t.field("solicited_event", &Bth::solicited_event, at(1), 1);
    t.field("migration_request", &Bth::migration_request, at(1, 1), 1);
    t.field("pad_count", &Bth::pad_count, at(1, 2), 2);
    t.field("version", &Bth::version, at(1, 4), 4);
    t.field("pkey", &Bth::pkey, at(2), 16);
    t.field("fecn", &Bth::fecn, at(4), 1);
    t.field("becn", &Bth::becn, at(4, 1), 1);
    t.reserved(at(4, 2), 6);
    t.field("destination_qp", &Bth::destination_qp, at(5), 24);
    t.field("acknowledge_request", &Bth::acknowledge_request, at(8), 1);
    t.reserved(at(8, 1), 7);
    t.field("psn", &Bth::psn, at(9), 24);
  }
};

struct Deth {
  static constexpr const char* kName = "DETH";
  static constexpr std::size_t kSize = 8;

  QKey qkey;
  Qpn source_qp;

  static constexpr void layout(auto& t) {
    t.field("qkey", &Deth::qkey, at(0), 32);
    t.reserved(at(4), 8);
    t.field("source_qp", &Deth::source_qp, at(5), 24);
  }
};

struct Xrceth {
  static constexpr const char* kName = "XRCETH";
  static constexpr std::size_t kSize = 4;

  Srqn srq_number;

  static constexpr void layout(auto& t) {
    t.reserved(at(0), 8);
    t.field("srq_number", &Xrceth::srq_number, at(1), 24, Format::kHex);
  }
};

struct Reth {
  static constexpr const char* kName = "RETH";
  static constexpr std::size_t kSize = 16;

  std::uint64_t virtual_address = 0;
  std::uint32_t rkey = 0;
  std::uint32_t dma_length = 0;

  static constexpr void layout(auto& t) {
    t.field("virtual_address", &Reth::virtual_address, at(0), 64, Format::kHex);
    t.field("rkey", &Reth::rkey, at(8), 32, Format::kHex);
    t.field("dma_length", &Reth::dma_length, at(12), 32);
  }
};

struct Aeth {
  static constexpr const char* kName = "AETH";
  static constexpr std::size_t kSize = 4;

  std::uint8_t syndrome = 0;
  std::uint32_t message_sequence_number = 0;

  static constexpr void layout(auto& t) {
    t.field("syndrome", &Aeth::syndrome, at(0), 8, Format::kHex);
    t.field("message_sequence_number", &Aeth::message_sequence_number, at(1), 24);
  }
};

struct Immediate {
  static constexpr const char* kName = "IMMDT";
  static constexpr std::size_t kSize = 4;

  std::uint32_t data = 0;

  static constexpr void layout(auto& t) {
    t.field("data", &Immediate::data, at(0), 32, Format::kHex);
  }
};

}  // namespace fpgacm::mad
