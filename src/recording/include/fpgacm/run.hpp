// What a Recorder has saved, as its indexes tell it: see docs/recording.md.
//
//   auto run = open_run("run/192.0.2.7");
//   for (const RunFile& file : run->files) use(map_data(file)->bytes);
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fpgacm/stream.hpp>

namespace fpgacm {

using UtcTime = std::chrono::sys_time<std::chrono::microseconds>;

/// A recorder's wait for a board that was late, or never came.
struct RunWait {
  UtcTime since{};
  std::string why;
};

struct RunFile {
  enum class End : std::uint8_t {
    kClean,    ///< The stream ended or was stopped, and the board was there to the end.
    kRotated,  ///< The next file goes on.
    kFailed,   ///< For `cause`.
    kOpen,     ///< A recorder is writing it now.
    kUnknown,  ///< The recorder was killed or lost power, or the index is cut, damaged or missing.
  };

  std::string path;
  std::uint64_t size = 0;       ///< Trust ends here.
  std::uint64_t untrusted = 0;  ///< Bytes behind that, which the index does not vouch for.
  bool has_index = false;
  bool has_frames = false;
  UtcTime began{};
  UtcTime ended{};  ///< Of the index's last line.
  End end = End::kUnknown;
  std::string cause;
  std::optional<RunWait> wait;  ///< It lasted until `began`. Only a recorder's first file has one.
};

/// A place in a run.
struct RunPlace {
  std::size_t file = 0;  ///< In `Run::files`.
  std::uint64_t file_offset = 0;
};

/// Its `offset` starts from 0 each time that a recorder was started.
struct RunGap : Gap {
  RunPlace place;
  UtcTime time{};
};

struct RunConnection {
  RunPlace place;
  UtcTime time{};
  Guid guid;
  std::vector<std::uint8_t> private_data;
  bool has_frames = false;
  /// These two only if the board tells who it is. The name is its own bytes: escape them.
  std::optional<std::uint32_t> version;
  std::string name;
  Proof proof = Proof::kWhole;  ///< What it shows, that the run has no gap.
};

/// Bytes of one file that the board sent one after the other.
struct RunPiece {
  RunPlace place;
  std::uint64_t size = 0;
  std::size_t connection = 0;  ///< In `Run::connections`, unless the file has no index.
  std::uint64_t offset = 0;    ///< Of the first, in that connection's stream. It counts gaps.
};

/// One board's files, in the order of time. Where a recorder was started again, there is a break.
struct Run {
  /// All that the board sent is there, as far as can be told without reading the data. With
  /// `part`, that holds only of the one file.
  [[nodiscard]] bool complete() const { return gaps.empty() && problems.empty(); }

  std::string peer;  ///< Empty if no index tells.
  std::vector<RunFile> files;
  std::vector<RunConnection> connections;
  std::vector<RunPiece> pieces;  ///< They cover every file up to its `size`.
  std::vector<RunGap> gaps;
  std::vector<std::string> problems;  ///< All else that is missing or in doubt, in words.
  /// Of one file of a longer run that was opened alone: its number, from 0.
  std::optional<std::uint64_t> part;
};

std::string to_string(RunFile::End end);
/// "2026-03-01T18:00:00.000000Z".
std::string utc_string(UtcTime time);

/// `path` is a data file, its index, or a folder. It reads only the indexes, and opens whatever was
/// done to them. If a folder has the files of several boards, `peer` must name one.
Result<Run> open_run(const std::string& path, const std::string& peer = {});
/// One for each board, and last one with no `peer` for the data files that no index claims.
Result<std::vector<Run>> open_runs(const std::string& path);
/// Those of each folder. Several files of one folder count as if it held no others, so that a
/// shell's `run/*` is the same as `run`. Folders that hold different files of one recorder are
/// joined. No file is opened twice.
Result<std::vector<Run>> open_runs_among(const std::vector<std::string>& paths);

/// Reads the file, and says in words where it differs from its index's checksums.
std::vector<std::string> find_damage(const RunFile& file);
/// When the byte had arrived, to within about a second.
Result<UtcTime> time_of(const RunFile& file, std::uint64_t file_offset);

/// The bytes stay mapped for as long as any copy of `owner` exists. It holds no descriptor.
struct MappedData {
  Bytes bytes;
  std::shared_ptr<const void> owner;
};

/// Up to where trust ends.
Result<MappedData> map_data(const RunFile& file);

/// The whole frames of a run, some at a time. The Run must outlive it.
class RunFrames {
 public:
  struct Some {
    FrameBatch batch;  ///< Its `missing` is left empty: see `Run::gaps`.
    MappedData data;   ///< That they were read from.
    RunPlace place;    ///< Of that.
  };

  explicit RunFrames(const Run& run) : run_(&run) {}

  /// With no frame at the end. It passes over plain bytes, and fails if the run has only those.
  Result<Some> next();

 private:
  Result<> enter(const RunPiece& piece);

  const Run* run_;
  std::size_t pieces_entered_ = 0;
  MappedData file_;
  Bytes rest_;  ///< Of the piece.
  FrameReader reader_;
};

}  // namespace fpgacm
