#include "data/stream/source.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include <fpgacm/pattern.hpp>
#include "data/apps/app.hpp"
#include "os/descriptor.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

/// Bytes that can be had at any offset, at once.
class Seekable final : public Source {
 public:
  using Fill = std::function<Result<>(std::uint64_t offset, MutableBytes out)>;

  Seekable(std::optional<std::uint64_t> size, Fill fill) : size_(size), fill_(std::move(fill)) {}

  Result<std::size_t> read(MutableBytes out) override {
    if (size_) out = out.first(std::min<std::uint64_t>(out.size(), *size_ - offset_));
    if (auto filled = fill_(offset_, out); !filled) return filled.error();
    offset_ += out.size();
    return out.size();
  }
  [[nodiscard]] bool ended() const override { return size_ == offset_; }
  [[nodiscard]] std::optional<std::uint64_t> size() const override { return size_; }
  [[nodiscard]] bool is_endless() const override { return !size_; }

 private:
  std::optional<std::uint64_t> size_;
  Fill fill_;
  std::uint64_t offset_ = 0;
};

Result<std::unique_ptr<Source>> seekable(std::optional<std::uint64_t> size, Seekable::Fill fill) {
  return std::unique_ptr<Source>{std::make_unique<Seekable>(size, std::move(fill))};
}

/// A pipe or a device, which outlasts its receivers.
struct OpenPipe {
  [[nodiscard]] bool is_spent() const { return ended && unsent.empty(); }
  [[nodiscard]] const char* why_unavailable() const {
    if (is_spent()) return " has ended";
    return in_use ? " has a receiver already" : nullptr;
  }

  os::Descriptor file;
  std::string name;
  std::vector<std::uint8_t> unsent;  ///< Read for an earlier receiver.
  bool in_use = false;
  bool ended = false;
};

class PipeSource final : public Source {
 public:
  explicit PipeSource(std::shared_ptr<OpenPipe> pipe) : pipe_(std::move(pipe)) {}
  ~PipeSource() override {
    if (has_pipe_) pipe_->in_use = false;
  }

  // No sooner: a receiver may hold its handshake open for minutes, and nothing shows if it dies.
  Result<> start() override {
    if (const char* why = pipe_->why_unavailable()) {
      return Error{ErrorCode::kExhausted, pipe_->name + why};
    }
    has_pipe_ = pipe_->in_use = true;
    return {};
  }

  // Asking first keeps standard input blocking for whoever shares it. It also tells a named pipe
  // that has had no writer yet from one whose writer has left: read(2) gives 0 for both.
  Result<std::size_t> read(MutableBytes out) override {
    if (!pipe_->unsent.empty()) return read_unsent(out);
    pollfd asked{.fd = descriptor(), .events = POLLIN};
    if (::poll(&asked, 1, 0) <= 0) return std::size_t{0};
    const ssize_t count = ::read(descriptor(), out.data(), out.size());
    pipe_->ended = count == 0;
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno == EAGAIN || errno == EINTR) return std::size_t{0};
    return text::system_error("cannot read " + pipe_->name, errno);
  }
  [[nodiscard]] bool ended() const override { return pipe_->is_spent(); }
  [[nodiscard]] int descriptor() const override { return pipe_->file.get(); }
  [[nodiscard]] bool is_shared() const override { return true; }
  void put_back(Bytes unsent) override {
    pipe_->unsent.insert(pipe_->unsent.begin(), unsent.begin(), unsent.end());
  }

 private:
  std::size_t read_unsent(MutableBytes out) {
    std::vector<std::uint8_t>& unsent = pipe_->unsent;
    const auto count = static_cast<std::ptrdiff_t>(std::min(out.size(), unsent.size()));
    std::copy_n(unsent.begin(), count, out.begin());
    unsent.erase(unsent.begin(), unsent.begin() + count);
    return count;
  }

  std::shared_ptr<OpenPipe> pipe_;
  bool has_pipe_ = false;
};

SourceFactory pipe_source(OpenPipe opened) {
  return
      [pipe = std::make_shared<OpenPipe>(std::move(opened))]() -> Result<std::unique_ptr<Source>> {
        if (const char* why = pipe->why_unavailable()) {
          return telling_peer({ErrorCode::kExhausted, pipe->name + why},
                              std::string{"its source"} + why);
        }
        return std::unique_ptr<Source>{std::make_unique<PipeSource>(pipe)};
      };
}

struct OpenFile {
  os::Descriptor file;
  struct stat status {};
};

Result<OpenFile> open_for_reading(const std::string& path, const std::string& name) {
  // Without O_NONBLOCK, a named pipe would not open until it had a writer.
  OpenFile opened{os::Descriptor{path == "-"
                                     ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                     : ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)}};
  const bool readable = opened.file && fstat(opened.file.get(), &opened.status) == 0;
  if (readable && !S_ISDIR(opened.status.st_mode)) return opened;
  return text::invalid_argument(
      text::system_error("cannot read " + name, readable ? EISDIR : errno).cause);
}

Result<> read_exactly(int file, const std::string& name, std::uint64_t offset, MutableBytes out) {
  while (!out.empty()) {
    const ssize_t count = pread(file, out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return text::system_error("cannot read " + name, errno);
    if (count == 0) return Error{ErrorCode::kSystem, name + " became shorter while it was sent"};
    out = out.subspan(count);
    offset += count;
  }
  return {};
}

Result<std::unique_ptr<Source>> open_regular(const std::string& path, const std::string& name) {
  auto opened = open_for_reading(path, name);
  if (!opened) return telling_peer(opened.error(), "it cannot read the file that it sends");
  const auto file = std::make_shared<os::Descriptor>(std::move(opened->file));
  return seekable(opened->status.st_size, [=](std::uint64_t offset, MutableBytes out) {
    return read_exactly(file->get(), name, offset, out);
  });
}

}  // namespace

SourceFactory memory_source(std::vector<std::uint8_t> bytes) {
  return [all = std::make_shared<const std::vector<std::uint8_t>>(std::move(bytes))] {
    return seekable(all->size(), [all](std::uint64_t offset, MutableBytes out) {
      std::copy_n(all->data() + offset, out.size(), out.begin());
      return Result<>{};
    });
  };
}

SourceFactory pattern_source(std::optional<std::uint64_t> size) {
  return [size] {
    return seekable(size, [](std::uint64_t offset, MutableBytes out) {
      fill_pattern(offset, out);
      return Result<>{};
    });
  };
}

Result<SourceFactory> file_source(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : text::quote(path);
  auto opened = open_for_reading(path, name);
  if (!opened) return opened.error();
  // Standard input may have been read in part, and a file under /proc claims to be empty.
  const bool whole = path != "-" && S_ISREG(opened->status.st_mode);
  std::uint8_t first = 0;
  if (!whole || (opened->status.st_size == 0 && pread(opened->file.get(), &first, 1, 0) > 0)) {
    return pipe_source({std::move(opened->file), name});
  }
  return SourceFactory{[=] { return open_regular(path, name); }};
}

}  // namespace fpgacm::data
