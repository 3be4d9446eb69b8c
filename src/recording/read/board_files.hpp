// Sorts files by board, and joins those of one recorder that lie in several folders.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "recording/read/file_story.hpp"
#include "recording/read/partial_files.hpp"

namespace fpgacm::recording {

using DataPaths = std::set<std::string>;

class BoardFiles {
 public:
  /// Reads the indexes of one folder's files. With `is_whole_folder`, the other files of their
  /// recorders are missed, unless another call brings them.
  Result<> add(const DataPaths& paths, bool is_whole_folder);
  /// For each folder its boards, and then the files that no index claims.
  std::vector<Run> take_runs();

 private:
  /// What becomes one Run.
  struct Group {
    /// They share a recorder and none of its files. A backup shares those, and is judged apart.
    [[nodiscard]] bool is_continued_by(const Group& other) const;
    void absorb(Group other);

    std::string peer;
    std::vector<FileStory> stories;
    std::map<std::string, std::set<std::uint64_t>> numbers;  ///< Of the files, by their `run`.
    bool is_whole_folder = true;
  };

  void join(Group group);

  std::vector<Group> groups_;
  PartialFiles partials_;
};

}  // namespace fpgacm::recording
