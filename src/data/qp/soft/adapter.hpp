// Queue pairs with no adapter: the reference data engine, on a transport that carries data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "data/qp/endpoint.hpp"
#include "mad/random.hpp"
#include "port/transport.hpp"

namespace fpgacm::data {

class SoftEndpoint;

/// Packets leave in `service`, so that one ACK covers all that `handle` took since the last call.
class SoftAdapter final : public Adapter {
 public:
  static constexpr std::uint32_t kMaxDepth = 65'536;
  static constexpr std::size_t kMaxEndpoints = 1U << 20U;

  /// The transport must outlive the adapter. Endpoints need not: they are left stopped.
  /// `create` takes QPNs from `block`, that of a data port; without one, from outside all blocks.
  SoftAdapter(port::Transport& transport, std::uint64_t seed, std::optional<Qpn> block = {});
  ~SoftAdapter() override;

  [[nodiscard]] AdapterLimits limits() const override;
  Result<std::shared_ptr<Endpoint>> create(QpType type, Role role, Depths depths) override;
  Result<std::shared_ptr<Endpoint>> adopt(ibv_qp* qp) override;
  void handle(const mad::Packet& packet) override;
  void service() override;
  [[nodiscard]] Time next_deadline() const override;
  std::optional<Qpn> poll_first_data() override { return take_one(first_data_); }
  std::optional<Qpn> poll_failed() override { return take_one(failed_); }

  /// For a peer that was told the QPN by hand.
  Result<std::shared_ptr<SoftEndpoint>> create_at(Qpn qpn, QpType type, Depths depths,
                                                  Role role = Role::kPassive);

 private:
  friend class SoftEndpoint;

  port::Transport& transport_;
  mad::Random random_;
  std::uint32_t first_qpn_;
  std::uint32_t qpn_count_;
  std::uint32_t last_index_;  ///< Of the QPN that was last tried.
  std::unordered_map<std::uint32_t, SoftEndpoint*> endpoints_;
  std::set<std::pair<Time, Qpn>> schedule_;  ///< An idle queue pair is not in it.
  std::set<Qpn> first_data_;
  std::set<Qpn> failed_;
};

std::unique_ptr<Adapter> make_soft_adapter(port::Transport& transport, std::uint64_t seed);
/// For the data port that was opened with this QPN.
std::unique_ptr<Adapter> make_soft_adapter(port::Transport& transport, std::uint64_t seed,
                                           Qpn first_qpn_of_block);

/// With that QPN if one is given, which only a SoftAdapter can do.
Result<std::shared_ptr<Endpoint>> create_endpoint(Adapter& adapter, QpType type, Role role,
                                                  Depths depths, std::optional<Qpn> qpn);

}  // namespace fpgacm::data
