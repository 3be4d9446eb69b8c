// Two hosts use a board's registers while one of them takes its stream, over a cable that loses,
// doubles and delays. The bus's own log is the truth against which each access is judged.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include <fpgacm/control.hpp>
#include <fpgacm/pattern.hpp>

#include "host/api/access.hpp"
#include "robustness/registers/bus_board.hpp"
#include "robustness/setting.hpp"
#include "robustness/stream_plan.hpp"

namespace fpgacm::test {
namespace {

using namespace std::chrono_literals;

constexpr Guid kBoard{0xb0a2d};
constexpr int kAccesses = 24;

struct Tally {
  std::uint64_t done = 0;
  std::uint64_t bus_errors = 0;
  std::uint64_t cut_short = 0;  ///< By a cut cable, with some of their words touched.
  std::uint64_t repeated_reads = 0;
  std::uint64_t streamed = 0;
};

void require(bool condition, const std::string& otherwise) {
  if (!condition) throw std::runtime_error(otherwise);
}

class RegisterRun {
 public:
  RegisterRun(std::uint64_t seed, Tally& tally) : dice_(seed), tally_(tally) {
    host::Access::seed(embedded_, seed);
    const Mtu mtu = dice_.pick({Mtu::k256, Mtu::k256, Mtu::k1024});
    board_.emplace(fabric_, kBoard, mtu, dice_.pick<std::uint8_t>({2, 8, 10, 11}), seed);
    for (const Guid guid : {Guid{0x10}, Guid{0x20}}) {
      hosts_.push_back(must(embedded_.add_host(guid)));
      controls_.push_back(
          must(hosts_.back().control(kBoard, {.key = BusBoard::kKey, .timeout = 30s})));
    }
    stream_ = must(hosts_[0].receive(kBoard, {.connect = {.timeout = 1h}, .ring_size = 4096}));
    stream_qp_ = stream_->info()->qp;
    fabric_.set_hook([this](fabric::Transit& frame) { harm(frame); });
  }
  RegisterRun(const RegisterRun&) = delete;
  RegisterRun& operator=(const RegisterRun&) = delete;
  ~RegisterRun() { fabric_.set_hook({}); }

  void run() {
    for (int i = 0; i < kAccesses; ++i) {
      access(controls_[dice_.below(2)]);
      take_chunk();
      if (dice_.one_in(4)) fabric_.run_for(dice_.below(100) * 1ms);
    }
    fabric_.run_for(1s);
    require(board_->log.size() == judged_, "a late packet reached the bus");
    const mad::Identity identity = board_->identity();
    require(identity.streams == 1 && identity.connections == 1, "the stream was disturbed");
  }

 private:
  void harm(fabric::Transit& frame) {
    const mad::Packet& packet = frame.packet;
    if (mad::operation_of(packet.bth.opcode) == mad::Operation::kReadRequest &&
        std::exchange(last_read_, packet.bth.psn) == packet.bth.psn) {
      ++tally_.repeated_reads;
    }
    // The stream's packets are never cut off, and seldom lost, so it has no excuse to fail.
    const Qpn to = packet.bth.destination_qp;
    const bool is_to_board = packet.path.remote_lid == board_->port().lid;
    const bool is_of_stream = to == (is_to_board ? stream_qp_.dest_qp_num : stream_qp_.qp_num);
    const bool is_access = is_to_board && !is_of_stream && !mad::is_management(packet);
    const bool is_cut = is_access && until_cut_ && *until_cut_ == 0;
    if (is_access && until_cut_ && !is_cut) --*until_cut_;
    frame.delays.clear();
    if (is_cut || dice_.one_in(is_of_stream ? 10 * loss_odds_ : loss_odds_)) return;
    frame.delays.push_back(dice_.one_in(delay_odds_) ? delay() : 1us);
    if (dice_.one_in(doubling_odds_)) frame.delays.push_back(delay());
  }

  Duration delay() {
    return dice_.pick<Duration>({20us, 2ms, 60ms}) * (1 + dice_.below(100)) / 100;
  }

  void access(Control& control) {
    const bool is_write = dice_.one_in(2);
    std::vector<std::uint32_t> words(1 +
                                     dice_.below(dice_.pick({1U, 20U, is_write ? 900U : 600U})));
    const std::uint64_t size = words.size() * 4;
    const bool meets_hole = dice_.one_in(10);
    const std::uint64_t address = meets_hole ? BusBoard::kHole - 4ULL * dice_.below(words.size())
                                             : 4ULL * dice_.below(0x2000);
    std::vector<Touch> wanted;
    for (std::size_t i = 0; i < words.size() && address + 4 * i != BusBoard::kHole; ++i) {
      wanted.push_back(
          {is_write, address + 4 * i,
           is_write ? dice_.below(UINT32_MAX) : static_cast<std::uint32_t>(judged_ + i)});
      if (is_write) words[i] = wanted.back().word;
    }
    if (dice_.one_in(16)) until_cut_ = dice_.below(4);
    const MutableBytes bytes{reinterpret_cast<std::uint8_t*>(words.data()), size};
    const Result<> outcome =
        is_write ? control.write(address, bytes) : control.read(address, bytes);
    const bool was_cut = std::exchange(until_cut_, std::nullopt) == 0U;

    if (!outcome) fabric_.run_for(1s);  // Until all that was on its way has come.
    const std::span touched = std::span{board_->log}.subspan(judged_);
    require(touched.size() <= wanted.size() &&
                std::ranges::equal(touched, std::span{wanted}.first(touched.size())),
            "the bus saw a word twice, out of order, or unasked");
    judged_ = board_->log.size();
    if (!outcome) return judge_failure(outcome.error(), meets_hole, was_cut, touched, wanted);
    require(!meets_hole && touched.size() == words.size(), "it succeeded, and was not done");
    require(std::ranges::equal(words, touched, {}, {}, &Touch::word), "other words were read");
    ++tally_.done;
  }

  void judge_failure(const Error& error, bool meets_hole, bool was_cut, std::span<Touch> touched,
                     std::span<Touch> wanted) {
    if (error.code != ErrorCode::kBadAddress) {
      require(was_cut, error.cause);
      tally_.cut_short += touched.empty() ? 0U : 1U;
      return;
    }
    require(meets_hole && touched.size() == wanted.size(), error.cause);
    // The address comes by a lookup, of which every try may be lost.
    const bool is_named = error.cause.find("at 0x0000f000") != std::string::npos;
    require(is_named || error.cause.find("did not say where") != std::string::npos, error.cause);
    tally_.bus_errors += is_named ? 1U : 0U;
  }

  void take_chunk() {
    const Chunk chunk = must(stream_->next(60s));
    require(chunk.offset() == streamed_ && chunk.gaps().empty() &&
                !find_pattern_fault(chunk.offset(), chunk.bytes()),
            "the stream was harmed");
    streamed_ += chunk.bytes().size();
    tally_.streamed += chunk.bytes().size();
  }

  Dice dice_;
  Tally& tally_;
  unsigned loss_odds_ = dice_.pick({0U, 50U, 8U});
  unsigned delay_odds_ = dice_.pick({0U, 20U, 5U});
  unsigned doubling_odds_ = dice_.pick({0U, 10U, 2U});
  std::optional<std::uint32_t> until_cut_;  ///< In packets.
  Psn last_read_;
  EmbeddedFabric embedded_;
  fabric::Fabric& fabric_ = host::Access::fabric(embedded_);
  std::optional<BusBoard> board_;
  std::vector<Host> hosts_;
  std::vector<Control> controls_;
  std::optional<Stream> stream_;
  QpAttributes stream_qp_;
  std::size_t judged_ = 0;  ///< Of the log.
  std::uint64_t streamed_ = 0;
};

TEST(RegisterSimulation, EachWordIsTouchedOnceAndTheStreamGoesOn) {
  const std::uint64_t first = setting("FPGACM_SIM_SEED", 1);
  const std::uint64_t runs = setting("FPGACM_SIM_BOARDS", 60);
  Tally tally;
  for (std::uint64_t seed = first; seed < first + runs; ++seed) {
    try {
      RegisterRun{seed, tally}.run();
    } catch (const std::exception& fault) {
      ADD_FAILURE() << fault.what() << ". FPGACM_SIM_SEED=" << seed;
    }
  }
  fmt::print("{} done, {} bus errors named, {} cut short, {} READs sent again, {} bytes streamed\n",
             tally.done, tally.bus_errors, tally.cut_short, tally.repeated_reads, tally.streamed);
  if (runs < 60) return;
  for (const std::uint64_t count :
       {tally.done, tally.bus_errors, tally.cut_short, tally.repeated_reads, tally.streamed}) {
    EXPECT_GT(count, 0U);
  }
}

}  // namespace
}  // namespace fpgacm::test
