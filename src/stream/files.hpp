// Files at the two ends of a stream.
#pragma once

#include <memory>
#include <string>

#include "os/descriptor.hpp"
#include "stream/stream.hpp"

namespace fpgacm::data {

/// A regular file, at the size that it has now.
Result<StreamSource> open_source(const std::string& path);

/// A file that takes its name only when it is whole. Until then an older file of that name stays as
/// it was. A device or a pipe is written directly.
class OutputFile {
 public:
  static Result<std::unique_ptr<OutputFile>> create(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  Result<> write(Bytes bytes);
  Result<> commit();

 private:
  OutputFile(os::Descriptor file, std::string path, std::string partial);

  os::Descriptor file_;
  std::string path_;
  std::string partial_;  ///< Empty if there is nothing to rename or remove.
};

}  // namespace fpgacm::data
