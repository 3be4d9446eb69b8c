// What the readers of the different forms of trace have in common.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "text/advice.hpp"
#include "tools/trace/read/copies.hpp"
#include "tools/trace/read/input.hpp"
#include "tools/trace/read/link_layer.hpp"
#include "tools/trace/read/reader.hpp"

namespace fpgacm::trace {

class Source {
 public:
  Source(Input input, ReadOptions options);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  const Message* next();
  [[nodiscard]] Result<> outcome() const;
  [[nodiscard]] const Tally& tally() const { return tally_; }

 protected:
  /// Reads on a little, and calls at most one `yield`. False at the end.
  virtual bool advance() = 0;

  Input& input() { return input_; }
  [[nodiscard]] const ReadOptions& options() const { return options_; }
  /// A frame, which may turn out to be other traffic. `original_size` is its size on the wire.
  void yield_frame(LinkType type, Bytes bytes, std::size_t original_size, std::optional<Time> time,
                   std::uint32_t interface = 0);
  void yield_message(const Message& message);
  void skip_frame();
  // These two end the trace, and return false for `advance` to pass on.
  bool fail(std::string cause, const text::Advice& next_step = {});
  bool fail_cut();

 private:
  Expected<void, mad::FrameError> decode(const Inner& inner);
  void take_undecoded(const Inner& inner, mad::FrameError error, std::size_t captured,
                      std::size_t missing);
  bool take_cut(const Inner& inner);
  void yield_snapped(const Inner& inner, std::size_t captured, std::size_t missing);
  void yield_wire(const Inner& inner);

  Input input_;
  ReadOptions options_;
  std::optional<Copies> copies_;
  Tally tally_;
  Message message_;
  bool has_message_ = false;
  bool ended_ = false;
  std::optional<Time> origin_;
  std::optional<Error> failure_;
  std::vector<std::uint8_t> padded_;
  std::uint64_t snapped_ = 0;
  std::size_t snap_length_ = 0;
  std::optional<LinkType> unknown_type_;
};

// Each `is_*` is given the first bytes of the input.
bool is_pcap(Bytes start);
bool is_pcapng(Bytes start);
bool is_erf(Bytes start);
bool is_csv(std::string_view start);
bool is_vcd(std::string_view start);
std::unique_ptr<Source> pcap_source(Input input, const ReadOptions& options);
std::unique_ptr<Source> pcapng_source(Input input, const ReadOptions& options);
std::unique_ptr<Source> erf_source(Input input, const ReadOptions& options);
std::unique_ptr<Source> hex_source(Input input, const ReadOptions& options);
std::unique_ptr<Source> csv_source(Input input, const ReadOptions& options);
std::unique_ptr<Source> vcd_source(Input input, const ReadOptions& options);
std::unique_ptr<Source> json_source(Input input, const ReadOptions& options);

}  // namespace fpgacm::trace
