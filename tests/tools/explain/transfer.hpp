// A made-up transfer, between a plain go-back-N sender and a responder that answers as Soft-RoCE
// does. Neither shares code with the explainer, or with our data engine.
#pragma once

#include <functional>

#include <fpgacm/text.hpp>

#include "mad/random.hpp"
#include "tools/explain/edited_trace.hpp"

namespace fpgacm::test {

enum class Network : std::uint8_t { kIpv4, kIpv6, kInfiniBand };

struct Scene {
  Network network = Network::kIpv4;
  bool has_handshake = false;
  std::uint64_t seed = 0;
  unsigned lost_in_100 = 0;
  unsigned missed_in_100 = 0;  ///< By the capture alone.
};

class Transfer {
 public:
  using Packets = std::vector<EditedPacket>;
  static constexpr std::size_t kMtu = 2048;
  static constexpr std::uint32_t kRKey = 0x1234'5678;

  /// The board writes messages of these sizes. Change `requests`, and then `run`.
  Transfer(const Scene& scene, const std::vector<std::size_t>& sizes)
      : scene_(scene), random_(scene.seed) {
    // Half of them wrap.
    expected_ = static_cast<std::uint32_t>(scene.seed % 2 == 0 ? random_.next() : -3) & Psn::kMax;
    first_psn_ = expected_;
    for (const std::size_t size : sizes) add_write(size);
  }

  EditedTrace run() {
    EditedTrace trace{"rping.pcap"};
    trace.keep(scene_.has_handshake ? std::vector<std::size_t>{1, 2, 3}
                                    : std::vector<std::size_t>{});
    trace.link = is_native() ? mad::Link::kInfiniBand : mad::Link::kRoceV2;
    if (scene_.has_handshake) adapt_handshake(trace);
    std::size_t next = 0;
    for (int retries = 0; taken_ < requests.size() && retries < 8 && !failed_;) {
      const std::size_t before = taken_;
      for (next = taken_; next < std::min(before + 6, requests.size()) && !failed_; ++next) {
        if (travels(requests[next], trace)) respond(requests[next], trace);
      }
      retries = taken_ == before ? retries + 1 : 0;
      if (taken_ < next) now_ += std::chrono::milliseconds{268};
    }
    gave_up = taken_ < requests.size();
    return trace;
  }

  Packets requests;
  std::function<void(mad::Packet&)> change_answer = [](mad::Packet&) {};
  std::size_t longest_that_passes = kMtu * 2;
  bool gave_up = false;

 private:
  static constexpr Qpn kHostQpn{0x21};
  static constexpr Qpn kBoardQpn{0x37};

  [[nodiscard]] bool is_native() const { return scene_.network == Network::kInfiniBand; }

  [[nodiscard]] Path at_host() const {
    const bool is_ipv4 = scene_.network == Network::kIpv4;
    Path path{.local_gid = *parse_gid(is_ipv4 ? "192.0.2.1" : "2001:db8::1"),
              .remote_gid = *parse_gid(is_ipv4 ? "192.0.2.2" : "2001:db8::2")};
    if (is_native()) std::tie(path.local_lid, path.remote_lid) = std::pair{Lid{1}, Lid{2}};
    path.hop_limit = is_native() ? 0 : 64;
    return path;
  }

  void adapt_handshake(EditedTrace& trace) {
    const Path path = at_host();
    for (const std::size_t frame : {1, 2, 3}) {
      trace[frame].time = now_ += std::chrono::microseconds{100};
      trace[frame].packet.path = frame == 2 ? path : path.reversed();
    }
    trace[1].edit<mad::Req>([&](mad::Req& req) {
      req.service_id = kDefaultService;
      req.local_qpn = kHostQpn;
      req.starting_psn = Psn{first_psn_};
      req.path_mtu = Mtu::k2048;
      req.primary.local_gid = path.local_gid;
      req.primary.remote_gid = path.remote_gid;
      if (is_native()) req.primary.local_lid = path.local_lid;
      if (is_native()) req.primary.remote_lid = path.remote_lid;
    });
    trace[2].edit<mad::Rep>([](mad::Rep& rep) { rep.local_qpn = kBoardQpn; });
  }

  void add_write(std::size_t size) {
    using enum mad::Operation;
    for (std::size_t sent = 0; sent == 0 || sent < size; sent += kMtu) {
      const bool ends = sent + kMtu >= size;
      const mad::Operation operation =
          sent == 0 ? (ends ? kWriteOnly : kWriteFirst) : (ends ? kWriteLast : kWriteMiddle);
      const std::size_t length = std::min(kMtu, size - sent);
      const auto count = static_cast<std::uint32_t>(requests.size());
      mad::Packet packet{.path = at_host(),
                         .bth = {.opcode = mad::opcode(mad::Service::kRc, operation),
                                 .pad_count = static_cast<std::uint8_t>(-length % 4),
                                 .pkey = PKey{0xffff},
                                 .destination_qp = kHostQpn,
                                 .acknowledge_request = ends,
                                 .psn = Psn{(first_psn_ + count) & Psn::kMax}}};
      if (sent == 0)
        packet.reth = {0x10000 + count * kMtu, kRKey, static_cast<std::uint32_t>(size)};
      requests.push_back({{}, packet, std::vector<std::uint8_t>(length, count & 0xffU)});
    }
  }

  bool happens(unsigned in_100) { return random_.next() % 100 < in_100; }

  // Half of those that are lost have passed the capture first.
  bool travels(EditedPacket each, EditedTrace& trace) {
    each.time = now_ += std::chrono::microseconds{100};
    const bool is_lost = happens(scene_.lost_in_100);
    if (!happens(scene_.missed_in_100) && !(is_lost && happens(50))) trace.packets.push_back(each);
    return !is_lost && each.payload.size() <= longest_that_passes;
  }

  // 0x1f is an ACK.
  std::uint8_t judge(const EditedPacket& request) {
    using enum mad::Operation;
    const auto operation = static_cast<mad::Operation>(request.packet.bth.opcode);
    const bool starts = operation == kWriteFirst || operation == kWriteOnly;
    const bool ends = operation == kWriteLast || operation == kWriteOnly;
    const std::size_t size = request.payload.size();
    if (starts != (bytes_left_ == 0)) return 0x61;
    if (starts) bytes_left_ = request.packet.reth.dma_length;
    if (starts && bytes_left_ > 0 && request.packet.reth.rkey != kRKey) return 0x62;
    if (size > kMtu || size != (ends ? bytes_left_ : kMtu)) return 0x61;
    bytes_left_ -= size;
    messages_ += ends ? 1 : 0;
    return 0x1f;
  }

  void respond(const EditedPacket& request, EditedTrace& trace) {
    const std::uint32_t lead = (request.packet.bth.psn.value - expected_) & Psn::kMax;
    if (lead > Psn::kMax / 2) return answer(0x1f, expected_ - 1, trace);
    if (lead > 0 && !std::exchange(has_asked_, true)) answer(0x60, expected_, trace);
    if (lead > 0) return;
    has_asked_ = false;
    const std::uint8_t syndrome = judge(request);
    failed_ = syndrome != 0x1f;
    if (failed_ || request.packet.bth.acknowledge_request) answer(syndrome, expected_, trace);
    ++expected_;
  }

  void answer(std::uint8_t syndrome, std::uint32_t psn, EditedTrace& trace) {
    mad::Packet packet{
        .path = at_host().reversed(),
        .bth = {.opcode = mad::opcode(mad::Service::kRc, mad::Operation::kAcknowledge),
                .pkey = PKey{0xffff},
                .destination_qp = kBoardQpn,
                .psn = Psn{psn & Psn::kMax}},
        .aeth = {syndrome, messages_}};
    change_answer(packet);
    if (!travels({{}, packet, {}}, trace) || packet.bth.destination_qp != kBoardQpn) return;
    const std::uint32_t last = packet.bth.psn.value - (syndrome == 0x1f ? 0 : 1);
    for (std::size_t index = taken_; index < requests.size(); ++index) {
      if (requests[index].packet.bth.psn.value == (last & Psn::kMax)) taken_ = index + 1;
    }
  }

  Scene scene_;
  mad::Random random_;
  Time now_{};
  std::uint32_t first_psn_ = 0;
  std::size_t taken_ = 0;  ///< As far as the sender knows.

  std::uint32_t expected_ = 0;
  std::uint32_t messages_ = 0;
  std::size_t bytes_left_ = 0;
  bool has_asked_ = false;
  bool failed_ = false;
};

}  // namespace fpgacm::test
