// The headers ahead of the BTH, and the CRCs behind the packet.
#include <algorithm>

#include "judge/byte_order.hpp"
#include "judge/headers.hpp"
#include "judge/icrc.hpp"
#include "judge/layout.hpp"
#include "text/format.hpp"

namespace fpgacm::judge {
namespace {

class FrameCheck {
 public:
  FrameCheck(const Arrival& arrival, Findings& found)
      : arrival_(arrival),
        frame_(arrival.frame),
        bytes_(frame_.covered.data(), frame_.covered.size() + frame_.trailer.size()),
        end_(frame_.covered.size() + mad::kIcrcSize),
        found_(found) {}

  Fate run() {
    const std::optional<Layout> layout = layout_of(arrival_.link, bytes_);
    if (!layout) return fate_;
    if (layout->is_ipv4) check_ipv4_form();
    if (fate_ == Fate::kDropped) return fate_;
    // Two lengths that are wrong alike show only by where the ICRC turns out to be.
    if (!arrival_.icrc_is_right) end_ = true_end(arrival_.link, *layout, bytes_);
    check_length(*layout->outer);
    if (layout->inner) check_length(*layout->inner);
    if (fate_ == Fate::kDropped) return fate_;
    if (layout->is_ipv4) check_ipv4_checksum();
    if (layout->udp != 0) check_udp(*layout);
    if (arrival_.link == mad::Link::kInfiniBand) check_infiniband();
    check_room();
    if (!arrival_.icrc_is_right) name_icrc_mistake();
    return fate_;
  }

 private:
  // Words are worked out for the first packet alone, since a million more may have the same fault.
  template <class Cause>
  void add(Fate fate, std::string_view code, std::string_view field, Cause cause,
           std::string_view fix) {
    fate_ = std::max(fate_, fate);
    if (found_.repeat(code, field)) return;
    found_.fault({code, arrival_.number, field, cause(), std::string{fix}});
  }

  void check_ipv4_form() {
    const auto ip = mad::decode_at<mad::Ipv4Header>(bytes_);
    if (ip.more_fragments) {
      add(
          Fate::kDropped, "ip_fragment", "ipv4.more_fragments",
          [] { return "the packet is an IP fragment, and adapters do not join those"; },
          "Set Don't Fragment, and lower the path MTU or raise the Ethernet MTU");
    } else if (ip.header_words != 5) {
      add(
          Fate::kDropped, "ip_options", "ipv4.header_words",
          [&] { return fmt::format("the IPv4 header has {} words, not 5", ip.header_words); },
          "Send no IP options: RoCEv2 allows none");
    }
  }

  void check_length(const LengthField& length) {
    if (length.end(bytes_) == end_) return;
    const auto cause = [&] {
      const std::size_t seen = length.value(bytes_);
      const std::size_t right = length.value_for(end_);
      std::string_view how;
      if (length.end(bytes_) + mad::kIcrcSize == end_) how = ", as it leaves out the ICRC";
      if (seen == reverse_bytes(right, 2)) how = ", as it is byte-swapped";
      return fmt::format(
          "the {} is {}, not {}{}, so the receiver drops the packet. It counts the {}", length.name,
          seen, right, how, length.counts);
    };
    add(Fate::kDropped, length.code, length.field, cause, "Count through the pad and the ICRC");
  }

  void check_ipv4_checksum() {
    if (mad::internet_checksum(bytes_.first(mad::Ipv4Header::kSize)) == 0) return;
    const auto cause = [&] {
      mad::Octets<mad::Ipv4Header::kSize> header;
      std::copy_n(bytes_.begin(), header.size(), header.begin());
      const std::uint16_t seen = mad::decode_at<mad::Ipv4Header>(header).checksum;
      mad::write_bits(header.data(), mad::at(10), 16, 0);
      return fmt::format(
          "the IPv4 header checksum is {:#06x}, not {:#06x}, so the receiver drops the "
          "packet",
          seen, mad::internet_checksum(header));
    };
    add(Fate::kDoubtful, "bad_ip_checksum", "ipv4.checksum", cause,
        "Sum the header's 16-bit words, add the carries back in until there are none, and invert");
  }

  void check_udp(const Layout& layout) {
    const auto udp = mad::decode_at<mad::UdpHeader>(bytes_, layout.udp);
    if (udp.destination_port != mad::kRoceV2Port) {
      fate_ = Fate::kDropped;
      found_.fault(wrong_udp_port(arrival_.number, udp.destination_port));
    }
    if (bytes_[layout.is_ipv4 ? 8 : 7] == 0) {
      add(
          Fate::kDoubtful, "ttl_zero", layout.is_ipv4 ? "ipv4.time_to_live" : "grh.hop_limit",
          [] { return "the TTL (hop limit) is 0, so the first router drops the packet"; },
          "Send a TTL of 64, say");
    }
    if (udp.checksum != 0) check_udp_checksum(layout, udp);
  }

  void check_udp_checksum(const Layout& layout, const mad::UdpHeader& udp) {
    const Bytes addresses = layout.is_ipv4 ? bytes_.subspan(12, 8) : bytes_.subspan(8, 32);
    const std::uint32_t pseudo_header = static_cast<std::uint16_t>(
        ~mad::internet_checksum(addresses, mad::kNextHeaderUdp + std::uint32_t{udp.length}));
    // Linux puts that there for the network card to finish, and tcpdump sees it so.
    if (udp.checksum == pseudo_header) return;
    const Bytes datagram = bytes_.first(end_).subspan(layout.udp);
    if (mad::internet_checksum(datagram, pseudo_header) == 0) return;
    const auto cause = [&] {
      const std::uint16_t right = mad::internet_checksum(
          datagram, pseudo_header + static_cast<std::uint16_t>(~udp.checksum));
      return fmt::format(
          "the UDP checksum is {:#06x}, which is neither 0 nor the right sum, {:#06x}, "
          "so Linux drops the packet",
          udp.checksum, right);
    };
    add(Fate::kDoubtful, "bad_udp_checksum", "udp.checksum", cause,
        "Send 0, as adapters do; or sum through the ICRC, after that has been added");
  }

  void check_infiniband() {
    const auto lrh = mad::decode_at<mad::Lrh>(bytes_);
    if (lrh.dlid == Lid{} || lrh.link_version != 0) {
      const auto cause = [&] {
        return fmt::format(
            "the LRH has version {} and destination LID {}, so the first switch drops "
            "the packet",
            lrh.link_version, lrh.dlid);
      };
      add(Fate::kDropped, "bad_lrh", lrh.dlid == Lid{} ? "lrh.dlid" : "lrh.link_version", cause,
          "Send version 0, and the LID of the peer's port");
    }
    // Some captures leave the VCRC out, or put zeros in its place.
    const Bytes vcrc = frame_.trailer.subspan(mad::kIcrcSize);
    if (vcrc.size() != mad::kVcrcSize || (vcrc[0] | vcrc[1]) == 0 || !arrival_.icrc_is_right ||
        mad::vcrc_is_right(frame_)) {
      return;
    }
    const auto cause = [&] {
      return fmt::format("the VCRC is not {:#06x}, so the next port drops the packet",
                         mad::vcrc(bytes_.first(end_)));
    };
    add(Fate::kDoubtful, "bad_vcrc", "vcrc", cause,
        "Compute the CRC-16 from the LRH through the ICRC, and store it low byte first");
  }

  void check_room() {
    mad::Packet headers = frame_.packet;
    headers.payload = {};
    const std::size_t needed = mad::encoded_size(headers) + headers.bth.pad_count;
    const std::size_t size = frame_.covered.size() - frame_.bth_offset;
    if (size >= needed) return;
    const auto cause = [&] {
      return fmt::format(
          "the packet has {} bytes from its BTH to its ICRC, but opcode {:#04x} and its "
          "pad count need {}",
          size, headers.bth.opcode, needed);
    };
    add(Fate::kDropped, "missing_header", "bth.opcode", cause,
        "Send each header that the opcode calls for: a RETH, an AETH, a DETH or immediate data");
  }

  void name_icrc_mistake() {
    fate_ = Fate::kDropped;
    Finding finding = bad_icrc(arrival_.number);
    if (found_.repeat(finding.code, finding.field)) return;
    if (!arrival_.names_mistake) {
      finding.fix =
          "See the earlier findings of this code, which name the mistake where it is known";
      return found_.fault(std::move(finding));
    }
    const std::string mistakes = icrc_mistakes(arrival_.link, frame_, arrival_.ethernet);
    finding.cause =
        fmt::format("the ICRC is {:#010x}, not {:#010x}, so the receiver drops the packet: {}",
                    frame_.stored_icrc(), mad::icrc(arrival_.link, frame_.covered),
                    mistakes.empty() ? "no usual mistake gives that value" : mistakes);
    if (!mistakes.empty()) {
      finding.fix = "Correct that in the sender: docs/explain.md has the rules for each link";
    }
    found_.fault(std::move(finding));
  }

  const Arrival& arrival_;
  const mad::Frame& frame_;
  Bytes bytes_;
  std::size_t end_;
  Findings& found_;
  Fate fate_ = Fate::kTaken;
};

}  // namespace

Fate check_frame(const Arrival& arrival, Findings& found) {
  return FrameCheck{arrival, found}.run();
}

void explain_drop(const std::optional<mad::Frame>& frame, bool icrc_is_right, std::size_t size,
                  Findings& found) {
  if (!frame || frame->packet.payload.size() > mad::kMaxPayload) {
    return found.fault(
        {"bad_packet_size", 0, "payload",
         fmt::format("with {} bytes, the frame is too short or too long for an RDMA packet", size),
         "Send a BTH, the opcode's headers, at most 4,096 bytes of payload, and the ICRC"});
  }
  if (check_frame({mad::Link::kRoceV2, *frame, icrc_is_right}, found) == Fate::kDropped) return;
  Findings more;
  check_packet(frame->packet, 0, more);
  found.fault(
      more.first_fault() != nullptr
          ? *more.first_fault()
          : Finding{"wrong_pkey", 0, "bth.pkey",
                    fmt::format("the P_Key is {}, and this port is in the default partition",
                                frame->packet.bth.pkey),
                    "Send the request's P_Key, 0xffff"});
}

Finding wrong_udp_port(std::uint64_t number, std::uint16_t port) {
  return {
      "wrong_udp_port", number, "udp.destination_port",
      fmt::format("the packet goes to UDP port {}, where no adapter listens", port),
      "Send to port 4791, answers too. A request's source port only spreads flows over a network"};
}

Finding bad_icrc(std::uint64_t number) {
  return {"bad_icrc", number, "icrc", "the ICRC is wrong, so the receiver drops the packet",
          "Look for whatever changes the packet after its ICRC is computed, such as address "
          "translation; then check the CRC's polynomial and bit order"};
}

}  // namespace fpgacm::judge
