#include "robustness/simulation.hpp"

#include <cstdlib>

#include "host/bench.hpp"
#include "mad/qp_rules.hpp"
#include "text/format.hpp"

namespace fpgacm::test {
namespace {

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoull(value) : otherwise;
}

TEST(Simulation, HealsAndAgreesWhateverTheFaults) {
  const std::uint64_t wanted = setting("FPGACM_SIM_CONNECTIONS", 1000);
  SimulationTotals totals;
  for (std::uint64_t seed = setting("FPGACM_SIM_SEED", 1); totals.established < wanted; ++seed) {
    ASSERT_NO_THROW(simulate(seed, totals)) << "repeat it with FPGACM_SIM_SEED=" << seed;
  }
  fmt::print(
      "{} requests, {} established, {} sides compared after healing, {} reboots, {} frames\n",
      totals.requests, totals.established, totals.compared, totals.reboots, totals.frames);
  EXPECT_GT(totals.compared, 0U);
}

TEST(Simulation, ASeedRepeatsItsRun) {
  SimulationTotals first;
  SimulationTotals second;
  simulate(77, first);
  simulate(77, second);
  EXPECT_EQ(std::tie(first.frames, first.established), std::tie(second.frames, second.established));
}

// A port that sends REQs and never answers.
class Overload : public Bench {
 protected:
  Overload() { must(server.listen(kDefaultService)); }

  void flood(Guid victim, const std::function<void()>& serve) {
    const Path to = must(pc.resolve(victim));
    mad::Datagram datagram{{.local_lid = flooder->port().lid, .remote_lid = to.remote_lid}};
    for (std::uint32_t i = 2; i < 2000; ++i) {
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
      wire.run_for(5ms);
      serve();
    }
  }

  std::unique_ptr<transport::Transport> flooder = must(wire.add_port({.port_guid = Guid{0xf}}));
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
  EXPECT_EQ(count(server, "cm.rejected_when_full"), 1998U - 31);
  wire.run_for(3min);
  const Connection fresh = must(pc.start_connect(kOtherPc, kDefaultService, options));
  EXPECT_TRUE(server.accept(kAcceptNoQp, 1s));
  EXPECT_EQ(old.state(), Connection::State::kEstablished);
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
