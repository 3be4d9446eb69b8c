// A data file and its index, both open. No line enters the index before its data is on the disk.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <fpgacm/error.hpp>

#include "os/descriptor.hpp"

namespace fpgacm::recording {

class IndexedFile {
 public:
  /// `data` is open under `path`, and empty. The index starts with `first_lines`.
  static Result<std::shared_ptr<IndexedFile>> create(os::Descriptor data, std::string path,
                                                     std::string_view first_lines);

  [[nodiscard]] int data() const { return data_.get(); }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::string& index_path() const { return index_path_; }

  // These are for the syncer's thread.

  /// Syncs the data's first `size` bytes, and drops them from the page cache. Then adds the lines.
  Result<> sync(std::uint64_t size, std::string_view lines);
  /// An error if another program has deleted either.
  [[nodiscard]] Result<> check_presence() const;
  /// The same if it has cut the data. Only after the last write: a network file system may give a
  /// stale size beside one.
  [[nodiscard]] Result<> check_contents(std::uint64_t size, std::string_view start) const;
  /// After the last line.
  void release_reserve() const;

 private:
  IndexedFile(os::Descriptor data, std::string path);
  Result<> append(std::string_view lines);

  const os::Descriptor data_;
  const std::string path_;
  const std::string index_path_;
  os::Descriptor index_;
  std::uint64_t index_size_ = 0;
  std::uint64_t synced_ = 0;
  bool are_names_synced_ = false;
};

}  // namespace fpgacm::recording
