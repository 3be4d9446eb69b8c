// pcapng files. libpcap refuses those whose interfaces differ in link type.
#include <algorithm>
#include <cmath>

#include "text/format.hpp"
#include "tools/trace/read/source.hpp"

namespace fpgacm::trace {
namespace {

constexpr std::uint32_t kSectionBlock = 0x0a0d0d0a;
constexpr std::uint32_t kInterfaceBlock = 1;
constexpr std::uint32_t kOldPacketBlock = 2;
constexpr std::uint32_t kSimplePacketBlock = 3;
constexpr std::uint32_t kPacketBlock = 6;
constexpr std::uint32_t kByteOrderMagic = 0x1a2b3c4d;
constexpr std::size_t kEmptyBlockSize = 12;
constexpr std::size_t kMaxInterfaces = 65'536;

struct Interface {
  LinkType type{};
  std::size_t snap_length = 0;
  long double unit_ns = 1000;  // With its 64-bit mantissa, nanoseconds since 1970 stay exact.
  std::int64_t offset_seconds = 0;

  [[nodiscard]] Time time_of(std::uint64_t ticks) const {
    const long double nanoseconds =
        static_cast<long double>(ticks) * unit_ns + static_cast<long double>(offset_seconds) * 1e9L;
    return Time{std::llround(std::clamp(nanoseconds, 0.0L, 9e18L))};
  }
};

class PcapngSource final : public Source {
 public:
  using Source::Source;

 private:
  bool advance() override {
    Bytes block = input().peek(kEmptyBlockSize);
    if (block.size() < kEmptyBlockSize) return !block.empty() && fail_cut();
    if (word(block, 0) == kSectionBlock) {
      big_endian_ = load(block, 8, 4, true) == kByteOrderMagic;
      if (word(block, 8) != kByteOrderMagic) return damaged("has no byte-order mark");
      interfaces_.clear();
    }
    const std::size_t size = word(block, 4);
    if (size > kMaxRecord)
      return damaged(fmt::format("claims {} bytes, and the limit is {}", size, kMaxRecord));
    if (size < kEmptyBlockSize || size % 4 != 0) return damaged("has an impossible length");
    block = input().peek(size);
    if (block.size() < size) return fail_cut();
    if (word(block, size - 4) != size) return damaged("has two different lengths");
    if (!read_body(word(block, 0), block.subspan(8, size - kEmptyBlockSize))) return false;
    input().skip(size);
    return true;
  }

  bool read_body(std::uint32_t type, Bytes body) {
    if (type == kInterfaceBlock) return read_interface(body);
    if (type == kSimplePacketBlock) return read_simple_packet(body);
    if (type == kPacketBlock || type == kOldPacketBlock)
      return read_packet(body, type == kPacketBlock ? 4 : 2);
    return true;
  }

  bool read_interface(Bytes body) {
    constexpr unsigned kResolution = 9;
    constexpr unsigned kOffset = 14;
    if (body.size() < 8) return damaged("is too short for an interface");
    if (interfaces_.size() == kMaxInterfaces) return damaged("is one interface too many");
    Interface& interface = interfaces_.emplace_back(
        Interface{static_cast<LinkType>(load(body, 0, 2, big_endian_)), word(body, 4)});
    for (std::size_t at = 8; at + 4 <= body.size();) {
      const std::uint64_t code = load(body, at, 2, big_endian_);
      const std::size_t size = load(body, at + 2, 2, big_endian_);
      if (code == 0 || at + 4 + size > body.size()) break;
      if (code == kResolution && size == 1) {
        const std::uint8_t power = body[at + 4];
        interface.unit_ns =
            power < 0x80 ? std::pow(10.0L, 9 - power) : std::ldexp(1e9L, 0x80 - power);
      } else if (code == kOffset && size == 8) {
        interface.offset_seconds = static_cast<std::int64_t>(load(body, at + 4, 8, big_endian_));
      }
      at += 4 + (size + 3) / 4 * 4;
    }
    return true;
  }

  bool read_packet(Bytes body, std::size_t index_size) {
    if (body.size() < 20 || word(body, 12) > body.size() - 20)
      return damaged("is shorter than its packet");
    const std::uint64_t index = load(body, 0, index_size, big_endian_);
    if (index >= interfaces_.size()) return damaged("names an interface that was never described");
    const Interface& interface = interfaces_[index];
    const std::uint64_t ticks = std::uint64_t{word(body, 4)} << 32U | word(body, 8);
    yield_frame(interface.type, body.subspan(20, word(body, 12)), word(body, 16),
                interface.time_of(ticks), static_cast<std::uint32_t>(index));
    return true;
  }

  bool read_simple_packet(Bytes body) {
    if (body.size() < 4 || interfaces_.empty()) return damaged("has no packet or no interface");
    std::size_t size = std::min<std::size_t>(word(body, 0), body.size() - 4);
    if (interfaces_[0].snap_length != 0) size = std::min(size, interfaces_[0].snap_length);
    yield_frame(interfaces_[0].type, body.subspan(4, size), word(body, 0), std::nullopt);
    return true;
  }

  bool damaged(std::string_view how) {
    return fail(fmt::format("the pcapng block at byte {} {}", input().offset(), how),
                "The file is damaged there, perhaps by a copy in text mode");
  }

  [[nodiscard]] std::uint32_t word(Bytes bytes, std::size_t offset) const {
    return static_cast<std::uint32_t>(load(bytes, offset, 4, big_endian_));
  }

  bool big_endian_ = false;
  std::vector<Interface> interfaces_;
};

}  // namespace

bool is_pcapng(Bytes start) {
  return start.size() >= 4 && load(start, 0, 4, true) == kSectionBlock;
}

std::unique_ptr<Source> pcapng_source(Input input, const ReadOptions& options) {
  return std::make_unique<PcapngSource>(std::move(input), options);
}

}  // namespace fpgacm::trace
