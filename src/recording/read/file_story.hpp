// What one index says, beside the data file as it is now.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "recording/index/lines.hpp"

namespace fpgacm::recording {

struct FileStory {
  /// Its recorder wrote other files too.
  [[nodiscard]] bool is_one_of_several() const {
    return header && (header->number > 0 || file.end == RunFile::End::kRotated);
  }

  RunFile file;
  std::optional<FileLine> header;  ///< Empty if not even that can be read.
  std::vector<IndexLine> events;   ///< Its connections and gaps.
  std::uint64_t told_size = 0;     ///< Of the data, by the last line.
  std::vector<std::string> problems;
};

/// It fails only for an index of a later version.
Result<FileStory> read_story(const std::string& data_path);

/// A file's name, whole, for a message.
std::string named(const std::string& path);

}  // namespace fpgacm::recording
