#include "tools/trace/read/input.hpp"

#include <archive.h>
#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <utility>

#include "os/descriptor.hpp"
#include "text/format.hpp"

namespace fpgacm::trace {
namespace {

constexpr std::size_t kReadAhead = std::size_t{128} << 10U;

class Unpacker {
 public:
  explicit Unpacker(Input packed) : packed_(std::move(packed)) {
    // By name, since for some others libarchive would start a program.
    for (const int filter : {ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_BZIP2, ARCHIVE_FILTER_XZ,
                             ARCHIVE_FILTER_ZSTD, ARCHIVE_FILTER_LZ4}) {
      archive_read_support_filter_by_code(archive_.get(), filter);
    }
    archive_read_support_format_raw(archive_.get());
    archive_read_support_format_empty(archive_.get());
  }

  Result<std::size_t> read(MutableBytes out) {
    if (!std::exchange(opened_, true)) open();
    if (block_.empty() && status_ == ARCHIVE_OK) read_block();
    if (block_.empty()) return status_ == ARCHIVE_EOF ? Result<std::size_t>{0} : failure();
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

  [[nodiscard]] Result<std::size_t> failure() const {
    const char* words = archive_error_string(archive_.get());
    return packed_.failure().value_or(text::invalid_argument(
        fmt::format("its compressed data is cut or damaged: {}",
                    text::escape(words != nullptr ? words : "it ends too soon")),
        "To read what is whole of it, unpack it into a pipe"));
  }

  Input packed_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
  bool opened_ = false;
  int status_ = ARCHIVE_OK;
  Bytes block_;
};

class Narrower {
 public:
  explicit Narrower(Input wide) : wide_(std::move(wide)) {}

  Result<std::size_t> read(MutableBytes out) {
    for (;;) {
      const Bytes in = wide_.peek(4);  // The longest character.
      if (in.empty()) return wide_.failure() ? Result<std::size_t>{*wide_.failure()} : 0;
      char* from = const_cast<char*>(chars_of(in).data());
      char* to = reinterpret_cast<char*>(out.data());
      std::size_t unread = in.size();
      std::size_t room = out.size();
      iconv(converter_.get(), &from, &unread, &to, &room);
      wide_.skip(in.size() - unread);
      if (room < out.size()) return out.size() - room;
      if (unread < in.size()) continue;
      return text::invalid_argument(
          fmt::format("its UTF-16 is damaged at byte {}", wide_.offset()));
    }
  }

  [[nodiscard]] bool is_dry() const { return wide_.is_dry(); }

 private:
  Input wide_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{iconv_open("UTF-8", "UTF-16"), iconv_close};
};

}  // namespace

Result<Input> Input::from_file(const std::string& path, std::function<void()> before_waiting) {
  const auto file =
      std::make_shared<os::Descriptor>(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                   : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file->get() < 0) return text::system_error("cannot open it", errno);
  const auto is_dry = [file] {
    pollfd watched{.fd = file->get(), .events = POLLIN};
    return ::poll(&watched, 1, 0) == 0;
  };
  Input input{[=, warn = std::move(before_waiting)](MutableBytes out) -> Result<std::size_t> {
    if (warn && is_dry()) warn();
    const ssize_t count = read(file->get(), out.data(), out.size());
    if (count < 0) return text::system_error("cannot read it", errno);
    return static_cast<std::size_t>(count);
  }};
  input.is_dry_ = is_dry;
  return input;
}

Input Input::from_memory(Bytes bytes) {
  return Input{[bytes](MutableBytes out) mutable -> Result<std::size_t> {
    const std::size_t count = std::min(bytes.size(), out.size());
    std::copy_n(bytes.begin(), count, out.begin());
    bytes = bytes.subspan(count);
    return count;
  }};
}

template <class Filter>
Input Input::through(Input inner) {
  const auto filter = std::make_shared<Filter>(std::move(inner));
  Input input{[filter](MutableBytes out) { return filter->read(out); }};
  input.is_dry_ = [filter] { return filter->is_dry(); };
  return input;
}

Input Input::unpacked(Input packed) { return through<Unpacker>(std::move(packed)); }

Input Input::from_utf16(Input wide) { return through<Narrower>(std::move(wide)); }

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
