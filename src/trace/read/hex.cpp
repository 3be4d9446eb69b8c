// Hex text: lines become a run of bytes, from which messages are carved.
#include <algorithm>
#include <deque>

#include "mad/catalog.hpp"
#include "mad/cm_codec.hpp"
#include "text/format.hpp"
#include "trace/read/carve.hpp"
#include "trace/read/hex_line.hpp"
#include "trace/read/source.hpp"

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

struct MadPlace {
  std::uint64_t line;
  std::uint64_t end;
};

struct LineStart {
  std::uint64_t position;  // Among all bytes so far.
  std::uint64_t number;
  bool starts_dump;
  bool may_start_message;
};

class HexSource final : public Source {
 public:
  HexSource(Input input, WordOrder order) : Source(std::move(input)), order_(order) {}

 private:
  bool advance() override {
    if (reading_ && held().size() < kEnoughBytes) {
      reading_ = read_line();
      return true;
    }
    if (!held().empty()) return take_message();
    if (!check_surplus()) return false;
    if (tally().frames > tally().other || !outcome()) return false;
    return fail(
        taken_ == 0 ? "it seems to be text with no hex in it, not a trace"
                    : fmt::format("its {} bytes of hex hold no MAD and no InfiniBand or RoCE frame",
                                  taken_),
        "Give a capture, or hex that starts at a MAD's first byte or at the start of a frame");
  }

  bool read_line() {
    std::size_t size = 0;
    Bytes ahead = input().peek(1);
    if (ahead.empty()) return false;
    for (;; ahead = input().peek(size + 1)) {
      const bool ended = size == ahead.size();
      size = std::find_if(ahead.begin() + size, ahead.end(),
                          [](auto c) { return c == '\n' || c == '\r'; }) -
             ahead.begin();
      if (size > kMaxRecord)
        return fail(
            fmt::format("line {} is longer than the limit of {} bytes", line_ + 1, kMaxRecord));
      if (ended || size < ahead.size()) break;
    }
    const bool ends_line = size < ahead.size() && !(size == 0 && ahead[0] == '\n' && after_return_);
    after_return_ = size < ahead.size() && ahead[size] == '\r';
    if (size > 0 || ends_line) ++line_;
    const HexLine line = parser_.parse({reinterpret_cast<const char*>(ahead.data()), size});
    input().skip(std::min(size + 1, ahead.size()));
    return add(line);
  }

  bool add(const HexLine& line) {
    if (!line.bad_word.empty()) {
      return fail(fmt::format("line {} has {} among its hex", line_, text::quote(line.bad_word)),
                  "Correct it, or make the line a comment with #");
    }
    repeating_ = repeating_ || line.repeats;
    const bool starts_dump = line.offset && (!next_offset_ || *line.offset < *next_offset_);
    if (line.offset && !starts_dump && !fill_to(*line.offset)) return false;
    jumped_ = jumped_ || line.jumps;
    if (line.bytes.empty()) return true;
    starts_.push_back({taken_ + held().size(), line_, std::exchange(jumped_, false) || starts_dump,
                       starts_dump || !line.offset});
    append(line);
    next_offset_.reset();
    if (line.offset) next_offset_ = *line.offset + line.bytes.size();
    last_line_ = line;
    return true;
  }

  bool fill_to(std::uint64_t offset) {
    const std::uint64_t gap = offset - *next_offset_;
    const bool repeats = std::exchange(repeating_, false) && gap <= kLongestRepeat &&
                         gap % last_line_.bytes.size() == 0;
    if (gap > 0 && !repeats) {
      return fail(fmt::format("line {} is at offset {:#x}, but the lines above end at {:#x}", line_,
                              offset, *next_offset_),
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
    const bool little = order_ == WordOrder::kLittle;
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
    if (carving->size > available) {
      if (!outcome()) return false;  // A bad line is the cause.
      return fail(fmt::format("the message at line {} is cut short: it has {} of {} bytes",
                              starts_.front().number, available, carving->size),
                  "Paste all of it, with its trailing zeros");
    }
    yield(*carving, held().first(carving->size));
    drop(carving->size);
    skipping_ = false;
    if (carving->kind == Carving::Kind::kMad) last_mad_ = {starts_.front().number, taken_};
    return true;
  }

  // A bare MAD has no checksum. If one has a line too many, only what is left over can show it.
  bool check_surplus() {
    const auto mad = std::exchange(last_mad_, std::nullopt);
    const std::uint64_t surplus = mad ? taken_ - mad->end : 0;
    const bool is_trailer = surplus == mad::kIcrcSize || surplus == mad::kIcrcSize + mad::kVcrcSize;
    if (surplus == 0 || is_trailer || surplus >= mad::kMadSize || !outcome()) return true;
    return fail(fmt::format("the MAD at line {} has {} bytes too many, so its fields may be wrong",
                            mad->line, surplus),
                "Look for a line that is there twice, or for a title that reads as hex");
  }

  void yield(const Carving& carving, Bytes bytes) {
    if (carving.kind == Carving::Kind::kFrame)
      return yield_frame(carving.type, bytes, 0, std::nullopt);
    Message message{.packet = carving.kind == Carving::Kind::kPacket
                                  ? mad::decode_packet(bytes).value_or(mad::Packet{})
                                  : mad::packet_of({})};
    message.packet.payload = bytes.last(mad::kMadSize);
    yield_message(message);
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
    const bool is_padding =
        std::all_of(unknown.begin(), unknown.end(), [](auto byte) { return byte == 0; });
    if (at_start && !is_padding && (line.starts_dump || !std::exchange(skipping_, true)))
      skip_frame();
    drop(size);
    return true;
  }

  bool wrong_order(std::uint64_t line) {
    return fail(fmt::format("the byte order of the words at line {} is in doubt: they make a "
                            "message only with the {} significant byte of each first",
                            line, order_ == WordOrder::kLittle ? "most" : "least"),
                fmt::format("If that is how they were written, they need word order {}",
                            order_ == WordOrder::kLittle ? "big" : "little"));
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

  [[nodiscard]] Bytes held() const { return Bytes{bytes_}.subspan(used_); }
  void drop(std::size_t size) {
    used_ += size;
    taken_ += size;
  }

  WordOrder order_;
  HexLineParser parser_;
  std::uint64_t line_ = 0;
  bool reading_ = true;
  bool after_return_ = false;

  // The dump that the last line belongs to.
  std::optional<std::uint64_t> next_offset_;
  HexLine last_line_;
  bool repeating_ = false;
  bool jumped_ = false;  // No message runs on across a gap in $readmemh's addresses.

  std::vector<std::uint8_t> bytes_;
  std::vector<std::uint8_t> other_order_;
  std::deque<LineStart> starts_;
  std::size_t used_ = 0;
  std::uint64_t taken_ = 0;
  bool skipping_ = false;
  std::optional<MadPlace> last_mad_;
};

}  // namespace

std::unique_ptr<Source> hex_source(Input input, WordOrder order) {
  return std::make_unique<HexSource>(std::move(input), order);
}

}  // namespace fpgacm::trace
