#include "tools/trace/read/unpack.hpp"

#include <archive.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <utility>

#include "text/format.hpp"

namespace fpgacm::trace {
namespace {

using namespace std::string_view_literals;

constexpr int kMostLayers = 3;
constexpr std::uint64_t kLargestSpool = std::uint64_t{1} << 30U;

Error damage(const Input& packed, const char* words) {
  return packed.failure().value_or(text::invalid_argument(
      fmt::format("its compressed data is cut or damaged: {}",
                  text::escape(words != nullptr ? words : "it ends too soon")),
      "Get it again. If it is only cut, unpack it into a pipe to read what is whole of it"));
}

// libarchive would step over gzip's CRC.
class Inflater {
 public:
  explicit Inflater(Input packed) : packed_(std::move(packed)) {
    constexpr int kGzipOnly = 16;
    status_ = inflateInit2(&stream_, MAX_WBITS + kGzipOnly);
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  Result<std::size_t> read(MutableBytes out) {
    stream_.next_out = out.data();
    stream_.avail_out = static_cast<uInt>(out.size());
    while (stream_.avail_out == out.size()) {
      if (status_ == Z_STREAM_END && !begin_next_member())
        return packed_.failure() ? Result<std::size_t>{*packed_.failure()} : 0;
      if (status_ != Z_OK) return damage(packed_, stream_.msg);
      const Bytes in = packed_.peek(1);
      stream_.next_in = const_cast<Bytef*>(in.data());
      stream_.avail_in = static_cast<uInt>(in.size());
      status_ = inflate(&stream_, Z_NO_FLUSH);
      packed_.skip(in.size() - stream_.avail_in);
    }
    return out.size() - stream_.avail_out;
  }

  [[nodiscard]] bool is_dry() const { return packed_.is_dry(); }

 private:
  // Zeros may pad a member, as gzip allows.
  bool begin_next_member() {
    Bytes ahead;
    while (!(ahead = packed_.peek(1)).empty() && ahead[0] == 0) packed_.skip(1);
    if (!ahead.empty()) status_ = inflateReset(&stream_);
    return !ahead.empty();
  }

  Input packed_;
  z_stream stream_{};
  int status_;
};

class Unpacker {
 public:
  explicit Unpacker(Input packed) : packed_(std::move(packed)) {
    // By name, since for some others libarchive would start a program.
    for (const int filter :
         {ARCHIVE_FILTER_BZIP2, ARCHIVE_FILTER_XZ, ARCHIVE_FILTER_ZSTD, ARCHIVE_FILTER_LZ4}) {
      archive_read_support_filter_by_code(archive_.get(), filter);
    }
    archive_read_support_format_raw(archive_.get());
    archive_read_support_format_empty(archive_.get());
  }

  Result<std::size_t> read(MutableBytes out) {
    if (!std::exchange(opened_, true)) open();
    if (block_.empty() && status_ == ARCHIVE_OK) read_block();
    if (block_.empty()) return end();
    const std::size_t count = std::min(block_.size(), out.size());
    std::copy_n(block_.begin(), count, out.begin());
    block_ = block_.subspan(count);
    return count;
  }

  [[nodiscard]] bool is_dry() const { return block_.empty() && packed_.is_dry(); }

 private:
  static la_ssize_t supply(archive* /*archive*/, void* self, const void** bytes) {
    Input& packed = static_cast<Unpacker*>(self)->packed_;
    const Bytes ahead = packed.peek(1);
    packed.skip(ahead.size());
    *bytes = ahead.data();
    return ahead.empty() && packed.failure() ? ARCHIVE_FATAL : std::ssize(ahead);
  }

  void open() {
    archive_entry* entry = nullptr;
    status_ = archive_read_open(archive_.get(), this, nullptr, supply, nullptr);
    if (status_ == ARCHIVE_OK) status_ = archive_read_next_header(archive_.get(), &entry);
  }

  void read_block() {
    const void* bytes = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    status_ = archive_read_data_block(archive_.get(), &bytes, &size, &offset);
    if (status_ == ARCHIVE_OK) block_ = {static_cast<const std::uint8_t*>(bytes), size};
  }

  // libarchive takes a later member whose start is damaged for the end of the file.
  Result<std::size_t> end() {
    if (status_ != ARCHIVE_EOF) return damage(packed_, archive_error_string(archive_.get()));
    const bool is_used_up =
        std::cmp_equal(archive_filter_bytes(archive_.get(), -1), packed_.offset()) &&
        packed_.peek(1).empty();
    return is_used_up ? Result<std::size_t>{0} : damage(packed_, "other bytes follow it");
  }

  Input packed_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
  bool opened_ = false;
  int status_ = ARCHIVE_OK;
  Bytes block_;
};

bool is_gzip(Input& input) { return chars_of(input.peek(2)).starts_with("\x1f\x8b"); }

bool is_packed(Input& input) {
  // bzip2, xz, zstd, and lz4 in its two forms; then a frame to skip, as pzstd begins with.
  constexpr std::array kMagics{"BZh"sv,
                               "\3757zX"sv,
                               "\x28\xb5\x2f\xfd"sv,
                               "\x04\x22\x4d\x18"sv,
                               "\x02\x21\x4c\x18"sv,
                               "\x50\x2a\x4d\x18"sv};
  const std::string_view start = chars_of(input.peek(4));
  return std::ranges::any_of(kMagics, [&](auto magic) { return start.starts_with(magic); }) ||
         is_gzip(input);
}

Input unchecked(Input input) {
  for (int layer = 0; layer < kMostLayers && is_packed(input); ++layer) {
    input = is_gzip(input) ? Input::through<Inflater>(std::move(input))
                           : Input::through<Unpacker>(std::move(input));
  }
  return input;
}

Error cannot_spool(int error_number) {
  return text::system_error("cannot keep it in /tmp, to check it before it is read", error_number,
                            "Save it in a file first, or unpack it into the pipe");
}

// Reads `input` to its end, and copies it to `spool` if there is one.
Result<> check_whole(Input& input, std::FILE* spool) {
  Input plain = unchecked(Input{[&](MutableBytes out) -> Result<std::size_t> {
    const Bytes ahead = input.peek(1);
    if (ahead.empty()) return input.failure() ? Result<std::size_t>{*input.failure()} : 0;
    const std::size_t count = std::min(ahead.size(), out.size());
    std::copy_n(ahead.begin(), count, out.begin());
    input.skip(count);
    if (spool == nullptr) return count;
    if (input.offset() > kLargestSpool) return cannot_spool(EFBIG);
    if (std::fwrite(out.data(), 1, count, spool) != count) return cannot_spool(errno);
    return count;
  }});
  for (Bytes ahead; !(ahead = plain.peek(1)).empty();) plain.skip(ahead.size());
  return plain.failure() ? Result<>{*plain.failure()} : Result<>{};
}

Result<Input> unpack_pipe(Input& input) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> spool{std::tmpfile(), std::fclose};
  if (!spool) return cannot_spool(errno);
  if (auto whole = check_whole(input, spool.get()); !whole) return whole.error();
  if (std::fflush(spool.get()) != 0 || std::fseek(spool.get(), 0, SEEK_SET) != 0)
    return cannot_spool(errno);
  auto copy = Input::from_descriptor(fileno(spool.get()));
  return copy ? Result<Input>{unchecked(std::move(*copy))} : copy.error();
}

}  // namespace

Result<Input> unpack(Input input, bool is_live) {
  if (!is_packed(input)) return input;
  if (!input.can_rewind()) return is_live ? unchecked(std::move(input)) : unpack_pipe(input);
  if (auto whole = check_whole(input, nullptr); !whole) return whole.error();
  input.rewind();
  return unchecked(std::move(input));
}

}  // namespace fpgacm::trace
