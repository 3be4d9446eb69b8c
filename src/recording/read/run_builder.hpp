// Joins one board's files into a Run, and works out what is missing between them.
#pragma once

#include <vector>

#include "recording/read/file_story.hpp"

namespace fpgacm::recording {

/// With `is_whole_folder`, it is a problem if a recorder's first or last files are not among them.
Run join_stories(std::vector<FileStory> stories, bool is_whole_folder);

}  // namespace fpgacm::recording
