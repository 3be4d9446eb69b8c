// A Host's datagrams: its services, its one UD queue pair, and what it knows of its peers'.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "data/qp/datagram_qp.hpp"
#include "host/backend/lookups.hpp"
#include "mad/random.hpp"
#include "port/expiring_cache.hpp"

namespace fpgacm::host {

class Datagrams {
 public:
  static constexpr std::size_t kMostServices = 256;
  static constexpr std::size_t kMostWaiting = 1024;
  static constexpr std::size_t kMostAddresses = 1024;
  /// Nothing tells us that a peer has restarted with another QPN, so we ask again this often.
  static constexpr Duration kAddressLife = std::chrono::seconds{10};

  Datagrams(Core& core, std::uint64_t seed) : core_(core), random_(seed) {}

  /// `interval` is a Question's.
  Result<LookupResult> lookup(const Peer& peer, ServiceId service, const LookupOptions& options,
                              std::optional<Duration> interval = {});
  /// For many at once.
  Result<std::unique_ptr<Lookup>> start_lookup(Question question);
  /// As `lookup`, but from the cache where it can be.
  Result<DatagramAddress> address_of(const Peer& peer, ServiceId service);
  Result<> serve(ServiceId service, const ServeOptions& options);
  /// Made at its first use, in the partition of `pkey` or else the port's default one.
  Result<data::DatagramQp*> queue_pair(std::optional<PKey> pkey = {});
  Result<> send(const DatagramAddress& to, Bytes bytes, std::optional<std::uint32_t> immediate);
  [[nodiscard]] bool has_waiting() const { return !waiting_.empty(); }
  [[nodiscard]] bool ends_wait() const { return ends_wait_ && has_waiting(); }
  std::optional<ReceivedDatagram> pop();

  /// False if the packet is neither a SIDR message nor a datagram.
  bool take(const mad::Packet& packet);
  void service();
  void add_descriptors(std::vector<int>& descriptors) const;
  void add_counters(std::vector<Counter>& counters) const;

 private:
  Result<Lookups*> lookups();
  Result<LookupResult> await(Lookup& lookup);
  void keep(const ref::UdMessage& message);

  Core& core_;
  mad::Random random_;
  std::vector<mad::SidrOffer> offers_;
  std::map<ServiceId, std::vector<std::uint8_t>> offered_data_;  ///< What the offers borrow.
  std::unique_ptr<Lookups> lookups_;
  std::unique_ptr<data::DatagramQp> qp_;
  port::ExpiringCache<std::pair<Peer, ServiceId>, DatagramAddress> addresses_{kMostAddresses,
                                                                              kAddressLife};
  std::deque<ReceivedDatagram> waiting_;
  bool ends_wait_ = false;
  std::uint64_t asked_ = 0;
  std::uint64_t unused_sidr_ = 0;
  std::uint64_t overflow_ = 0;
};

}  // namespace fpgacm::host
