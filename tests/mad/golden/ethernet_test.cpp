// Wireshark reads each kind of frame that an Ethernet port sends.
#include <gmock/gmock.h>
#include <pcap/pcap.h>

#include <memory>

#include "fpga_ref/link/ethernet/port.hpp"
#include "mad/golden/tshark.hpp"
#include "support/skip.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {
namespace {

using Sent = std::vector<std::vector<std::uint8_t>>;

constexpr mad::Mac kAskerMac{0x0200'0000'0001};
constexpr mad::Mac kAnswererMac{0x0200'0000'0002};

// Adds a question, its answer, an RDMA packet and the reply to a ping.
void converse(const Gid& one, const Gid& other, std::uint16_t vlan, Sent& sent) {
  const auto priority = static_cast<std::uint8_t>(vlan == 0 ? 0 : 3);
  ref::EthernetPort asker{{.mac = kAskerMac, .ip = one, .vlan = vlan, .priority = priority}};
  ref::EthernetPort answerer{{.mac = kAnswererMac, .ip = other, .vlan = vlan}};
  mad::Octets<ref::kMaxEthernetFrame> out{};
  const auto keep = [&](Bytes frame) {
    return Bytes{sent.emplace_back(frame.begin(), frame.end())};
  };
  const mad::Packet packet{
      .path = {.local_gid = one, .remote_gid = other, .pkey = kDefaultPKey, .hop_limit = 64},
      .bth = {.opcode = mad::opcode(mad::Service::kRc, mad::Operation::kAcknowledge),
              .destination_qp = Qpn{0x100},
              .psn = Psn{7}}};
  asker.write(packet, out);
  answerer.read(keep(asker.poll_frame(out)));
  asker.read(keep(answerer.poll_frame(out)));
  keep(asker.write(packet, out));

  const mad::Octets<7> echo{0, 1, 0, 9, 'o', 'd', 'd'};
  const auto type = one.is_ipv4() ? mad::IcmpType::kEchoRequest4 : mad::IcmpType::kEchoRequest6;
  const mad::Envelope envelope{kAnswererMac, kAskerMac, mad::ether_type_of(one), vlan};
  mad::Octets<100> ping{};
  const Bytes icmp =
      mad::encode_icmp({.source = one, .destination = other, .type = type, .body = echo},
                       MutableBytes{ping}.subspan(envelope.size()));
  answerer.read(mad::seal_ethernet(envelope, icmp.size(), ping));
  keep(answerer.poll_frame(out));
}

void save_ethernet(const std::string& file, const Sent& sent) {
  const std::unique_ptr<pcap_t, void (*)(pcap_t*)> capture{pcap_open_dead(DLT_EN10MB, 65535),
                                                           pcap_close};
  const std::unique_ptr<pcap_dumper_t, void (*)(pcap_dumper_t*)> out{
      pcap_dump_open(capture.get(), file.c_str()), pcap_dump_close};
  ASSERT_TRUE(out) << pcap_geterr(capture.get());
  for (const auto& frame : sent) {
    const auto size = static_cast<std::uint32_t>(frame.size());
    const pcap_pkthdr header{.ts = {}, .caplen = size, .len = size};
    pcap_dump(reinterpret_cast<u_char*>(out.get()), &header, frame.data());
  }
}

TEST(TsharkOnEthernet, ReadsWhatAnEthernetPortSends) {
  SKIP_UNLESS(have_tshark(), "tshark is not installed");
  constexpr std::uint64_t kPrefix = 0x2001'0db8'0000'0000;
  Sent sent;
  converse(Gid::from_ipv4(0xc000'0201), Gid::from_ipv4(0xc000'0202), 0, sent);
  converse(Gid::from(kPrefix, Guid{1}), Gid::from(kPrefix, Guid{2}), 100, sent);
  const TempFolder folder;
  save_ethernet(folder.file("sent.pcap"), sent);

  // A checksum's status is 1 if it is right.
  const std::vector<Dissection> expected{
      {{"eth.dst", "ff:ff:ff:ff:ff:ff"},
       {"arp.opcode", "1"},
       {"arp.dst.proto_ipv4", "192.0.2.2"},
       {"frame.len", "60"}},
      {{"arp.opcode", "2"},
       {"arp.src.hw_mac", "02:00:00:00:00:02"},
       {"arp.src.proto_ipv4", "192.0.2.2"}},
      {{"eth.dst", "02:00:00:00:00:02"}, {"infiniband.bth.psn", "7"}, {"ip.checksum.status", "1"}},
      {{"icmp.type", "0"},
       {"icmp.seq", "9"},
       {"icmp.checksum.status", "1"},
       {"ip.checksum.status", "1"}},
      {{"vlan.id", "100"},
       {"vlan.priority", "3"},
       {"ipv6.dst", "ff02::1:ff00:2"},
       {"icmpv6.nd.ns.target_address", "2001:db8::2"},
       {"icmpv6.opt.src_linkaddr", "02:00:00:00:00:01"},
       {"icmpv6.checksum.status", "1"}},
      {{"ipv6.hlim", "255"},
       {"icmpv6.nd.na.flag", "0x60000000"},
       {"icmpv6.nd.na.target_address", "2001:db8::2"},
       {"icmpv6.opt.target_linkaddr", "02:00:00:00:00:02"},
       {"icmpv6.checksum.status", "1"}},
      {{"vlan.id", "100"}, {"ipv6.dst", "2001:db8::2"}, {"infiniband.bth.psn", "7"}},
      {{"icmpv6.type", "129"},
       {"icmpv6.echo.sequence_number", "9"},
       {"icmpv6.checksum.status", "1"}}};
  const std::vector<Dissection> read = dissect(folder.file("sent.pcap"));
  ASSERT_EQ(read.size(), expected.size());
  for (std::size_t i = 0; i < read.size(); ++i) {
    EXPECT_TRUE(std::ranges::includes(read[i], expected[i])) << testing::PrintToString(read[i]);
    EXPECT_FALSE(read[i].contains("_ws.malformed")) << "frame " << i + 1;
  }
}

}  // namespace
}  // namespace fpgacm::test
