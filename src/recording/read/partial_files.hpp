// Finds what a later run left beside a file that it was to replace, and did not.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "recording/read/file_story.hpp"

namespace fpgacm::recording {

/// It lists each folder once.
class PartialFiles {
 public:
  /// Adds a problem for each that is newer than the story's file.
  void report_newer(FileStory& story);

 private:
  /// Their names, by the name that each was to take.
  using Names = std::multimap<std::string, std::string>;

  const Names& names_in(const std::filesystem::path& folder);

  std::map<std::filesystem::path, Names> folders_;
};

}  // namespace fpgacm::recording
