#include "mad/golden/tshark.hpp"

#include <gtest/gtest.h>

#include "mad/frame.hpp"
#include "mad/ip_cm.hpp"
#include "sa/records.hpp"
#include "support/random_messages.hpp"
#include "support/skip.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {
namespace {

using mad::Link;

struct Counts {
  int icrcs = 0;
  int vcrcs = 0;
  int cm_mads = 0;
  int fields = 0;
};

// Does nothing unless the MAD is a `Message`. Returns whether it is.
template <class Message>
bool decode_and_encode(const mad::Mad& original, Values& values) {
  const mad::Header header = mad::header_of(original);
  if (mad::cm_attribute(header) != Message::kAttribute) return false;
  const auto message = mad::decode_cm<Message>(original);
  add_values(header, values);
  add_values(message, values);
  if constexpr (std::is_same_v<Message, mad::Req>) {
    const auto ip = mad::find_ip_cm_header(message.service_id, message.private_data);
    if (ip) add_values(*ip, values);
  }
  mad::Mad again{};
  EXPECT_TRUE(mad::encode_at(header, again) && mad::encode_at(message, again, mad::Header::kSize));
  EXPECT_EQ(text::hex(again), text::hex(original));
  return true;
}

template <class... Messages>
bool decode_and_encode_any(const mad::Mad& original, Values& values) {
  return (decode_and_encode<Messages>(original, values) || ...);
}

Values header_values(Link link, const mad::Frame& frame) {
  Values values;
  if (link == Link::kInfiniBand) add_values(mad::decode_at<mad::Lrh>(frame.covered), values);
  if (link != Link::kRoceV2 && frame.packet.path.is_global()) {
    add_values(mad::decode_at<mad::Grh>(frame.covered, frame.bth_offset - mad::Grh::kSize), values);
  }
  const mad::Extensions has = mad::extensions_of(frame.packet.bth.opcode);
  add_values(frame.packet.bth, values);
  if (has.deth) add_values(frame.packet.deth, values);
  if (has.reth) add_values(frame.packet.reth, values);
  if (has.aeth) add_values(frame.packet.aeth, values);
  return values;
}

void check_frame(const CapturedFrame& captured, const Dissection& theirs, Counts& counts) {
  const auto frame = mad::decode_frame(captured.link, captured.bytes);
  ASSERT_EQ(static_cast<bool>(frame), theirs.contains("infiniband.bth"));
  if (!frame) return;
  EXPECT_TRUE(mad::icrc_is_right(captured.link, *frame));
  ++counts.icrcs;
  if (captured.link == Link::kInfiniBand) {
    EXPECT_TRUE(mad::vcrc_is_right(*frame));
    ++counts.vcrcs;
  }
  Values values = header_values(captured.link, *frame);
  const auto datagram = mad::datagram_of(frame->packet);
  if (datagram && mad::is_cm_message(mad::header_of(datagram->mad))) {
    using namespace mad;
    EXPECT_TRUE((decode_and_encode_any<Req, Mra, Rej, Rep, Rtu, Dreq, Drep, SidrReq, SidrRep>(
        datagram->mad, values)));
    ++counts.cm_mads;
  }
  counts.fields += compare_fields(values, theirs);
}

Counts check_folder(const std::filesystem::path& folder) {
  Counts counts;
  for (const auto& file : traces_in(folder)) {
    const std::vector<Dissection> packets = dissect(file);
    for (const CapturedFrame& frame : read_frames(file)) {
      SCOPED_TRACE(fmt::format("{} frame {}", file.filename().string(), frame.number));
      check_frame(frame, packets.at(frame.number - 1), counts);
    }
  }
  return counts;
}

class Tshark : public testing::Test {
  void SetUp() override { SKIP_UNLESS(have_tshark(), "tshark is not installed"); }
};

TEST_F(Tshark, AgreesOnLinuxTraces) {
  const Counts counts = check_folder(linux_traces());
  EXPECT_EQ(counts.cm_mads, 52);
  EXPECT_EQ(counts.icrcs, 100);
  EXPECT_EQ(counts.fields, 2339);
}

TEST_F(Tshark, AgreesOnPublicTraces) {
  SKIP_WITHOUT_PUBLIC_TRACES();
  const Counts counts = check_folder(public_traces());
  EXPECT_EQ(counts.cm_mads, 21);
  EXPECT_EQ(counts.icrcs, 179);
  EXPECT_EQ(counts.vcrcs, 43);
  EXPECT_EQ(counts.fields, 2696);
}

// Real traces leave many fields at zero, where a wrong offset would hide. These do not.
class RandomCapture {
 public:
  RandomCapture(Link link, const Path& path) : link_(link), path_(path) {}

  template <class Message>
  void add(const Message& message) {
    mad::Mad bytes{};
    ASSERT_TRUE(mad::encode_cm(message, random_message<mad::Header>(random).tid, bytes));
    add_mad(bytes);
  }

  void add_mad(const mad::Mad& contents) {
    const mad::Datagram datagram{.path = path_, .mad = contents};
    mad::Octets<mad::kMaxFrameSize> out{};
    const Bytes bytes = *mad::encode_frame({.link = link_}, mad::packet_of(datagram), out);
    frames.push_back({.link = link_, .bytes = {bytes.begin(), bytes.end()}});
  }

  template <class... Messages>
  void add_random() {
    (add(random_message<Messages>(random)), ...);
  }

  [[nodiscard]] std::vector<Dissection> dissected() const {
    const TempFolder folder;
    write_capture(folder.file("ours.pcap"), frames);
    return dissect(folder.file("ours.pcap"));
  }

  mad::Random random{3};
  std::vector<CapturedFrame> frames;

 private:
  Link link_;
  Path path_;
};

// `addresses` is what tshark must show for the path.
void check_our_frames(Link link, const Path& path, const Dissection& addresses) {
  RandomCapture capture{link, path};
  for (int round = 0; round < 8; ++round) {
    auto req = random_message<mad::Req>(capture.random);
    if (path.remote_gid.is_ipv4()) {  // Then tshark shows only four bytes of these.
      req.primary.local_gid = path.local_gid;
      req.primary.remote_gid = path.remote_gid;
    }
    capture.add(req);
    capture.add_random<mad::Rej, mad::Rep, mad::Rtu, mad::Dreq, mad::Drep>();
  }
  const std::vector<Dissection> packets = capture.dissected();
  ASSERT_EQ(packets.size(), 48U);
  Counts counts;
  for (std::size_t i = 0; i < packets.size(); ++i) {
    check_frame(capture.frames[i], packets[i], counts);
    EXPECT_FALSE(packets[i].contains("_ws.malformed"));
    for (const auto& [name, shown] : addresses) EXPECT_EQ(packets[i].at(name), shown) << name;
  }
  EXPECT_EQ(counts.cm_mads, 48);
  EXPECT_GE(counts.fields, 1500);
}

constexpr Path kGlobalPath{.local_gid = Gid::link_local(Guid{0xa}),
                           .remote_gid = Gid::link_local(Guid{0xb}),
                           .flow_label = 0xabcde,
                           .traffic_class = 0x68,
                           .hop_limit = 9};

TEST_F(Tshark, ReadsOurInfiniBandFrames) {
  check_our_frames(Link::kInfiniBand,
                   {.local_lid = Lid{3}, .remote_lid = Lid{700}, .pkey = PKey{0x8005}, .sl = 6},
                   {{"infiniband.lrh.slid", "3"},
                    {"infiniband.lrh.dlid", "700"},
                    {"infiniband.lrh.sl", "6"},
                    {"infiniband.lrh.pktlen", "72"},
                    {"infiniband.bth.p_key", "32773"}});
}

constexpr std::size_t kRecordOffset =
    mad::Header::kSize + sa::RmppHeader::kSize + sa::SaHeader::kSize;

TEST_F(Tshark, ReadsOurPathRecords) {
  RandomCapture capture{Link::kInfiniBand, {}};
  std::vector<Values> records(16);
  for (Values& values : records) {
    const auto record = random_message<sa::PathRecord>(capture.random);
    add_values(record, values);
    mad::Mad answer{};
    ASSERT_TRUE(mad::encode_at(mad::Header{.mgmt_class = mad::MadClass::kSa,
                                           .method = mad::Method::kGetResp,
                                           .attribute_id = 0x35},
                               answer));
    ASSERT_TRUE(mad::encode_at(record, answer, kRecordOffset));
    capture.add_mad(answer);
  }
  const std::vector<Dissection> packets = capture.dissected();
  for (std::size_t i = 0; i < records.size(); ++i) {
    EXPECT_EQ(compare_fields(records[i], packets.at(i)), 19);
  }
}

TEST(PublicTraces, AReqCarriesTheRateThatTheSaGave) {
  SKIP_WITHOUT_PUBLIC_TRACES();
  const auto file = public_traces() / "wireshark-infiniband.pcap";
  const mad::Mad answer = read_datagrams(file, mad::MadClass::kSa).at(1).datagram.mad;
  const auto record = mad::decode_at<sa::PathRecord>(answer, kRecordOffset);
  ASSERT_NE(record.rate, 0);
  EXPECT_EQ(read_messages<mad::Req>(file).at(2).primary.packet_rate, record.rate);
}

TEST_F(Tshark, ReadsOurFramesWithAGrh) {
  for (const Link link : {Link::kInfiniBand, Link::kRoceV1}) {
    check_our_frames(link, kGlobalPath,
                     {{"infiniband.grh.sgid", "fe80::a"},
                      {"infiniband.grh.dgid", "fe80::b"},
                      {"infiniband.grh.paylen", "280"},
                      {"infiniband.grh.hoplmt", "9"}});
  }
}

TEST_F(Tshark, ReadsOurRoceV2Frames) {
  check_our_frames(Link::kRoceV2, kGlobalPath,
                   {{"ipv6.src", "fe80::a"}, {"ipv6.dst", "fe80::b"}, {"udp.length", "288"}});
  check_our_frames(Link::kRoceV2,
                   {.local_gid = Gid::from_ipv4(0xc000'0201),
                    .remote_gid = Gid::from_ipv4(0xc000'0202),
                    .hop_limit = 64},
                   {{"ip.src", "192.0.2.1"},
                    {"ip.dst", "192.0.2.2"},
                    {"ip.ttl", "64"},
                    {"ip.checksum.status", "1"}});
}

}  // namespace
}  // namespace fpgacm::test
