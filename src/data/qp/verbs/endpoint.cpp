#include "data/qp/verbs/endpoint.hpp"

#include <endian.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <deque>
#include <utility>

#include "data/qp/srq.hpp"
#include "data/qp/verbs/codes.hpp"
#include "data/qp/verbs/events.hpp"
#include "data/qp/verbs/regions.hpp"
#include "data/qp/verbs/states.hpp"
#include "data/qp/verbs/xrc.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

constexpr std::size_t kBatch = 64;

// A failed completion keeps only its wr_id, so that says which queue it is from.
constexpr std::uint64_t kSendQueue = 0;
constexpr std::uint64_t kReceiveQueue = 1;  // Plus the place of an SRQ.
constexpr std::uint64_t kProbe = ~std::uint64_t{0};

Error refusal(int error) {
  return text::system_error("the adapter refused the work request", error);
}

// Intel's and Broadcom's adapters have no UC, and no flag says so ahead of the attempt.
Error cannot_make_qp(const VerbsDevice& device, QpType type, int error) {
  if (type != QpType::kUc || error != EOPNOTSUPP)
    return pinning_error("cannot make a queue pair", error);
  return text::error(ErrorCode::kUnsupported, fmt::format("{} has no UC queue pairs", device.name),
                     text::advice("Use RC, with {} for a source that cannot wait. Or turn the "
                                  "adapter's RoCE off, and use {}",
                                  OptionId::kFreeRunning, OptionId::kTransportUdp));
}

class MadeEndpoint final : public VerbsEndpoint {
 public:
  MadeEndpoint(std::shared_ptr<VerbsDevice> device, QpType type, Depths depths,
               std::function<void(Qpn)> on_first_data)
      : VerbsEndpoint(std::move(device), type),
        works_{depths.send},
        receives_(std::max(depths.srqs, 1U), Queue{depths.receive}),
        on_first_data_(std::move(on_first_data)),
        regions_(shared_device()) {}

  // The next objects may have the same addresses.
  ~MadeEndpoint() override {
    if (qp_) device().made.erase(qpn());
    for (const void* part : parts_) device().faults.erase(part);
  }

  Result<> open(bool xrc_target) {
    const auto entries = static_cast<int>(works_.depth + receives_.size() * receives_[0].depth);
    if (auto made = entries > 0 ? make_cq(entries + probe_room()) : share_idle_cq(); !made)
      return made;
    auto qp = xrc_target ? make_target() : make_qp();
    if (!qp) return qp.error();
    qp_ = std::move(*qp);
    device().made.insert(qpn());
    list_parts();
    return allow_receives();
  }

  Result<> reset() override {
    if (xrc_) return target_cannot_reset();
    if (auto moved = take_to_reset(); !moved) return moved;
    // Not every adapter drops the completions that are left.
    for (ibv_wc left{}; own_cq_ && ibv_poll_cq(cq_, 1, &left) > 0;) {
    }
    // Nothing can mend a completion queue or an adapter that has failed.
    take_async_events(device());
    forget_the_connection();
    if (auto fault = fault_of(device(), qpn(), parts_)) return std::move(*fault);
    return allow_receives();
  }

  // A completion or an event that explains a DREQ may still be unread when that comes.
  void catch_up() override {
    collect();
    take_async_events(device());
  }

  [[nodiscard]] Qpn qpn() const override { return Qpn{qp_->qp_num}; }
  [[nodiscard]] ibv_qp* verbs() const override { return qp_.get(); }

  Result<Memory> allocate(std::size_t size, Access access) override {
    return regions_.allocate(size, access);
  }

  Result<Memory> expose(MutableBytes bytes, Access access, const Exposure& as) override {
    return regions_.expose(bytes, access, as);
  }

  Result<> post_receive(std::uint64_t id, MutableBytes buffer) override {
    if (type() == QpType::kXrc && !xrc_) return initiator_cannot_receive();
    return post_receive_at(0, id, buffer);
  }

  // A chain rings the adapter's doorbell once.
  Result<> post_receives(MutableBytes buffers, std::size_t size) override {
    Queue& queue = receives_[0];
    const bool fits = queue.ids.size() + buffers.size() / size <= queue.depth;
    if (type() == QpType::kXrc || !fits || is_halted())
      return Endpoint::post_receives(buffers, size);
    const auto all = prepare(queue, "receive", buffers);
    if (!all) return all.error();
    std::array<ibv_sge, kBatch> pieces;
    std::array<ibv_recv_wr, kBatch> chain;
    for (std::size_t done = 0; done < buffers.size();) {
      std::size_t count = 0;
      for (; count < kBatch && done < buffers.size(); ++count, done += size) {
        pieces[count] = {all->addr + done, static_cast<std::uint32_t>(size), all->lkey};
        chain[count] = {kReceiveQueue, chain.data() + count + 1, &pieces[count], 1};
      }
      chain[count - 1].next = nullptr;
      ibv_recv_wr* refused = chain.data();
      const int error = ibv_post_recv(qp_.get(), chain.data(), &refused);
      if (error != 0) count = refused - chain.data();
      queue.ids.resize(queue.ids.size() + count);
      use_.outstanding += count;
      if (error != 0) return refusal(error);
    }
    return {};
  }

  [[nodiscard]] std::vector<Srqn> srqs() const override {
    return xrc_ ? xrc_->numbers() : std::vector<Srqn>{};
  }

  Result<> post(const Work& work) override {
    if (xrc_) return target_cannot_send();
    if (!used()) return text::invalid_argument("work can be posted only once connected");
    if (work.op == Work::Op::kRead && (type() == QpType::kUc || work.immediate)) {
      return text::invalid_argument("an RDMA READ needs RC or XRC, and has no immediate data");
    }
    auto piece = prepare(works_, "send", work.local);
    if (!piece) return piece.error();
    if (is_halted()) return withhold(works_, work.id);
    ibv_send_wr request{.wr_id = kSendQueue,
                        .sg_list = &*piece,
                        .num_sge = work.local.empty() ? 0 : 1,
                        .opcode = opcode_of(work)};
    request.imm_data = htobe32(work.immediate.value_or(0));
    request.wr.rdma = {work.remote_address, work.rkey};
    request.qp_type.xrc.remote_srqn = work.remote_srq.value;
    ibv_send_wr* refused = nullptr;
    Result<> posted = note_posted(works_, work.id, ibv_post_send(qp_.get(), &request, &refused));
    if (!posted) return posted;
    ++use_.unfinished_works;
    (work.op == Work::Op::kRead ? use_.bytes_in : use_.bytes_out) += work.local.size();
    return {};
  }

  std::optional<Completion> poll() override {
    if (completed_.empty()) collect();
    if (completed_.empty()) return flush_the_rest();
    const ibv_wc done = completed_.front();
    completed_.pop_front();
    return completion_of(done);
  }

  std::size_t poll_batch(std::span<Completion> batch) override {
    if (!completed_.empty() || xrc_ || is_halted()) return Endpoint::poll_batch(batch);
    std::array<ibv_wc, kBatch> polled;
    const int most = static_cast<int>(std::min(batch.size(), kBatch));
    const int found = std::max(ibv_poll_cq(cq_, most, polled.data()), 0);
    std::size_t count = 0;
    for (const ibv_wc& done : std::span{polled}.first(found)) {
      if (admit(done)) batch[count++] = completion_of(done);
    }
    // A batch that is not full says that the queue is empty.
    if (found == most) count += Endpoint::poll_batch(batch.subspan(count));
    return count;
  }

  [[nodiscard]] std::optional<Error> fault() const override {
    if (use_.failure == Completion::Status::kFlushed) {
      return Error{
          ErrorCode::kSystem, fmt::format("{} stopped queue pair {}", device().name, qpn()),
          "Check the R_Key, addresses and lengths that the peer sends, and see the kernel's log"};
    }
    if (use_.failure) return completion_error(*use_.failure);
    return fault_of(device(), qpn(), parts_);
  }

  [[nodiscard]] bool can_probe() const override {
    return type() == QpType::kRc && works_.depth > 0 &&
           works_.depth < static_cast<std::uint32_t>(device().attributes.max_qp_wr);
  }

  void probe() override {
    if (use_.probing || use_.unfinished_works > 0 || is_halted()) return;
    ibv_send_wr request{.wr_id = kProbe, .opcode = IBV_WR_RDMA_WRITE};
    ibv_send_wr* refused = nullptr;
    use_.probing = ibv_post_send(qp_.get(), &request, &refused) == 0;
  }

  // An adapter shows nothing of work on its way, which may be long. Its own retries guard that.
  std::uint64_t signs_of_life() override {
    collect();
    if (use_.unfinished_works > 0) ++use_.signs;
    return use_.signs;
  }

  [[nodiscard]] Counts counts() const override {
    return {{"qp.bytes_in", use_.bytes_in}, {"qp.bytes_out", use_.bytes_out}};
  }

  // Some adapters signal at once if a queue is armed with entries in it, so it is emptied first.
  // What slips in before the arming raises no event on others, so it is emptied again.
  void rearm() {
    collect();
    ibv_req_notify_cq(cq_, 0);
    collect();
  }

 private:
  // A queue completes in order.
  struct Queue {
    std::uint32_t depth = 0;
    std::deque<std::uint64_t> ids;  // Posted, and not yet polled.
    std::size_t withheld = 0;       // The last of those, which the adapter was not given.
  };

  // What one connection has done with it.
  struct Use {
    std::size_t outstanding = 0;  // In all its queues.
    std::uint32_t unfinished_works = 0;
    bool probing = false;
    bool has_had_data = false;
    bool has_had_error = false;
    std::uint64_t signs = 0;
    std::uint64_t bytes_in = 0;
    std::uint64_t bytes_out = 0;
    std::optional<Completion::Status> failure;
  };

  [[nodiscard]] std::uint32_t probe_room() const { return can_probe() ? 1 : 0; }

  [[nodiscard]] bool is_halted() const { return stopped() || use_.has_had_error; }

  void list_parts() {
    if (own_cq_) parts_.push_back(cq_);
    for (std::size_t i = 0; xrc_ && i < receives_.size(); ++i) parts_.push_back(xrc_->srq(i));
    parts_.push_back(qp_.get());
  }

  // One that can post nothing stays in RESET, which saves a call into the kernel.
  Result<> allow_receives() {
    if (!own_cq_) return {};
    return with_tables(device(),
                       [&](const PortTables& port) { return modify(provisional_init(port)); });
  }

  void forget_the_connection() {
    device().faults.erase(qp_.get());
    device().failed.erase(qpn());
    device().heard.erase(qpn());
    works_ = {works_.depth};
    receives_[0] = {receives_[0].depth};
    completed_.clear();
    use_ = {};
  }

  Result<> make_cq(int entries) {
    own_cq_.reset(ibv_create_cq(device().context.get(), entries, this, device().channel.get(), 0));
    cq_ = own_cq_.get();
    if (cq_ == nullptr) return pinning_error("cannot make a completion queue", errno);
    const int error = ibv_req_notify_cq(cq_, 0);
    return error == 0 ? Result<>{} : text::system_error("cannot arm a completion queue", error);
  }

  Result<> share_idle_cq() {
    auto& idle = device().idle_cq;
    if (!idle) idle.reset(ibv_create_cq(device().context.get(), 1, nullptr, nullptr, 0));
    cq_ = idle.get();
    return idle ? Result<>{} : pinning_error("cannot make a completion queue", errno);
  }

  Result<OwnedQp> make_qp() {
    // To an adapter, a depth of 0 can mean that there is no such queue.
    const std::uint32_t sends = std::max(works_.depth + probe_room(), 1U);
    if (type() == QpType::kXrc) return make_xrc_initiator(device(), cq_, sends);
    ibv_qp_init_attr wanted{.send_cq = cq_,
                            .recv_cq = cq_,
                            .cap = {sends, std::max(receives_[0].depth, 1U), 1, 1},
                            .qp_type = type() == QpType::kUc ? IBV_QPT_UC : IBV_QPT_RC,
                            .sq_sig_all = 1};
    OwnedQp qp{ibv_create_qp(device().domain.get(), &wanted)};
    if (!qp) return cannot_make_qp(device(), type(), errno);
    return qp;
  }

  Result<OwnedQp> make_target() {
    const auto srqs = static_cast<std::uint32_t>(receives_.size());
    auto domain = XrcDomain::open(device(), cq_, srqs, std::max(receives_[0].depth, 1U));
    if (!domain) return domain.error();
    return xrc_.emplace(std::move(*domain)).make_target();
  }

  Result<> post_receive_at(std::size_t srq, std::uint64_t id, MutableBytes buffer) override {
    auto piece = prepare(receives_[srq], "receive", buffer);
    if (!piece) return piece.error();
    if (is_halted()) return withhold(receives_[srq], id);
    ibv_recv_wr request{
        .wr_id = kReceiveQueue + srq, .sg_list = &*piece, .num_sge = buffer.empty() ? 0 : 1};
    ibv_recv_wr* refused = nullptr;
    return note_posted(receives_[srq], id,
                       xrc_ ? ibv_post_srq_recv(xrc_->srq(srq), &request, &refused)
                            : ibv_post_recv(qp_.get(), &request, &refused));
  }

  // Most providers flush what is posted in the error state, but bnxt_re's refuses it.
  Result<> withhold(Queue& queue, std::uint64_t id) {
    ++queue.withheld;
    return note_posted(queue, id, 0);
  }

  // What the adapter will not flush: work that was withheld, and receives that are left in an SRQ.
  std::optional<Completion> flush_the_rest() {
    if (!is_halted()) return std::nullopt;
    for (std::uint64_t id = kSendQueue; id < kReceiveQueue + receives_.size(); ++id) {
      Queue& queue = id == kSendQueue ? works_ : receives_[id - kReceiveQueue];
      if (xrc_ && stopped()) queue.withheld = queue.ids.size();
      if (queue.ids.empty() || queue.ids.size() > queue.withheld) continue;
      --queue.withheld;
      return completion_of({.wr_id = id, .status = IBV_WC_WR_FLUSH_ERR});
    }
    return std::nullopt;
  }

  [[nodiscard]] Result<ibv_sge> prepare(const Queue& queue, const char* name, Bytes bytes) const {
    if (queue.ids.size() >= queue.depth) return queue_full(name, queue.depth);
    return regions_.entry_for(bytes);
  }

  Result<> note_posted(Queue& queue, std::uint64_t id, int error) {
    if (error != 0) return refusal(error);
    queue.ids.push_back(id);
    ++use_.outstanding;
    return {};
  }

  void collect() {
    std::array<ibv_wc, 16> batch{};
    for (int count = 0; (count = ibv_poll_cq(cq_, batch.size(), batch.data())) > 0;) {
      for (const ibv_wc& done : std::span{batch}.first(count)) {
        if (admit(done)) completed_.push_back(done);
      }
    }
  }

  void note_outcome(const ibv_wc& done) {
    if (done.status == IBV_WC_SUCCESS) {
      ++use_.signs;
      if (is_receive(done)) use_.bytes_in += done.byte_len;
      return;
    }
    use_.has_had_error = true;
    if (!stopped() && (!use_.failure || use_.failure == Completion::Status::kFlushed)) {
      // A flush that we did not cause is all that some adapters show of a peer's bad request.
      take_async_events(device());
      if (!fault_of(device(), qpn(), parts_)) use_.failure = status_of(done.status);
      device().failed.insert(qpn());
    }
  }

  /// False if it is not for the owner.
  bool admit(const ibv_wc& done) {
    note_outcome(done);
    if (done.wr_id == kProbe) {
      use_.probing = false;
      return false;
    }
    if (!is_receive(done) && use_.unfinished_works > 0) --use_.unfinished_works;
    // More than we posted: the user has gone round us, through `verbs`.
    if (completed_.size() >= use_.outstanding) return false;
    const bool is_data = is_receive(done) && done.status == IBV_WC_SUCCESS;
    if (is_data && !std::exchange(use_.has_had_data, true) && on_first_data_) on_first_data_(qpn());
    return true;
  }

  [[nodiscard]] bool is_receive(const ibv_wc& done) const {
    return done.wr_id - kReceiveQueue < receives_.size();
  }

  Completion completion_of(const ibv_wc& done) {
    const bool received = is_receive(done);
    const std::size_t srq = done.wr_id - kReceiveQueue;
    Completion completion{.kind = received ? Completion::Kind::kReceived : Completion::Kind::kWork,
                          .status = status_of(done.status)};
    if (received && xrc_) completion.srq = xrc_->numbers()[srq];
    if (auto& ids = (received ? receives_[srq] : works_).ids; !ids.empty()) {
      completion.id = ids.front();
      ids.pop_front();
      --use_.outstanding;
    }
    if (!received || done.status != IBV_WC_SUCCESS) return completion;
    if (done.opcode == IBV_WC_RECV_RDMA_WITH_IMM) completion.kind = Completion::Kind::kWritten;
    if ((done.wc_flags & IBV_WC_WITH_IMM) != 0) completion.immediate = be32toh(done.imm_data);
    completion.length = done.byte_len;
    return completion;
  }

  Queue works_;
  std::vector<Queue> receives_;  // One, or one for each SRQ.
  std::deque<ibv_wc> completed_;
  std::function<void(Qpn)> on_first_data_;
  Use use_;
  std::vector<const void*> parts_;  // As `fault_of` takes them.
  // The queue pair goes first, so that the adapter has let go of the rest.
  Regions regions_;
  Owned<ibv_cq, ibv_destroy_cq> own_cq_;
  ibv_cq* cq_ = nullptr;
  std::optional<XrcDomain> xrc_;  // Of a target.
  OwnedQp qp_;
};

}  // namespace

Result<std::shared_ptr<Endpoint>> make_verbs_endpoint(std::shared_ptr<VerbsDevice> device,
                                                      QpType type, Role role, Depths depths,
                                                      std::function<void(Qpn)> on_first_data) {
  if (const auto has = check_xrc(*device); type == QpType::kXrc && !has) return has.error();
  const auto srqs = srqs_for(type, role, depths);
  if (!srqs) return srqs.error();
  depths.srqs = *srqs;
  const auto deepest = static_cast<std::uint32_t>(device->attributes.max_qp_wr);
  if (std::max(depths.send, depths.receive) > deepest) {
    return text::invalid_argument(
        fmt::format("a queue of {} holds at most {} entries", device->name, deepest));
  }
  auto endpoint =
      std::make_shared<MadeEndpoint>(std::move(device), type, depths, std::move(on_first_data));
  if (const auto opened = endpoint->open(*srqs > 0); !opened) return opened.error();
  return std::shared_ptr<Endpoint>{std::move(endpoint)};
}

void on_completion_event(void* cq_context) { static_cast<MadeEndpoint*>(cq_context)->rearm(); }

}  // namespace fpgacm::data
