#include "recording/index/reader.hpp"

#include <filesystem>

#include "recording/files.hpp"
#include "text/format.hpp"
#include "text/parse.hpp"

namespace fpgacm::recording {

IndexReader::IndexReader(const std::string& path) : path_(path), text_(kLongestIndexLine) {
  std::error_code absent;
  // To open a pipe would wait for ever.
  if (std::filesystem::is_other(path, absent) || std::filesystem::is_directory(path, absent)) {
    fault_ = text::invalid_argument(text::quote(path) + " is no regular file");
    return;
  }
  file_.open(path, std::ios::binary);
  if (!file_) fault_ = file_error("read", path);
}

std::optional<IndexLine> IndexReader::next() {
  const std::optional<std::string_view> words = fault_ ? std::nullopt : next_text();
  if (!words) return std::nullopt;
  Result<IndexLine> line =
      seal_.follows(*words)
          ? decode_line(*words)
          : Error{ErrorCode::kProtocol, "fails its check, so the index is damaged or was edited"};
  if (line && !is_in_order(*line)) line = Error{ErrorCode::kProtocol, "is out of order"};
  if (!line) {
    if (!file_.eof()) fail(line.error());
    return std::nullopt;
  }
  ++lines_given_;
  file_offset_ = line->file_offset;
  has_ended_ = std::holds_alternative<EndLine>(line->what);
  return std::move(*line);
}

// An editor that saves it may add a byte order mark, carriage returns or blank lines.
std::optional<std::string_view> IndexReader::next_text() {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  while (file_.getline(text_.data(), std::ssize(text_))) {
    std::string_view line{text_.data(),
                          static_cast<std::size_t>(file_.gcount()) - (file_.eof() ? 0 : 1)};
    if (++line_number_ == 1 && line.starts_with(kByteOrderMark))
      line.remove_prefix(kByteOrderMark.size());
    if (line = text::trim(line); !line.empty()) return line;
  }
  ++line_number_;
  if (!file_.eof()) fail({ErrorCode::kProtocol, file_.bad() ? "cannot be read" : "is too long"});
  return std::nullopt;
}

bool IndexReader::is_in_order(const IndexLine& line) const {
  if (lines_given_ < 2 && line.file_offset > 0) return false;
  if (lines_given_ == 1)
    return std::holds_alternative<ConnectedLine>(line.what) ||
           std::holds_alternative<EndLine>(line.what);
  return std::holds_alternative<FileLine>(line.what) == (lines_given_ == 0) &&
         line.file_offset >= file_offset_ && !has_ended_;
}

void IndexReader::fail(Error cause) {
  cause.cause = fmt::format("line {} of '{}' {}", line_number_, text::escape(path_), cause.cause);
  fault_ = std::move(cause);
}

}  // namespace fpgacm::recording
