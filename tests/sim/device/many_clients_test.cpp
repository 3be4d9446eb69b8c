// A thousand clients reach the device's one UD queue pair, and it keeps nothing of them.
#include <gmock/gmock.h>
#include <malloc.h>

#include <algorithm>
#include <utility>

#include "sim/device/device.hpp"
#include "support/printers.hpp"

// Defined where AddressSanitizer has taken the place of the C library's allocator.
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();  // NOLINT

namespace fpgacm::device {
namespace {

std::size_t heap_in_use() {
  if (__sanitizer_get_current_allocated_bytes != nullptr) {
    return __sanitizer_get_current_allocated_bytes();
  }
  const auto heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

// A port that allocates nothing, so that any growth of the heap is the device's.
class Wire final : public port::Transport {
 public:
  [[nodiscard]] const port::PortInfo& port() const override { return port_; }
  Result<> send(const mad::Packet& packet) override {
    std::copy(packet.payload.begin(), packet.payload.end(), bytes_.begin());
    out = packet;
    out->payload = Bytes{bytes_}.first(packet.payload.size());
    return {};
  }
  std::optional<mad::Packet> receive() override { return std::exchange(in, std::nullopt); }
  [[nodiscard]] Time now() const override { return {}; }
  [[nodiscard]] int descriptor() const override { return -1; }
  bool wait(Time /*deadline*/, std::span<const int> /*others*/) override { return false; }
  [[nodiscard]] port::Drops drops() const override { return {}; }

  std::optional<mad::Packet> in;
  std::optional<mad::Packet> out;

 private:
  port::PortInfo port_{.carries_data = true};
  mad::Octets<mad::kMaxPayload> bytes_{};
};

TEST(ManyClients, ShareOneQpAndTheDeviceDoesNotGrow) {
  Wire wire;
  const auto device = *SoftDevice::create(wire, {.slots = 1, .echo_datagrams = true});
  const auto exchange = [&](const mad::Packet& packet) {
    wire.in = packet;
    EXPECT_TRUE(device->service());
    return std::exchange(wire.out, std::nullopt).value();
  };

  const std::size_t before = heap_in_use();
  for (std::uint16_t client = 2; client < 1002; ++client) {
    mad::Datagram request{{.remote_gid = Gid::link_local(Guid{client}), .remote_lid = Lid{client}}};
    ASSERT_TRUE(mad::encode_cm(mad::SidrReq{CommId{client}, kDefaultPKey, kDefaultService}, client,
                               request.mad));
    const auto reply = mad::datagram_of(exchange(mad::packet_of(request))).value();
    const auto rep = mad::decode_cm<mad::SidrRep>(reply.mad);
    ASSERT_EQ(rep.qpn, kDatagramQpn);

    ref::UdQueuePair own{Qpn{client}, mad::kDatagramQKey, Mtu::k256};
    const auto sent = own.send({request.path, rep.qpn, rep.qkey, request.mad});
    const ref::UdMessage echo = own.receive(exchange(sent.value())).value();
    ASSERT_EQ(echo.path, request.path);
    ASSERT_TRUE(std::ranges::equal(echo.payload, request.mad));
  }
  EXPECT_EQ(heap_in_use(), before);
  EXPECT_EQ(device->counters().ud.received, 1000U);

  const std::vector<std::uint8_t> ballast(2000);
  EXPECT_GE(heap_in_use(), before + ballast.size()) << "the measure sees nothing";
}

}  // namespace
}  // namespace fpgacm::device
