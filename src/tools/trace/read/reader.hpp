// Reads a trace in any form that we know, a packet at a time and in bounded memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fpgacm/error.hpp>

#include "tools/trace/glimpse.hpp"
#include "tools/trace/message.hpp"

namespace fpgacm::trace {

/// The largest record of a capture, line of text, or JSON object.
inline constexpr std::size_t kMaxRecord = std::size_t{1} << 20U;

enum class WordOrder : std::uint8_t { kUnstated, kBig, kLittle };

enum class Format : std::uint8_t { kAuto, kPcap, kJson, kCsv, kHex, kDecimal, kLog, kVcd };

/// In the order of `Format`.
inline constexpr std::array<std::string_view, 8> kFormatNames{"auto", "pcap",    "json", "csv",
                                                              "hex",  "decimal", "log",  "vcd"};

/// One of those, in any case.
Result<Format> parse_format(std::string_view name);

struct ReadOptions {
  /// Of words that are wider than a byte: which end of one is first on the wire.
  WordOrder word_order = WordOrder::kUnstated;
  Format format = Format::kAuto;
  /// Of a CSV or VCD: only signals with one of these in their names make up buses.
  std::vector<std::string> buses{};
  /// Of a VCD: the end of the name of the buses' clock, or "none". By default it is looked for.
  std::string clock{};
  /// Leaves out a frame that is the capture's second sight of one, as from a mirror port.
  bool skips_copies = false;
  /// Gives out even those packets whose lengths or UDP port are wrong.
  bool salvages = false;
  /// Refuses JSON that lists data packets, rather than pass over them.
  bool needs_data = false;
  std::function<void(const Glimpse&)> on_other_traffic{};
  /// Called when a pipe has run dry, ahead of the wait for more. With it, a compressed pipe is read
  /// as it comes, and so ahead of its checksum.
  std::function<void()> before_waiting{};
};

struct Tally {
  std::uint64_t frames = 0;
  std::uint64_t other = 0;      ///< Skipped: not InfiniBand or RoCE.
  std::uint64_t malformed = 0;  ///< Skipped: its lengths contradict each other.
  std::uint64_t copies = 0;     ///< Skipped: seen just before.
  // Frames that end short of their lengths, with no sign of it in the file, unless one `salvages`.
  std::uint64_t cut = 0;        ///< Given out, with no ICRC.
  std::uint64_t too_short = 0;  ///< Skipped: too little is left to decode.
};

/// For a note. Empty if no frame was cut so.
std::optional<std::string> describe_cuts(const Tally& tally);

class Source;

class Reader {
 public:
  /// "-" is standard input. Every error of a Reader is kInvalidArgument, and names the file.
  static Result<Reader> open(const std::string& path, const ReadOptions& options = {});
  /// `bytes` must outlive the reader.
  static Result<Reader> open(Bytes bytes, const ReadOptions& options = {});

  Reader(Reader&& other) noexcept;
  Reader& operator=(Reader&& other) noexcept;
  ~Reader();

  /// Null at the end, which may be early: then see `outcome`.
  const Message* next();
  /// At the end: an error if the file was cut or damaged, or a snap length cut its MADs.
  [[nodiscard]] Result<> outcome() const;
  [[nodiscard]] const Tally& tally() const;

 private:
  Reader(std::unique_ptr<Source> source, std::string name);

  std::unique_ptr<Source> source_;
  std::string name_;
};

}  // namespace fpgacm::trace
