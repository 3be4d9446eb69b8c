// The endpoint on InfiniBand: with the agent inside it, and with a soft CPU's on its ports.
#include "fpga_ref/link/infiniband/port.hpp"
#include "mad/cm_codec.hpp"
#include "rtl/sma/agent.hpp"
#include "rtl/sma/requests.hpp"
#include "support/smps.hpp"

namespace fpgacm::board {
namespace {

using mad::LinkState;

constexpr Lid kLid{8};

Buffer set_state(LinkState state) {
  return without_vcrc(test::Smp::set(test::port_set_to(state, kLid)).frame());
}

Buffer to_qp_1(const mad::Mad& mad) {
  const mad::Datagram datagram{.path = {.local_lid = Lid{1}, .remote_lid = kLid}, .mad = mad};
  return without_vcrc(test::infiniband_frame(mad::packet_of(datagram)));
}

struct Link {
  explicit Link(const char* name) : circuit(circuit_file(name)) {
    circuit["ca_guid"].set(7);
    circuit["mtu"].set(static_cast<unsigned>(Mtu::k4096));
    circuit.reset();
  }

  void run(const std::function<void()>& before_clock = [] {}) {
    for (int cycle = 0; cycle < 8000; ++cycle) {
      rx.drive();
      tx.drive(is_stalled);
      circuit.settle();
      rx.sample();
      tx.sample();
      before_clock();
      circuit.clock();
    }
  }

  /// Returns the answer's MAD, or zeros.
  mad::Mad ask(const Buffer& frame) {
    rx.frames.push_back({frame});
    run();
    mad::Mad mad{};
    for (const Frame& answer : std::exchange(tx.frames, {}))
      std::ranges::copy(mad::decode_frame({}, answer.bytes)->packet.payload, mad.begin());
    return mad;
  }

  Circuit circuit;
  StreamIn rx{circuit, "rx"};
  StreamOut tx{circuit, "tx"};
  bool is_stalled = false;
};

using OwnAgent = Sma;

TEST_F(OwnAgent, GivesTheCmItsLidItsMtuAndItsState) {
  Link link{"board_unix_frames"};
  mad::Mad req;
  ASSERT_TRUE(mad::encode_cm(mad::Req{.local_comm_id = CommId{1},
                                      .service_id = kDefaultService,
                                      .local_qpn = Qpn{9},
                                      .path_mtu = Mtu::k4096},
                             1, req));
  link.ask(set_state(LinkState::kNoChange));
  EXPECT_EQ(link.ask(to_qp_1(req)), mad::Mad{});

  link.ask(set_state(LinkState::kArmed));
  EXPECT_EQ(link.circuit["link_state"].get(), static_cast<unsigned>(LinkState::kArmed));
  // The manager has set 2,048 bytes.
  EXPECT_EQ(mad::decode_cm<mad::Rej>(link.ask(to_qp_1(req))).reason, RejectReason::kInvalidMtu);
  EXPECT_EQ(link.circuit["link_state"].get(), static_cast<unsigned>(LinkState::kActive));

  link.circuit["link_lost"].set(1);
  EXPECT_EQ(link.ask(to_qp_1(req)), mad::Mad{});
}

TEST_F(OwnAgent, CountsAllThatCrossesTheLink) {
  Link link{"board_unix_frames"};
  Buffer damaged = set_state(LinkState::kArmed);
  link.ask(damaged);
  damaged.back() ^= 1U;
  link.ask(damaged);
  const Buffer payload(400);
  link.ask(
      without_vcrc(test::infiniband_frame({.path = {.remote_lid = kLid}, .payload = payload})));

  const auto counted = mad::decode_at<mad::PortCounters>(
      link.ask(to_qp_1(counters_query(mad::PortCounters::kAttribute))),
      mad::kPerformanceDataOffset);
  EXPECT_EQ(counted.receive_packets, 4U);
  EXPECT_EQ(counted.receive_words, 3 * 72 + 106U);
  EXPECT_EQ(counted.receive_errors, 2);  // Data is not for QP 0.
  EXPECT_EQ(counted.transmit_packets, 1U);
  EXPECT_EQ(counted.transmit_words, 72U);
}

TEST_F(OwnAgent, AsksForTrainingOnceItsAnswersHaveLeft) {
  Link link{"board_unix_frames"};
  std::vector<std::size_t> answers_at_each_request;
  const auto watch = [&, retrain = link.circuit["link_retrain"]] {
    if (retrain) answers_at_each_request.push_back(link.tx.frames.size());
  };
  link.rx.frames = {{set_state(LinkState::kArmed)}, {set_state(LinkState::kDown)}};
  link.is_stalled = true;
  link.run(watch);
  EXPECT_EQ(link.circuit["frames_in"].get(), 2U);
  link.is_stalled = false;
  link.run(watch);
  EXPECT_THAT(answers_at_each_request, testing::ElementsAre(2));
}

using SoftCpu = Sma;

TEST_F(SoftCpu, TakesLane15AndNoMore) {
  Link link{"endpoint_32_infiniband"};
  StreamOut to_cpu{link.circuit, "to_sma"};
  StreamIn from_cpu{link.circuit, "from_sma"};
  to_cpu.drive();
  link.circuit["lid"].set(kLid.value);
  const Buffer request = set_state(LinkState::kArmed);
  link.rx.frames = {{request}, {to_qp_1(counters_query(mad::PortCounters::kAttribute))}};
  link.run([&] { to_cpu.sample(); });
  ASSERT_THAT(to_cpu.frames, testing::ElementsAre(Frame{request}));

  ref::InfiniBandPort cpu{kDefaultDesign.config};
  cpu.read(request);
  Buffer out(mad::kMaxFrameSize);
  const Frame answer{without_vcrc(cpu.poll_frame(out))};
  from_cpu.frames = {answer};
  link.run([&] {
    from_cpu.drive();
    link.circuit.settle();
    from_cpu.sample();
  });
  EXPECT_THAT(link.tx.frames, testing::ElementsAre(answer));
}

}  // namespace
}  // namespace fpgacm::board
