#include "tools/trace/read/input.hpp"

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
  if (path == "-") return from_descriptor(STDIN_FILENO, std::move(before_waiting));
  const os::Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return text::system_error("cannot open it", errno);
  return from_descriptor(file.get(), std::move(before_waiting));
}

Result<Input> Input::from_descriptor(int descriptor, std::function<void()> before_waiting) {
  const auto file = std::make_shared<os::Descriptor>(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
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
  if (const off_t start = lseek(file->get(), 0, SEEK_CUR); start >= 0)
    input.rewind_ = [file, start] { lseek(file->get(), start, SEEK_SET); };
  return input;
}

Input Input::from_memory(Bytes bytes) {
  const auto rest = std::make_shared<Bytes>(bytes);
  Input input{[rest](MutableBytes out) -> Result<std::size_t> {
    const std::size_t count = std::min(rest->size(), out.size());
    std::copy_n(rest->begin(), count, out.begin());
    *rest = rest->subspan(count);
    return count;
  }};
  input.rewind_ = [rest, bytes] { *rest = bytes; };
  return input;
}

Input Input::from_utf16(Input wide) { return through<Narrower>(std::move(wide)); }

void Input::rewind() {
  rewind_();
  start_ = end_ = offset_ = 0;
  ended_ = false;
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
