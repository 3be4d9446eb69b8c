// Where a stream's bytes come from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fpgacm/error.hpp>
#include <fpgacm/ids.hpp>

namespace fpgacm::data {

class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Ahead of the first `read`, once the connection is established.
  virtual Result<> start() { return {}; }
  /// Fills the start of `out` and says how much. It never blocks: 0 means nothing for now.
  virtual Result<std::size_t> read(MutableBytes out) = 0;
  /// Nothing more will come.
  [[nodiscard]] virtual bool ended() const = 0;
  /// If it is known ahead.
  [[nodiscard]] virtual std::optional<std::uint64_t> size() const { return std::nullopt; }
  /// With no size: whether it will end at all.
  [[nodiscard]] virtual bool is_endless() const { return false; }
  /// Readable when `read` may have more; negative if there is none to wait on.
  [[nodiscard]] virtual int descriptor() const { return -1; }

  /// A chunk that has less room left than this is sent first. An empty one is always enough.
  [[nodiscard]] virtual std::size_t wanted_room() const { return 1; }
  [[nodiscard]] virtual bool has_frames() const { return false; }
  [[nodiscard]] virtual std::uint64_t dropped_frames() const { return 0; }

  /// Bytes that it had to drop, between what was read and what will be.
  [[nodiscard]] virtual std::uint64_t dropped() const { return 0; }
  /// The same, and it starts to count anew.
  virtual std::uint64_t take_dropped() { return 0; }

  /// What is read for one receiver is gone for the next.
  [[nodiscard]] virtual bool is_shared() const { return false; }
  /// Of a shared source: the last bytes that were read, for the next receiver.
  virtual void put_back(Bytes /*unsent*/) {}
};

/// Gives each connection its source.
using SourceFactory = std::function<Result<std::unique_ptr<Source>>()>;

SourceFactory memory_source(std::vector<std::uint8_t> bytes);
/// The pattern, without end unless it has a size.
SourceFactory pattern_source(std::optional<std::uint64_t> size = {});
/// A regular file is sent whole to each receiver, at the size that it then has. A pipe or a device
/// has one receiver at a time, who gets what it holds from then on. "-" is standard input.
Result<SourceFactory> file_source(const std::string& path);

}  // namespace fpgacm::data
