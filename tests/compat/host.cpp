// Frozen: the host API as the first release has it.
#include <array>

#include <fpgacm/embedded.hpp>

#include "require.h"

namespace {

using namespace fpgacm;
using namespace std::chrono_literals;

constexpr Guid kClient{1};
constexpr Guid kServer{2};
constexpr Guid kBoard{3};

template <class T>
T take(Result<T> result) {
  if (!result) std::puts(to_string(result.error()).c_str());
  REQUIRE(result);
  return *std::move(result);
}

void use_words() {
  const Peer peer = take(parse_peer("10.0.0.2"));
  REQUIRE(std::get<Gid>(peer) == Gid::from_ipv4(0x0a000002));
  REQUIRE(to_string(peer) == "10.0.0.2");
  REQUIRE(take(parse_service_id("tcp:7471")) == ip_service(PortSpace::kTcp, 7471));
  REQUIRE(to_string(Backend::kUdp) == "udp" && to_string(QpType::kUc) == "uc");
  REQUIRE(mtu_bytes(Mtu::k2048) == 2048);
  REQUIRE(take(srq_in(to_private_data(Srqn{9}))) == Srqn{9});
  HostOptions options;
  options.backend = Backend::kEmbedded;
  options.exchange = {Exchange::kCm, 0, Mtu::k1024};
  REQUIRE(!Host::open(options));
}

void find_peers(Host& host) {
  REQUIRE(host.health() && host.port().backend == Backend::kEmbedded && !host.counters().empty());
  const Path path = take(host.resolve(kBoard, {.mtu = Mtu::k512}, 1s));
  REQUIRE(path.mtu == Mtu::k512 && path.reversed().remote_lid == host.port().lid);
  REQUIRE(take(host.discover()).size() >= 3);
  REQUIRE(host.register_name("camera", ServiceId{7}, kDefaultLease));
  REQUIRE(take(host.find_service("camera")).service == ServiceId{7});
  REQUIRE(take(host.discover_services()).services.size() == 1);
  REQUIRE(host.remove_name(ServiceId{7}));
}

void echo(Host& host) {
  QueuePair qp = take(host.create_qp({QpType::kRc, Role::kActive, 4, 4}));
  const Buffer buffer = take(qp.allocate(8));
  buffer.bytes[0] = 42;
  REQUIRE(qp.post_receive(1, buffer.bytes.last(4)));
  Connection link = take(host.connect(kBoard, kDefaultService, {.qp = {.queue_pair = qp}}));
  REQUIRE(link.state() == Connection::State::kEstablished && link.info().qp.qp_num == qp.qpn());
  REQUIRE(qp.post({.op = Work::Op::kSend, .id = 2, .local = buffer.bytes.first(4)}));
  REQUIRE(take(qp.wait()).id + take(qp.wait()).id == 3);
  REQUIRE(buffer.bytes[4] == 42 && !qp.poll() && qp.verbs() == nullptr);
  REQUIRE(link.disconnect());
  REQUIRE(host.wait(1s).value().kind == Event::Kind::kDisconnected);
}

// The board serves `kDefaultService` alone.
void use_the_default_service(Host& host) {
  REQUIRE(take(host.connect(kBoard)).info().service == kDefaultService);
  const Error error = host.connect(kBoard, ServiceId{5}).error();
  REQUIRE(error.rejection.value().reason == RejectReason::kInvalidServiceId);
  const std::array<std::uint8_t, 2> ping{1, 2};
  REQUIRE(host.send_to(take(host.lookup(kBoard)).address, ping));
  REQUIRE(take(host.receive_from(1s)).bytes.size() == ping.size());
}

void accept_a_write(Host& client, Host& server) {
  REQUIRE(server.listen(kDefaultService));
  QueuePair target = take(server.create_qp());
  const Buffer memory = take(target.allocate(4, Access::kRemoteWrite));
  const Connection link = take(client.start_connect(kServer));
  const Connection accepted =
      take(server.accept({{.queue_pair = target}, to_private_data(memory.remote)}, 5s));
  REQUIRE(client.wait(1s).value().connection == link.id());
  const RemoteBuffer remote = take(buffer_in(link.info().private_data));
  QueuePair qp = link.queue_pair().value();
  const Buffer source = take(qp.allocate(4));
  source.bytes[3] = 7;
  REQUIRE(qp.post({Work::Op::kWrite, 1, source.bytes, remote.address, remote.rkey}));
  REQUIRE(take(qp.wait()).status == Completion::Status::kSuccess && memory.bytes[3] == 7);
}

void reject_a_request(Host& client, Host& server) {
  const Connection link = take(client.start_connect(
      kServer, kDefaultService, {.qp = {.handshake_only = true}, .private_data = {9}}));
  const Event request = server.wait(1s).value();
  REQUIRE(request.kind == Event::Kind::kRequest && request.info.private_data[0] == 9);
  REQUIRE(server.reject(request.connection));
  REQUIRE(client.wait(1s).value().error.value().code == ErrorCode::kRejected);
  REQUIRE(!client.poll() && client.poll_timeout() >= 0ms);
}

}  // namespace

int main() {
  EmbeddedFabric fabric;
  REQUIRE(fabric.add_device(kBoard, {.services = {kDefaultService}, .slots = 4}));
  Host client = take(fabric.add_host(kClient));
  Host server = take(fabric.add_host(kServer, {.max_connections = 8}));
  use_words();
  find_peers(client);
  echo(client);
  use_the_default_service(client);
  accept_a_write(client, server);
  reject_a_request(client, server);
}
