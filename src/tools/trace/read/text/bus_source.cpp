#include "tools/trace/read/text/bus_source.hpp"

#include <utility>

#include "text/format.hpp"
#include "tools/trace/read/text/carve.hpp"

namespace fpgacm::trace {

void BusSource::set_buses(std::vector<Bus> buses) {
  buses_ = std::move(buses);
  frames_.resize(buses_.size());
}

bool BusSource::advance() {
  if (done_.empty()) return read_on();
  yield_oldest();
  return true;
}

Result<> BusSource::take_cycle(std::size_t bus, const Row& row, std::optional<Time> time) {
  const auto& signals = buses_[bus].signals;
  Beat beat;
  for (std::size_t part = 0; part < beat.size(); ++part) {
    auto sample = row.read(signals[part]);
    if (!sample) return sample.error();
    beat[part] = std::move(*sample);
  }
  const bool stalled = signals[Bus::kReady] && !beat[Bus::kReady].is_set();
  if (!beat[Bus::kValid].is_set() || stalled) return {};
  Frame& frame = frames_[bus];
  if (beat[Bus::kFirst].is_set()) drop_partial(frame);
  if (Result<> added = add_bytes(buses_[bus], beat, frame); !added) return added;
  if (!beat[Bus::kLast].is_set()) return {};
  if (!first_time_) first_time_ = time;
  done_.push_back({std::exchange(frame, {}), time ? std::optional{*time - *first_time_} : time});
  return {};
}

Result<> BusSource::add_bytes(const Bus& bus, const Beat& beat, Frame& frame) {
  const Sample& data = beat[Bus::kData];
  const Sample& keep = beat[Bus::kKeep];
  const std::size_t lanes = data.bits.size() / 8;
  const std::string name = text::quote(bus.signals[Bus::kData].name);
  if (data.bits.size() % 8 != 0 || (!keep.bits.empty() && keep.bits.size() < lanes)) {
    return text::invalid_argument(name + " is not whole bytes, each with its bit of keep");
  }
  const WordOrder order = options().word_order;
  const bool top_first = order == WordOrder::kUnstated ? bus.is_avalon : order == WordOrder::kBig;
  const std::size_t unused =
      beat[Bus::kLast].is_set() ? beat[Bus::kEmpty].number(0, 8).value_or(0) : 0;
  for (std::size_t i = 0; i + unused < lanes && frame.size() < kMaxRecord; ++i) {
    const std::size_t lane = top_first ? lanes - 1 - i : i;
    if (!keep.bits.empty() && !keep.is_set(lane)) continue;
    const std::optional<std::uint8_t> byte = data.number(8 * lane, 8);
    if (!byte) return text::invalid_argument(name + " has unknown bits in a byte that counts");
    frame.push_back(*byte);
  }
  return {};
}

void BusSource::yield_oldest() {
  current_ = std::move(done_.front().bytes);
  const std::optional<Time> time = done_.front().time;
  done_.pop_front();
  const std::optional<Carving> carving = carve(current_);
  if (!carving || carving->kind == Carving::Kind::kFrame) {
    // One with a wrong header is not told from others here. Most buses carry Ethernet.
    const Carving frame = carving.value_or(Carving{.type = LinkType::kEthernet});
    yield_frame(frame.type, Bytes{current_}.subspan(frame.preamble), 0, time);
  } else if (carving->size <= current_.size() && current_.size() < carving->size + 8) {
    Message message = bare_message(*carving, current_);
    message.time = time;
    yield_message(message);
  } else {
    skip_frame();  // The end of a frame that began before the capture, perhaps.
  }
}

void BusSource::drop_partial(Frame& frame) {
  if (!frame.empty()) skip_frame();
  frame.clear();
}

void BusSource::drop_partial_frames() {
  for (Frame& frame : frames_) drop_partial(frame);
}

bool BusSource::finish() {
  drop_partial_frames();
  if (buses_.empty() && !options().buses.empty()) {
    return fail(fmt::format("no stream bus has {} in the names of its signals",
                            text::quote(options().buses.front())),
                text::advice("Give {} a part that its data, valid and last share", OptionId::kBus));
  }
  if (buses_.empty()) {
    return fail("it does not name the data, valid and last of a stream bus",
                "Export an AXI4-Stream or Avalon-ST bus, under its signals' usual names");
  }
  if (tally().frames > tally().other) return false;
  return fail(fmt::format("its bus shows {} frames, and none is a whole MAD or InfiniBand or "
                          "RoCE frame",
                          tally().frames),
              text::advice("Capture enough samples for a whole frame. If the bus has its first "
                           "byte at the other end of a word, give {}",
                           OptionId::kWordOrder));
}

}  // namespace fpgacm::trace
