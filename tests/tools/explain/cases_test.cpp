// The captures in tests/samples/faults, through the program: the code, the frame and the right
// value.
#include <gmock/gmock.h>

#include <map>

#include "support/process.hpp"
#include "support/temp_folder.hpp"
#include "support/traces.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

struct Answer {
  const char* fault;
  const char* right_value;
};

const std::map<std::string, Answer> kAnswers{
    {"ack-to-wrong-qp", {"wrong_qpn: frame 6", "0x000237"}},
    {"bth-version", {"bad_bth_version: frame 1", "version 0"}},
    {"data-to-reserved-qp", {"reserved_qpn: frame 1", "2 or more"}},
    {"ethernet-mtu-too-small", {"mtu_black_hole: frame 10", "2144"}},
    {"icrc-bit-order", {"bad_icrc: frame 1", "0xedb88320"}},
    {"icrc-masks-as-zeros", {"bad_icrc: frame 1", "not as ones"}},
    {"icrc-over-ethernet", {"bad_icrc: frame 1", "eight bytes of ones"}},
    {"icrc-starts-at-zero", {"bad_icrc: frame 1", "0xffffffff"}},
    {"ip-checksum", {"bad_ip_checksum: frame 5", "0x98fe"}},
    {"ip-length", {"wrong_ip_length: frame 1", "not 124"}},
    {"middle-not-mtu", {"data_below_mtu: frame 6", "of 256"}},
    {"nak-access-no-cm", {"wrong_rkey: frame 5", "Send R_Key 0x0069f0cc"}},
    {"nak-atomic-misaligned", {"misaligned_atomic: frame 6", "multiple of 8"}},
    {"nak-ignored", {"nak_ignored: frame 7", "0x67c6e0"}},
    {"nak-outside-buffer", {"outside_buffer: frame 8", "0x7f4b75578000"}},
    {"nak-remote-operation", {"request_refused: frame 5", "valid receive"}},
    {"nak-wrong-rkey", {"wrong_rkey: frame 4", "0x00752701"}},
    {"never-acknowledged", {"never_acknowledged: frame 3", "RTR"}},
    {"opcode-order", {"opcode_order: frame 6", "FIRST, any MIDDLEs, LAST"}},
    {"pad-count", {"bad_pad_count: frame 5", "pad count 3"}},
    {"payload-over-mtu", {"data_above_mtu: frame 5", "144"}},
    {"psn-after-read", {"psn_reused: frame 10", "0x6b64f1"}},
    {"psn-bad-wrap", {"psn_skipped: frame 7", "Send PSN 0xffffff"}},
    {"psn-byte-swapped", {"byte_swapped_psn: frame 1", "0x12345a"}},
    {"psn-reused-after-empty", {"psn_reused: frame 7", "0xdad666"}},
    {"psn-skipped", {"psn_skipped: frame 9", "Send PSN 0x289041"}},
    {"psn-wrong-start", {"wrong_first_psn: frame 1", "from PSN 0x000100"}},
    {"reply-to-source-port", {"wrong_udp_port: frame 2", "port 4791"}},
    {"reply-without-vlan", {"wrong_vlan: frame 2", "VLAN 100"}},
    {"reth-length", {"wrong_reth_length: frame 5", "pad: 612"}},
    {"rnr-resends-one-only", {"not_sent_again: frame 9", "0x356a24"}},
    {"rnr-storm", {"receiver_not_ready: frame 2", "post a receive"}},
    {"roce-versions-differ", {"roce_versions_differ: frame 1", "RoCEv2 at both ends"}},
    {"ttl-zero", {"ttl_zero: frame 1", "64"}},
    {"ud-wrong-qkey", {"wrong_qkey: frame 3", "0x01234567"}},
    {"udp-checksum", {"bad_udp_checksum: frame 3", "0xdb94"}},
    {"udp-length", {"wrong_udp_length: frame 1", "not 104"}},
    {"wrong-mac", {"wrong_mac: frame 4", "00:00:5e:00:53:02"}},
    {"wrong-pkey", {"wrong_pkey: frame 1", "0xffff"}}};

Outcome explained(const std::filesystem::path& file) {
  return run({{FPGACM_PROGRAM, "explain", file}});
}

TEST(Cases, EachFaultIsNamedWithItsFrameAndTheRightValue) {
  for (const auto& [name, answer] : kAnswers) {
    const Outcome outcome = explained(source_root() / "tests/samples/faults" / (name + ".pcap"));
    EXPECT_EQ(outcome.status, 1) << name;
    EXPECT_THAT(outcome.out, HasSubstr(std::string{"fault "} + answer.fault + ',')) << name;
    EXPECT_THAT(outcome.out, HasSubstr(answer.right_value)) << name;
  }
}

TEST(Cases, TheRestAreHealthy) {
  std::size_t healthy = 0;
  for (const auto& file : traces_in(source_root() / "tests/samples/faults")) {
    if (kAnswers.contains(file.stem())) continue;
    const Outcome outcome = explained(file);
    EXPECT_EQ(outcome.status, 0) << file << '\n' << outcome.out;
    EXPECT_THAT(outcome.out, testing::Not(HasSubstr("clocks_disagree"))) << file;
    ++healthy;
  }
  EXPECT_EQ(healthy, 19U);
}

TEST(Cases, WhatWasNotSeenIsSaid) {
  for (const auto& [name, code] : {std::pair{"one-direction", "one_direction"},
                                   {"starts-midway", "starts_midway"},
                                   {"ends-midway", "ends_midway"},
                                   {"capture-flaws", "capture_missed"}}) {
    const auto file =
        source_root() / "tests/samples/faults" / ("healthy-" + std::string{name} + ".pcap");
    EXPECT_THAT(explained(file).out,
                testing::AllOf(HasSubstr(code), HasSubstr("could be checked")));
  }
}

TEST(Cases, AFileWithNothingOfOursHasNoVerdict) {
  const TempFolder folder;
  std::filesystem::copy_file(linux_trace("rping"), folder.file("empty.pcap"));
  std::filesystem::permissions(folder.file("empty.pcap"), std::filesystem::perms::owner_all);
  std::filesystem::resize_file(folder.file("empty.pcap"), 24);
  const Outcome outcome = explained(folder.file("empty.pcap"));
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.out, testing::Not(HasSubstr("no fault")));
}

}  // namespace
}  // namespace fpgacm::test
