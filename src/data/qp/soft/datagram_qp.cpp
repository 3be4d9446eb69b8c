#include <utility>

#include "data/qp/datagram_qp.hpp"
#include "mad/sidr.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

class SoftDatagramQp final : public DatagramQp {
 public:
  SoftDatagramQp(port::Transport& transport, Qpn qpn, Deliver deliver)
      : transport_(transport),
        qp_(qpn, mad::kDatagramQKey, transport.port().mtu),
        deliver_(std::move(deliver)) {}

  [[nodiscard]] Qpn qpn() const override { return qp_.qpn(); }

  Result<> send(const ref::UdMessage& message) override {
    const auto packet = qp_.send(message);
    if (!packet) return text::invalid_argument("the datagram is above the port's MTU");
    return transport_.send(*packet);
  }

  void handle(const mad::Packet& packet) override {
    if (const auto message = qp_.receive(packet)) deliver_(*message);
  }

  [[nodiscard]] ref::UdCounters counters() const override { return qp_.counters(); }

 private:
  port::Transport& transport_;
  ref::UdQueuePair qp_;
  Deliver deliver_;
};

}  // namespace

std::unique_ptr<DatagramQp> make_soft_datagram_qp(port::Transport& transport, Qpn qpn,
                                                  DatagramQp::Deliver deliver) {
  return std::make_unique<SoftDatagramQp>(transport, qpn, std::move(deliver));
}

}  // namespace fpgacm::data
