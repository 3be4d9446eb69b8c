// Keeps a command from writing over a file that it reads, or writes under another name.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include <fpgacm/error.hpp>

namespace fpgacm::cli {

enum class FileUse : std::uint8_t { kReads, kWritesText, kWritesBinary };

struct NamedFile {
  std::string option;  ///< "--record", or "FILE".
  std::string path;    ///< "-" is standard input or standard output.
  FileUse use = FileUse::kReads;
  bool must_be_unused = false;

  [[nodiscard]] bool is_standard_output() const { return path == "-" && use != FileUse::kReads; }
};

/// Whatever their paths' spelling, and through links of both kinds.
Result<> check_apart(std::span<const NamedFile> files);
/// Whether it is our standard output or error, even if that is a pipe.
Result<> check_apart_from_messages(const NamedFile& file);
/// Before a port is opened, which may take long.
Result<> check_unused(std::span<const NamedFile> files);

}  // namespace fpgacm::cli
