// board CIRCUIT.so CABLE: runs board.sv on a tap, or on an InfiniBand switch's socket. This stands
// for all that is around the RTL: the MAC or link layer, the clock, and a soft CPU.
#include <poll.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <random>

#include "mad/ethernet.hpp"
#include "mad/frame.hpp"
#include "port/link/cable.hpp"
#include "sim/board/sma.hpp"
#include "text/format.hpp"

namespace fpgacm::board {
namespace {

constexpr Guid kGuid{0x0002'c903'0000'0707};
constexpr std::uint32_t kAddress = 0xc000'0207;
constexpr int kCyclesATurn = 256;
// No answer takes the RTL longer than this to begin, so after it only time can bring work.
constexpr int kTurnsUntilQuiet = 32;
constexpr std::size_t kMostWaiting = 64;

volatile std::sig_atomic_t is_stopping = 0;

template <class T>
T or_thrown(Result<T> result) {
  if (!result) throw std::runtime_error(to_string(result.error()));
  return std::move(*result);
}

class Board {
 public:
  Board(const std::string& library, const port::CableName& cable)
      : circuit_(library), cable_(or_thrown(port::Cable::plug(cable))) {
    if (cable.kind == port::CableName::Kind::kUnix) sma_.emplace(kGuid.value);
    std::random_device entropy;
    circuit_["seed"].set(std::uint64_t{entropy()} << 32U | entropy());
    circuit_["ca_guid"].set(kGuid.value);
    circuit_["mac"].set(mad::mac_of(kGuid).value);
    circuit_["ip"].set(kAddress);
    circuit_["mtu"].set(static_cast<unsigned>(cable_.mtu()));
    circuit_.reset();
    tx_.drive();
    to_sma_.drive();
  }

  Result<> run() {
    for (int quiet_turns = 0; is_stopping == 0 && cable_.health(); ++quiet_turns) {
      const std::uint64_t beats = tx_.beats;
      keep_time();
      take_frames();
      if (!rx_.frames.empty() || !from_sma_.frames.empty()) quiet_turns = 0;
      for (int cycle = 0; cycle < kCyclesATurn; ++cycle) run_cycle();
      send_frames();
      if (tx_.beats != beats) quiet_turns = 0;
      quiet_turns = std::min(quiet_turns, kTurnsUntilQuiet);
      pollfd watched{cable_.descriptor(), POLLIN, 0};
      if (quiet_turns == kTurnsUntilQuiet) poll(&watched, 1, 1);
    }
    for (const char* name :
         {"frames_in", "dropped_malformed", "dropped_bad_crc", "dropped_not_ours", "dropped_mads",
          "connections", "packets_out", "packets_resent"}) {
      fmt::print("{} {}\n", name, circuit_[name].get());
    }
    return cable_.health();
  }

 private:
  void keep_time() {
    constexpr std::uint32_t kNowMask = (1U << 26U) - 1;
    const auto now = static_cast<std::uint32_t>((Clock::now() - start_) / Duration{Sma::kTickNs});
    now_.set(now & kNowMask);
    if (sma_) {
      sma_->serve(to_sma_.frames, from_sma_.frames, now);
      lid_.set(sma_->lid());
    }
    if (is_announced_ || (sma_ && sma_->lid() == 0)) return;
    fmt::print("listening on {} as {}\n", cable_.name(),
               sma_ ? to_string(kGuid) : to_string(Gid::from_ipv4(kAddress)));
    is_announced_ = std::fflush(stdout) == 0;
  }

  void take_frames() {
    while (rx_.frames.size() < kMostWaiting) {
      const Bytes frame = cable_.receive(buffer_);
      if (frame.empty()) return;
      rx_.frames.push_back({{frame.begin(), frame.end()}});
    }
  }

  void run_cycle() {
    rx_.drive();
    from_sma_.drive();
    circuit_.settle();
    rx_.sample();
    from_sma_.sample();
    tx_.sample();
    to_sma_.sample();
    circuit_.clock();
  }

  void send_frames() {
    for (Frame& frame : std::exchange(tx_.frames, {})) {
      if (sma_) {
        const std::uint16_t vcrc = mad::vcrc(frame.bytes);
        frame.bytes.insert(frame.bytes.end(), {static_cast<std::uint8_t>(vcrc),
                                               static_cast<std::uint8_t>(vcrc >> 8U)});
      }
      cable_.send(frame.bytes);
    }
  }

  using Clock = std::chrono::steady_clock;

  Circuit circuit_;
  port::Cable cable_;
  std::optional<Sma> sma_;
  StreamIn rx_{circuit_, "rx"};
  StreamIn from_sma_{circuit_, "from_sma"};
  StreamOut tx_{circuit_, "tx"};
  StreamOut to_sma_{circuit_, "to_sma"};
  Pin now_ = circuit_["now"];
  Pin lid_ = circuit_["lid"];
  Buffer buffer_ = Buffer(65536);
  Clock::time_point start_ = Clock::now();
  bool is_announced_ = false;
};

}  // namespace
}  // namespace fpgacm::board

int main(int argc, char** argv) {
  using namespace fpgacm;
  for (const int number : {SIGINT, SIGTERM, SIGHUP})
    std::signal(number, [](int) { board::is_stopping = 1; });
  try {
    if (argc != 3) throw std::runtime_error("usage: board CIRCUIT.so tap:NAME|unix:PATH");
    const Result<> ended =
        board::Board{argv[1], board::or_thrown(port::parse_cable(argv[2]))}.run();
    if (!ended) throw std::runtime_error(to_string(ended.error()));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "board: %s\n", error.what());
    return 1;
  }
}
