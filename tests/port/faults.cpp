#include "port/faults.hpp"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "mad/random.hpp"
#include "port/wrapper.hpp"

namespace fpgacm::port {
namespace {

// Packets by the time that they are due. Those due at the same time keep their order.
class DelayLine {
 public:
  [[nodiscard]] bool full() const { return held_.size() >= kMaxHeldPackets; }
  [[nodiscard]] Time next_due() const { return held_.empty() ? kNever : held_.begin()->first; }

  void push(Time due, const mad::Packet& packet) {
    held_.emplace(due, Held{packet, {packet.payload.begin(), packet.payload.end()}});
  }

  // The payload is valid until the next call.
  std::optional<mad::Packet> pop(Time now) {
    if (held_.empty() || next_due() > now) return std::nullopt;
    current_ = std::move(held_.begin()->second);
    held_.erase(held_.begin());
    current_.packet.payload = current_.payload;
    return current_.packet;
  }

 private:
  struct Held {
    mad::Packet packet;
    std::vector<std::uint8_t> payload;
  };

  std::multimap<Time, Held> held_;
  Held current_;
};

class Faulty final : public Wrapper {
 public:
  Faulty(std::unique_ptr<Transport> inner, const FaultOptions& options)
      : Wrapper(std::move(inner)), options_(options), random_(options.seed) {}

  Result<> send(const mad::Packet& packet) override {
    admit(outgoing_, packet);
    return send_due();
  }

  std::optional<mad::Packet> receive() override {
    if (!send_due()) ++undeliverable_;
    for (std::size_t i = 0; i < kMaxHeldPackets && incoming_.next_due() > now(); ++i) {
      const auto packet = Wrapper::receive();
      if (!packet) break;
      admit(incoming_, *packet);
    }
    return incoming_.pop(now());
  }

  bool wait(Time deadline, std::span<const int> others) override {
    return Wrapper::wait(std::min({deadline, outgoing_.next_due(), incoming_.next_due()}), others);
  }

  [[nodiscard]] Drops drops() const override {
    Drops drops = Wrapper::drops();
    drops.queue_full += queue_full_;
    drops.undeliverable += undeliverable_;
    return drops;
  }

 private:
  double fraction() { return random_.next() / 0x1p32; }

  Duration delay() {
    if (fraction() >= options_.delay) return {};
    return std::chrono::duration_cast<Duration>(options_.max_delay * fraction());
  }

  void admit(DelayLine& line, const mad::Packet& packet) {
    if (fraction() < options_.drop) return;
    for (int copies = fraction() < options_.repeat ? 2 : 1; copies > 0; --copies) {
      if (line.full()) {
        ++queue_full_;
      } else {
        line.push(after(now(), delay()), packet);
      }
    }
  }

  Result<> send_due() {
    while (const auto packet = outgoing_.pop(now())) {
      if (auto sent = Wrapper::send(*packet); !sent) return sent;
    }
    return {};
  }

  FaultOptions options_;
  mad::Random random_;
  DelayLine outgoing_;
  DelayLine incoming_;
  std::uint64_t queue_full_ = 0;
  std::uint64_t undeliverable_ = 0;
};

}  // namespace

std::unique_ptr<Transport> with_faults(std::unique_ptr<Transport> inner,
                                       const FaultOptions& options) {
  return std::make_unique<Faulty>(std::move(inner), options);
}

}  // namespace fpgacm::port
