// board CIRCUIT.so CABLE ADDRESS GUID: runs board.sv on a tap, or on an InfiniBand switch's socket.
// This stands for all that is around the RTL: the MAC or link layer, and the clock.
#include <poll.h>

#include <chrono>
#include <csignal>
#include <random>
#include <utility>

#include <fpgacm/text.hpp>

#include "mad/ethernet.hpp"
#include "mad/frame.hpp"
#include "mad/smp.hpp"
#include "port/link/cable.hpp"
#include "sim/board/streams.hpp"
#include "text/format.hpp"

namespace fpgacm::board {
namespace {

constexpr Guid kGuid{0x0002'c903'0000'0707};
constexpr std::uint32_t kAddress = 0xc000'0207;
constexpr Duration kTimeUnit{4096};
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

// Each of these takes an empty text for its default.

std::uint32_t address_from(std::string_view text) {
  if (text.empty()) return kAddress;
  const Result<Gid> gid = parse_gid(text);
  if (!gid || !gid->is_ipv4())
    throw std::runtime_error(text::quote(text) + " is no IPv4 address. Give one like 192.0.2.7");
  return static_cast<std::uint32_t>(gid->guid().value);
}

// The MAC address ends as the GUID does, so boards on one network differ in both.
Guid guid_from(std::string_view text, std::uint32_t address) {
  if (text.empty()) return Guid{kGuid.value ^ ((address ^ kAddress) & 0xff'ffffU)};
  return or_thrown(parse_guid(text));
}

class Board {
 public:
  Board(const std::string& library, const port::CableName& cable, std::uint32_t address, Guid guid)
      : circuit_(library),
        cable_(or_thrown(port::Cable::plug(cable))),
        is_infiniband_(cable.kind == port::CableName::Kind::kUnix),
        name_(is_infiniband_ ? to_string(guid) : to_string(Gid::from_ipv4(address))) {
    std::random_device entropy;
    circuit_["seed"].set(std::uint64_t{entropy()} << 32U | entropy());
    circuit_["ca_guid"].set(guid.value);
    circuit_["mac"].set(mad::mac_of(guid).value);
    circuit_["ip"].set(address);
    circuit_["mtu"].set(static_cast<unsigned>(cable_.mtu()));
    circuit_.reset();
    tx_.drive();
  }

  Result<> run() {
    for (int quiet_turns = 0; is_stopping == 0 && cable_.health(); ++quiet_turns) {
      const std::uint64_t beats = tx_.beats;
      keep_time();
      announce();
      take_frames();
      if (!rx_.frames.empty()) quiet_turns = 0;
      for (int cycle = 0; cycle < kCyclesATurn; ++cycle) run_cycle();
      send_frames();
      if (tx_.beats != beats) quiet_turns = 0;
      quiet_turns = std::min(quiet_turns, kTurnsUntilQuiet);
      pollfd watched{cable_.descriptor(), POLLIN, 0};
      if (quiet_turns == kTurnsUntilQuiet) poll(&watched, 1, 1);
    }
    for (const char* name :
         {"frames_in", "dropped_malformed", "dropped_bad_crc", "dropped_not_ours",
          "dropped_no_room", "dropped_mads", "connections", "packets_out", "packets_resent"}) {
      fmt::print("{} {}\n", name, circuit_[name].get());
    }
    return cable_.health();
  }

 private:
  void keep_time() {
    constexpr std::uint32_t kNowMask = (1U << 26U) - 1;
    const auto now = static_cast<std::uint32_t>((Clock::now() - start_) / kTimeUnit);
    now_.set(now & kNowMask);
  }

  void announce() {
    const bool is_active = link_state_.get() == static_cast<unsigned>(mad::LinkState::kActive);
    if (is_announced_ || (is_infiniband_ && !is_active)) return;
    fmt::print("listening on {} as {}\n", cable_.name(), name_);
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
    circuit_.settle();
    rx_.sample();
    tx_.sample();
    circuit_.clock();
  }

  void send_frames() {
    for (Frame& frame : std::exchange(tx_.frames, {})) {
      if (is_infiniband_) {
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
  bool is_infiniband_;
  std::string name_;
  StreamIn rx_{circuit_, "rx"};
  StreamOut tx_{circuit_, "tx"};
  Pin now_ = circuit_["now"];
  Pin link_state_ = circuit_["link_state"];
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
    if (argc != 5) throw std::runtime_error("scripts/board runs this program");
    const port::CableName cable = board::or_thrown(port::parse_cable(argv[2]));
    const std::uint32_t address = board::address_from(argv[3]);
    const Result<> ended =
        board::Board{argv[1], cable, address, board::guid_from(argv[4], address)}.run();
    if (!ended) throw std::runtime_error(to_string(ended.error()));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "board: %s\n", error.what());
    return 1;
  }
}
