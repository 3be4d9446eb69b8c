// A board's registers, and who it is: see docs/registers.md.
//
//   auto board = host->control(peer);
//   board->write(0x40, table);
//   auto status = board->read_word(0x10);
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fpgacm/host.hpp>

namespace fpgacm {

namespace host {
class RegisterClient;
}

struct BoardInfo {
  Peer peer;  ///< As it was asked.
  Guid guid;
  std::string name;           ///< The board's own bytes: escape them before you print them.
  std::uint32_t version = 0;  ///< The designer's.
  /// Of "registers", "key", "stream", "frames", "rc" and "uc".
  std::vector<std::string> capabilities;
  std::uint64_t window_size = 0;
  unsigned streams = 0;            ///< That are connected now.
  std::optional<Peer> streams_to;  ///< The receiver of one of those.
  unsigned controls = 0;           ///< Connections to its registers.
  std::string last_close;          ///< Why a stream last ended, in words; empty if none has.
  std::chrono::seconds uptime{};
  std::vector<Counter> counters;  ///< From its boot, by the names in docs/registers.md.
  std::optional<std::uint64_t> fault_address{};  ///< Of the latest register error.
};

struct SweepOptions {
  PathOptions path{};
  Milliseconds timeout{1500};                        ///< How long each address has to answer.
  std::function<void(const BoardInfo&)> on_found{};  ///< Called as each answers.
  /// Called for a CM that answers, and does not tell who it is.
  std::function<void(const Peer&)> on_other{};
  /// Asked now and then. True ends it with kCancelled, and unlike `wake` ends no other call.
  std::function<bool()> should_stop{};
};

struct ControlOptions {
  std::optional<std::uint64_t> key{};  ///< By default, FPGACM_KEY in the environment.
  PathOptions path{};
  /// For the connection, and then for each access to make progress.
  Milliseconds timeout = kDefaultTimeout;
};

/// It owns its connection, which raises no events. Destroying it disconnects.
///
/// Each access takes effect once, in order. One that fails is never tried again, and its error says
/// what is known of it. The next one then connects anew, as does one that finds that the board has
/// rebooted or hung up since the last.
class Control {
 public:
  Control(Control&& other) noexcept;
  Control& operator=(Control&& other) noexcept;
  ~Control();

  /// The window runs from address 0.
  [[nodiscard]] std::uint64_t size() const;

  /// `done` is set to how many bytes at the start of `out` were read, even if it fails.
  Result<> read(std::uint64_t address, MutableBytes out, std::size_t* done = nullptr);
  Result<std::vector<std::uint8_t>> read(std::uint64_t address, std::size_t size);
  Result<> write(std::uint64_t address, Bytes bytes);
  /// Words are little-endian, as on AXI.
  Result<std::uint32_t> read_word(std::uint64_t address);
  Result<> write_word(std::uint64_t address, std::uint32_t value);

  /// As `Host::identify`.
  Result<BoardInfo> info();
  /// Disconnects, and waits a moment for the board's answer, so that its slot is free for others.
  /// The next access connects anew.
  void disconnect();

 private:
  friend class Host;
  explicit Control(std::unique_ptr<host::RegisterClient> client);

  std::unique_ptr<host::RegisterClient> client_;
};

}  // namespace fpgacm
