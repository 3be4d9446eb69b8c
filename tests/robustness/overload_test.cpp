// Floods of REQs that never complete, and the allow-list.
#include <malloc.h>

#include "host/bench.hpp"
#include "mad/qp_rules.hpp"

namespace fpgacm::test {
namespace {

// Always 0 under AddressSanitizer, which has its own heap.
std::size_t heap_in_use() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

// A port that sends REQs and never answers.
class Overload : public Bench {
 protected:
  Overload() { must(server.listen(kDefaultService)); }

  void flood(Guid victim, const std::function<void()>& serve, Duration pause = 5ms) {
    const Path to = must(pc.resolve(victim));
    mad::Datagram datagram{{.local_lid = flooder->port().lid, .remote_lid = to.remote_lid}};
    for (int sent = 0; sent < kFlood; ++sent) {
      const std::uint32_t i = ++last_id;
      const mad::Req req{.local_comm_id = CommId{i},
                         .service_id = kDefaultService,
                         .local_ca_guid = Guid{i},
                         .local_qpn = Qpn{i},
                         .local_cm_response_timeout = 31,
                         .pkey = kDefaultPKey,
                         .path_mtu = Mtu::k256,
                         .max_cm_retries = 15};
      ASSERT_TRUE(mad::encode_cm(req, i, datagram.mad));
      must(flooder->send(mad::packet_of(datagram)));
      wire.run_for(pause);
      while (flooder->receive()) {
      }
      serve();
    }
  }

  // Slowly, so that slots time out and are taken again, which is when memory could pile up.
  void expect_flat_memory(Guid victim, const std::function<void()>& serve) {
    flood(victim, serve, 1s);
    const std::size_t before = heap_in_use();
    flood(victim, serve, 1s);
    EXPECT_LT(heap_in_use(), before + 4096);
  }

  static constexpr int kFlood = 1000;
  std::uint32_t last_id = 1;
  std::unique_ptr<port::Transport> flooder = must(wire.add_port({.port_guid = Guid{0xf}}));
  Host server = must(embedded.add_host(kOtherPc, {.max_connections = 32}));
};

TEST_F(Overload, ADeviceKeepsItsConnectionsAndServesAgainAfterwards) {
  const Connection old = must(connect());
  flood(kBoard, [] {});
  EXPECT_EQ(old.state(), Connection::State::kEstablished);
  wire.run_for(1500ms);
  EXPECT_TRUE(connect());
  EXPECT_EQ(old.state(), Connection::State::kEstablished);
}

TEST_F(Overload, AListenerStaysBoundedAndServesAgainAfterwards) {
  const Connection old = must(pc.start_connect(kOtherPc, kDefaultService, options));
  std::vector<Connection> served;
  served.push_back(must(server.accept(kAcceptNoQp)));
  flood(kOtherPc, [&] {
    while (const auto event = server.poll())
      served.push_back(must(server.start_accept(event->connection, kAcceptNoQp)));
  });
  EXPECT_EQ(served.size(), 32U);
  EXPECT_EQ(count(server, "cm.rejected_when_full"), kFlood - 31U);
  wire.run_for(3min);
  const Connection fresh = must(pc.start_connect(kOtherPc, kDefaultService, options));
  EXPECT_TRUE(server.accept(kAcceptNoQp, 1s));
  EXPECT_EQ(old.state(), Connection::State::kEstablished);
}

TEST_F(Overload, ADevicesMemoryStaysFlat) {
  expect_flat_memory(kBoard, [] {});
}

TEST_F(Overload, SoDoesThatOfAListenerWhoseOwnerNeverLooks) {
  expect_flat_memory(kOtherPc, [] {});
}

TEST_F(Overload, AnAllowListTurnsStrangersAwayAndKeepsNoSlotForThem) {
  Host choosy = must(embedded.add_host(Guid{0xc}, {.max_connections = 2, .allowed_peers = {kPc}}));
  must(choosy.listen(kDefaultService));
  flood(Guid{0xc}, [&] { ASSERT_FALSE(choosy.poll()); });
  EXPECT_EQ(server.connect(Guid{0xc}, kDefaultService, options).error().rejection.value().reason,
            RejectReason::kConsumer);
  const Connection link = must(pc.start_connect(Guid{0xc}, kDefaultService, options));
  EXPECT_TRUE(choosy.accept(kAcceptNoQp, 1s));
}

}  // namespace
}  // namespace fpgacm::test
