#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "cli/command.hpp"
#include "cli/options/board.hpp"
#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "os/descriptor.hpp"
#include "text/register_number.hpp"

namespace fpgacm::cli {
namespace {

/// What --from names.
class TableFile {
 public:
  static Result<TableFile> open(const std::string& path) {
    TableFile table{path};
    if (!table.file_ || fstat(table.file_.get(), &table.status_) != 0) return table.failure(errno);
    if (S_ISDIR(table.status_.st_mode)) return table.failure(EISDIR);
    return table;
  }

  [[nodiscard]] bool may_wait() const { return !S_ISREG(status_.st_mode); }
  [[nodiscard]] const std::string& name() const { return name_; }

  /// All of it, or more than `most` bytes if it is longer.
  Result<std::vector<std::uint8_t>> read(std::uint64_t most) const {
    constexpr std::size_t kPiece = std::size_t{64} << 10U;
    std::vector<std::uint8_t> bytes;
    bytes.reserve(std::min<std::uint64_t>(most, status_.st_size) + kPiece);
    while (bytes.size() <= most) {
      if (stop_requested()) return Error{ErrorCode::kCancelled, "interrupted; nothing was written"};
      pollfd readable{.fd = file_.get(), .events = POLLIN};
      if (::poll(&readable, 1, kLookForStopMs) <= 0) continue;
      const std::size_t size = bytes.size();
      bytes.resize(size + kPiece);
      const ssize_t count = ::read(file_.get(), &bytes[size], kPiece);
      if (count < 0 && errno != EINTR && errno != EAGAIN) return failure(errno);
      bytes.resize(size + std::max<ssize_t>(count, 0));
      if (count == 0) break;
    }
    return bytes;
  }

 private:
  static constexpr int kLookForStopMs = 200;

  explicit TableFile(const std::string& path)
      : name_(path == "-" ? "standard input" : text::quote(path)),
        file_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                          : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {}

  [[nodiscard]] Error failure(int error_number) const {
    return text::invalid_argument(text::system_error("cannot read " + name_, error_number).cause);
  }

  std::string name_;
  os::Descriptor file_;
  struct stat status_ {};
};

class Write final : public Command {
 public:
  void declare(Options& options) override {
    board_.declare_peer(options);
    declare_address(options, address_);
    options.repeated(
        {"VALUE", "", "32-bit words, for that address and those after it"}, values_,
        [](std::string_view text) { return text::parse_register_number(text, "value", 32); });
    options.value(
        {"--from", "FILE", "Write this file's bytes, in place of VALUE; - for standard input"},
        path_, parse_name);
    options.uses("--from", path_, FileUse::kReads);
    board_.declare(options);
  }

  Result<> run(Output& output) override {
    if (values_.empty() == path_.empty()) {
      return text::invalid_argument(
          values_.empty() ? "there is nothing to write" : "VALUE and --from exclude each other",
          "Give the words after ADDRESS, or else a file with --from");
    }
    if (path_.empty())
      return board_.with_registers([&](Control& board) { return write(board, words(), output); });
    const auto file = TableFile::open(path_);
    if (!file) return file.error();
    return board_.with_registers([&](Control& board) -> Result<> {
      const auto table = read_table(*file, board);
      return table ? write(board, *table, output) : table.error();
    });
  }

 private:
  [[nodiscard]] std::vector<std::uint8_t> words() const {
    std::vector<std::uint8_t> bytes;
    for (const std::uint64_t value : values_) {
      for (const unsigned shift : {0U, 8U, 16U, 24U})
        bytes.push_back(static_cast<std::uint8_t>(value >> shift));
    }
    return bytes;
  }

  // All of it first, since nothing may be written of a table that does not fit.
  Result<std::vector<std::uint8_t>> read_table(const TableFile& file, Control& board) const {
    const std::uint64_t room = board.size() - std::min(board.size(), address_);
    if (file.may_wait()) board.disconnect();  // Others may have the slot meanwhile.
    auto table = file.read(std::min(room, kMostAccessBytes));
    if (!table) return table;
    if (table->empty()) return text::invalid_argument(file.name() + " is empty");
    if (room > 0 && table->size() > room) {
      return Error{ErrorCode::kBadAddress,
                   fmt::format("{} has more than the {} bytes from {} to the end of the board's "
                               "window; nothing was written",
                               file.name(), room, text::address(address_)),
                   "Check the address and the length against the design's register map"};
    }
    if (table->size() <= kMostAccessBytes) return table;
    return text::invalid_argument(file.name() + " has more than 1 GiB; nothing was written",
                                  "Write it in parts");
  }

  Result<> write(Control& board, Bytes bytes, Output& output) const {
    if (auto written = board.write(address_, bytes); !written) return written;
    const std::string address = text::address(address_);
    output.result(event("written").add("address", address).add("bytes", bytes.size()),
                  values_.size() == 1 ? fmt::format("wrote {:#010x} at {}", values_[0], address)
                                      : fmt::format("wrote {} bytes at {}", bytes.size(), address));
    return {};
  }

  BoardOptions board_;
  std::uint64_t address_ = 0;
  std::vector<std::uint64_t> values_;
  std::string path_;
};

const Registration<Write> kWrite{"write", "Write a board's registers; FPGACM_KEY gives its key",
                                 "fpgacm write 192.0.2.7 0x40 0x0000_0001"};

}  // namespace
}  // namespace fpgacm::cli
