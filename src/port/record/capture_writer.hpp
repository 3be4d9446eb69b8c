// Writes a capture a packet at a time, for callers that can wait for the file.
#pragma once

#include <string>
#include <utility>

#include "port/record/capture_file.hpp"
#include "port/transport.hpp"

namespace fpgacm::port {

/// Each `write` reaches the file at once, so the file is whole whenever the program ends.
class CaptureWriter {
 public:
  /// "-" is standard output.
  static Result<CaptureWriter> create(const std::string& path, mad::Link link,
                                      Replace replace = Replace::kNothing);

  /// These take what `CaptureRecords` does.
  Result<> write(Time time, const mad::Packet& packet);
  Result<> write_frame(Time time, const Path& path, Bytes frame);
  Result<> write_whole(Time time, Bytes frame);

 private:
  CaptureWriter(CaptureFile file, mad::Link link) : file_(std::move(file)), records_(link) {}
  Result<> flush();

  CaptureFile file_;
  CaptureRecords records_;
};

}  // namespace fpgacm::port
