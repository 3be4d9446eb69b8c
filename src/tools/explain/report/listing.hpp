// The stories of a trace in words, held back so that a summary can go ahead of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <fpgacm/error.hpp>

#include "tools/explain/story.hpp"

namespace fpgacm::trace {

class Listing {
 public:
  /// A trace of more frames is long: it has a summary, and a line for each story with no fault.
  static constexpr std::uint64_t kLongTrace = 100;
  /// So many healthy handshakes keep their ladders even then.
  static constexpr std::size_t kLaddersKept = 2;
  /// More text than this waits in a temporary file.
  static constexpr std::size_t kMostInMemory = std::size_t{256} << 10U;

  /// Is given text in order. The whole ends with a newline.
  using Print = std::function<void(std::string_view)>;
  Listing(Print print, bool all_in_full) : print_(std::move(print)), all_in_full_(all_in_full) {}

  /// `frames` is how many have been read so far.
  void add(const Story& story, std::uint64_t frames);
  /// Prints all. With no room for a temporary file some has been printed, and the summary is last.
  Result<> finish(const std::string& summary, std::uint64_t frames);

 private:
  void write_waiting(bool is_long);
  void write(const Story& story, bool is_long);
  std::string in_brief(const Story& story);
  void spill();
  Result<> print_spilled();

  Print print_;
  bool all_in_full_;
  std::vector<Story> waiting_;  ///< Until the trace proves long or short.
  std::string text_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::uint64_t spilled_ = 0;
  bool prints_at_once_ = false;
  Result<> health_;

  std::set<std::string_view> notes_told_;
  std::size_t ladders_ = 0;
  enum class Last : std::uint8_t { kNothing, kLine, kBlock } last_ = Last::kNothing;
};

}  // namespace fpgacm::trace
