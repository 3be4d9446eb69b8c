// A made-up capture of the link of a board that writes to a host. All but its RDMA packets are laid
// out here byte by byte, from the RFCs and IEEE 802.3.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include <fpgacm/text.hpp>

#include "judge/crc32.hpp"
#include "mad/cm_codec.hpp"
#include "mad/frame.hpp"
#include "mad/syndrome.hpp"
#include "mad/timing.hpp"
#include "support/process.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {

struct Wire {
  std::vector<std::uint8_t> bytes;

  Wire& number(std::uint64_t value, unsigned size) {
    while (size-- > 0) bytes.push_back(static_cast<std::uint8_t>(value >> 8 * size));
    return *this;
  }
  Wire& add(Bytes more) {
    for (const std::uint8_t byte : more) bytes.push_back(byte);
    return *this;
  }
  Wire& address(const Gid& ip) { return add(Bytes{ip.bytes}.last(ip.is_ipv4() ? 4 : 16)); }
};

struct Station {
  Gid ip;
  std::uint64_t mac = 0;
};

struct LinkKind {
  bool is_v6 = false;
  bool is_tagged = false;
  bool has_handshake = false;
};

class LinkCapture {
 public:
  static constexpr std::uint8_t kClass = 26 << 2;  // Priority 3.

  explicit LinkCapture(const LinkKind& kind = {})
      : host{*parse_gid(kind.is_v6 ? "2001:db8::1" : "192.0.2.1"), 0x0200'0000'0001},
        board{*parse_gid(kind.is_v6 ? "2001:db8::2" : "192.0.2.2"), 0x0200'0000'0002},
        router{*parse_gid(kind.is_v6 ? "2001:db8::fe" : "192.0.2.254"), 0x0200'0000'00fe},
        kind_(kind) {
    file_.number(0xa1b23c4d, 4).number(0x0002'0004, 4).number(0, 8).number(65535, 4).number(1, 4);
    if (kind.has_handshake) connect();
  }

  void wait(Duration length) { now_ += length; }

  void req() {
    mad::Req req{.local_comm_id = CommId{host_qpn.value},
                 .service_id = kDefaultService,
                 .local_ca_guid = Guid{0x11},
                 .local_qpn = host_qpn};
    req.starting_psn = Psn{kFirstPsn};
    req.pkey = kDefaultPKey;
    req.path_mtu = Mtu::k4096;
    req.primary = {
        .local_gid = host.ip, .remote_gid = board.ip, .traffic_class = kClass, .hop_limit = 64};
    cm(host, board, req);
  }
  void connect() {
    req();
    mad::Rep rep{CommId{7}, CommId{host_qpn.value}};
    rep.local_qpn = board_qpn;
    rep.local_ca_guid = Guid{0x22};
    cm(board, host, rep);
    cm(host, board, mad::Rtu{CommId{host_qpn.value}, CommId{7}});
  }

  /// These count messages from 0, and most return their frame's number.
  std::uint64_t write(std::uint32_t index) {
    const std::vector<std::uint8_t> payload(write_size);
    const auto operation =
        immediate ? mad::Operation::kWriteOnlyImmediate : mad::Operation::kWriteOnly;
    return rdma(board, host,
                {.bth = {.opcode = mad::opcode(service, operation),
                         .destination_qp = host_qpn,
                         .acknowledge_request = true,
                         .psn = psn_of(index)},
                 .reth = {0x1000, 0x77, write_size},
                 .immediate = {immediate.value_or(0)},
                 .payload = payload});
  }
  void ack(std::uint32_t index, std::uint8_t syndrome = mad::syndrome::kAck) {
    rdma(host, board,
         {.bth = {.opcode = 0x11, .destination_qp = board_qpn, .psn = psn_of(index)},
          .aeth = {syndrome, index + 1}});
  }
  std::uint64_t deliver(std::uint32_t index) {
    const std::uint64_t frame = write(index);
    ack(index);
    return frame;
  }
  /// Of `index` and the next.
  void lose_and_mend(std::uint32_t index) {
    write(index);
    write(index + 1);
    ack(index, mad::syndrome::kSequence);
    deliver(index);
    deliver(index + 1);
  }
  /// Eight tries, each between the two calls. Returns the first's frame.
  std::uint64_t lose_for_good(
      std::uint32_t index, const std::function<void()>& after = [] {},
      const std::function<void()>& before = [] {}) {
    std::uint64_t first = 0;
    for (int tries = 0; tries < 8; ++tries) {
      before();
      const std::uint64_t frame = write(index);
      if (tries == 0) first = frame;
      after();
      wait(std::chrono::milliseconds{67});
    }
    return first;
  }
  void cnp() {
    const mad::Octets<16> reserved{};
    rdma(host, board, {.bth = {.opcode = 0x81, .destination_qp = board_qpn}, .payload = reserved});
  }

  std::uint64_t ask(const Station& asker, const Station& target) {
    if (!kind_.is_v6) return arp(1, asker, {target.ip}, 0xffff'ffff'ffff);
    return icmp(asker, {*parse_gid("ff02::1:ff00:2"), 0x3333'ff00'0002},
                Wire{}.number(135, 1).number(0, 7).address(target.ip).number(0x0101, 2).number(
                    asker.mac, 6));
  }
  std::uint64_t answer(const Station& target, const Station& asker) {
    if (!kind_.is_v6) return arp(2, target, asker, asker.mac);
    return icmp(target, asker,
                Wire{}
                    .number(136, 1)
                    .number(0, 3)
                    .number(0x6000'0000, 4)
                    .address(target.ip)
                    .number(0x0201, 2)
                    .number(target.mac, 6));
  }
  /// About the last RDMA packet, of which it quotes so many bytes behind the IP header.
  void bounce(unsigned type_and_code, std::uint32_t mtu = 0, std::size_t quoted = 28) {
    const Bytes quote = Bytes{last_packet_}.first((kind_.is_v6 ? 40 : 20) + quoted);
    icmp(router, last_sender_,
         Wire{}.number(type_and_code, 2).number(0, 2).number(mtu, 4).add(quote));
  }
  /// PFC for one priority, or else PAUSE.
  std::uint64_t pause(const Station& from, std::optional<unsigned> priority, std::uint16_t quanta) {
    Wire frame;
    frame.number(0x0180'c200'0001, 6).number(from.mac, 6).number(0x8808, 2);
    if (priority) {
      frame.number(0x0101, 2).number(1U << *priority, 2);
      for (unsigned each = 0; each < *priority; ++each) frame.number(0xffff, 2);  // Not enabled.
    } else {
      frame.number(0x0001, 2);
    }
    return record(frame.number(quanta, 2));
  }

  [[nodiscard]] std::string saved() const {
    std::string name = folder_.file("link.pcap");
    std::ofstream{name, std::ios::binary}.write(reinterpret_cast<const char*>(file_.bytes.data()),
                                                static_cast<std::streamsize>(file_.bytes.size()));
    return name;
  }
  [[nodiscard]] Outcome given_to(Arguments arguments) const {
    arguments.insert(arguments.begin(), FPGACM_PROGRAM);
    arguments.push_back(saved());
    return run({arguments});
  }

  Station host;
  Station board;
  Station router;
  Qpn host_qpn{0x21};
  Qpn board_qpn{0x37};
  // Of the board's packets.
  mad::Service service = mad::Service::kRc;
  std::uint8_t traffic_class = kClass;
  std::uint8_t hop_limit = 64;
  std::uint32_t write_size = 64;
  std::optional<std::uint32_t> immediate;
  bool spoils_icrc = false;
  bool has_port_rewritten = false;
  std::size_t snap_length = 65535;

 private:
  static constexpr std::uint32_t kFirstPsn = Psn::kMax - 1;
  static Psn psn_of(std::uint32_t index) { return Psn{(kFirstPsn + index) & Psn::kMax}; }

  std::uint64_t record(Wire frame) {
    while (frame.bytes.size() < 60) frame.bytes.push_back(0);
    const auto time = static_cast<std::uint64_t>((now_ += std::chrono::microseconds{2}).count());
    file_.number(time / 1'000'000'000, 4).number(time % 1'000'000'000, 4);
    const Bytes kept = Bytes{frame.bytes}.first(std::min(frame.bytes.size(), snap_length));
    file_.number(kept.size(), 4).number(frame.bytes.size(), 4).add(kept);
    return ++frames_;
  }
  std::uint64_t ethernet(std::uint64_t from, std::uint64_t to, unsigned type, Bytes payload) {
    Wire frame;
    frame.number(to, 6).number(from, 6);
    if (kind_.is_tagged) frame.number(0x8100, 2).number(3U << 13U | 100U, 2);
    return record(frame.number(type, 2).add(payload));
  }
  std::uint64_t arp(unsigned operation, const Station& from, const Station& to, std::uint64_t mac) {
    Wire body;
    body.number(0x0001'0800'0604, 6).number(operation, 2);
    body.number(from.mac, 6).address(from.ip).number(to.mac, 6).address(to.ip);
    return ethernet(from.mac, mac, 0x0806, body.bytes);
  }
  // With no checksums.
  std::uint64_t icmp(const Station& from, const Station& to, const Wire& body) {
    Wire ip;
    if (kind_.is_v6) {
      ip.number(0x6000'0000, 4).number(body.bytes.size(), 2).number(58, 1).number(255, 1);
    } else {
      ip.number(0x4500, 2).number(20 + body.bytes.size(), 2).number(0, 4).number(0x4001'0000, 4);
    }
    ip.address(from.ip).address(to.ip).add(body.bytes);
    return ethernet(from.mac, to.mac, kind_.is_v6 ? 0x86dd : 0x0800, ip.bytes);
  }
  std::uint64_t rdma(const Station& from, const Station& to, mad::Packet packet) {
    const bool is_boards = from.ip == board.ip;
    packet.path = {.local_gid = from.ip,
                   .remote_gid = to.ip,
                   .traffic_class = is_boards ? traffic_class : kClass,
                   .hop_limit = is_boards ? hop_limit : std::uint8_t{64}};
    last_packet_.resize(packet.payload.size() + 96);
    const auto frame = mad::encode_frame({.link = mad::Link::kRoceV2, .crc32 = judge::fast_crc32},
                                         packet, last_packet_);
    last_packet_.resize(frame->size());
    if (is_boards && spoils_icrc) last_packet_.back() ^= 1U;
    if (is_boards && has_port_rewritten) last_packet_[kind_.is_v6 ? 41 : 21] ^= 1U;
    last_sender_ = from;
    return ethernet(from.mac, to.mac, kind_.is_v6 ? 0x86dd : 0x0800, last_packet_);
  }
  void cm(const Station& from, const Station& to, const auto& body) {
    mad::Datagram datagram;
    EXPECT_TRUE(mad::encode_cm(body, 1, datagram.mad));
    rdma(from, to, mad::packet_of(datagram));
  }

  LinkKind kind_;
  TempFolder folder_;
  Wire file_;
  Time now_{};
  std::uint64_t frames_ = 0;
  std::vector<std::uint8_t> last_packet_;
  Station last_sender_;
};

}  // namespace fpgacm::test
