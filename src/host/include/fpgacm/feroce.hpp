// The control port of FERoCE, which opens and closes its queue pairs: see docs/other-boards.md.
//
//   auto inlet = host->inlet(board, {.layout = Layout::kSends});
//   auto control = feroce::Control::create(inlet->path());
//   auto stream = inlet->start(*control->open(*inlet));  // Until `control` is destroyed.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include <fpgacm/inlet.hpp>

namespace fpgacm::feroce {

inline constexpr std::uint16_t kBoardPort = 17185;
inline constexpr std::uint16_t kHostPort = 17186;

/// "To RTS" is left out: it makes the next open fail, and use up a queue pair.
enum class Request : std::uint8_t { kNone = 0, kOpen = 1, kClose = 4 };
/// Beside kNoneFree and kOutOfRange, all other fields are those of the reply before.
enum class Status : std::uint8_t {
  kNone = 0,
  kDone = 1,
  kNoneFree = 2,
  kOutOfRange = 3,
  kWrongState = 7,
};

struct Side {
  Qpn qpn{};
  Psn psn{};  ///< The host's is the first that the board sends.
  std::uint32_t rkey = 0;
  std::uint64_t address = 0;
  std::uint32_t ipv4 = 0;
};

/// A run of the board's test data: little-endian 32-bit counters.
struct Generator {
  Layout layout = Layout::kSends;
  std::uint32_t message_size = 0;  ///< A multiple of 4.
  std::uint32_t messages = 0;
  std::uint32_t pause = 0;  ///< Clock cycles between messages.
};

struct Message {
  Request request = Request::kNone;
  Status status = Status::kNone;  ///< Only a reply has one.
  Side sender{};
  Side receiver{};
  std::uint16_t port = 0;  ///< Where the sender listens.
  std::optional<Generator> start{};
};

/// After a datagram of any other length, the board answers nothing more.
using Datagram = std::array<std::uint8_t, 64>;

Datagram encode(const Message& message);
std::optional<Message> decode(Bytes datagram);

struct ControlOptions {
  std::uint16_t port = kBoardPort;
  Milliseconds timeout = kDefaultTimeout;  ///< Of each call, which no signal ends.
};

/// One board. Destroying it closes what it has opened.
class Control {
 public:
  /// The path's GIDs are our IPv4 address and the board's. It sends nothing.
  static Result<Control> create(const Path& path, const ControlOptions& options = {});

  Control(Control&& other) noexcept;
  Control& operator=(Control&& other) noexcept;
  ~Control();

  /// Opens a queue pair towards an RC inlet, and gives its QPN. Call it once.
  Result<Qpn> open(const Inlet& inlet);
  /// `open` had to ask twice and had one answer, so a queue pair may be taken whose QPN is unknown.
  [[nodiscard]] bool may_have_leaked() const;
  /// Once the inlet has the board's QPN. The board does not answer, and ignores it during a run.
  Result<> start(const Generator& generator);
  /// Closes what `open` has opened.
  Result<> close();
  /// Closes a queue pair that a crashed host has left. The board does not check whose it is.
  Result<> close(Qpn qpn);

 private:
  class State;
  explicit Control(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace fpgacm::feroce
