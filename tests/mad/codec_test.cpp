#include <gmock/gmock.h>

#include <set>
#include <string>
#include <vector>

#include "mad/buffer_record.hpp"
#include "mad/catalog.hpp"
#include "mad/chunk_header.hpp"
#include "mad/cm_codec.hpp"
#include "mad/control.hpp"
#include "mad/exchange.hpp"
#include "mad/fragment_header.hpp"
#include "mad/icmp.hpp"
#include "mad/ip_cm.hpp"
#include "mad/neighbour_messages.hpp"
#include "mad/packet_headers.hpp"
#include "support/printers.hpp"
#include "support/random_messages.hpp"
#include "support/traces.hpp"

namespace fpgacm::mad {
namespace {

void clear_reserved_bits(const FormatInfo& format, MutableBytes bytes) {
  for (const FieldInfo& field : format.fields) {
    if (field.format != Format::kReserved) continue;
    for (unsigned bit = field.offset; bit < field.offset + field.width; ++bit) {
      bytes[bit / 8] &= static_cast<std::uint8_t>(~(0x80U >> bit % 8));
    }
  }
}

template <class Message>
bool survives_round_trips() {
  Random random{Message::kSize};
  for (int round = 0; round < 200; ++round) {
    Octets<Message::kSize> in{};
    Octets<Message::kSize> out{};
    test::fill_randomly(in, random);
    test::fill_randomly(out, random);
    if (!encode(decode<Message>(in), out)) return false;
    Message small_message;
    Octets<Message::kSize> small_out = in;
    small::read(small::kFields<Message>, in.data(), &small_message);
    if (!small::write(small::kFields<Message>, &small_message, small_out) || small_out != out)
      return false;
    if (!encode(small_message, small_out) || small_out != out) return false;
    clear_reserved_bits(describe<Message>(), in);
    if (in != out) return false;
  }
  return true;
}

template <class... Messages>
std::set<std::string> formats_that_survive_round_trips() {
  return {(survives_round_trips<Messages>() ? Messages::kName : "")...};
}

TEST(Codec, EveryFormatKeepsAnyBytesExceptReservedBits) {
  std::set<std::string> catalog;
  for (const CmFormat& entry : cm_formats()) catalog.insert(entry.format.name);
  for (const FormatInfo& format : header_formats()) catalog.insert(format.name);
  const auto survivors =
      formats_that_survive_round_trips<Req, Mra, Rej, Rep, Rtu, Dreq, Drep, SidrReq, SidrRep, Lap,
                                       Apr, ClassPortInfo, Header, IpCmHeader, Lrh, Grh, Ipv4Header,
                                       UdpHeader, Bth, Deth, Xrceth, Reth, Aeth, Immediate,
                                       ExchangeMessage, BufferRecord, ChunkHeader, FragmentHeader,
                                       KeyRecord, WindowLimits, Identity>();
  EXPECT_EQ(survivors, catalog);
}

TEST(Codec, SoDoThoseOfEthernet) {
  const auto survivors = formats_that_survive_round_trips<EthernetHeader, VlanTag, Arp, IcmpHeader,
                                                          Discovery, DiscoveryOption>();
  EXPECT_FALSE(survivors.contains(""));
}

TEST(Codec, TheSmallOneRefusesWhatIsTooWideToo) {
  Octets<Dreq::kSize> bytes{};
  const Dreq dreq{.remote_qpn = Qpn{1U << 24U}};
  EXPECT_FALSE(small::write(small::kFields<Dreq>, &dreq, bytes));
}

template <class Message>
std::string refused_field(const Message& message) {
  Mad mad{};
  const Encoded result = encode_cm(message, 1, mad);
  return result ? "" : result.too_wide;
}

TEST(Codec, NamesAValueTooWideForItsField) {
  EXPECT_EQ(refused_field(Req{.local_qpn = Qpn{0xff'ffff}, .retry_count = 7}), "");
  EXPECT_EQ(refused_field(Req{.local_qpn = Qpn{0x100'0000}, .retry_count = 8}), "local_qpn");
  EXPECT_EQ(refused_field(Req{.retry_count = 8}), "retry_count");
  EXPECT_EQ(refused_field(Req{.path_mtu = Mtu{16}}), "path_mtu");
  EXPECT_EQ(refused_field(Req{.primary = {.sl = 16}}), "sl");
  EXPECT_EQ(refused_field(Lap{.alternate = {.flow_label = 1U << 20U}}), "flow_label");
  EXPECT_EQ(refused_field(Rep{.starting_psn = Psn{0x100'0000}}), "starting_psn");
  EXPECT_EQ(refused_field(Mra{.service_timeout = 32}), "service_timeout");
  EXPECT_EQ(refused_field(Rej{.ari_length = 128}), "ari_length");
}

TEST(Codec, RefusesPrivateDataThatIsTooLongAndPadsTheRest) {
  Req req;
  ASSERT_TRUE(assign(req.private_data, std::vector<std::uint8_t>(92, 7)));
  EXPECT_FALSE(assign(req.private_data, std::vector<std::uint8_t>(93, 9)));
  EXPECT_THAT(req.private_data, testing::Each(7));
  ASSERT_TRUE(assign(req.private_data, Octets<2>{1, 2}));
  EXPECT_EQ(req.private_data, (Octets<92>{1, 2}));
}

TEST(Codec, ActsOnlyOnVersion2Sends) {
  Mad mad{};
  ASSERT_TRUE(encode_cm(Rtu{}, 1, mad));
  EXPECT_TRUE(is_cm_message(header_of(mad)));
  for (std::size_t byte = 0; byte < 4; ++byte) {
    Mad other = mad;
    ++other[byte];
    EXPECT_FALSE(is_cm_message(header_of(other))) << byte;
  }
  EXPECT_EQ(find_cm_format(0x001b), nullptr);
}

TEST(RejectInfo, IsReadOnlyAsFarAsItsLengthAndItsArea) {
  Rej rej;
  EXPECT_FALSE(ari_mtu(rej));
  set_ari(rej, Mtu::k2048);
  EXPECT_EQ(rej.ari[0], 0x40);
  EXPECT_EQ(ari_mtu(rej), Mtu::k2048);
  EXPECT_FALSE(ari_guid(rej));
  set_ari(rej, Guid{0x0002'c903'00a1'b2c3});
  EXPECT_EQ(ari_guid(rej), Guid{0x0002'c903'00a1'b2c3});
  EXPECT_FALSE(ari_gid(rej));
  EXPECT_FALSE(ari_mtu(rej));
  set_ari(rej, Gid::link_local(Guid{5}));
  EXPECT_EQ(ari_gid(rej), Gid::link_local(Guid{5}));
  EXPECT_FALSE(ari_class_port_info(rej));
  rej.ari_length = 127;
  EXPECT_EQ(ari_of(rej).size(), 72U);
}

TEST(IpCm, MakesTheHeaderThatLinuxMakes) {
  const Req req = test::read_messages<Req>(test::linux_traces() / "rping.pcap").at(0);
  EXPECT_EQ(req.service_id, ip_service(PortSpace::kTcp, 7174));
  const Gid client = Gid::from_ipv4(0xc000'0201);
  const Gid server = Gid::from_ipv4(0xc000'0202);
  Octets<92> ours{};
  ASSERT_TRUE(encode_at(make_ip_cm_header(client, 44785, server), ours));
  EXPECT_EQ(ours, req.private_data);

  const auto header = find_ip_cm_header(req.service_id, req.private_data);
  ASSERT_TRUE(header);
  EXPECT_EQ(header->destination_address, Gid::from(0, Guid{0xc000'0202}));
  EXPECT_EQ(consumer_data(req.service_id, req.private_data).size(), 56U);
}

TEST(IpCm, NeedsAnIpServiceKnownVersionsAndAllItsBytes) {
  const Gid address = Gid::link_local(Guid{1});
  Octets<92> data{};
  ASSERT_TRUE(encode_at(make_ip_cm_header(address, 1, address), data));
  EXPECT_EQ(data[1], 0x60);
  EXPECT_TRUE(find_ip_cm_header(kDefaultIpService, data));
  EXPECT_FALSE(find_ip_cm_header(kDefaultIpService, Bytes{data}.first(35)));
  EXPECT_EQ(consumer_data(kDefaultService, data).size(), 92U);
  data[0] = 0x10;
  EXPECT_FALSE(find_ip_cm_header(kDefaultIpService, data));
  data = {0x00, 0x50};
  EXPECT_FALSE(find_ip_cm_header(kDefaultIpService, data));
}

// tshark has no fields for the next messages, so the same trace's other packets are the witness.

TEST(LinuxMessages, MraAnswersTheRepeatedReq) {
  const auto file = test::linux_traces() / "mra.pcap";
  const Mra mra = test::read_messages<Mra>(file).at(0);
  EXPECT_EQ(mra.remote_comm_id, test::read_messages<Req>(file).at(0).local_comm_id);
  EXPECT_EQ(mra.local_comm_id, test::read_messages<Rep>(file).at(0).local_comm_id);
  EXPECT_EQ(mra.message_acknowledged, Acknowledged::kReq);
  EXPECT_EQ(mra.service_timeout, 24);
}

TEST(LinuxMessages, SidrRepNamesTheQpThatDatagramsThenGoTo) {
  const auto file = test::linux_traces() / "udaddy.pcap";
  const SidrReq req = test::read_messages<SidrReq>(file).at(0);
  const SidrRep rep = test::read_messages<SidrRep>(file).at(0);
  EXPECT_EQ(req.service_id, ip_service(PortSpace::kUdp, 7174));
  EXPECT_EQ(req.pkey, kDefaultPKey);
  EXPECT_TRUE(find_ip_cm_header(req.service_id, req.private_data));
  EXPECT_EQ(rep.request_id, req.request_id);
  EXPECT_EQ(rep.service_id, req.service_id);
  EXPECT_EQ(rep.status, SidrStatus::kSuccess);

  const auto datagram = test::read_frames(file).at(2).bytes;
  const std::size_t bth = Ipv4Header::kSize + UdpHeader::kSize;
  EXPECT_EQ(decode_at<Bth>(datagram, bth).destination_qp, rep.qpn);
  EXPECT_EQ(decode_at<Deth>(datagram, bth + Bth::kSize).qkey, rep.qkey);
}

}  // namespace
}  // namespace fpgacm::mad
