#include <endian.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <tuple>
#include <utility>

#include "data/qp/datagram_qp.hpp"
#include "data/qp/verbs/device.hpp"
#include "mad/partition.hpp"
#include "mad/sidr.hpp"
#include "port/expiring_cache.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

// Slots of one buffer: the receives, then the sends. A work request's ID is its slot.
constexpr std::uint32_t kReceives = 256;
constexpr std::uint32_t kSends = 32;
constexpr std::uint32_t kSlots = kReceives + kSends;

constexpr std::size_t kMostHandles = 1024;
// On RoCE a handle holds the next hop's MAC address, which can change.
constexpr Duration kHandleLife = std::chrono::seconds{10};

auto key_of(const Path& path) {
  return std::tuple{path.local_gid, path.remote_gid, path.local_lid,     path.remote_lid, path.sl,
                    path.rate,      path.hop_limit,  path.traffic_class, path.flow_label};
}

class VerbsDatagramQp final : public DatagramQp {
 public:
  VerbsDatagramQp(const port::Transport& transport, std::shared_ptr<VerbsDevice> device,
                  Deliver deliver)
      : transport_(transport),
        device_(std::move(device)),
        deliver_(std::move(deliver)),
        slot_size_(sizeof(ibv_grh) + mtu_bytes(Mtu::k4096)),
        buffer_(kSlots * slot_size_) {}

  Result<> start(PKey pkey) {
    if (auto made = create(); !made) return made;
    if (auto ready = take_to_rts(pkey); !ready) return ready;
    for (std::uint32_t slot = 0; slot < kReceives; ++slot) {
      if (const int error = post_receive(slot)) {
        return text::system_error("cannot post a receive for datagrams", error);
      }
    }
    ibv_req_notify_cq(cq_.get(), 0);
    return {};
  }

  [[nodiscard]] Qpn qpn() const override { return Qpn{qp_->qp_num}; }
  [[nodiscard]] bool can_send() const override { return !in_flight_[next_send_]; }

  Result<> send(const ref::UdMessage& message) override {
    if (!can_send()) return Error{ErrorCode::kExhausted, "the adapter's send queue is full"};
    if (message.payload.size() > mtu_bytes(transport_.port().mtu)) {
      return text::invalid_argument("the datagram is above the port's MTU");
    }
    if (stalled_ != 0) {
      return text::system_error("the UD queue pair cannot resume after a send that failed",
                                stalled_, "Open the Host again");
    }
    const auto handle = handle_for(message.path);
    if (!handle) return handle.error();
    const std::uint32_t slot = kReceives + next_send_;
    std::copy(message.payload.begin(), message.payload.end(), bytes_of(slot));
    ibv_sge piece = piece_of(slot, message.payload.size());
    ibv_send_wr work{.wr_id = slot,
                     .sg_list = &piece,
                     .num_sge = message.payload.empty() ? 0 : 1,
                     .opcode = message.immediate ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND};
    work.imm_data = htobe32(message.immediate.value_or(0));
    work.wr.ud = {handle->get(), message.qpn.value, message.qkey.value};
    ibv_send_wr* refused = nullptr;
    if (const int error = ibv_post_send(qp_.get(), &work, &refused)) {
      return text::system_error("cannot send a datagram", error);
    }
    in_flight_[next_send_] = *handle;
    next_send_ = (next_send_ + 1) % kSends;
    ++counters_.sent;
    return {};
  }

  // The queue is armed first and holds at most kSlots, so whatever is left raises a new event.
  void service() override {
    ibv_cq* cq = nullptr;
    void* context = nullptr;
    if (ibv_get_cq_event(device_->channel.get(), &cq, &context) != 0) {
      gone_ = errno == EIO;
      return;
    }
    ibv_ack_cq_events(cq, 1);
    ibv_req_notify_cq(cq, 0);
    ibv_wc done{};
    for (std::uint32_t i = 0; i < kSlots && ibv_poll_cq(cq, 1, &done) == 1; ++i) {
      if (done.wr_id < kReceives) {
        on_received(done);
      } else {
        on_sent(done);
      }
    }
  }

  [[nodiscard]] std::vector<int> descriptors() const override {
    if (gone_) return {};
    return {device_->channel->fd};
  }

  [[nodiscard]] ref::UdCounters counters() const override { return counters_; }

 private:
  using Handle = std::shared_ptr<ibv_ah>;

  Result<> create() {
    ibv_pd* const domain = device_->domain.get();
    region_.reset(
        ibv_reg_mr(domain, buffer_.data(), buffer_.size(), unsigned{IBV_ACCESS_LOCAL_WRITE}));
    if (!region_) return pinning_error("cannot register memory for datagrams", errno);
    cq_.reset(ibv_create_cq(device_->context.get(), kSlots, nullptr, device_->channel.get(), 0));
    if (!cq_) return pinning_error("cannot make a completion queue", errno);
    ibv_qp_init_attr wanted{.send_cq = cq_.get(),
                            .recv_cq = cq_.get(),
                            .cap = {kSends, kReceives, 1, 1},
                            .qp_type = IBV_QPT_UD,
                            .sq_sig_all = 1};
    qp_.reset(ibv_create_qp(domain, &wanted));
    if (!qp_) return pinning_error("cannot make a UD queue pair", errno);
    return {};
  }

  Result<> take_to_rts(PKey pkey) {
    const auto index = with_tables(*device_, [&](const PortTables& port) -> Result<std::size_t> {
      if (const auto found = mad::find_pkey(port.pkeys, pkey)) {
        pkey_ = port.pkeys[*found];
        return *found;
      }
      return Error{ErrorCode::kNoPath,
                   fmt::format("{} is not in the partition of P_Key {}", port.name, pkey)};
    });
    if (!index) return index.error();
    ibv_qp_attr values{.qkey = mad::kDatagramQKey.value,
                       .pkey_index = static_cast<std::uint16_t>(*index),
                       .port_num = device_->port};
    const std::array<std::pair<ibv_qp_state, int>, 3> steps{
        {{IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY},
         {IBV_QPS_RTR, 0},
         {IBV_QPS_RTS, IBV_QP_SQ_PSN}}};
    for (const auto& [state, mask] : steps) {
      values.qp_state = state;
      if (const int error = ibv_modify_qp(qp_.get(), &values, IBV_QP_STATE | mask)) {
        return text::system_error("cannot start the UD queue pair", error);
      }
    }
    return {};
  }

  std::uint8_t* bytes_of(std::uint64_t slot) { return buffer_.data() + slot * slot_size_; }

  ibv_sge piece_of(std::uint64_t slot, std::size_t size) {
    return {reinterpret_cast<std::uintptr_t>(bytes_of(slot)), static_cast<std::uint32_t>(size),
            region_->lkey};
  }

  int post_receive(std::uint64_t slot) {
    ibv_sge piece = piece_of(slot, slot_size_);
    ibv_recv_wr work{.wr_id = slot, .sg_list = &piece, .num_sge = 1};
    ibv_recv_wr* refused = nullptr;
    return ibv_post_recv(qp_.get(), &work, &refused);
  }

  Result<Handle> handle_for(const Path& path) {
    if (!mad::same_partition(path.pkey, pkey_)) {
      return Error{ErrorCode::kUnsupported,
                   fmt::format("this Host's datagrams are in the partition of P_Key {}, not {}",
                               pkey_, path.pkey),
                   "Open a Host for each partition"};
    }
    if (const Handle* known = handles_.find(transport_.now(), key_of(path))) return *known;
    auto vector =
        with_tables(*device_, [&](const PortTables& port) { return address_vector(path, port); });
    if (!vector) return vector.error();
    ibv_ah* const made = ibv_create_ah(device_->domain.get(), &*vector);
    if (made == nullptr) {
      const int error = errno;
      return text::system_error(
          fmt::format("cannot make an address handle for {}", path.remote_gid), error,
          "Check that the peer is up, and on RoCE that it answers ARP");
    }
    const Handle handle{made, ibv_destroy_ah};
    handles_.put(transport_.now(), key_of(path), handle);
    return handle;
  }

  // The library knows the forms of the GRH area, which for RoCEv2 over IPv4 ends in an IP header.
  std::optional<Path> path_back(ibv_wc& done) {
    ibv_context* const context = device_->context.get();
    auto* const grh = reinterpret_cast<ibv_grh*>(bytes_of(done.wr_id));
    ibv_ah_attr back{};
    if (ibv_init_ah_from_wc(context, device_->port, &done, grh, &back) != 0) return std::nullopt;
    const port::PortInfo& port = transport_.port();
    Path path{.local_gid = port.gid, .pkey = pkey_, .sl = back.sl};
    if (port.link == mad::Link::kInfiniBand) {
      path.local_lid = Lid{static_cast<std::uint16_t>(port.lid.value | back.src_path_bits)};
      path.remote_lid = Lid{back.dlid};
    }
    if (back.is_global == 0) return path;
    ibv_gid local{};
    if (ibv_query_gid(context, device_->port, back.grh.sgid_index, &local) != 0)
      return std::nullopt;
    path.local_gid = gid_of(local);
    path.remote_gid = gid_of(back.grh.dgid);
    path.flow_label = back.grh.flow_label;
    path.traffic_class = back.grh.traffic_class;
    path.hop_limit = port::kRoceHopLimit;
    return path;
  }

  // A send that fails stops the send queue alone, in SQE, and those behind it are flushed.
  void on_sent(const ibv_wc& done) {
    in_flight_[done.wr_id - kReceives].reset();
    if (done.status == IBV_WC_SUCCESS) return;
    --counters_.sent;
    if (done.status == IBV_WC_WR_FLUSH_ERR) return;
    ++(done.status == IBV_WC_LOC_LEN_ERR ? counters_.dropped_too_long
                                         : counters_.dropped_malformed);
    stalled_ = resume();
  }

  // mlx4 and mlx5 choose their command by the state that they last knew, which a query updates.
  int resume() {
    ibv_qp_attr state{};
    ibv_qp_init_attr at_creation{};
    const int error = ibv_query_qp(qp_.get(), &state, IBV_QP_STATE, &at_creation);
    if (error != 0 || state.qp_state == IBV_QPS_RTS) return error;
    state = {.qp_state = IBV_QPS_RTS};
    return ibv_modify_qp(qp_.get(), &state, IBV_QP_STATE);
  }

  void on_received(ibv_wc& done) {
    if (done.status == IBV_WC_WR_FLUSH_ERR) return;  // Posting it again would never end.
    const bool whole = done.status == IBV_WC_SUCCESS && done.byte_len >= sizeof(ibv_grh);
    if (const auto path = whole ? path_back(done) : std::nullopt) {
      const Bytes area{bytes_of(done.wr_id), done.byte_len};
      ref::UdMessage message{*path, Qpn{done.src_qp}, mad::kDatagramQKey,
                             area.subspan(sizeof(ibv_grh))};
      if ((done.wc_flags & IBV_WC_WITH_IMM) != 0) message.immediate = be32toh(done.imm_data);
      ++counters_.received;
      deliver_(message);
    } else {
      ++(done.status == IBV_WC_LOC_LEN_ERR ? counters_.dropped_too_long
                                           : counters_.dropped_malformed);
    }
    post_receive(done.wr_id);  // The queue has room, since this one has just left it.
  }

  const port::Transport& transport_;
  std::shared_ptr<VerbsDevice> device_;
  Deliver deliver_;
  PKey pkey_;
  std::size_t slot_size_;
  std::vector<std::uint8_t> buffer_;
  port::ExpiringCache<decltype(key_of({})), Handle> handles_{kMostHandles, kHandleLife};
  std::array<Handle, kSends> in_flight_;  // A handle must last until its send has completed.
  std::uint32_t next_send_ = 0;
  Owned<ibv_mr, ibv_dereg_mr> region_;
  Owned<ibv_cq, ibv_destroy_cq> cq_;
  Owned<ibv_qp, ibv_destroy_qp> qp_;
  ref::UdCounters counters_;
  int stalled_ = 0;    // An errno.
  bool gone_ = false;  // Unplugged: its descriptor would be readable for ever.
};

}  // namespace

Result<std::unique_ptr<DatagramQp>> open_verbs_datagram_qp(const port::Transport& transport,
                                                           PKey pkey, DatagramQp::Deliver deliver) {
  auto device = open_verbs_device(transport.port());
  if (!device) return device.error();
  return make_verbs_datagram_qp(transport, std::move(*device), pkey, std::move(deliver));
}

Result<std::unique_ptr<DatagramQp>> make_verbs_datagram_qp(const port::Transport& transport,
                                                           std::shared_ptr<VerbsDevice> device,
                                                           PKey pkey, DatagramQp::Deliver deliver) {
  auto qp = std::make_unique<VerbsDatagramQp>(transport, std::move(device), std::move(deliver));
  if (const auto started = qp->start(pkey); !started) return started.error();
  return std::unique_ptr<DatagramQp>{std::move(qp)};
}

}  // namespace fpgacm::data
