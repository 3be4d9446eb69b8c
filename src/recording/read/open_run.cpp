// Finds the recordings at a path.
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>
#include <set>

#include <fpgacm/run.hpp>

#include "recording/read/board_files.hpp"
#include "text/format.hpp"

namespace fpgacm {
namespace {

using recording::BoardFiles;
using recording::DataPaths;
using recording::kIndexEnding;
using recording::named;

std::string data_path_of(std::string path) {
  if (path.ends_with(kIndexEnding)) path.resize(path.size() - kIndexEnding.size());
  return path;
}

Error cannot_open(const std::string& path, const std::string& why) {
  return text::invalid_argument(fmt::format("cannot open {}: {}", named(path), why));
}

/// A name that ends in a time or an address has no true extension, only the last digits of that. So
/// it gives the name without its numbers. For any other, it gives the extension.
std::string kind_of(const std::filesystem::path& path) {
  std::string extension = path.extension();
  if (extension.size() < 2 || std::isdigit(static_cast<unsigned char>(extension[1])) == 0)
    return extension;
  std::string name = path.filename();
  std::erase_if(name,
                [](unsigned char c) { return std::isxdigit(c) != 0 || c == '.' || c == ':'; });
  return '/' + name;  // As no extension starts.
}

// A file with no index counts as data if it is named as a recording there is: logs are no concern.
DataPaths with_their_like(DataPaths indexed, const std::vector<std::filesystem::path>& others) {
  std::set<std::string> kinds{".partial"};
  for (const std::string& path : indexed) {
    kinds.insert(std::filesystem::path{path}.extension());
    kinds.insert(kind_of(path));
  }
  for (const std::filesystem::path& path : others) {
    if (kinds.contains(path.extension()) || kinds.contains(kind_of(path))) indexed.insert(path);
  }
  return indexed;
}

/// All files below a folder. It follows links, as to a disk for each board, and enters no folder
/// twice.
Result<std::vector<std::filesystem::path>> files_below(const std::string& top) {
  std::vector<std::filesystem::path> files;
  std::set<std::filesystem::path> entered;
  for (std::vector<std::filesystem::path> folders{top}; !folders.empty();) {
    const std::filesystem::path folder = std::move(folders.back());
    folders.pop_back();
    std::error_code failure;
    if (!entered.insert(std::filesystem::canonical(folder, failure)).second) continue;
    for (std::filesystem::directory_iterator entry{folder, failure}, end; !failure && entry != end;
         entry.increment(failure)) {
      std::error_code unknown;
      const std::filesystem::file_status status = std::filesystem::status(entry->path(), unknown);
      const bool has_just_gone =
          unknown == std::errc::no_such_file_or_directory && !entry->is_symlink(failure);
      if (unknown && !has_just_gone) return cannot_open(entry->path(), unknown.message());
      failure.clear();
      if (std::filesystem::is_regular_file(status)) files.push_back(entry->path());
      if (std::filesystem::is_directory(status) && entry->path().filename() != "lost+found")
        folders.push_back(entry->path());
    }
    if (failure) return cannot_open(folder, failure.message());
  }
  return files;
}

Result<DataPaths> data_files_in(const std::string& folder) {
  const auto files = files_below(folder);
  if (!files) return files.error();
  DataPaths indexed;
  std::vector<std::filesystem::path> others;
  for (const std::filesystem::path& path : *files) {
    std::error_code gone;
    if (path.native().ends_with(kIndexEnding)) {
      indexed.insert(data_path_of(path));
    } else if (std::filesystem::file_size(path, gone) > 0 &&
               !std::filesystem::is_symlink(path, gone)) {
      others.push_back(path);
    }
  }
  if (indexed.empty()) {
    return text::invalid_argument(named(folder) + " holds no recording with an index",
                                  "Name a file, or the folder that a recorder wrote to");
  }
  return with_their_like(std::move(indexed), others);
}

DataPaths data_files_among(const DataPaths& paths) {
  DataPaths indexed;
  std::vector<std::filesystem::path> others;
  for (const std::string& path : paths) {
    std::error_code absent;
    if (std::filesystem::exists(recording::index_name_for(path), absent)) {
      indexed.insert(path);
    } else if (std::filesystem::file_size(path, absent) > 0) {
      others.emplace_back(path);
    }
  }
  return indexed.empty() ? paths : with_their_like(std::move(indexed), others);
}

/// Its data may be gone, if its index is there.
Result<> check_file(const std::string& path) {
  std::error_code failure;
  const std::filesystem::file_status status = std::filesystem::status(path, failure);
  std::error_code no_index;
  if (failure && !std::filesystem::exists(recording::index_name_for(path), no_index))
    return cannot_open(path, failure.message());
  if (!failure && !std::filesystem::is_regular_file(status))
    return cannot_open(path, "it is neither a regular file nor a folder");
  return {};
}

bool is_folder(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_directory(path, absent);
}

std::filesystem::path plain_name_of(const std::string& path) {
  std::error_code failure;
  const std::filesystem::path plain = std::filesystem::weakly_canonical(path, failure);
  return failure ? std::filesystem::path{path} : plain;
}

/// The files that were named in one folder.
struct NamedFiles {
  DataPaths paths;
  std::size_t mentions = 0;  ///< A file and its index are two.
};

bool has_several_indexes(const std::filesystem::path& folder) {
  std::size_t count = 0;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry{folder, failure}, end;
       !failure && entry != end && count < 2; entry.increment(failure)) {
    if (entry->path().native().ends_with(kIndexEnding)) ++count;
  }
  return count > 1;
}

// One file is judged alone, but for the last that `run/*` finds, with its index.
bool stand_for_folder(const NamedFiles& files, const std::filesystem::path& folder) {
  return files.paths.size() > 1 || (files.mentions > 1 && !has_several_indexes(folder));
}

std::string peers_of(const std::vector<Run>& runs) {
  std::vector<std::string> peers;
  for (const Run& run : runs) {
    if (!run.peer.empty()) peers.push_back(text::escape(run.peer));
  }
  return fmt::format("{}", fmt::join(peers, ", "));
}

}  // namespace

Result<std::vector<Run>> open_runs(const std::string& path) { return open_runs_among({path}); }

Result<std::vector<Run>> open_runs_among(const std::vector<std::string>& paths) {
  BoardFiles boards;
  std::set<std::filesystem::path> folders;
  std::set<std::filesystem::path> seen;
  for (const std::string& path : paths) {
    if (!is_folder(path) || !folders.insert(plain_name_of(path)).second) continue;
    Result<DataPaths> files = data_files_in(path);
    if (!files) return files.error();
    std::erase_if(
        *files, [&](const std::string& file) { return !seen.insert(plain_name_of(file)).second; });
    if (auto added = boards.add(*files, /*is_whole_folder=*/true); !added) return added.error();
  }
  std::map<std::filesystem::path, NamedFiles> by_folder;
  for (const std::string& path : paths) {
    if (is_folder(path)) continue;
    if (auto usable = check_file(path); !usable) return usable.error();
    const auto [plain, is_new] = seen.insert(plain_name_of(data_path_of(path)));
    NamedFiles& files = by_folder[plain->parent_path()];
    if (is_new) files.paths.insert(data_path_of(path));
    ++files.mentions;
  }
  for (const auto& [folder, files] : by_folder) {
    const Result<> added =
        boards.add(data_files_among(files.paths), stand_for_folder(files, folder));
    if (!added) return added.error();
  }
  return boards.take_runs();
}

Result<Run> open_run(const std::string& path, const std::string& peer) {
  Result<std::vector<Run>> runs = open_runs(path);
  if (!runs) return runs.error();
  Run unclaimed;
  if (runs->size() > 1 && runs->back().peer.empty()) {
    unclaimed = std::move(runs->back());
    runs->pop_back();
  }
  const auto chosen = peer.empty() ? runs->begin() : std::ranges::find(*runs, peer, &Run::peer);
  if (chosen == runs->end() || (peer.empty() && runs->size() > 1)) {
    const std::string peers = peers_of(*runs);
    return text::invalid_argument(fmt::format("{} has the files of {}", named(path),
                                              peers.empty() ? "no known board" : peers),
                                  "Name one of those as `peer`");
  }
  // They may be this board's.
  std::ranges::move(unclaimed.problems, std::back_inserter(chosen->problems));
  return std::move(*chosen);
}

}  // namespace fpgacm
