// The file that a stream, or anything else, is saved in.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <fpgacm/error.hpp>
#include <fpgacm/ids.hpp>

#include "os/descriptor.hpp"

namespace fpgacm::recording {

/// Where its links lead, even if nothing is there yet.
std::string follow_links(std::filesystem::path path);

/// "cannot VERB 'PATH'", with `errno` in words.
Error file_error(std::string_view verb, const std::string& path);
/// The same name with a random part and the `ending`, cut to what a name may hold.
std::string unique_name_for(const std::filesystem::path& target, std::string_view ending);
/// So that its name outlasts a power cut.
bool sync_folder_of(const std::filesystem::path& path);
/// Of an open file, which someone may have moved. Empty if it has been deleted.
std::optional<std::string> present_name(int file, const std::string& first_name);

/// Tells other recorders and readers that it is being written, for as long as it is open. False if
/// another has done so.
bool lock_for_writing(int file);
bool is_being_written(const std::string& path);

/// What becomes of a regular file that has the name already, and holds data.
enum class Existing : std::uint8_t { kReplace, kRefuse };

/// The error of `Existing::kRefuse`, if it applies.
Result<> check_unused(const std::string& path);

/// A report may replace an earlier one, known by `mark` near its start, and no other data.
Result<> check_report(const std::string& path, std::string_view mark);

/// A file that takes its name only when it is whole. Until then an older file of that name stays as
/// it was, and then its links, owner and permissions do. A device or a pipe is written directly,
/// and so is "-", which is standard output.
class OutputFile {
 public:
  static Result<std::unique_ptr<OutputFile>> create(const std::string& path,
                                                    Existing existing = Existing::kReplace);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  Result<> write(Bytes bytes);
  /// It has then reached the disk, and so has its name.
  Result<> commit();
  /// Writes the text, and commits.
  Result<> finish_with(std::string_view text);
  /// In place of `commit`, or after it has failed: leaves what was written under the name that it
  /// returns. Empty if there is nothing, or the file is written directly.
  std::optional<std::string> keep();

  [[nodiscard]] bool is_direct() const { return partial_.empty(); }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::string& partial_name() const { return partial_; }
  [[nodiscard]] int descriptor() const { return file_.get(); }

 private:
  OutputFile(os::Descriptor file, std::string path, std::string partial, const struct stat& older);
  Result<> take_name();
  Result<> copy_into_older_file();

  os::Descriptor file_;
  std::string path_;
  std::string partial_;  ///< Empty if there is nothing to rename or remove.
  struct stat older_;    ///< What had the name at the start; zeros for nothing.
};

}  // namespace fpgacm::recording
