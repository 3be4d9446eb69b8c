#include "cli/options/files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <optional>

#include "recording/files.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

// Any number may share a terminal or /dev/null, so those have no identity.
std::optional<std::string> identity_of(const struct stat& file) {
  if (S_ISCHR(file.st_mode)) return std::nullopt;
  return fmt::format("{}:{}", file.st_dev, file.st_ino);
}

std::optional<std::string> identity_of(int descriptor, bool if_regular = false) {
  struct stat file {};
  if (fstat(descriptor, &file) != 0 || (if_regular && !S_ISREG(file.st_mode))) return std::nullopt;
  return identity_of(file);
}

std::optional<std::string> identity_of(const NamedFile& named) {
  if (named.path == "-")
    return identity_of(named.is_standard_output() ? STDOUT_FILENO : STDIN_FILENO);
  if (struct stat file{}; stat(named.path.c_str(), &file) == 0) return identity_of(file);
  // It is yet to be made, perhaps at the end of a link.
  std::error_code ignored;
  const std::filesystem::path path =
      recording::follow_links(std::filesystem::absolute(named.path, ignored));
  const std::filesystem::path plain = std::filesystem::weakly_canonical(path, ignored);
  return (plain.empty() ? path : plain).string();
}

Error clash(const NamedFile& written, const NamedFile& other) {
  if (other.option == "FILE") {
    return text::invalid_argument(written.option + " names the trace itself", "Give another file");
  }
  return text::invalid_argument(fmt::format("{} and {} name the same file, {}", written.option,
                                            other.option, text::quote(written.path)),
                                "Give each a file of its own");
}

Result<> check_standard_output(const NamedFile& file) {
  if (file.use == FileUse::kWritesBinary && isatty(STDOUT_FILENO) != 0) {
    return text::invalid_argument(
        "standard output is a terminal, and the data is not text",
        fmt::format("Pipe it to a program, or give {} a file", file.option));
  }
  const auto output = identity_of(STDOUT_FILENO);
  if (!output || output != identity_of(STDERR_FILENO)) return {};
  return text::invalid_argument(
      "standard error goes where the data does, and would be mixed into it", "Leave out 2>&1");
}

Result<> check_against_messages(const NamedFile& file, const std::string& identity,
                                bool if_regular) {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (identity_of(stream, if_regular) != identity) continue;
    return text::invalid_argument(
        text::quote(file.path) + " also takes our messages, which would be mixed into the data",
        fmt::format("Give another file. To feed a program, give {} -", file.option));
  }
  return {};
}

}  // namespace

Result<> check_apart(std::span<const NamedFile> files) {
  std::map<std::string, const NamedFile*> seen;
  const NamedFile* on_standard_output = nullptr;
  for (const NamedFile& file : files) {
    const bool writes = file.use != FileUse::kReads;
    if (file.is_standard_output()) {
      if (on_standard_output != nullptr) return clash(file, *on_standard_output);
      on_standard_output = &file;
      if (auto usable = check_standard_output(file); !usable) return usable;
    }
    const std::optional<std::string> identity = identity_of(file);
    if (!identity) continue;
    const NamedFile& first = *seen.try_emplace(*identity, &file).first->second;
    if (&first != &file && (writes || first.use != FileUse::kReads)) {
      return writes ? clash(file, first) : clash(first, file);
    }
    if (!writes || file.is_standard_output()) continue;
    if (auto apart = check_against_messages(file, *identity, /*if_regular=*/true); !apart)
      return apart;
  }
  return {};
}

Result<> check_apart_from_messages(const NamedFile& file) {
  const std::optional<std::string> identity = identity_of(file);
  if (!identity || file.path.empty() || file.is_standard_output()) return {};
  return check_against_messages(file, *identity, /*if_regular=*/false);
}

Result<> check_unused(std::span<const NamedFile> files) {
  for (const NamedFile& file : files) {
    if (!file.must_be_unused) continue;
    if (auto unused = recording::check_unused(file.path); !unused) return unused;
  }
  return {};
}

}  // namespace fpgacm::cli
