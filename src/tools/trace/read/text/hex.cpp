// Hex text: lines become a run of bytes, from which messages are carved.
#include <algorithm>
#include <deque>

#include "mad/catalog.hpp"
#include "mad/cm_codec.hpp"
#include "text/format.hpp"
#include "tools/trace/fields.hpp"
#include "tools/trace/read/source.hpp"
#include "tools/trace/read/text/carve.hpp"
#include "tools/trace/read/text/doubts.hpp"
#include "tools/trace/read/text/hex_line.hpp"
#include "tools/trace/read/text/lines.hpp"

namespace fpgacm::trace {
namespace {

// With this much in hand, the next message is whole if it ever will be.
constexpr std::size_t kEnoughBytes = 2 * mad::kMaxFrameSize;
constexpr std::size_t kLongestRepeat = std::size_t{64} << 10U;
constexpr std::size_t kLongestGap = 16;  // Between two frames on one line.

bool starts_cm_message(Bytes bytes) {
  if (bytes.size() < mad::Header::kSize) return false;
  const auto header = mad::decode_at<mad::Header>(bytes);
  return mad::is_cm_message(header) && mad::find_cm_format(header.attribute_id) != nullptr;
}

/// A UDP header to RoCE's port lies where one could, and its length is that of what follows.
bool has_roce_behind_unknown_headers(Bytes bytes) {
  constexpr std::size_t kFurthest = 66;  // Behind Ethernet, a VLAN, IPv6 and a slip.
  constexpr std::size_t kFcsSize = 4;
  for (std::size_t at = 0; at <= kFurthest && at + mad::UdpHeader::kSize <= bytes.size(); ++at) {
    const auto udp = mad::decode_at<mad::UdpHeader>(bytes.subspan(at));
    const std::size_t rest = bytes.size() - at;
    const bool is_as_long = rest == udp.length || rest == udp.length + kFcsSize;
    if (udp.destination_port == mad::kRoceV2Port && is_as_long) return true;
  }
  return false;
}

bool is_padding(Bytes bytes) {
  return std::ranges::all_of(bytes, [](std::uint8_t byte) { return byte == 0; });
}

struct MadPlace {
  std::uint64_t line;
  std::uint64_t end;
};

struct Title {
  std::uint64_t number = 0;
  std::vector<std::uint8_t> hex;
};

struct LineStart {
  std::uint64_t position;  // Among all bytes so far.
  std::uint64_t number;
  bool starts_dump;
  bool may_start_message;
  bool is_odd_packet;
  Title title;  // Just above it.
};

class HexSource final : public Source {
 public:
  using Source::Source;

 private:
  bool advance() override {
    if (reading_ && held().size() < kEnoughBytes && !must_not_wait()) {
      reading_ = read_line();
      return true;
    }
    if (!held().empty()) return take_message();
    if (!check_surplus()) return false;
    if (tally().frames > tally().other || !outcome()) return false;
    return refuse(
        taken_ == 0 ? "it seems to be text with no hex in it, not a trace"
                    : fmt::format("its {} bytes of hex hold no MAD and no InfiniBand or RoCE frame",
                                  taken_),
        "Give a capture, or hex that starts at a MAD's first byte or at the start of a frame");
  }

  // A pipe has run dry, and there is a whole message to show meanwhile.
  bool must_not_wait() {
    if (held().empty() || !input().is_dry()) return false;
    const std::optional<Carving> carving = carve(held());
    const bool is_tail = starts_.back().position < taken_;
    return carving ? carving->size <= held().size() : is_tail;
  }

  // Where the text as a whole seems to be of another kind, that is the true cause.
  bool refuse(std::string cause, const text::Advice& next_step) {
    const std::optional<Error> doubt = doubts_.of_all();
    return doubt ? fail(doubt->cause, text::Advice::of(*doubt)) : fail(std::move(cause), next_step);
  }

  bool read_line() {
    const auto text = lines_.next(input());
    if (!text) return fail(text.error().cause);
    if (!*text) return false;
    const Format format = options().format;
    if (format == Format::kDecimal) return add(parser_.parse_decimal(**text));
    if (format == Format::kLog) {
      const HexLine logged = HexLineParser::parse_log(**text);
      return add(logged.bytes.empty() ? HexLineParser::parse_labelled(**text) : logged);
    }
    const HexLine line = parser_.parse(**text);
    if (format == Format::kAuto) doubts_.add(line, **text, lines_.number(), taken_ + held().size());
    return doubts_.hides_message() ? refuse({}, {}) : add(line);
  }

  bool add(const HexLine& line) {
    if (!line.bad_word.empty()) {
      return refuse(
          fmt::format("line {} has {} among its {}", lines_.number(), text::quote(line.bad_word),
                      options().format == Format::kDecimal ? "decimal bytes" : "hex"),
          "Correct it, or make the line a comment with #");
    }
    if (line.has_half_a_byte) return refuse_half_a_byte(lines_.number());
    repeating_ = repeating_ || line.repeats;
    const bool starts_dump = line.offset && (!next_offset_ || *line.offset < *next_offset_);
    if (line.offset && !starts_dump && !fill_to(line)) return false;
    jumped_ = jumped_ || line.jumps;
    if (line.bytes.empty()) {
      if (!line.in_title.empty()) title_ = {lines_.number(), line.in_title};
      return true;
    }
    starts_.push_back({taken_ + held().size(), lines_.number(),
                       std::exchange(jumped_, false) || starts_dump, starts_dump || !line.offset,
                       line.is_odd_packet, std::exchange(title_, {})});
    append(line);
    next_offset_.reset();
    if (line.offset) next_offset_ = *line.offset + line.bytes.size();
    last_line_ = line;
    return true;
  }

  bool refuse_half_a_byte(std::uint64_t line) {
    return refuse(fmt::format("the packet at line {} has an odd number of digits", line),
                  "Look for one that is missing, or there twice");
  }

  bool fill_to(const HexLine& line) {
    const std::uint64_t offset = *line.offset;
    const std::uint64_t gap = offset - *next_offset_;
    const bool repeats = std::exchange(repeating_, false) && gap <= kLongestRepeat &&
                         gap % last_line_.bytes.size() == 0;
    if (gap > 0 && !repeats && line.could_be_od && starts_.back().starts_dump) {
      return refuse("its offsets are octal, as od writes them unless it is told otherwise",
                    "Dump it with od -Ax -tx1, or with xxd");
    }
    if (gap > 0 && !repeats) {
      return refuse(fmt::format("line {} is at offset {:#x}, but the lines above end at {:#x}",
                                lines_.number(), offset, *next_offset_),
                    "A line is missing or mistyped there");
    }
    for (; *next_offset_ < offset; *next_offset_ += last_line_.bytes.size()) append(last_line_);
    return true;
  }

  void append(const HexLine& line) {
    if (used_ > kEnoughBytes) {
      bytes_.erase(bytes_.begin(), bytes_.begin() + used_);
      other_order_.erase(other_order_.begin(), other_order_.begin() + used_);
      used_ = 0;
    }
    const bool little = is_little();
    const auto& ours = little ? line.reversed : line.bytes;
    const auto& other = little ? line.bytes : line.reversed;
    bytes_.insert(bytes_.end(), ours.begin(), ours.end());
    other_order_.insert(other_order_.end(), other.begin(), other.end());
  }

  bool take_message() {
    while (starts_.size() > 1 && starts_[1].position <= taken_) starts_.pop_front();
    std::size_t available = distance_to(&LineStart::starts_dump);
    const std::optional<Carving> carving = carve(held().first(available));
    if (!carving) return skip_unknown(available);
    if (!check_surplus()) return false;
    if (carving->kind == Carving::Kind::kMad) available = before_next_mad(available);
    if (const auto line = line_that_cuts(*carving)) {
      if (carving->kind == Carving::Kind::kFrame && *line + mad::kIcrcSize == carving->size)
        return take_without_icrc(*carving, *line);
      available = std::min(available, *line);
    }
    if (carving->size > available) {
      if (!outcome()) return false;  // A bad line is the cause.
      return refuse(fmt::format("the message at line {} is cut short: it has {} of {} bytes",
                                starts_.front().number, available, carving->size),
                    "Paste all of it, with its trailing zeros");
    }
    if (!carving->is_proven && !is_sure(*carving)) return false;
    has_a_packet_a_line_ |= starts_.front().position == taken_ &&
                            carving->size <= distance_to(&LineStart::may_start_message) &&
                            !starts_.front().starts_dump;
    if (!check_odd_line()) return false;
    yield(*carving, held().first(carving->size));
    drop(carving->size);
    skipping_ = false;
    if (carving->kind == Carving::Kind::kMad) last_mad_ = {starts_.front().number, taken_};
    return true;
  }

  /// From the message in hand to the end of its line of that index, or to the end of what is held.
  [[nodiscard]] std::size_t end_of_line(std::size_t index) const {
    return index + 1 < starts_.size() ? starts_[index + 1].position - taken_ : held().size();
  }

  /// The length of a packet's own lines, if they fall short of it.
  [[nodiscard]] std::optional<std::size_t> line_that_cuts(const Carving& carving) const {
    if (carving.is_proven || starts_.front().position != taken_) return std::nullopt;
    // Too much looks like the start of a bare MAD for each of its lines to be tried.
    const std::size_t lines = carving.kind == Carving::Kind::kMad ? 1 : starts_.size();
    std::optional<std::size_t> uneven;
    for (std::size_t line = 0; line < lines && end_of_line(line) < carving.size; ++line) {
      const std::size_t end = end_of_line(line);
      const bool is_last = line + 1 == starts_.size() || starts_[line + 1].starts_dump;
      if (!is_last && !starts_[line + 1].may_start_message) continue;
      if (is_last || starts_alike(carving, end)) return end;
      const bool breaks_wrap =
          line == 0 ? end_of_line(1) != 2 * end : end - end_of_line(line - 1) != end_of_line(0);
      const bool lacks_icrc = end + mad::kIcrcSize == carving.size && (line == 0 || breaks_wrap);
      if (lacks_icrc && end_of_line(line + 1) != carving.size) return end;
      if (!breaks_wrap || carving.kind != Carving::Kind::kFrame) continue;
      if (starts_other_traffic(carving, end)) return end;
      uneven = uneven.value_or(end);
    }
    // Lines may differ because each is a header. But then the last ends with the packet.
    return uneven && !ends_cleanly(carving.size) ? uneven : std::nullopt;
  }

  [[nodiscard]] bool starts_alike(const Carving& carving, std::size_t at) const {
    const std::optional<Carving> next = carve(held().subspan(at));
    return next && next->kind == carving.kind && next->type == carving.type;
  }

  [[nodiscard]] bool starts_other_traffic(const Carving& carving, std::size_t at) const {
    return carving.type == LinkType::kEthernet &&
           strip_link_layer(carving.type, held().subspan(at)).has_value();
  }

  /// No more than padding and a checksum lie between there and a line's end or the next message.
  [[nodiscard]] bool ends_cleanly(std::size_t end) const {
    constexpr std::size_t kLongestTrailer = 6;
    std::size_t line = 0;
    while (line + 1 < starts_.size() && end_of_line(line) < end) ++line;
    const Bytes rest = held().first(end_of_line(line)).subspan(std::min(end, end_of_line(line)));
    return rest.size() <= kLongestTrailer || is_padding(rest) ||
           to_next_message(end) - end < kLongestGap;
  }

  // A testbench's vectors often leave it to the design.
  bool take_without_icrc(const Carving& carving, std::size_t length) {
    if (!is_sure({.size = length})) return false;
    yield_frame(carving.type, held().first(length).subspan(carving.preamble),
                carving.size - carving.preamble, std::nullopt);
    drop(length);
    skipping_ = false;
    return true;
  }

  // With no checksum to prove it, a message must give no reason for doubt.
  bool is_sure(const Carving& carving) {
    const std::uint64_t line = starts_.front().number;
    if (const auto doubt = doubts_.of_bytes(taken_, carving.size))
      return fail(doubt->cause, text::Advice::of(*doubt));
    // An LRH has so few fixed bits that hex of any other kind has some that passes for one.
    if (options().format == Format::kAuto && carving.type == LinkType::kInfiniBand && skipping_ &&
        carving.size > end_of_line(0) && !starts_.front().starts_dump) {
      return refuse(fmt::format("line {} starts as an InfiniBand packet does, but its ICRC is "
                                "wrong and the hex above it is no packet",
                                line),
                    text::advice("If it is one all the same, give {}",
                                 text::Advice{OptionId::kTraceFormat, "hex"}));
    }
    if (carving.kind != Carving::Kind::kMad) return true;
    if (options().format == Format::kAuto && type_of(held()).ends_with("UNKNOWN")) {
      return refuse(
          fmt::format("line {} starts as a MAD does, but is no message that is known", line),
          text::advice("If it is plain hex all the same, give {}",
                       text::Advice{OptionId::kTraceFormat, "hex"}));
    }
    const std::size_t surplus = to_next_message(carving.size) - carving.size;
    return !is_surplus(surplus) || refuse_surplus(line, surplus);
  }

  // A bare MAD has no checksum. If one has a line too many, only what is left over can show it.
  static bool is_surplus(std::uint64_t size) {
    const bool is_trailer = size == mad::kIcrcSize || size == mad::kIcrcSize + mad::kVcrcSize;
    return size > 0 && !is_trailer && size < mad::kMadSize;
  }

  bool refuse_surplus(std::uint64_t line, std::uint64_t size) {
    if (!outcome()) return false;  // A bad line is the cause.
    return refuse(
        fmt::format("the MAD at line {} has {} bytes too many, so its fields may be wrong", line,
                    size),
        "Look for a line that is there twice, or for a title that reads as hex");
  }

  // In a pipe, what is left over may come after the MAD has been shown.
  bool check_surplus() {
    const auto mad = std::exchange(last_mad_, std::nullopt);
    return !mad || !is_surplus(taken_ - mad->end) || refuse_surplus(mad->line, taken_ - mad->end);
  }

  // From `start`, and no further than a MAD's length.
  [[nodiscard]] std::size_t to_next_message(std::size_t start) const {
    const std::size_t end = std::min(held().size(), start + mad::kMadSize);
    while (start < end && !carve(held().subspan(start))) ++start;
    return start;
  }

  void yield(const Carving& carving, Bytes bytes) {
    if (carving.kind != Carving::Kind::kFrame) return yield_message(bare_message(carving, bytes));
    yield_frame(carving.type, bytes.subspan(carving.preamble), 0, std::nullopt);
  }

  // What follows a message on its last line is padding or a checksum. Anything else is counted.
  bool skip_unknown(std::size_t available) {
    const LineStart& line = starts_.front();
    const bool at_start = line.position == taken_ && line.may_start_message;
    if (at_start && carve(Bytes{other_order_}.subspan(used_, available)))
      return wrong_order(line.number);
    std::size_t size = distance_to(&LineStart::may_start_message);
    // Frames that run together on a line have padding and an FCS between them.
    for (std::size_t gap = 1; !at_start && gap < std::min(size, kLongestGap); ++gap) {
      if (carve(held().first(available).subspan(gap))) size = gap;
    }
    const Bytes unknown = held().first(size);
    if (at_start && !check_title(line.title, available)) return false;
    if (at_start && !is_padding(unknown)) {
      if (!check_unknown(line, unknown)) return false;
      if (line.starts_dump || !std::exchange(skipping_, true)) skip_frame();
    }
    drop(size);
    return true;
  }

  // With a label or a remark, the first line of a wrapped packet passes for a title.
  bool check_title(const Title& title, std::size_t available) {
    constexpr std::size_t kShortestWord = 4;
    if (title.hex.size() < kShortestWord) return true;
    std::vector<std::uint8_t> joined = title.hex;
    joined.insert(joined.end(), held().begin(), held().begin() + available);
    const std::optional<Carving> carving = carve(joined);
    if (!carving || (carving->type == LinkType::kInfiniBand && !carving->is_proven)) return true;
    return refuse(fmt::format("line {} has other text beside the start of a packet", title.number),
                  "Give that text a line of its own, or make it a comment with #");
  }

  // A slip in a packet's headers makes it look like other traffic.
  bool check_unknown(const LineStart& line, Bytes bytes) {
    if (has_roce_behind_unknown_headers(bytes)) {
      return refuse(
          fmt::format("line {} has a RoCE packet behind headers that cannot be read", line.number),
          "Look for digits that are missing, or there twice, ahead of 12b7");
    }
    if (line.is_odd_packet && !odd_line_) odd_line_ = line.number;
    return check_odd_line();
  }

  // Among words of a bus, an odd one has only lost its leading zero.
  bool check_odd_line() {
    return !odd_line_ || !has_a_packet_a_line_ || refuse_half_a_byte(*odd_line_);
  }

  bool wrong_order(std::uint64_t line) {
    return refuse(fmt::format("the byte order of the words at line {} is in doubt: they make a "
                              "message only with the {} significant byte of each first",
                              line, is_little() ? "most" : "least"),
                  text::advice("If that is how they were written, give {}",
                               text::Advice{OptionId::kWordOrder, is_little() ? "big" : "little"}));
  }

  // A bare MAD has no checksum. If one lacks a line, only the start of the next can show it.
  [[nodiscard]] std::size_t before_next_mad(std::size_t available) const {
    for (const LineStart& line : starts_) {
      if (line.position <= taken_) continue;
      const std::size_t distance = line.position - taken_;
      if (distance >= std::min(available, mad::kMadSize)) break;
      if (line.may_start_message && starts_cm_message(held().subspan(distance))) return distance;
    }
    return available;
  }

  // To the next line that has the mark, or to the end of what is held.
  [[nodiscard]] std::size_t distance_to(bool LineStart::*mark) const {
    for (const LineStart& line : starts_) {
      if (line.position > taken_ && line.*mark) return line.position - taken_;
    }
    return held().size();
  }

  [[nodiscard]] bool is_little() const { return options().word_order == WordOrder::kLittle; }
  [[nodiscard]] Bytes held() const { return Bytes{bytes_}.subspan(used_); }
  void drop(std::size_t size) {
    used_ += size;
    taken_ += size;
    doubts_.forget_before(taken_);
  }

  LineReader lines_;
  HexLineParser parser_;
  Doubts doubts_;
  bool reading_ = true;

  // The dump that the last line belongs to.
  std::optional<std::uint64_t> next_offset_;
  HexLine last_line_;
  Title title_;
  bool repeating_ = false;
  bool jumped_ = false;  // No message runs on across a gap in $readmemh's addresses.

  std::vector<std::uint8_t> bytes_;
  std::vector<std::uint8_t> other_order_;
  std::deque<LineStart> starts_;
  std::size_t used_ = 0;
  std::uint64_t taken_ = 0;
  bool skipping_ = false;
  std::optional<MadPlace> last_mad_;
  std::optional<std::uint64_t> odd_line_;  // The first that was passed over.
  bool has_a_packet_a_line_ = false;
};

}  // namespace

std::unique_ptr<Source> hex_source(Input input, const ReadOptions& options) {
  return std::make_unique<HexSource>(std::move(input), options);
}

}  // namespace fpgacm::trace
