#include "port/record/capture_writer.hpp"

#include <cerrno>

namespace fpgacm::port {

Result<CaptureWriter> CaptureWriter::create(const std::string& path, mad::Link link,
                                            Replace replace) {
  auto file = CaptureFile::open(path, replace);
  if (!file) return file.error();
  CaptureWriter writer{std::move(*file), link};
  writer.records_.add_file_header();
  if (const auto begun = writer.flush(); !begun) return as_unusable_capture(begun.error());
  return writer;
}

Result<> CaptureWriter::write(Time time, const mad::Packet& packet) {
  return records_.add(time, packet) ? flush() : cannot_record(file_.path(), EMSGSIZE);
}

Result<> CaptureWriter::write_frame(Time time, const Path& path, Bytes frame) {
  records_.add_frame(time, path, frame);
  return flush();
}

Result<> CaptureWriter::write_whole(Time time, Bytes frame) {
  records_.add_whole(time, frame);
  return flush();
}

Result<> CaptureWriter::flush() {
  Result<> written = file_.write(records_);
  records_.clear();
  return written;
}

}  // namespace fpgacm::port
