#include "trace/read/input.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "os/descriptor.hpp"
#include "text/format.hpp"

namespace fpgacm::trace {
namespace {

constexpr std::size_t kReadAhead = std::size_t{128} << 10U;

class Inflater {
 public:
  explicit Inflater(Input zipped) : zipped_(std::move(zipped)) {
    status_ = inflateInit2(&stream_, MAX_WBITS + 16);  // 16 asks for gzip's framing.
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  Result<std::size_t> read(MutableBytes out) {
    stream_.next_out = out.data();
    stream_.avail_out = static_cast<uInt>(out.size());
    while (stream_.avail_out == out.size()) {
      const Bytes in = zipped_.peek(1);
      if (status_ == Z_STREAM_END && in.empty()) break;
      if (status_ == Z_STREAM_END) status_ = inflateReset(&stream_);  // Members can be joined.
      if (status_ != Z_OK) return failure();
      stream_.next_in = const_cast<Bytef*>(in.data());
      stream_.avail_in = static_cast<uInt>(in.size());
      status_ = inflate(&stream_, Z_NO_FLUSH);
      zipped_.skip(in.size() - stream_.avail_in);
    }
    return out.size() - stream_.avail_out;
  }

 private:
  [[nodiscard]] Error failure() const {
    return zipped_.failure().value_or(text::invalid_argument(
        fmt::format("its gzip data is {} at byte {}", status_ == Z_BUF_ERROR ? "cut" : "damaged",
                    zipped_.offset())));
  }

  Input zipped_;
  z_stream stream_{};
  int status_ = Z_OK;
};

}  // namespace

Result<Input> Input::from_file(const std::string& path) {
  const auto file =
      std::make_shared<os::Descriptor>(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                   : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file->get() < 0) return text::system_error("cannot open it", errno);
  return Input{[file](MutableBytes out) -> Result<std::size_t> {
    const ssize_t count = read(file->get(), out.data(), out.size());
    if (count < 0) return text::system_error("cannot read it", errno);
    return static_cast<std::size_t>(count);
  }};
}

Input Input::from_memory(Bytes bytes) {
  return Input{[bytes](MutableBytes out) mutable -> Result<std::size_t> {
    const std::size_t count = std::min(bytes.size(), out.size());
    std::copy_n(bytes.begin(), count, out.begin());
    bytes = bytes.subspan(count);
    return count;
  }};
}

Input Input::gunzip(Input zipped) {
  const auto inflater = std::make_shared<Inflater>(std::move(zipped));
  return Input{[inflater](MutableBytes out) { return inflater->read(out); }};
}

Input Input::from_utf16(Input wide, bool big_endian) {
  return Input{
      [wide = std::move(wide), big_endian](MutableBytes out) mutable -> Result<std::size_t> {
        const Bytes in = wide.peek(2);
        const std::size_t count = std::min(in.size() / 2, out.size());
        if (count == 0 && wide.failure()) return *wide.failure();
        for (std::size_t i = 0; i < count; ++i) {
          const std::uint8_t low = in[2 * i + (big_endian ? 1 : 0)];
          out[i] = in[2 * i + (big_endian ? 0 : 1)] == 0 && low < 0x80 ? low : '?';
        }
        wide.skip(2 * count);
        return count;
      }};
}

void Input::fill(std::size_t size) {
  if (ended_) return;
  if (start_ > 0) std::copy(buffer_.data() + start_, buffer_.data() + end_, buffer_.data());
  end_ -= std::exchange(start_, 0);
  buffer_.resize(std::max(buffer_.size(), size + kReadAhead));
  while (end_ < size && !ended_) {
    const auto count = read_(MutableBytes{buffer_}.subspan(end_));
    if (!count) failure_ = count.error();
    ended_ = !count || *count == 0;
    if (count) end_ += *count;
  }
}

}  // namespace fpgacm::trace
