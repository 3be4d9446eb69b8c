// Either end of an XRC connection, by the API. PORT is "kernel", "umad" or a link's cable.
//   xrc_peer PORT target              serves one connection with two SRQs, and prints what comes
//   xrc_peer PORT PEER STEP...        connects, and takes the steps that `Initiator::take` lists
// A PEER that is ADDRESS@GUID names the port that has an IPoIB address.
#include <algorithm>
#include <array>
#include <iostream>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include <fpgacm/host.hpp>

#include "linux/peers/checked.hpp"

using namespace fpgacm;

namespace {

constexpr Milliseconds kPatience{20'000};
constexpr Guid kLinkGuid{0x0002c90300a1b2c3};
constexpr ServiceId kSecondSrq = ip_service(PortSpace::kIb, 7482);  // As the device has it.
constexpr std::size_t kLong = 10'001;                               // Three packets, and a pad.
constexpr std::size_t kShort = 16;                                  // What rdma_xserver takes.

// Each message has its own bytes, so that one in the wrong buffer shows.
std::uint8_t byte_of(std::uint32_t message, std::size_t place) {
  return static_cast<std::uint8_t>((message + place) % 251);
}

bool holds(Bytes bytes, std::uint32_t message) {
  std::size_t place = 0;
  return std::ranges::all_of(bytes, [&](auto byte) { return byte == byte_of(message, place++); });
}

Host open_host(const std::string& port) {
  if (port == "kernel") return *checked(Host::open({.backend = Backend::kKernel}));
  if (port == "umad") return *checked(Host::open({.backend = Backend::kUmad}));
  return *checked(Host::open({.link = {.cable = port, .guid = kLinkGuid, .timeout = kPatience}}));
}

void serve(Host& host) {
  QueuePair qp =
      *checked(host.create_qp({.type = QpType::kXrc, .role = Role::kPassive, .srqs = 2}));
  const std::vector<Srqn> srqs = qp.srqs();
  const Buffer open = *checked(qp.allocate(kLong, Access::kRemoteReadWrite));
  const std::array buffers{checked(qp.allocate(kLong))->bytes, checked(qp.allocate(kLong))->bytes};
  for (const std::size_t i : {0, 1}) check(qp.post_receive(srqs[i], i, buffers[i]));
  check(host.serve_datagrams(kSecondSrq, {.qpn = Qpn{srqs[1].value}}));
  check(host.listen(kDefaultIbPortService));
  std::cout << "listening\n" << std::flush;

  const auto link = checked(
      host.accept({.qp = {.queue_pair = qp}, .private_data = to_private_data(open.remote)}));
  while (const auto done = qp.wait(kPatience)) {
    const bool written = done->kind == Completion::Kind::kWritten;
    const Bytes bytes = (written ? open.bytes : buffers.at(done->id)).first(done->length);
    const bool is_right = holds(bytes, done->immediate.value_or(0)) && done->srq == srqs[done->id];
    std::cout << "SRQ " << done->id + 1 << ": " << done->length << (is_right ? " right" : " wrong")
              << " bytes by " << (written ? "WRITE" : "SEND") << '\n';
    check(qp.post_receive(done->srq, done->id, buffers[done->id]));
  }
  while (link->state() != Connection::State::kClosed) {
    if (!host.wait(kPatience)) std::exit(1);
  }
  std::cout << to_string(link->why_closed().value().code) << '\n';
}

class Initiator {
 public:
  Initiator(Host& host, const std::string& peer)
      : host_(host),
        peer_(*checked(parse_peer(peer.substr(0, peer.find('@'))))),
        path_(path_to(peer)),
        link_(connect()) {}

  void take(const std::string& step) {
    if (step == "first") return send({.remote_srq = first_srq(link_)}, kLong);
    if (step == "second") return send({.remote_srq = second_srq()}, kLong);
    if (step == "short") return send({.remote_srq = first_srq(link_)}, kShort);
    if (step == "write") return send(on_buffer(Work::Op::kWrite, second_srq()), kLong);
    if (step == "read") return read_back();
    if (step == "foreign") return send_to_another_connection();
    std::exit(2);
  }

  // rdma_xserver may have disconnected first.
  void disconnect() { std::ignore = link_.disconnect(kPatience); }

 private:
  static PathOptions path_to(const std::string& peer) {
    const std::size_t at = peer.find('@');
    if (at == std::string::npos) return {};
    return {.ipoib_port = *checked(parse_peer(peer.substr(at + 1)))};
  }

  Connection connect() {
    return *checked(host_.connect(peer_, kDefaultIbPortService,
                                  {.qp_type = QpType::kXrc, .path = path_, .timeout = kPatience}));
  }

  static Srqn first_srq(const Connection& link) {
    return *checked(srq_in(link.info().private_data));
  }

  Srqn second_srq() {
    return Srqn{
        checked(host_.lookup(peer_, kSecondSrq, {.timeout = kPatience}))->address.qpn.value};
  }

  [[nodiscard]] Work on_buffer(Work::Op op, Srqn srq) const {
    const auto buffer = checked(buffer_in(Bytes{link_.info().private_data}.subspan(4)));
    return {.op = op, .remote_address = buffer->address, .rkey = buffer->rkey, .remote_srq = srq};
  }

  void send(Work work, std::size_t size) {
    work.immediate = ++message_;
    work.local = checked(qp_.allocate(size))->bytes;
    for (std::size_t i = 0; i < size; ++i) work.local[i] = byte_of(message_, i);
    complete(work);
  }

  void send_to_another_connection() {
    const Connection other = connect();
    send({.remote_srq = first_srq(other)}, kShort);
  }

  // What the last step wrote.
  void read_back() {
    Work work = on_buffer(Work::Op::kRead, first_srq(link_));
    work.local = checked(qp_.allocate(kLong))->bytes;
    complete(work);
    std::cout << (holds(work.local, message_) ? "right" : "wrong") << " bytes by READ\n";
  }

  void complete(const Work& work) {
    check(qp_.post(work));
    check(qp_.wait(kPatience));
    std::cout << "done, for SRQ " << to_string(work.remote_srq) << '\n';
  }

  Host& host_;
  Peer peer_;
  PathOptions path_;
  Connection link_;
  QueuePair qp_ = link_.queue_pair().value();
  std::uint32_t message_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 2) return 2;
  Host host = open_host(words[0]);
  if (words[1] == "target") {
    serve(host);
    return 0;
  }
  Initiator initiator{host, words[1]};
  for (const std::string& step : std::span{words}.subspan(2)) initiator.take(step);
  initiator.disconnect();
}
