// What the readers of a CSV and a VCD share: the beats of stream buses become frames.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "tools/trace/read/source.hpp"
#include "tools/trace/read/text/samples.hpp"

namespace fpgacm::trace {

class BusSource : public Source {
 public:
  using Source::Source;

 protected:
  /// Reads on a little. False at the end, or after `fail`.
  virtual bool read_on() = 0;

  [[nodiscard]] const std::vector<Bus>& buses() const { return buses_; }
  void set_buses(std::vector<Bus> buses);
  /// One cycle of a bus's clock. It is a beat if the bus is valid and ready.
  Result<> take_cycle(std::size_t bus, const Row& row, std::optional<Time> time = {});
  /// Cycles have been left out, so no frame runs on into the next.
  void drop_partial_frames();
  /// For the end of the input. It fails if no bus has shown a whole packet.
  bool finish();

 private:
  using Frame = std::vector<std::uint8_t>;
  using Beat = std::array<Sample, Bus::kParts>;
  struct Done {
    Frame bytes;
    std::optional<Time> time;
  };

  bool advance() final;
  Result<> add_bytes(const Bus& bus, const Beat& beat, Frame& frame);
  void yield_oldest();
  void drop_partial(Frame& frame);

  std::vector<Bus> buses_;
  std::vector<Frame> frames_;  ///< One for each bus.
  std::deque<Done> done_;
  Frame current_;
  std::optional<Time> first_time_;
};

}  // namespace fpgacm::trace
