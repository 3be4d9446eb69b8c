// The SA client on the embedded fabric, with the SA's frames lost, repeated and rewritten.
#include "sa/client.hpp"

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <stdexcept>
#include <vector>

#include "port/fabric/fabric.hpp"

namespace fpgacm::sa {
namespace {

using namespace std::chrono_literals;
using fabric::SaState;

constexpr Guid kHost{0x100};
constexpr Guid kNode{0x200};
constexpr Guid kPort{0x201};
constexpr PKey kFull{0x8005};
constexpr PKey kLimited{0x0005};

class SaClient : public testing::Test {
 public:
  LocalPort local(bool reassembles = false) const {
    const port::PortInfo& info = host->port();
    return {info.gid, info.lid, info.sm_lid, 0, info.mtu, PKeyTable{info.pkeys}, reassembles};
  }

  void add(const fabric::PortConfig& config) { others.push_back(*net->add_port(config)); }

  void add_many(std::uint64_t count) {
    for (std::uint64_t i = 0; i < count; ++i) add({.port_guid = Guid{0x1000 + i}});
  }

  Outcome finish() {
    for (;;) {
      while (const auto packet = host->receive()) {
        std::vector<std::uint8_t> bytes(packet->payload.begin(), packet->payload.end());
        if (rewrite) rewrite(bytes);
        client.handle_mad(net->now(), packet->path, bytes);
      }
      client.handle_timeout(net->now());
      while (const auto out = client.poll_transmit()) EXPECT_TRUE(host->send(mad::packet_of(*out)));
      if (const auto event = client.poll_event()) return event->outcome;
      if (!host->wait(client.next_deadline(), {})) throw std::logic_error("the query never ends");
    }
  }

  Outcome resolve(const Target& target, Duration limit = kNever) {
    EXPECT_TRUE(client.resolve(net->now(), target, after(net->now(), limit)));
    return finish();
  }
  Resolved found(const Target& target) { return std::get<Resolved>(resolve(target)); }
  Cause cause(const Target& target, Duration limit = kNever) {
    return std::get<Failure>(resolve(target, limit)).cause;
  }

  Outcome list(std::span<NodeRecord> out) {
    EXPECT_TRUE(client.list_nodes(net->now(), out));
    return finish();
  }

  void expect_whole_list() {
    std::vector<NodeRecord> nodes(others.size() + 3);
    ASSERT_EQ(std::get<NodeList>(list(nodes)).stored, nodes.size());
    for (std::size_t i = 0; i < others.size(); ++i) {
      ASSERT_EQ(nodes[i + 3].port_guid, others[i]->port().port_guid);
    }
  }

  template <class Change>
  void rewrite_headers(Change change) {
    rewrite = [change](std::vector<std::uint8_t>& bytes) {
      Headers headers = headers_of(bytes);
      change(headers, MutableBytes{bytes}.subspan(kDataOffset));
      mad::Mad out{};
      EXPECT_TRUE(encode_headers(headers, out));
      std::copy_n(out.begin(), kDataOffset, bytes.begin());
    };
  }

  // As under ibsim: the first segment of a table is all there is.
  void cut_tables() {
    client.set_port(net->now(), local(true));
    rewrite = [](std::vector<std::uint8_t>& bytes) {
      const RmppHeader rmpp = headers_of(bytes).rmpp;
      if (rmpp.last) bytes.resize(kSaHeaderOffset + rmpp.length_or_window);
    };
  }

  std::shared_ptr<fabric::Fabric> net = fabric::Fabric::create();
  std::unique_ptr<port::Transport> host =
      *net->add_port({.port_guid = kHost, .pkeys = {kDefaultPKey, kLimited}});
  std::unique_ptr<port::Transport> peer = *net->add_port(
      {.port_guid = kPort, .node_guid = kNode, .mtu = Mtu::k2048, .pkeys = {kDefaultPKey, kFull}});
  std::vector<std::unique_ptr<port::Transport>> others;
  std::function<void(std::vector<std::uint8_t>&)> rewrite;
  std::array<QuerySlot, 2> slots;
  std::array<CacheEntry, 2> cache;
  Client client{local(), slots, cache, 1};
};

TEST_F(SaClient, FindsAPeerByPortGuidNodeGuidOrGid) {
  const Resolved by_port = found({kPort});
  EXPECT_EQ(by_port.source, Source::kPortGuid);
  EXPECT_EQ(by_port.path.remote_lid, peer->port().lid);
  EXPECT_EQ(by_port.path.local_lid, host->port().lid);
  EXPECT_EQ(by_port.path.mtu, Mtu::k2048);
  const Resolved by_node = found({kNode});
  EXPECT_EQ(by_node.source, Source::kNodeGuid);
  EXPECT_EQ(by_node.path, by_port.path);
  EXPECT_EQ(found({peer->port().gid}).source, Source::kGid);
}

TEST_F(SaClient, TellsAnUnknownPeerFromOneOutOfReach) {
  add({.port_guid = Guid{0x301}, .node_guid = Guid{0x300}});
  EXPECT_EQ(cause({Guid{0x999}}), Cause::kUnknownPeer);
  EXPECT_EQ(cause({Gid::link_local(Guid{0x999})}), Cause::kUnknownPeer);
  EXPECT_EQ(cause({Guid{0x301}, kFull}), Cause::kNoPath);
  EXPECT_EQ(cause({Guid{0x300}, kFull}), Cause::kNoPath);
  EXPECT_EQ(cause({kPort, PKey{0x8006}}), Cause::kNotMember);
}

TEST_F(SaClient, APathCarriesThePortsOwnPKey) {
  EXPECT_EQ(found({kPort, kFull}).path.pkey, kLimited);
  EXPECT_EQ(static_path(local(), Lid{9}, kPort, kFull)->pkey, kLimited);
  EXPECT_FALSE(static_path(local(), Lid{0xc000}));
}

TEST_F(SaClient, TriesEachPortOfANodeEvenIfTablesAreCut) {
  add({.port_guid = Guid{0x301}, .node_guid = Guid{0x300}});
  add({.port_guid = Guid{0x303}, .node_guid = Guid{0x300}, .number = 3, .pkeys = {kFull}});
  EXPECT_EQ(found({Guid{0x300}, kFull}).path.remote_gid.guid(), Guid{0x303});
  cut_tables();
  const Resolved again = found({Guid{0x300}, kFull});
  EXPECT_EQ(again.source, Source::kNodeGuid);
  EXPECT_EQ(again.path.remote_gid.guid(), Guid{0x303});
}

TEST_F(SaClient, AThousandResolvesCostOneRequest) {
  const auto id = client.resolve(net->now(), {kPort});
  for (int i = 1; i < 1000; ++i) ASSERT_EQ(client.resolve(net->now(), {kPort}), id);
  client.cancel(id.value_or(QueryId{}));
  EXPECT_TRUE(std::holds_alternative<Resolved>(finish()));
  EXPECT_FALSE(client.poll_event());
  EXPECT_EQ(client.counters().requests, 1);
}

TEST_F(SaClient, CancelFreesASlot) {
  const auto first = client.resolve(net->now(), {kPort});
  EXPECT_TRUE(client.resolve(net->now(), {kNode}));
  EXPECT_FALSE(client.resolve(net->now(), {kHost}));
  client.cancel(first.value_or(QueryId{}));
  EXPECT_EQ(std::get<Resolved>(finish()).source, Source::kNodeGuid);
  EXPECT_EQ(client.next_deadline(), kNever);
}

TEST_F(SaClient, TheCacheEndsWithTimeFailureOrANewLid) {
  const Path path = found({kPort}).path;
  EXPECT_EQ(found({kPort}).source, Source::kCache);
  ASSERT_TRUE(net->set_lid(kPort, Lid{77}));
  client.forget(path);
  EXPECT_EQ(found({kPort}).path.remote_lid, Lid{77});
  net->run_for(60s);
  EXPECT_EQ(found({kPort}).source, Source::kPortGuid);
  ASSERT_TRUE(net->set_lid(kHost, Lid{78}));
  ASSERT_TRUE(host->refresh());
  client.set_port(net->now(), local());
  EXPECT_EQ(found({kPort}).path.local_lid, Lid{78});
}

TEST_F(SaClient, BacksOffAndNamesWhatWasWrongWithTheSa) {
  net->set_sa_state(SaState::kSilent);
  EXPECT_EQ(cause({kPort}, 1s), Cause::kSilence);
  EXPECT_EQ(net->now(), 1s);
  EXPECT_EQ(client.counters().requests, 3);
  net->set_sa_state(SaState::kBusy);
  EXPECT_EQ(cause({kPort}), Cause::kBusy);
  EXPECT_EQ(client.counters().requests, 3 + 6);
  net->set_sa_state(SaState::kAbsent);
  ASSERT_TRUE(host->refresh());
  client.set_port(net->now(), local());
  EXPECT_EQ(cause({kPort}), Cause::kNoSmLid);
}

TEST_F(SaClient, TakesASlowAnswerWithARewrittenTid) {
  net->set_hook([](fabric::Transit& frame) { frame.delays = {400ms}; });
  rewrite_headers([](Headers& headers, MutableBytes) { headers.common.tid |= 0x1234'0000'0000; });
  EXPECT_EQ(found({kPort}).path.remote_lid, peer->port().lid);
  EXPECT_EQ(net->now(), 800ms);
}

TEST_F(SaClient, FollowsRedirectsButNotForEver) {
  mad::ClassDestination next{
      .lid = fabric::kSmLid, .pkey = kDefaultPKey, .qp = Qpn{1}, .qkey = mad::kManagementQKey};
  rewrite_headers([&](Headers& headers, MutableBytes data) {
    headers.common.status = mad::kStatusRedirect;
    EXPECT_TRUE(mad::encode_at(mad::ClassPortInfo{.redirect = next}, data));
  });
  EXPECT_EQ(cause({kPort}), Cause::kBadRedirect);
  EXPECT_EQ(client.counters().requests, 5);
  next.lid = peer->port().lid;
  next.qp = Qpn{9};
  EXPECT_EQ(cause({kPort}, 1ms), Cause::kSilence);
  EXPECT_EQ(peer->receive().value_or(mad::Packet{}).bth.destination_qp, Qpn{9});
}

TEST_F(SaClient, NamesARefusalABadRecordAndABadTable) {
  rewrite_headers([](Headers& headers, MutableBytes) { headers.common.status = kStatusDenied; });
  EXPECT_EQ(std::get<Failure>(resolve({kPort})), (Failure{Cause::kStatus, kStatusDenied}));
  rewrite_headers([](Headers&, MutableBytes data) { data[54] = 0x86; });
  EXPECT_EQ(cause({kPort}), Cause::kBadRecord);
  rewrite_headers([](Headers& headers, MutableBytes) {
    if (headers.rmpp.first) headers.rmpp.length_or_window += 1;
  });
  EXPECT_EQ(std::get<Failure>(list({})), (Failure{Cause::kBadTable, 119}));
}

TEST_F(SaClient, ATableSurvivesAnyOneFrameLostRepeatedOrLate) {
  add_many(65);  // 39 segments: more than a window.
  const std::vector<std::vector<Duration>> faults{{}, {1us, 2us}, {70ms}};
  for (const std::vector<Duration>& delays : faults) {
    for (int victim = 0; victim < 1 + 39 + 3; ++victim) {
      int count = 0;
      net->set_hook([&](fabric::Transit& frame) {
        if (count++ == victim) frame.delays = delays;
      });
      expect_whole_list();
      EXPECT_GT(count, victim);
      net->set_hook({});
    }
  }
}

TEST_F(SaClient, WalksByLidWhereATableIsCut) {
  add_many(5);
  add({.port_guid = Guid{0x2000}, .lid = Lid{900}});
  cut_tables();
  expect_whole_list();
  std::array<NodeRecord, 2> few;
  const auto nodes = std::get<NodeList>(list(few));
  EXPECT_EQ(nodes.stored, 2);
  EXPECT_EQ(nodes.total, 9);
  EXPECT_EQ(nodes.walked_to, Lid{900 + 1024});
}

TEST_F(SaClient, TakesAReassembledTableOfAnyLength) {
  client.set_port(net->now(), local(true));
  rewrite = [](std::vector<std::uint8_t>& bytes) {
    bytes.resize(kDataOffset + std::size_t{500} * 112);
  };
  const auto nodes = std::get<NodeList>(list({}));
  EXPECT_EQ(nodes.total, 500);
  EXPECT_FALSE(nodes.walked_to);
}

TEST_F(SaClient, EndsWhateverBytesComeBack) {
  mad::Random random{7};
  rewrite = [&](std::vector<std::uint8_t>& bytes) {
    bytes[random.next() % kDataOffset] = static_cast<std::uint8_t>(random.next());
    if (random.next() % 8 == 0) bytes.resize(random.next() % bytes.size());
  };
  for (int i = 0; i < 500; ++i) {
    resolve({i % 2 == 0 ? kNode : Guid{0x999}}, 5s);
    ASSERT_EQ(client.next_deadline(), kNever);
  }
  EXPECT_GT(client.counters().malformed, 0);
  EXPECT_GT(client.counters().unmatched, 0);
}

}  // namespace
}  // namespace fpgacm::sa
