#include "data/qp/soft/adapter.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "data/qp/soft/endpoint.hpp"
#include "data/qp/srq.hpp"
#include "mad/qp_rules.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

/// So that one call cannot starve its caller.
constexpr std::size_t kEndpointsPerCall = 64;

/// The rest of a block would, with its bytes swapped by a board's mistake, pass for a stream's too.
constexpr std::uint32_t kQpnsOfBlock = port::kFirstDataPortQpn.value >> 16U;

Error all_in_use(std::size_t count) {
  return {ErrorCode::kExhausted, fmt::format("all {} queue pairs are in use", count),
          "Close some connections"};
}

}  // namespace

SoftAdapter::SoftAdapter(port::Transport& transport, std::uint64_t seed, std::optional<Qpn> block)
    : transport_(transport),
      random_(seed),
      first_qpn_(block ? block->value - block->value % port::kQpnsPerDataPort
                       : transport.port().ids.first_qpn()),
      qpn_count_(block ? kQpnsOfBlock
                       : std::min(transport.port().ids.qpn_count(), port::kFirstDataPortQpn.value)),
      last_index_((random_.next() & Qpn::kMax) % qpn_count_) {}

SoftAdapter::~SoftAdapter() {
  for (const auto& [qpn, endpoint] : endpoints_) endpoint->detach();
}

AdapterLimits SoftAdapter::limits() const {
  return {.responder_resources = ref::kMaxReads, .initiator_depth = ref::kMaxReads};
}

Result<std::shared_ptr<Endpoint>> SoftAdapter::create(QpType type, Role role, Depths depths) {
  for (std::uint32_t tried = 0; tried < qpn_count_; ++tried) {
    last_index_ = (last_index_ + 1) % qpn_count_;
    const Qpn qpn{first_qpn_ + last_index_};
    if (!mad::is_data_qp(qpn) || endpoints_.contains(qpn.value)) continue;
    const auto endpoint = create_at(qpn, type, depths, role);
    if (!endpoint) return endpoint.error();
    return std::shared_ptr<Endpoint>{*endpoint};
  }
  return all_in_use(qpn_count_);
}

Result<std::shared_ptr<SoftEndpoint>> SoftAdapter::create_at(Qpn qpn, QpType type, Depths depths,
                                                             Role role) {
  const auto srqs = srqs_for(type, role, depths);
  if (!srqs) return srqs.error();
  depths.srqs = *srqs;
  if (std::max(depths.send, depths.receive) > kMaxDepth) {
    return text::invalid_argument(fmt::format("a queue holds at most {} entries", kMaxDepth));
  }
  if (!mad::is_data_qp(qpn) || endpoints_.contains(qpn.value)) {
    return text::invalid_argument(fmt::format("QPN {:#x} is reserved or in use", qpn.value));
  }
  if (auto ours = port::check_chosen_qpn(transport_.port(), qpn); !ours) return ours.error();
  if (endpoints_.size() == kMaxEndpoints) return all_in_use(kMaxEndpoints);
  return std::make_shared<SoftEndpoint>(*this, qpn, type, depths);
}

Result<std::shared_ptr<Endpoint>> SoftAdapter::adopt(ibv_qp* /*qp*/) {
  return Error{ErrorCode::kUnsupported,
               "this back end moves data in software, so it cannot connect a verbs queue pair",
               "Use the kernel or umad back end, or let fpgacm make the queue pair"};
}

void SoftAdapter::handle(const mad::Packet& packet) {
  const auto found = endpoints_.find(packet.bth.destination_qp.value);
  if (found != endpoints_.end()) return found->second->handle(packet);
  // Only a stream is given such a QPN: this is for an earlier run, whose end the peer has missed.
  const Qpn qpn = packet.bth.destination_qp;
  if (port::is_data_port_qpn(qpn) && !port::is_data_port_qpn(Qpn{first_qpn_})) return;
  transport_.note_dropped(
      packet.path.remote_gid,
      {"wrong_qpn", 0, "bth.destination_qp",
       fmt::format("data goes to QPN {}, which this host does not have", qpn),
       "Send to the QPN in the peer's REQ or REP, most significant byte first"});
}

void SoftAdapter::service() {
  // Listed first, since each one's turn moves it in the schedule.
  if (schedule_.empty()) return;
  std::array<Qpn, kEndpointsPerCall> due;
  std::size_t count = 0;
  const Time now = transport_.now();
  for (const auto& [time, qpn] : schedule_) {
    if (time > now || count == due.size()) break;
    due[count++] = qpn;
  }
  if (count == 0) return;
  transport_.hold_sends();
  for (const Qpn qpn : std::span{due}.first(count)) endpoints_.at(qpn.value)->transmit();
  transport_.release_sends();
}

Time SoftAdapter::next_deadline() const {
  return schedule_.empty() ? kNever : std::max(schedule_.begin()->first, transport_.now());
}

Result<std::shared_ptr<Endpoint>> create_endpoint(Adapter& adapter, QpType type, Role role,
                                                  Depths depths, std::optional<Qpn> qpn) {
  if (!qpn) return adapter.create(type, role, depths);
  auto* soft = dynamic_cast<SoftAdapter*>(&adapter);
  if (soft == nullptr) return Error{ErrorCode::kUnsupported, "an adapter chooses its own QPNs"};
  const auto endpoint = soft->create_at(*qpn, type, depths, role);
  if (!endpoint) return endpoint.error();
  return std::shared_ptr<Endpoint>{*endpoint};
}

std::unique_ptr<Adapter> make_soft_adapter(port::Transport& transport, std::uint64_t seed) {
  return std::make_unique<SoftAdapter>(transport, seed);
}

std::unique_ptr<Adapter> make_soft_adapter(port::Transport& transport, std::uint64_t seed,
                                           Qpn first_qpn_of_block) {
  return std::make_unique<SoftAdapter>(transport, seed, first_qpn_of_block);
}

}  // namespace fpgacm::data
