// The lines of an index, whose format docs/recording.md gives.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include <fpgacm/run.hpp>

namespace fpgacm::recording {

inline constexpr std::string_view kIndexEnding = ".index.jsonl";
inline constexpr std::uint64_t kIndexVersion = 1;
inline constexpr std::size_t kLongestIndexLine = 64 << 10;
/// Of any size or offset, so that their sums cannot wrap.
inline constexpr std::uint64_t kLargestOffset = std::uint64_t{1} << 62U;

struct FileLine {
  std::string run;           ///< Random: the same in all the files of one recorder.
  std::uint64_t number = 0;  ///< Among those, from 0.
  std::string peer;
  std::uint64_t offset = 0;  ///< Of its first byte, in the stream.
  std::optional<RunWait> wait{};
};

/// Each file repeats that of the connection which it goes on with.
struct ConnectedLine {
  std::uint64_t number = 0;  ///< From 1.
  std::uint64_t offset = 0;  ///< Of its first byte, in the stream.
  RunConnection board;       ///< With no place.
};

struct SyncedLine {
  std::uint32_t crc32 = 0;  ///< Of the data since the last such line.
};

struct EndLine {
  RunFile::End end = RunFile::End::kClean;
  std::string cause{};
};

struct IndexLine {
  UtcTime time{};
  std::uint64_t file_offset = 0;
  /// Empty for a kind that a later release has added.
  std::variant<std::monostate, FileLine, ConnectedLine, Gap, SyncedLine, EndLine> what;
};

/// Beside the data, wherever links to that lead.
std::string index_name_for(const std::string& data_path);

/// Its JSON, with no closing brace yet.
std::string open_object_of(const IndexLine& line);
/// kUnsupported for a later version, and otherwise kProtocol.
Result<IndexLine> decode_line(std::string_view line);

/// Each line's check goes on from the last, so one that is changed, removed or moved is noticed.
class LineSeal {
 public:
  /// Adds the check, the brace and a newline.
  std::string seal(std::string_view open_object);
  /// Whether the line, without its newline, is sealed as the next one.
  bool follows(std::string_view line);

 private:
  std::uint32_t crc_ = 0;
};

}  // namespace fpgacm::recording
