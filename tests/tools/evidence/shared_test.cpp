// Captures of real adapters, other people's gateware and Linux, through the program.
#include <gmock/gmock.h>

#include <map>

#include "support/process.hpp"
#include "support/skip.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

struct Expectation {
  int status = 0;
  std::vector<std::string> words;
  std::vector<std::string> faults;
};

// Any other is healthy.
const std::map<std::string, Expectation> kExpectations{
    {"dc-small", {0, {"capture_rewrote", "not_followed"}}},
    {"rc-small", {0, {"capture_rewrote", "UDP source port"}}},
    {"rdma-nccl2", {0, {"capture_rewrote", "capture_cut", "243 bytes"}}},
    {"rocev1_test", {0, {"roce_versions_differ"}}},
    {"feroce-control", {2}},
    {"feroce-loss", {0, {"sequence_nak"}}},
    {"feroce-rnr", {0, {"receiver_not_ready"}}},
    {"feroce-four-sessions", {0, {"sequence_nak"}}},
    {"feroce-write-rkey-zero", {1, {"looks unset"}, {"request_refused", "fatal_nak"}}},
    {"feroce-mtu-board-larger", {1, {"another path MTU"}, {"request_refused", "fatal_nak"}}},
    // After the NAK it sends frames that are wrong in other ways too.
    {"feroce-wrong-first-psn",
     {1, {"0x123456", "0x000000"}, {"wrong_first_psn", "wrong_ip_length", "wrong_udp_length"}}},
    {"hsb-rtl-lost-packet", {0, {"packets_lost", "0x000006 was due"}}},
    {"liteeth-stream", {1, {}, {"zero_ca_guid"}}},
    {"reject-by-consumer", {1, {"REJ 28"}, {"rejected"}}},
    {"reject-no-listener", {1, {"REJ 8"}, {"rejected"}}},
    {"stale-connection", {1, {"REJ 10"}, {"qpn_reused", "rejected"}}}};

std::vector<std::string> faults_in(const std::string& json) {
  std::vector<std::string> codes;
  const std::string behind = R"(","severity":"fault")";
  for (std::size_t end = 0; (end = json.find(behind, end + 1)) != std::string::npos;) {
    const std::size_t start = json.rfind('"', end - 1) + 1;
    codes.push_back(json.substr(start, end - start));
  }
  return codes;
}

TEST(SharedTraces, EachGetsItsAnswer) {
  SKIP_WITHOUT_PUBLIC_TRACES();
  std::size_t expected = 0;
  for (const char* name : {"adapters", "gateware", "linux", "public"}) {
    const auto folder = public_traces() / ".." / name;
    SKIP_UNLESS(std::filesystem::is_directory(folder), "there is no " + folder.string());
    for (const auto& file : traces_in(folder)) {
      SCOPED_TRACE(file);
      const auto known = kExpectations.find(file.stem());
      expected += known != kExpectations.end() ? 1 : 0;
      const Expectation right = known != kExpectations.end() ? known->second : Expectation{};
      const Outcome outcome = run({{FPGACM_PROGRAM, "explain", "--json", file}});
      EXPECT_EQ(outcome.status, right.status);
      EXPECT_THAT(faults_in(outcome.out), testing::UnorderedElementsAreArray(right.faults));
      for (const std::string& words : right.words) EXPECT_THAT(outcome.out, HasSubstr(words));
    }
  }
  EXPECT_EQ(expected, kExpectations.size());
}

}  // namespace
}  // namespace fpgacm::test
