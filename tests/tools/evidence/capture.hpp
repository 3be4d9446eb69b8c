// A capture as its bytes, what capture points do to one, and what the explainer makes of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "judge/finding.hpp"
#include "mad/random.hpp"
#include "tools/explain/edited_trace.hpp"

namespace fpgacm::test {

struct Record {
  Time time{};
  std::vector<std::uint8_t> bytes;
  std::size_t snapped = 0;  ///< Bytes that the file says are left out.
};

struct Verdict {
  /// The codes of the faults, in order of name, each once.
  [[nodiscard]] std::vector<std::string> faults() const;
  /// Each as "fault code: frame 3, field: cause. fix".
  [[nodiscard]] std::vector<std::string> lines() const;
  [[nodiscard]] bool admits_limits() const;

  std::vector<judge::Finding> findings;
  bool is_whole = true;  ///< The reader could make out every frame.
  std::uint64_t copies = 0;
};

/// How much evidence a capture point may take away. Each includes those before it.
enum class Harm : std::uint8_t { kNone, kCutsAndReorders, kMisses };

class Capture {
 public:
  /// A little-endian Ethernet capture with times in microseconds.
  explicit Capture(const std::filesystem::path& file);
  /// Each sender has a UDP source port of its own.
  explicit Capture(const EditedTrace& trace);

  /// From 1, as findings count.
  std::vector<std::uint8_t>& operator[](std::size_t frame) { return records.at(frame - 1).bytes; }
  [[nodiscard]] Verdict explained() const;
  void save(const std::filesystem::path& file) const;

  // Each of these leaves alone a frame that it does not apply to.
  void rewrite_source_ports(bool mends_checksum);
  void rewrite_identifications(unsigned to);
  void remark_and_count_a_hop();
  void put_clock_in_source_macs();
  /// `one_way`: only to the frames that go where the first does.
  void add_vlan_tags(bool one_way);
  void add_frame_check_sequences();
  /// `in_silence`: the file gives the cut size as the frame's own.
  void cut(std::size_t size, bool in_silence);
  void wrap_in_erspan();
  void double_frames(Duration delay = {});
  // These three are done to the data packets of RC and UC.
  void miss_packets(mad::Random& random);
  void swap_neighbours(mad::Random& random);
  void delay_answers(Duration delay);
  /// Any of those, in an order that a network could. Returns their names.
  std::string alter(mad::Random& random, Harm worst);

  std::vector<Record> records;
  bool is_ethernet = true;
};

}  // namespace fpgacm::test
