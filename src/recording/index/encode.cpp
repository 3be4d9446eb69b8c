#include <climits>
#include <filesystem>

#include "judge/crc32.hpp"
#include "recording/files.hpp"
#include "recording/index/lines.hpp"
#include "text/format.hpp"
#include "text/json.hpp"
#include "text/utf8.hpp"

namespace fpgacm::recording {
namespace {

/// Even if each byte is escaped, the line stays within its limit.
constexpr std::size_t kLongestCause = 4096;

class LineEncoder {
 public:
  explicit LineEncoder(const IndexLine& line) : line_(line) {}

  text::Json operator()(std::monostate /*nothing*/) const { return start("unknown"); }

  text::Json operator()(const FileLine& file) const {
    text::Json json = start("file");
    json.add("format", "fpgacm-index")
        .add("version", kIndexVersion)
        .add("run", file.run)
        .add("number", file.number)
        .add("peer", file.peer)
        .add("offset", file.offset);
    if (file.wait) {
      json.add("waited_since", utc_string(file.wait->since))
          .add("why", text::cut(file.wait->why, kLongestCause));
    }
    return json;
  }

  text::Json operator()(const ConnectedLine& connected) const {
    const RunConnection& board = connected.board;
    text::Json json = start("connected");
    json.add("connection", connected.number)
        .add("since", utc_string(board.time))
        .add("offset", connected.offset)
        .add("guid", board.guid)
        .add("private_data", text::hex(text::without_trailing_zeros(board.private_data)))
        .add("frames", board.has_frames);
    if (board.proof != Proof::kWhole) json.add("proof", board.proof);
    if (board.version) json.add("version", *board.version).add("name", board.name);
    return json;
  }

  text::Json operator()(const Gap& gap) const {
    return start("gap")
        .add("cause", gap.cause)
        .add("offset", gap.offset)
        .add("length", gap.length)
        .add("frames", gap.frames)
        .add("why", text::cut(gap.why, kLongestCause));
  }

  text::Json operator()(const SyncedLine& synced) const {
    return start("synced").add("crc32", fmt::format("{:#010x}", synced.crc32));
  }

  text::Json operator()(const EndLine& end) const {
    return start("end").add("outcome", end.end).add("cause", text::cut(end.cause, kLongestCause));
  }

 private:
  [[nodiscard]] text::Json start(std::string_view event) const {
    return text::Json{}
        .add("event", event)
        .add("time", utc_string(line_.time))
        .add("file_offset", line_.file_offset);
  }

  const IndexLine& line_;
};

}  // namespace

std::string index_name_for(const std::string& data_path) {
  const std::filesystem::path data = follow_links(data_path);
  std::string name{text::cut(data.filename().native(), NAME_MAX - kIndexEnding.size())};
  return data.parent_path() / name.append(kIndexEnding);
}

std::string open_object_of(const IndexLine& line) {
  std::string object = std::visit(LineEncoder{line}, line.what).str();
  object.pop_back();
  return object;
}

std::string LineSeal::seal(std::string_view open_object) {
  crc_ = judge::fast_crc32(crc_, open_object.data(), open_object.size());
  return fmt::format("{},\"check\":\"{:#010x}\"}}\n", open_object, crc_);
}

bool LineSeal::follows(std::string_view line) {
  const std::string sealed = seal(line.substr(0, line.rfind(",\"check\":")));
  return std::string_view{sealed}.substr(0, sealed.size() - 1) == line;
}

}  // namespace fpgacm::recording
