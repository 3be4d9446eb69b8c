#include "port/link/link.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <set>
#include <utility>
#include <vector>

#include "fpga_ref/link/ethernet/port.hpp"
#include "fpga_ref/link/infiniband/port.hpp"
#include "port/icrc.hpp"
#include "port/real_time.hpp"
#include "text/format.hpp"

namespace fpgacm::port {
namespace {

constexpr std::chrono::milliseconds kLinkTick{1};
constexpr auto kLinkTickNs = static_cast<std::uint32_t>(Duration{kLinkTick}.count());
// So that a flood for the port's own agents cannot keep `receive` from returning.
constexpr int kMostFramesPerCall = 256;

// Time for the port to ask four times. It asks only when it is given a packet.
constexpr std::chrono::seconds kNeighbourTimeout{1};
constexpr std::chrono::milliseconds kNeighbourRetry{50};
constexpr std::size_t kMostWaiting = 64;
// Each takes a stranger's place in the port's table, and one must be left for a newcomer.
constexpr std::size_t kMostAwaited = ref::Neighbours::kCapacity - ref::Neighbours::kMaxPartners - 1;

// A packet whose peer's MAC the port is asking for.
struct WaitingPacket {
  mad::Packet packet;
  std::vector<std::uint8_t> payload;
  Time deadline;
};

Bytes with_priority(Bytes frame, std::uint8_t priority, std::vector<std::uint8_t>& out) {
  auto ethernet = mad::decode_ethernet(frame);
  if (!ethernet) return frame;
  ethernet->envelope.priority = priority;
  out.resize(ref::kMaxEthernetFrame + mad::VlanTag::kSize);
  std::ranges::copy(ethernet->payload, out.data() + ethernet->envelope.size());
  return mad::seal_ethernet(ethernet->envelope, ethernet->payload.size(), out);
}

class LinkTransport final : public RealTimeTransport {
 public:
  // A shared_ptr, because it remembers how to destroy a Port, whose destructor is not virtual.
  LinkTransport(Cable cable, std::shared_ptr<ref::Port> port, Guid guid)
      : cable_(std::move(cable)),
        port_(std::move(port)),
        info_{.name = cable_.name(),
              .link = port_->state().link,
              .node_guid = guid,
              .port_guid = guid,
              .carries_data = true} {
    follow_port();
  }

  [[nodiscard]] const PortInfo& port() const override { return info_; }
  [[nodiscard]] int descriptor() const override { return cable_.descriptor(); }
  [[nodiscard]] Result<> health() const override { return cable_.health(); }

  Result<> refresh() override {
    if (auto plugged = health(); !plugged) return plugged;
    if (port_->state().active) return {};
    return Error{ErrorCode::kPortDown,
                 fmt::format("no subnet manager has made the port on {} Active", info_.name),
                 "Start one on that subnet, such as opensm"};
  }

  Result<> send(const mad::Packet& packet) override {
    tick();
    if (!write(packet) && can_wait(packet)) {
      keep({packet, {packet.payload.begin(), packet.payload.end()}, now() + kNeighbourTimeout});
    }
    drain();
    return health();
  }

  Variety vary(Variety wanted) override {
    if (info_.link == mad::Link::kRoceV2) variety_ = wanted;
    source_port_ = static_cast<std::uint16_t>(0xc000U | (source_port_ + 1U));
    return variety_;
  }

  bool tag_with(std::uint8_t priority) override {
    if (info_.link != mad::Link::kRoceV2) return false;
    priority_ = priority;
    return true;
  }

  std::optional<mad::Packet> receive() override {
    tick();
    drain();
    retry_waiting();
    for (int taken = 0; taken < kMostFramesPerCall; ++taken) {
      const Bytes frame = cable_.receive(incoming_);
      if (frame.empty()) break;
      std::optional<mad::Packet> packet = read(frame);
      drain();
      retry_waiting();
      if (packet) return packet;
      follow_port();  // It may have been the subnet manager's.
    }
    return std::nullopt;
  }

  bool wait(Time deadline, std::span<const int> others) override {
    if (descriptor() < 0) return false;
    const ref::Ticks due = port_->ticks_until_due();
    if (due != ref::kNeverDue) deadline = std::min<Time>(deadline, ticked_ + due * kLinkTick);
    if (!waiting_.empty()) deadline = std::min<Time>(deadline, now() + kNeighbourRetry);
    return RealTimeTransport::wait(deadline, others);
  }

  [[nodiscard]] Drops drops() const override {
    const ref::PortDrops& of_port = port_->drops();
    return {.malformed = of_port.malformed,
            .bad_crc = of_port.bad_crc,
            .wrong_pkey = of_port.wrong_pkey,
            .queue_full = cable_full_ + of_port.busy,
            .undeliverable = undelivered_ + of_port.not_active + (of_port.unsendable - kept_)};
  }

 private:
  // False if the port refuses it.
  bool write(const mad::Packet& packet) {
    const Bytes frame = port_->write(packet, outgoing_);
    if (frame.empty()) return false;
    if (const auto ethernet = mad::decode_ethernet(frame);
        ethernet && (variety_.source_port || variety_.ip_identification)) {
      relabel(MutableBytes{outgoing_}.first(frame.size()).last(ethernet->payload.size()),
              variety_.source_port ? source_port_ : mad::kRoceV2Port,
              variety_.ip_identification ? ++identification_ : 0);
    }
    put(priority_ != 0 ? with_priority(frame, priority_, retagged_out_) : frame);
    return true;
  }

  [[nodiscard]] bool can_wait(const mad::Packet& packet) const {
    if (info_.link != mad::Link::kRoceV2 || waiting_.size() == kMostWaiting) return false;
    std::set<Gid> peers{packet.path.remote_gid};
    for (const WaitingPacket& each : waiting_) peers.insert(each.packet.path.remote_gid);
    return peers.size() <= kMostAwaited;
  }

  void keep(WaitingPacket refused) {
    ++kept_;
    waiting_.push_back(std::move(refused));
  }

  // After each frame, since any may tell a MAC, and a later packet must not overtake these.
  void retry_waiting() {
    if (waiting_.empty()) return;
    for (WaitingPacket& each : std::exchange(waiting_, {})) {
      each.packet.payload = each.payload;
      if (now() >= each.deadline) {
        ++undelivered_;
      } else if (!write(each.packet)) {
        keep(std::move(each));
      }
    }
    drain();
  }

  std::optional<mad::Packet> read(Bytes frame) {
    const auto ethernet = priority_ != 0 ? mad::decode_ethernet(frame) : std::nullopt;
    if (!ethernet) return port_->read(frame);
    // The port would learn the priority, and keep it when we no longer tag.
    auto packet = port_->read(with_priority(frame, 0, retagged_in_));
    if (packet) packet->path.sl = ethernet->envelope.priority;
    return packet;
  }

  void tick() {
    const std::int64_t elapsed = (now() - ticked_) / kLinkTick;
    ticked_ += elapsed * kLinkTick;
    port_->tick(static_cast<ref::Ticks>(std::min<std::int64_t>(elapsed, ref::kLongestWait)));
  }

  void drain() {
    for (Bytes own; !(own = port_->poll_frame(outgoing_)).empty();) put(own);
  }

  void put(Bytes frame) {
    const Cable::Sent sent = cable_.send(frame);
    if (sent == Cable::Sent::kFull) ++cable_full_;
    if (sent == Cable::Sent::kLost) ++undelivered_;
  }

  void follow_port() {
    const ref::PortState& state = port_->state();
    info_.gid = state.gid;
    info_.lid = state.lid;
    info_.sm_lid = state.sm_lid;
    info_.sm_sl = state.sm_sl;
    info_.mtu = state.mtu;
    info_.pkeys.assign(state.pkeys.begin(), state.pkeys.end());
    std::erase(info_.pkeys, PKey{});
  }

  Cable cable_;
  std::shared_ptr<ref::Port> port_;
  PortInfo info_;
  Time ticked_ = os::steady_now();
  Variety variety_;
  std::uint8_t priority_ = 0;
  std::uint16_t source_port_ = 0;
  std::uint16_t identification_ = 0x1000;
  std::uint64_t cable_full_ = 0;
  std::uint64_t undelivered_ = 0;
  std::vector<WaitingPacket> waiting_;
  std::uint32_t kept_ = 0;  // Refusals that the port counted as drops. It wraps, as those do.
  std::array<std::uint8_t, ref::kMaxEthernetFrame> incoming_{};
  std::array<std::uint8_t, ref::kMaxEthernetFrame> outgoing_{};
  std::vector<std::uint8_t> retagged_in_;
  std::vector<std::uint8_t> retagged_out_;
};

Error bad_port(const char* fault) {
  return text::invalid_argument(fmt::format("the link's port cannot start: {}", fault));
}

}  // namespace

Result<std::unique_ptr<Transport>> open_infiniband_link(const CableName& name, Guid guid) {
  const ref::InfiniBandConfig config{.node_guid = guid,
                                     .port_guid = guid,
                                     .description = "fpgacm",
                                     .tick_ns = kLinkTickNs,
                                     .vendor_id = static_cast<std::uint32_t>(guid.value >> 40U),
                                     .crc32 = fast_crc32};
  if (const char* fault = ref::find_fault(config)) return bad_port(fault);
  auto cable = Cable::plug(name);
  if (!cable) return cable.error();
  return std::unique_ptr<Transport>{std::make_unique<LinkTransport>(
      std::move(*cable), std::make_shared<ref::InfiniBandPort>(config), guid)};
}

Result<std::unique_ptr<Transport>> open_ethernet_link(const CableName& name, Guid guid,
                                                      const Gid& address, std::uint16_t vlan) {
  ref::EthernetConfig config{
      .mac = mad::mac_of(guid), .ip = address, .vlan = vlan, .tick_ns = kLinkTickNs};
  if (const char* fault = ref::find_fault(config)) return bad_port(fault);
  auto cable = Cable::plug(name);
  if (!cable) return cable.error();
  config.mtu = cable->mtu();
  return std::unique_ptr<Transport>{std::make_unique<LinkTransport>(
      std::move(*cable), std::make_shared<ref::EthernetPort>(config, fast_crc32), guid)};
}

Result<> await_active(Transport& link, Time deadline) {
  Result<> active = link.refresh();
  while (!active && link.health() && link.now() < deadline) {
    if (!link.wait(deadline, {})) return Error{ErrorCode::kCancelled, "interrupted"};
    link.receive();  // A packet that comes this early is lost, and its sender will repeat it.
    active = link.refresh();
  }
  return active;
}

}  // namespace fpgacm::port
