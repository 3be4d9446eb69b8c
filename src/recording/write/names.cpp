#include "recording/write/names.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "recording/files.hpp"

namespace fpgacm::recording {

std::string fill_in(std::string pattern, std::string_view field, std::string_view value) {
  for (std::size_t at = 0; (at = pattern.find(field, at)) != std::string::npos; at += value.size())
    pattern.replace(at, field.size(), value);
  return pattern;
}

std::string_view unknown_field_in(std::string_view pattern) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  for (std::size_t at = 0; (at = pattern.find('{', at)) != std::string_view::npos; ++at) {
    const std::string_view rest = pattern.substr(at + 1);
    const std::size_t letters = std::ranges::find_if_not(rest, is_letter) - rest.begin();
    const std::string_view field = pattern.substr(at, letters + 2);
    if (letters > 0 && field.ends_with('}') && field != kPeerField && field != kTimeField)
      return field;
  }
  return {};
}

Result<> make_folders_for(const std::string& path) {
  std::filesystem::path folder;
  for (const std::filesystem::path& part : std::filesystem::path{path}.parent_path()) {
    folder /= part;
    const bool is_there =
        mkdir(folder.c_str(), ACCESSPERMS) == 0 ? sync_folder_of(folder) : errno == EEXIST;
    if (!is_there) return file_error("make the folder", folder);
  }
  return {};
}

Result<> set_index_aside(const std::string& index_path) {
  if (std::rename(index_path.c_str(), unique_name_for(index_path, ".old").c_str()) == 0) return {};
  return errno == ENOENT ? Result<>{} : file_error("set aside", index_path);
}

}  // namespace fpgacm::recording
