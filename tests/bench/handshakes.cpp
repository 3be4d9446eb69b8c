// One client keeps 64 connections going over loopback: REQ, REP, RTU, DREQ, DREP, and the next.
// It is answered by `fpgacm device`, or by a responder that only turns the datagrams round.
#include <sys/resource.h>
#include <unistd.h>

#include "bench/batch_socket.hpp"
#include "bench/child.hpp"
#include "bench/conversation.hpp"
#include "port/icrc.hpp"

namespace fpgacm::bench {
namespace {

constexpr std::uint32_t kHandshakes = 200'000;
constexpr std::uint32_t kInFlight = 64;
constexpr Path kToResponder{.local_gid = Gid::from_ipv4(0x7f2f'5b01),   // 127.47.91.1
                            .remote_gid = Gid::from_ipv4(0x7f2f'5b02),  // 127.47.91.2
                            .hop_limit = 64};
constexpr std::size_t kMadOffset = mad::Bth::kSize + mad::Deth::kSize;
constexpr std::size_t kBodyOffset = kMadOffset + mad::Header::kSize;
constexpr std::size_t kAttributeByte = kMadOffset + 17;

mad::CmAttribute attribute_in(const BatchSocket::Datagram& datagram) {
  return mad::CmAttribute{datagram[kAttributeByte]};
}

class Client {
 public:
  /// Returns once the responder is up.
  void await_responder() {
    for (int tries = 0; !responder_is_bound(); ++tries) {
      require(tries < 500, "the responder starts");
      usleep(10'000);
    }
  }

  void run() {
    while (started_ < kInFlight) start_one();
    for (std::uint32_t finished = 0; finished < kHandshakes;) {
      socket_.flush();
      const auto batch = socket_.receive();
      require(!batch.empty(), "no message is lost");
      for (const BatchSocket::Datagram& datagram : batch) finished += take(datagram) ? 1 : 0;
    }
  }

 private:
  static bool responder_is_bound() {
    return test::run({{"grep", "-q", " 025B2F7F:12B7 ", "/proc/net/udp"}}).status == 0;
  }

  // Whether it ends a connection's life.
  bool take(const BatchSocket::Datagram& datagram) {
    if (attribute_in(datagram) == mad::CmAttribute::kDrep) {
      if (started_ < kHandshakes) start_one();
      return true;
    }
    require(attribute_in(datagram) == mad::CmAttribute::kRep, "each REQ is accepted");
    const auto rep = mad::decode_at<mad::Rep>(datagram, kBodyOffset);
    send(mad::Rtu{rep.remote_comm_id, rep.local_comm_id});
    send(mad::Dreq{rep.remote_comm_id, rep.local_comm_id, rep.local_qpn});
    return false;
  }

  void start_one() { send(numbered_req(started_++, kToResponder)); }

  void send(const auto& message) {
    const mad::Datagram datagram = datagram_with(message, kToResponder, started_);
    const auto frame = mad::encode_frame({mad::Link::kRoceV2, mad::kRoceV2Port, port::fast_crc32},
                                         mad::packet_of(datagram), frame_);
    std::copy(frame->end() - BatchSocket::kSize, frame->end(), socket_.queue().begin());
  }

  BatchSocket socket_{kToResponder};
  mad::Octets<mad::kMaxFrameSize> frame_{};
  std::uint32_t started_ = 0;
};

// It keeps no state, checks no CRC and computes none. It ends after 5 s of silence.
void answer_barely() {
  BatchSocket socket{kToResponder.reversed()};
  for (auto batch = socket.receive(); !batch.empty(); batch = socket.receive()) {
    for (const BatchSocket::Datagram& datagram : batch) {
      const mad::CmAttribute attribute = attribute_in(datagram);
      if (attribute == mad::CmAttribute::kRtu) continue;
      const bool is_req = attribute == mad::CmAttribute::kReq;
      (socket.queue() = datagram)[kAttributeByte] =
          static_cast<std::uint8_t>(is_req ? mad::CmAttribute::kRep : mad::CmAttribute::kDrep);
    }
    socket.flush();
  }
}

// As a user runs it: it prints each connection's parameters.
void answer_as_device() {
  if (std::freopen("/dev/null", "w", stdout) == nullptr) return;
  execl(FPGACM_PROGRAM, "fpgacm", "device", "--transport", "udp", "--bind",
        to_string(kToResponder.remote_gid).c_str(), nullptr);
}

double cpu_microseconds(const rusage& usage) {
  return static_cast<double>((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1'000'000 +
                             usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

void handshakes(benchmark::State& state, void (*answer)()) {
  while (state.KeepRunning()) {
    Child responder{answer};
    Client client;
    client.await_responder();
    const auto start = Clock::now();
    client.run();
    const double seconds = seconds_since(start);
    const rusage usage = responder.stop();
    state.SetIterationTime(seconds);
    state.counters["a_second"] = kHandshakes / seconds;
    state.counters["cpu_us"] = cpu_microseconds(usage) / kHandshakes;
  }
}

[[maybe_unused]] const bool kHandshakeRows = [] {
  const auto add = [](const char* name, void (*answer)()) {
    add_benchmark(name, [=](benchmark::State& state) { handshakes(state, answer); })
        ->Apply(timed_by_itself)
        ->Repetitions(kRuns);
  };
  add("handshakes/ours", answer_as_device);
  add("handshakes/bare", answer_barely);
  return true;
}();

}  // namespace
}  // namespace fpgacm::bench
