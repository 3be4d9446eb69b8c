// Which file a recording is written to, and which name that ends with. What has been written is
// never deleted, and another run's data is replaced only on request and on success.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include <fpgacm/run.hpp>

#include "recording/files.hpp"
#include "recording/write/indexed_file.hpp"

namespace fpgacm::recording {

class Placement {
 public:
  /// `pattern` has no {peer} left. It fails if no file could be written there.
  static Result<Placement> prepare(std::string pattern, bool overwrite);

  /// Each file then has a name of its own, and keeps its index.
  [[nodiscard]] bool has_time() const { return has_time_; }
  /// An endless stream takes its name at once, if no data has that.
  Result<std::shared_ptr<IndexedFile>> open(bool is_endless, std::string_view first_lines);

  // One of these for the last file.

  /// After a success. It gives the file's name.
  Result<std::string> commit(const IndexedFile& file, bool keeps_index);
  /// If no file was opened.
  void abandon() { partial_.reset(); }
  /// After a failure. Empty if nothing is left.
  std::optional<std::string> keep(const IndexedFile& file, bool is_empty);

 private:
  Placement(std::string pattern, bool overwrite);
  os::Descriptor open_by_time(std::string& path);
  os::Descriptor claim_name();

  std::string pattern_;
  bool overwrite_;
  bool has_time_;
  UtcTime last_time_{};
  std::unique_ptr<OutputFile> partial_;  ///< Null once the data goes under its own name.
  bool has_made_file_ = true;            ///< It was not there before.
};

}  // namespace fpgacm::recording
