// The vector files, used as the guide says that a testbench should.
#include <zlib.h>

#include <deque>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "exported.hpp"
#include "fpga_ref/responder/responder.hpp"
#include "text/format.hpp"
#include "text/parse.hpp"
#include "tools/export/scenarios.hpp"

namespace fpgacm::exports {
namespace {

using nlohmann::json;
using Memory = std::vector<std::uint8_t>;

Memory memory_of(const std::string& file) {
  std::string digits;
  for (const std::string& line : test::lines_of(file)) digits += line.substr(0, line.find("//"));
  return *text::parse_hex_bytes(digits);
}

std::vector<json> objects_in(const std::string& lines, const std::string& kind = "") {
  std::vector<json> objects;
  for (const std::string& line : test::lines_of(lines)) {
    json object = json::parse(line);
    EXPECT_EQ(object.at("version"), 1);
    if (object.value("kind", "") == kind) objects.push_back(std::move(object));
  }
  return objects;
}

class Testbench {
 public:
  Testbench(const test::TempFolder& folder, const ref::Config& config)
      : config_(config),
        steps_(memory_of(contents_of(folder.file("steps.hex")))),
        stimulus_(memory_of(contents_of(folder.file("stimulus.hex")))),
        expected_(memory_of(contents_of(folder.file("expected.hex")))),
        mask_(memory_of(contents_of(folder.file("mask.hex")))) {}

  std::set<std::size_t> failing_scenarios() {
    std::set<std::size_t> failing;
    std::size_t scenario = 0;
    for (std::size_t i = 0; i < steps_.size(); i += 4) {
      const unsigned action = steps_[i];
      const std::uint32_t number = mad::read_narrow(&steps_[i], 8, 24);
      if (action == 4 ? !expect(number) : !answers_.empty()) failing.insert(scenario);
      if (action != 4) answers_.clear();
      if (action == 1) {
        scenario = number;
        device_.emplace(config_, slots_);
      }
      if (action == 2 || action == 3) send(number, action == 3);
      if (action == 5) settle(number);
    }
    return failing;
  }

 private:
  void send(std::size_t number, bool with_ids) {
    mad::Datagram datagram;
    std::copy_n(&stimulus_.at(number * 256), 256, datagram.mad.begin());
    if (with_ids) {
      std::copy_n(&rep_[24], 4, &datagram.mad[28]);
      if (datagram.mad[17] == 0x15) std::copy_n(&rep_[36], 3, &datagram.mad[32]);
      if (datagram.mad[17] == 0x19) std::copy_n(&rep_[36], 3, &datagram.mad[36]);
    }
    device_->handle(datagram);
    settle(0);
  }

  void settle(ref::Ticks elapsed) {
    for (const ref::Ticks ticks : {elapsed, ref::Ticks{0}}) {
      device_->tick(ticks);
      while (device_->poll_event()) continue;
      while (const auto out = device_->poll_transmit()) answers_.push_back(out->mad);
    }
  }

  bool expect(std::size_t number) {
    if (answers_.empty()) return false;
    const mad::Mad answer = answers_.front();
    answers_.pop_front();
    if (answer[17] == 0x13) rep_ = answer;
    for (std::size_t i = 0, at = number * 256; i < answer.size(); ++i, ++at) {
      if (((answer[i] ^ expected_.at(at)) & mask_.at(at)) != 0) return false;
    }
    return true;
  }

  ref::Config config_;
  Memory steps_, stimulus_, expected_, mask_;
  std::array<ref::Slot, 1> slots_;
  std::optional<ref::Responder> device_;
  std::deque<mad::Mad> answers_;
  mad::Mad rep_{};
};

TEST_F(Exported, ADeviceThatMakesOtherChoicesPasses) {
  ref::Config config = scenario_device();
  ASSERT_STREQ(ref::find_fault(config, kScenarioSlots), nullptr);
  config.seed = 99;
  config.ca_guid = Guid{0x1234'5678'9abc'def1};
  config.first_qpn = Qpn{0xab'cdef};
  config.ack_delay = 3;
  config.rnr_retry_count = 2;
  config.responder_resources = config.initiator_depth = 8;
  EXPECT_THAT(Testbench(folder, config).failing_scenarios(), testing::IsEmpty());
}

TEST_F(Exported, ADeviceThatAnswersOtherwiseFails) {
  ref::Config config = scenario_device();
  config.mtu = Mtu::k1024;  // Only the REJ's four bits of MTU differ.
  config.qp_types = ref::mask_of(QpType::kRc) | ref::mask_of(QpType::kUc);
  EXPECT_THAT(Testbench(folder, config).failing_scenarios(), testing::ElementsAre(3, 11));
}

TEST_F(Exported, EachScenarioShowsWhatItsNameSays) {
  std::map<std::string, std::string> answers;
  for (const json& scenario : objects_in(read("vectors.json"), "scenario")) {
    std::string& text = answers[scenario["name"]];
    for (const json& step : scenario["steps"]) {
      if (step["action"] != "expect") continue;
      text += (text.empty() ? "" : " ") + step["type"].get<std::string>();
      if (step["type"] == "REJ") text += step["fields"]["reason"].dump();
    }
  }
  const std::map<std::string, std::string> wanted{
      {"connect", "REP"},
      {"connect_roce", "REP"},
      {"connect_uc", "REP"},
      {"connect_xrc", "REP"},
      {"disconnect", "REP DREP DREP REP"},
      {"repeated_req", "REP REP"},
      {"lost_rtu", "REP REP"},
      {"no_rtu", "REP REP REP REJ4"},
      {"rejected_rep", "REP REP"},
      {"unknown_service", "REJ8"},
      {"unknown_transport", "REJ9"},
      {"mtu_too_large", "REJ26"},
      {"stale", "REP REJ10 DREQ REP"},
      {"unknown_dreq", "DREP"},
      {"alternate_path", "REP APR"},
      {"full", "REP REP REJ1"},
      {"full_of_the_dead", "REP REP REP REP REP DREQ REP"}};
  EXPECT_EQ(answers, wanted);
}

TEST_F(Exported, DecodeReadsTheMemoriesBack) {
  std::map<std::string, std::vector<json>> wanted;
  for (const json& scenario : objects_in(read("vectors.json"), "scenario")) {
    for (const json& step : scenario["steps"]) {
      if (step["action"] == "wait") continue;
      wanted[step["action"] == "expect" ? "expected.hex" : "stimulus.hex"].push_back(
          step["fields"]);
    }
  }
  ASSERT_EQ(wanted.size(), 2);
  for (const char* bits : {"8", "32", "64", "512", "2048"}) {
    for (const char* order : {"big", "little"}) {
      succeed({FPGACM_PROGRAM, "export", "--out", ".", "--word-bits", bits, "--word-order", order});
      for (const auto& [file, fields] : wanted) {
        std::vector<json> found;
        const auto lines =
            succeed({FPGACM_PROGRAM, "decode", file, "--json", "--word-order", order});
        for (const json& message : objects_in(lines)) found.push_back(message["fields"]);
        EXPECT_TRUE(found == fields) << file << ' ' << bits << ' ' << order;
      }
    }
  }
}

// Ones for the bits that may change in transit, from the first header through the BTH's byte 4.
std::string variant_bits(const std::string& headers) {
  const std::string grh = "0fffffff000000ff" + std::string(64, '0');
  const std::string udp = "000000000000ffff";
  const std::map<std::string, std::string> masks{
      {"lrh", "f000000000000000"},
      {"lrh_grh", "ffffffffffffffff" + grh},
      {"grh", grh},
      {"ipv4", "00ff000000000000ff00ffff0000000000000000" + udp},
      {"ipv6", grh + udp}};
  return masks.at(headers) + "00000000ff";
}

TEST_F(Exported, ZlibAgreesWithEachIcrc) {
  const Memory memory = memory_of(read("icrc.hex"));
  const Memory index = memory_of(read("icrc-index.hex"));
  std::set<std::pair<std::string, int>> covered;
  std::size_t start = 0;
  std::size_t entry = 0;
  for (const json& vector : objects_in(read("vectors.json"), "icrc")) {
    SCOPED_TRACE(vector.dump());
    const std::size_t size = mad::read_narrow(&index.at(entry), 8, 24);
    ASSERT_LE(start + size, memory.size());
    Memory frame(&memory[start], &memory[start] + size);
    EXPECT_EQ(vector["frame"].get<std::string>(), text::hex(frame));
    const bool infiniband = index[entry] == 0;
    start += (size + 3) / 4 * 4;
    entry += 4;

    const Memory mask = memory_of(variant_bits(vector["headers"]));
    EXPECT_EQ(frame[mask.size() - 4] >> 4U & 3U, vector["pad"]);
    for (std::size_t i = 0; i < mask.size(); ++i) frame[i] |= mask[i];
    if (!infiniband) frame.insert(frame.begin(), 8, 0xff);
    const auto end = static_cast<unsigned>(frame.size() - (infiniband ? 6 : 4));
    const uLong crc = crc32(0, frame.data(), end);
    EXPECT_EQ(fmt::format("{:#010x}", crc), vector["icrc"].get<std::string>());
    for (unsigned i = 0; i < 4; ++i) EXPECT_EQ(frame[end + i], crc >> 8 * i & 0xffU);
    covered.emplace(vector["headers"], vector["pad"]);
  }
  EXPECT_EQ(covered.size(), 5 * 4);
  EXPECT_EQ(start, memory.size());
}

}  // namespace
}  // namespace fpgacm::exports
