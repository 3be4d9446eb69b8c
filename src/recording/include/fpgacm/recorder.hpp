// Saves one board's stream in files that explain themselves: see docs/recording.md.
//
//   auto recorder = Recorder::create(*host, board, {.path = "run/{peer}-{time}.bin"});
//   if (!recorder) return recorder.error();
//   return recorder->run();  // Until the stream ends, or another thread calls `stop`.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fpgacm/inlet.hpp>

namespace fpgacm {

namespace recording {
class Saver;
}

/// A board waits only so long for `RecordOptions::on_connect`.
inline constexpr std::chrono::seconds kLongestOnConnect{120};

struct RecorderEvent {
  enum class Kind : std::uint8_t {
    kConnected,  ///< A stream has started.
    kGap,        ///< Or a break.
    kFile,       ///< The data goes to `file` from here on.
    kWaiting,    ///< For a board that is not there, is silent, or could not be set up.
    kDiskLow,    ///< It will be full soon.
    kNote,
  };

  Kind kind = Kind::kNote;
  std::string words;
  std::string file{};  ///< Empty if the data goes to no regular file.
  std::uint64_t file_offset = 0;
  Gap gap{};
};

struct RecordOptions {
  /// `{peer}` stands for the board's address, and `{time}` for when the file was begun. "-" is
  /// standard output, and with no path the data is discarded.
  std::string path{};
  /// Begins a new file after so many bytes or so long, whichever comes first. It needs `{time}`.
  std::optional<std::uint64_t> rotate_size{};
  std::optional<Milliseconds> rotate_time{};
  bool overwrite = false;       ///< Replace a file that holds data, if the run succeeds.
  bool verify_pattern = false;  ///< Fail at the first byte that is not the test pattern's.
  ReceiveOptions receive{};

  /// For a board with no CM, beside `receive`.
  std::optional<InletOptions> inlet{};

  // `run` calls these on its own thread.

  /// With `inlet`: tells the board of our queue pair, and for RC calls `Inlet::set_peer_qpn`.
  std::function<Result<>(Inlet&)> setup{};
  /// Once the board has accepted a connection, and before its stream starts: the place to set its
  /// registers. After an error the stream does not start, as if the connection had failed. With
  /// `inlet` it comes after `setup`, when packets are taken: the place to start the board.
  std::function<Result<>(const Peer&, Guid)> on_connect{};
  /// The stream is not read meanwhile.
  std::function<void(const RecorderEvent&)> on_event{};
};

struct RecorderStatus {
  enum class State : std::uint8_t {
    kWaiting,   ///< For the first connection.
    kStarting,  ///< In `on_connect`.
    kRecording,
    kReconnecting,
    kDone,
    kFailed,
  };

  State state = State::kWaiting;
  StreamStatus stream;
  std::uint64_t bytes = 0;   ///< Written.
  std::uint64_t synced = 0;  ///< Of those, on the disk and in an index.
  std::uint64_t files = 0;
  std::string file;  ///< The latest, under the name that it has now. Empty if none is left.
  std::optional<std::uint64_t> disk_free;
  std::chrono::nanoseconds elapsed{};  ///< From the first connection, until now or the end.
};

std::string to_string(RecorderEvent::Kind kind);
std::string to_string(RecorderStatus::State state);

/// Give each board a Recorder and a thread, and no slow file holds up another. Destroying it
/// disconnects; `run` must have returned by then.
class Recorder {
 public:
  /// Checks that the files can be written and would replace no data. It sends nothing.
  static Result<Recorder> create(Host& host, const Peer& peer, RecordOptions options);

  Recorder(Recorder&& other) noexcept;
  Recorder& operator=(Recorder&& other) noexcept;
  ~Recorder();

  /// Connects, and saves until the stream is over. It succeeds as a Stream does, and only once all
  /// is on the disk. After an error, what arrived is kept. Call it once.
  Result<> run();
  /// After `run`: waits for the board's answer to our goodbye.
  Result<> close();

  // Any thread may call these at any time.

  /// Returns at once. What has arrived is still saved.
  void stop();
  [[nodiscard]] RecorderStatus status() const;
  [[nodiscard]] const Peer& peer() const;
  /// As those of a Stream.
  [[nodiscard]] std::vector<Counter> counters() const;
  [[nodiscard]] std::optional<ConnectionInfo> info() const;

 private:
  explicit Recorder(std::unique_ptr<recording::Saver> saver);

  std::unique_ptr<recording::Saver> saver_;
};

}  // namespace fpgacm
