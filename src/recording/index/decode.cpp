#include <algorithm>
#include <initializer_list>
#include <nlohmann/json.hpp>

#include "recording/index/lines.hpp"
#include "recording/index/utc.hpp"
#include "text/format.hpp"
#include "text/parse.hpp"

namespace fpgacm::recording {
namespace {

/// Gives a default for a member that is missing or wrong, and remembers the first.
class Members {
 public:
  explicit Members(std::string_view line) : object_(nlohmann::json::parse(line, nullptr, false)) {}

  [[nodiscard]] bool has(const char* key) const { return object_.contains(key); }
  [[nodiscard]] const char* fault() const { return fault_; }

  std::string words(const char* key) {
    return has(key) && object_[key].is_string() ? object_[key].get<std::string>()
                                                : wrong<std::string>(key);
  }
  bool flag(const char* key) {
    return has(key) && object_[key].is_boolean() ? object_[key].get<bool>() : wrong<bool>(key);
  }
  std::uint64_t number(const char* key, std::uint64_t most = kLargestOffset) {
    if (!has(key) || !object_[key].is_number_unsigned()) return wrong<std::uint64_t>(key);
    const auto value = object_[key].get<std::uint64_t>();
    return value <= most ? value : wrong<std::uint64_t>(key);
  }
  std::uint64_t hex(const char* key, std::uint64_t most) {
    const auto value = text::parse_number(words(key), key, 0, most);
    return value ? *value : wrong<std::uint64_t>(key);
  }
  std::vector<std::uint8_t> bytes(const char* key) {
    const std::string digits = words(key);
    if (digits.empty()) return {};
    auto value = text::parse_hex_bytes(digits);
    return value ? std::move(*value) : wrong<std::vector<std::uint8_t>>(key);
  }
  UtcTime time(const char* key) {
    const std::optional<UtcTime> value = parse_utc(words(key));
    return value ? *value : wrong<UtcTime>(key);
  }
  template <class Enum>
  Enum one_of(const char* key, std::initializer_list<Enum> values) {
    const std::string name = words(key);
    for (const Enum value : values) {
      if (to_string(value) == name) return value;
    }
    return wrong<Enum>(key);
  }

 private:
  template <class T>
  T wrong(const char* key) {
    if (fault_ == nullptr) fault_ = key;
    return {};
  }

  const nlohmann::json object_;
  const char* fault_ = nullptr;
};

FileLine file_in(Members& members) {
  FileLine line{members.words("run"), members.number("number"), members.words("peer"),
                members.number("offset")};
  if (members.has("waited_since"))
    line.wait = RunWait{members.time("waited_since"), members.words("why")};
  return line;
}

ConnectedLine connected_in(Members& members) {
  ConnectedLine line{members.number("connection"),
                     members.number("offset"),
                     {.time = members.time("since"),
                      .guid = Guid{members.hex("guid", UINT64_MAX)},
                      .private_data = members.bytes("private_data"),
                      .has_frames = members.flag("frames")}};
  constexpr std::size_t kPrivateDataSize = 168;  // As `Stream::private_data` gives it.
  line.board.private_data.resize(std::max(line.board.private_data.size(), kPrivateDataSize));
  if (members.has("proof"))
    line.board.proof = members.one_of("proof", {Proof::kUpToLastByte, Proof::kNone});
  if (!members.has("version")) return line;
  line.board.version = static_cast<std::uint32_t>(members.number("version", UINT32_MAX));
  line.board.name = members.words("name");
  return line;
}

Gap gap_in(Members& members) {
  using enum Gap::Cause;
  return {members.one_of("cause", {kLost, kOverrun, kBreak, kDropped}), members.number("offset"),
          members.number("length"), members.words("why"), members.number("frames")};
}

decltype(IndexLine::what) what_is_in(Members& members) {
  using enum RunFile::End;
  const std::string event = members.words("event");
  if (event == "synced")
    return SyncedLine{static_cast<std::uint32_t>(members.hex("crc32", UINT32_MAX))};
  if (event == "gap") return gap_in(members);
  if (event == "connected") return connected_in(members);
  if (event == "end")
    return EndLine{members.one_of("outcome", {kClean, kRotated, kFailed}), members.words("cause")};
  if (event == "file") return file_in(members);
  return {};
}

}  // namespace

Result<IndexLine> decode_line(std::string_view line) {
  Members members{line};
  if (members.has("format") && members.number("version") > kIndexVersion) {
    return Error{ErrorCode::kUnsupported,
                 fmt::format("is of version {}, and only {} is known", members.number("version"),
                             kIndexVersion),
                 "Update fpgacm"};
  }
  IndexLine decoded{members.time("time"), members.number("file_offset"), what_is_in(members)};
  if (members.fault() == nullptr) return decoded;
  return Error{ErrorCode::kProtocol, fmt::format("has no valid `{}`", members.fault())};
}

}  // namespace fpgacm::recording
