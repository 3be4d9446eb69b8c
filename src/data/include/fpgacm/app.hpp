// Apps: what the Host does on a connection for you. These are what `fpgacm listen` offers.
//
//   const App echo = App::echo();
//   auto link = host->accept({.qp = {.app = echo}});
//   while (link->state() != Connection::State::kClosed) host->wait();
//
// The Host runs an app from when its connection is established, whenever the Host is served. If the
// app fails, the connection closes with its error. One App may serve any number of connections.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <fpgacm/error.hpp>
#include <fpgacm/qp_attributes.hpp>

namespace fpgacm {

namespace data {
struct AppRecipe;
}

struct PingpongOptions {
  std::uint32_t size = 4096;  ///< Of each message.
  std::uint32_t iterations = 1000;
  /// It fails if the peer leaves it waiting for this long.
  std::optional<std::chrono::milliseconds> timeout{};
};

class App {
 public:
  /// Sends each SEND of up to 64 KiB back. A peer that says nothing for a second, as `ucmatose`
  /// does, gets messages until it answers, and is disconnected when it has finished.
  static App echo();
  /// The server of `rping -c`.
  static App rping();
  /// Takes messages of up to 1 MiB, and forgets them. It stands in for any app on an XRC target,
  /// which cannot send.
  static App discard();
  /// The traffic of `ibv_rc_pingpong`, in which `Role::kActive` sends first. It disconnects after
  /// the last message.
  static App pingpong(Role role, const PingpongOptions& options = {});

  // These are for the side that accepts. They send a stream (docs/streams.md) to a peer that offers
  // a ring, at no more than `rate` bytes a second unless that is 0, and leave other peers idle.

  /// A regular file goes whole to each receiver. A pipe or a device has one receiver at a time, who
  /// gets what it holds from then on: give its App to one Host only. "-" is standard input.
  static Result<App> send_file(const std::string& path, std::uint64_t rate = 0);
  /// That of <fpgacm/pattern.hpp>, without end unless it has a size.
  static App send_pattern(std::optional<std::uint64_t> size = {}, std::uint64_t rate = 0);
  /// Frames of a pattern, on four channels, until they have had `size` bytes of data. They have
  /// many lengths, unless `frame_size` gives one.
  static App send_frames(std::optional<std::uint64_t> size = {}, std::uint64_t rate = 0,
                         std::uint32_t frame_size = 0);

 private:
  friend struct data::AppRecipe;
  explicit App(std::shared_ptr<const data::AppRecipe> recipe) : recipe_(std::move(recipe)) {}

  std::shared_ptr<const data::AppRecipe> recipe_;
};

/// What became of the bytes that were read from a pipe for a receiver that did not confirm its end.
struct Dropped {
  std::uint64_t sent = 0;  ///< To that receiver. No later one gets them.
  /// No credit came for at most this many, the last of those. The receiver may have them, or not.
  std::uint64_t unconfirmed = 0;
  std::uint64_t kept = 0;  ///< Read and never sent: the next receiver gets them first.
};

struct SentCounts {
  std::uint64_t bytes = 0;
  std::uint64_t stalls = 0;  ///< Times that it had data, and no credit.
  std::uint64_t dropped_frames = 0;
};

struct AppStatus {
  bool finished = false;  ///< It has played its last message, or delivered its stream's end.
  std::optional<Dropped> dropped{};    ///< Once the connection has ended.
  std::optional<SentCounts> stream{};  ///< If it sends one.
};

}  // namespace fpgacm
