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
