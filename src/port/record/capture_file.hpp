// The file that a capture goes to.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include <fpgacm/error.hpp>

#include "os/descriptor.hpp"
#include "port/record/capture_records.hpp"

namespace fpgacm::port {

/// What a new capture may take the place of, besides an empty file.
enum class Replace : std::uint8_t {
  kNothing,
  kSimulation,  ///< A capture of ours whose clock began at zero, which a run can make again.
  kAnything,
};

class CaptureFile {
 public:
  /// "-" is standard output. It writes nothing.
  static Result<CaptureFile> open(const std::string& path, Replace replace);

  /// It may block. After a failure the file still holds every earlier record.
  Result<> write(const CaptureRecords& records);

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  CaptureFile(os::Descriptor file, std::string path)
      : file_(std::move(file)), path_(std::move(path)) {}
  void take_back(std::size_t size);

  os::Descriptor file_;
  std::string path_;
};

Error cannot_record(const std::string& path, int error_number);
/// A file that fails before its first packet is the caller's mistake.
Error as_unusable_capture(const Error& failure);

}  // namespace fpgacm::port
