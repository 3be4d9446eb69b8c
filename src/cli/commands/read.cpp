#include <endian.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <vector>

#include "cli/command.hpp"
#include "cli/options/board.hpp"
#include "cli/reports/report.hpp"
#include "os/mapping.hpp"
#include "recording/files.hpp"
#include "text/register_number.hpp"

namespace fpgacm::cli {
namespace {

constexpr std::size_t kBytesPerWord = sizeof(std::uint32_t);
constexpr std::size_t kWordsPerRow = 4;
constexpr std::size_t kBytesPerEvent = std::size_t{64} << 10U;

// With `_` between digits as an address may have it, or as a size with K, M or G.
Result<std::uint64_t> parse_byte_count(std::string_view typed) {
  auto count = typed.find('_') != std::string_view::npos
                   ? text::parse_register_number(typed, "size", 64)
                   : text::parse_size(typed);
  if (!count || (*count > 0 && *count <= kMostAccessBytes)) return count;
  return text::invalid_argument("one read has from 1 byte to 1G");
}

std::string word_rows(std::uint64_t address, const std::vector<std::uint32_t>& words) {
  std::string rows;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i % kWordsPerRow == 0)
      rows += (i > 0 ? "\n" : "") + text::address(address + i * kBytesPerWord) + ':';
    fmt::format_to(std::back_inserter(rows), " {:#010x}", words[i]);
  }
  return rows;
}

void print_words(Output& output, std::uint64_t address, Bytes bytes) {
  while (bytes.size() >= kBytesPerWord && output.health()) {
    std::vector<std::uint32_t> words(std::min(bytes.size(), kBytesPerEvent) / kBytesPerWord);
    const std::size_t size = words.size() * kBytesPerWord;
    std::memcpy(words.data(), bytes.data(), size);
    for (std::uint32_t& word : words) word = le32toh(word);
    output.result(
        event("read").add("address", text::address(address)).add("bytes", size).add("words", words),
        word_rows(address, words));
    address += size;
    bytes = bytes.subspan(size);
  }
}

class Read final : public Command {
 public:
  void declare(Options& options) override {
    board_.declare_peer(options);
    declare_address(options, address_);
    options.value({"--bytes", "N", "How many to read; may end in K, M or G (default: 4)"}, size_,
                  parse_byte_count);
    options.value({"--to", "FILE", "Save the bytes, in place of printing 32-bit words"}, path_,
                  parse_name);
    options.uses([this] {
      return std::vector{NamedFile{"--to", path_, FileUse::kWritesBinary, !board_.overwrites()}};
    });
    board_.declare(options);
  }

  Result<> run(Output& output) override {
    if (auto ready = prepare(); !ready) return ready;
    const os::Mapping memory{size_};
    if (memory.bytes().empty())
      return Error{ErrorCode::kExhausted, "there is not enough memory", "Read less at a time"};
    std::size_t done = 0;
    Result<> outcome = board_.with_registers(
        [&](Control& control) { return control.read(address_, memory.bytes(), &done); });
    // A read may have had side effects, so what came is never thrown away.
    const Bytes bytes = memory.bytes().first(done);
    if (file_) return save(bytes, std::move(outcome), output);
    print_words(output, address_, bytes);
    return outcome;
  }

 private:
  Result<> prepare() {
    if (path_.empty()) {
      if (size_ % kBytesPerWord == 0) return {};
      return text::invalid_argument(
          fmt::format("{} bytes are not a whole number of 32-bit words", size_),
          "Give a multiple of 4, or save the bytes with --to");
    }
    auto file = recording::OutputFile::create(
        path_, board_.overwrites() ? recording::Existing::kReplace : recording::Existing::kRefuse);
    if (!file) return file.error();
    file_ = std::move(*file);
    return {};
  }

  Result<> save(Bytes bytes, Result<> outcome, Output& output) {
    Result<> saved = file_->write(bytes);
    if (saved && bytes.size() == size_) saved = file_->commit();
    if (saved && bytes.size() == size_) {
      report_saved(output, "saved", size_, path_);
      return outcome;
    }
    const std::optional<std::string> kept = file_->is_direct() ? path_ : file_->keep();
    if (!saved && !outcome) Output::note(saved.error().cause);
    if (!kept || bytes.empty()) {
      Output::note("nothing was saved");
    } else if (saved) {
      report_saved(output, "incomplete", bytes.size(), *kept);
    } else if (!file_->is_direct()) {
      Output::note(fmt::format("what could be saved is in {}", text::quote(*kept)));
    }
    return outcome ? saved : outcome;
  }

  void report_saved(Output& output, std::string_view name, std::size_t size,
                    const std::string& file) const {
    output.result(
        event(name).add("address", text::address(address_)).add("bytes", size).add("file", file),
        fmt::format("saved {}{} bytes from {} in {}", size < size_ ? "only the first " : "", size,
                    text::address(address_), file == "-" ? "standard output" : text::escape(file)));
  }

  BoardOptions board_;
  std::uint64_t address_ = 0;
  std::uint64_t size_ = kBytesPerWord;
  std::string path_;
  std::unique_ptr<recording::OutputFile> file_;
};

const Registration<Read> kRead{"read", "Read a board's registers; FPGACM_KEY gives its key",
                               "fpgacm read 192.0.2.7 0x40 --bytes 16"};

}  // namespace
}  // namespace fpgacm::cli
