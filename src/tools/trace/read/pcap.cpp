// pcap files, and files of bare ERF records. libpcap does not say where one is cut.
#include "text/format.hpp"
#include "tools/trace/read/source.hpp"

namespace fpgacm::trace {
namespace {

constexpr std::uint32_t kMicrosecondMagic = 0xa1b2c3d4;
constexpr std::uint32_t kNanosecondMagic = 0xa1b23c4d;
constexpr std::size_t kFileHeaderSize = 24;
constexpr std::size_t kRecordHeaderSize = 16;

bool has_magic(Bytes start, bool big_endian) {
  const std::uint64_t magic = load(start, 0, 4, big_endian);
  return magic == kMicrosecondMagic || magic == kNanosecondMagic;
}

class PcapSource final : public Source {
 public:
  using Source::Source;

 private:
  bool advance() override { return input().offset() == 0 ? read_file_header() : read_record(); }

  bool read_file_header() {
    const Bytes header = input().peek(kFileHeaderSize);
    if (header.size() < kFileHeaderSize) return fail_cut();
    big_endian_ = has_magic(header, true);
    unit_ = Duration{word(header, 0) == kNanosecondMagic ? 1 : 1000};
    type_ = static_cast<LinkType>(word(header, 20) & 0xffffU);
    input().skip(kFileHeaderSize);
    return true;
  }

  bool read_record() {
    Bytes record = input().peek(kRecordHeaderSize);
    if (record.size() < kRecordHeaderSize) return !record.empty() && fail_cut();
    const std::size_t size = word(record, 8);
    if (size == 0 && (has_magic(record, false) || has_magic(record, true))) {
      return fail(fmt::format("another capture starts behind frame {}", tally().frames),
                  "Join captures with mergecap, not cat");
    }
    if (size > kMaxRecord) {
      return fail(fmt::format("frame {} claims {} bytes, and the limit is {}", tally().frames + 1,
                              size, kMaxRecord),
                  "The file is damaged there, perhaps by a copy in text mode");
    }
    record = input().peek(kRecordHeaderSize + size);
    if (record.size() < kRecordHeaderSize + size) return fail_cut();
    const Time time = std::chrono::seconds{word(record, 0)} + word(record, 4) * unit_;
    const Bytes frame = record.subspan(kRecordHeaderSize, size);
    const bool timed_by_erf =
        type_ == LinkType::kErf && size >= kErfHeaderSize && erf_time(frame) != Time{};
    yield_frame(type_, frame, word(record, 12), timed_by_erf ? erf_time(frame) : time);
    input().skip(kRecordHeaderSize + size);
    return true;
  }

  [[nodiscard]] std::uint32_t word(Bytes bytes, std::size_t offset) const {
    return static_cast<std::uint32_t>(load(bytes, offset, 4, big_endian_));
  }

  bool big_endian_ = false;
  Duration unit_{};
  LinkType type_{};
};

class ErfSource final : public Source {
 public:
  using Source::Source;

 private:
  bool advance() override {
    Bytes record = input().peek(kErfHeaderSize);
    if (record.size() < kErfHeaderSize) return !record.empty() && fail_cut();
    const std::size_t size = load(record, 10, 2, true);
    if (size < kErfHeaderSize) {
      return fail(
          fmt::format("the ERF record at byte {} is shorter than its header", input().offset()));
    }
    record = input().peek(size);
    if (record.size() < size) return fail_cut();
    const std::size_t wire_size = load(record, 14, 2, true);
    yield_frame(LinkType::kErf, record.first(size), kErfHeaderSize + wire_size, erf_time(record));
    input().skip(size);
    return true;
  }
};

}  // namespace

bool is_pcap(Bytes start) {
  return start.size() >= 4 && (has_magic(start, true) || has_magic(start, false));
}

// ERF has no magic number, so the first record must make sense. Wireshark starts with metadata.
bool is_erf(Bytes start) {
  constexpr unsigned kMetadata = 27;
  if (start.size() < kErfHeaderSize) return false;
  const std::size_t size = load(start, 10, 2, true);
  const std::size_t wire_size = load(start, 14, 2, true);
  if (size < kErfHeaderSize + wire_size || size > kErfHeaderSize + wire_size + 64) return false;
  return (start[8] & 0x7fU) == kMetadata || strip_link_layer(LinkType::kErf, start);
}

std::unique_ptr<Source> pcap_source(Input input, const ReadOptions& options) {
  return std::make_unique<PcapSource>(std::move(input), options);
}
std::unique_ptr<Source> erf_source(Input input, const ReadOptions& options) {
  return std::make_unique<ErfSource>(std::move(input), options);
}

}  // namespace fpgacm::trace
