// The file that a stream, or anything else, is saved in.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <fpgacm/error.hpp>
#include <fpgacm/ids.hpp>

#include "os/descriptor.hpp"

namespace fpgacm::data {

/// A file that takes its name only when it is whole. Until then an older file of that name stays as
/// it was. A device or a pipe is written directly, and so is "-", which is standard output.
class OutputFile {
 public:
  static Result<std::unique_ptr<OutputFile>> create(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  Result<> write(Bytes bytes);
  /// One write(2). It gives 0 if a signal came, or if a pipe that does not block is full.
  Result<std::size_t> write_some(Bytes bytes);
  Result<> commit();
  /// Writes the text, and commits.
  Result<> finish_with(std::string_view text);
  /// In place of `commit`: leaves what was written under the name that it returns. Empty if there
  /// is nothing, or the file is written directly.
  std::optional<std::string> keep();

  [[nodiscard]] bool is_direct() const { return partial_.empty(); }
  [[nodiscard]] int descriptor() const { return file_.get(); }

 private:
  OutputFile(os::Descriptor file, std::string path, std::string partial);

  os::Descriptor file_;
  std::string path_;
  std::string partial_;  ///< Empty if there is nothing to rename or remove.
};

}  // namespace fpgacm::data
