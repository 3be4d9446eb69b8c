#include "fake_verbs/queue_pair.hpp"

#include <endian.h>

#include <algorithm>
#include <cerrno>
#include <chrono>

#include "fake_verbs/adapter.hpp"

namespace fpgacm::fake {
namespace {

ibv_wc_status status_code(Completion::Status status) {
  using Status = Completion::Status;
  switch (status) {
    case Status::kSuccess: return IBV_WC_SUCCESS;
    case Status::kFlushed: return IBV_WC_WR_FLUSH_ERR;
    case Status::kTooLong: return IBV_WC_LOC_LEN_ERR;
    case Status::kNoAck: return IBV_WC_RETRY_EXC_ERR;
    case Status::kNoReceive: return IBV_WC_RNR_RETRY_EXC_ERR;
    case Status::kRemoteAccess: return IBV_WC_REM_ACCESS_ERR;
    case Status::kRemoteInvalid: return IBV_WC_REM_INV_REQ_ERR;
    default: return IBV_WC_GENERAL_ERR;
  }
}

Work work_of(const ibv_send_wr& request, MutableBytes local) {
  const ibv_wr_opcode code = request.opcode;
  Work work{.id = request.wr_id,
            .local = local,
            .remote_address = request.wr.rdma.remote_addr,
            .rkey = request.wr.rdma.rkey,
            .remote_srq = Srqn{request.qp_type.xrc.remote_srqn}};
  if (code == IBV_WR_RDMA_READ) work.op = Work::Op::kRead;
  if (code == IBV_WR_RDMA_WRITE || code == IBV_WR_RDMA_WRITE_WITH_IMM) work.op = Work::Op::kWrite;
  if (code == IBV_WR_SEND_WITH_IMM || code == IBV_WR_RDMA_WRITE_WITH_IMM)
    work.immediate = be32toh(request.imm_data);
  return work;
}

void put_immediate(ibv_wc& done, std::optional<std::uint32_t> immediate) {
  if (!immediate) return;
  done.wc_flags = IBV_WC_WITH_IMM;
  done.imm_data = htobe32(*immediate);
}

QpType type_of(ibv_qp_type type) {
  if (type == IBV_QPT_RC) return QpType::kRc;
  return type == IBV_QPT_UC ? QpType::kUc : QpType::kXrc;
}

}  // namespace

Qp* Qp::create(Context& owner, const ibv_qp_init_attr_ex& wanted) {
  const Driver& driver = owner.adapter->driver();
  const ibv_qp_cap& cap = wanted.cap;
  const bool is_xrc = wanted.qp_type == IBV_QPT_XRC_SEND || wanted.qp_type == IBV_QPT_XRC_RECV;
  errno = EOPNOTSUPP;
  if ((wanted.qp_type == IBV_QPT_UC && !driver.has_uc) || (is_xrc && !driver.has_xrc))
    return nullptr;
  errno = EINVAL;
  if (std::cmp_greater(std::max(cap.max_send_wr, cap.max_recv_wr), driver.max_qp_wr))
    return nullptr;
  auto pin = Pin::of_queue(cap.max_send_wr + cap.max_recv_wr, driver.wqe_size);
  return pin ? new Qp{owner, wanted, std::move(pin)} : nullptr;
}

Qp::Qp(Context& owner, const ibv_qp_init_attr_ex& wanted, std::unique_ptr<Pin> pin)
    : ibv_qp{.context = &owner.context,
             .send_cq = wanted.send_cq,
             .recv_cq = wanted.recv_cq,
             .qp_type = wanted.qp_type},
      owner_(owner),
      domain_(static_cast<Xrcd*>(wanted.xrcd)),
      pin_(std::move(pin)),
      works_(wanted.cap.max_send_wr),
      receives_(wanted.cap.max_recv_wr),
      clock_(std::chrono::microseconds{1}, owner.adapter->now()) {
  if (domain_ != nullptr) recv_cq = domain_->cq;
  qp_num = owner.adapter->add(*this).value;
  renew_engine();
}

// Linux drops the events of a queue pair that have not been read.
Qp::~Qp() {
  owner_.events.erase_if([&](const ibv_async_event& event) { return event.element.qp == this; });
  owner_.adapter->remove(*this);
}

const Driver& Qp::driver() const { return owner_.adapter->driver(); }

void Qp::renew_engine() {
  engine_.emplace();
  engine_->lend_works(works_);
  engine_->lend_receives(receives_);
  datagram_receives_ = ref::ReceiveQueue{receives_};
}

bool Qp::may_go_to(ibv_qp_state next) const {
  if (next == IBV_QPS_RESET) return true;
  if (next == IBV_QPS_ERR) return true_state_ != IBV_QPS_RESET;
  if (driver().keeps_stale_state && state != true_state_) return false;
  if (next == IBV_QPS_INIT)
    return true_state_ <= IBV_QPS_INIT && !(was_reset_ && driver().reset == Reset::kRefusesInit);
  if (next == IBV_QPS_RTR) return true_state_ == IBV_QPS_INIT;
  return true_state_ == IBV_QPS_RTR || true_state_ == IBV_QPS_RTS || true_state_ == IBV_QPS_SQE;
}

void Qp::keep(const ibv_qp_attr& values, int mask) {
  const auto take = [&](int bit, auto ibv_qp_attr::*member) {
    if ((mask & bit) != 0) attributes_.*member = values.*member;
  };
  take(IBV_QP_PKEY_INDEX, &ibv_qp_attr::pkey_index);
  take(IBV_QP_ACCESS_FLAGS, &ibv_qp_attr::qp_access_flags);
  take(IBV_QP_QKEY, &ibv_qp_attr::qkey);
  take(IBV_QP_AV, &ibv_qp_attr::ah_attr);
  take(IBV_QP_PATH_MTU, &ibv_qp_attr::path_mtu);
  take(IBV_QP_DEST_QPN, &ibv_qp_attr::dest_qp_num);
  take(IBV_QP_RQ_PSN, &ibv_qp_attr::rq_psn);
  take(IBV_QP_SQ_PSN, &ibv_qp_attr::sq_psn);
  take(IBV_QP_MAX_DEST_RD_ATOMIC, &ibv_qp_attr::max_dest_rd_atomic);
  take(IBV_QP_MAX_QP_RD_ATOMIC, &ibv_qp_attr::max_rd_atomic);
  take(IBV_QP_MIN_RNR_TIMER, &ibv_qp_attr::min_rnr_timer);
  take(IBV_QP_TIMEOUT, &ibv_qp_attr::timeout);
  take(IBV_QP_RETRY_CNT, &ibv_qp_attr::retry_cnt);
  take(IBV_QP_RNR_RETRY, &ibv_qp_attr::rnr_retry);
}

int Qp::modify(const ibv_qp_attr& values, int mask) {
  const ibv_qp_state next = (mask & IBV_QP_STATE) != 0 ? values.qp_state : true_state_;
  const int reads = std::max(values.max_rd_atomic, values.max_dest_rd_atomic);
  if (!may_go_to(next) || reads > driver().max_reads) return EINVAL;
  keep(values, mask);
  const ibv_qp_state last = std::exchange(true_state_, next);
  state = next;
  knows_of_error_ = next == IBV_QPS_ERR;
  if (next == IBV_QPS_RTS && last == IBV_QPS_RTR) start_engine();
  if (next == IBV_QPS_ERR) engine_->stop();
  if (next == IBV_QPS_RESET && last != IBV_QPS_RESET) {
    was_reset_ = true;
    has_misplaced_work_ = driver().reset == Reset::kMisplacesWork;
    renew_engine();
  }
  run();
  return 0;
}

Path Qp::path_for(const ibv_ah_attr& vector) const {
  const port::PortInfo& port = owner_.adapter->port();
  Path path{.local_gid = port.gid,
            .local_lid = port.lid,
            .remote_lid = Lid{vector.dlid},
            .pkey = port.pkeys.at(attributes_.pkey_index),
            .sl = vector.sl,
            .traffic_class = vector.grh.traffic_class,
            .hop_limit = vector.grh.hop_limit,
            .mtu = static_cast<Mtu>(attributes_.path_mtu)};
  std::ranges::copy(vector.grh.dgid.raw, path.remote_gid.bytes.begin());
  return path;
}

void Qp::start_engine() {
  const ibv_qp_attr& given = attributes_;
  if (qp_type == IBV_QPT_UD) {
    datagrams_.emplace(Qpn{qp_num}, QKey{given.qkey}, owner_.adapter->port().mtu);
    return;
  }
  if (domain_ != nullptr) engine_->lend_srqs(domain_->queues);
  const QpAttributes settled{.type = type_of(qp_type),
                             .role = domain_ != nullptr ? Role::kPassive : Role::kActive,
                             .qp_num = Qpn{qp_num},
                             .remote_read = (given.qp_access_flags & IBV_ACCESS_REMOTE_READ) != 0,
                             .path = path_for(given.ah_attr),
                             .dest_qp_num = Qpn{given.dest_qp_num},
                             .rq_psn = Psn{given.rq_psn},
                             .max_dest_rd_atomic = given.max_dest_rd_atomic,
                             .min_rnr_timer = given.min_rnr_timer,
                             .sq_psn = Psn{given.sq_psn},
                             .max_rd_atomic = given.max_rd_atomic,
                             .retry_cnt = given.retry_cnt,
                             .rnr_retry = given.rnr_retry,
                             .timeout = given.timeout};
  // Unlike our own engine, an adapter sends nothing again ahead of its ACK timeout.
  static_cast<void>(
      engine_->start(settled, {.tick_ns = clock_.tick_ns(), .early_resend = given.timeout}));
}

bool Qp::refuses_posts() const {
  return true_state_ == IBV_QPS_RESET || (knows_of_error_ && driver().refuses_posts_in_error);
}

int Qp::post(const ibv_send_wr& work) {
  if (refuses_posts() || true_state_ < IBV_QPS_RTS) return EINVAL;
  const Work ours = work_of(work, owner_.bytes_of(work.sg_list, work.num_sge));
  if (datagrams_) {
    send_datagram(work, ours);
    return 0;
  }
  run();  // The engine's clock must not count the time before this work as a wait for its ACK.
  const ref::Posted posted = engine_->post(ours);
  run();
  if (posted == ref::Posted::kYes) return 0;
  return posted == ref::Posted::kFull ? ENOMEM : EINVAL;
}

int Qp::post(const ibv_recv_wr& work) {
  if (refuses_posts()) return EINVAL;
  if (owner_.adapter->receives_to_take == 0) return ENOMEM;
  --owner_.adapter->receives_to_take;
  const MutableBytes buffer = owner_.bytes_of(work.sg_list, work.num_sge);
  if (qp_type == IBV_QPT_UD) return datagram_receives_.post(work.wr_id, buffer) ? 0 : ENOMEM;
  if (!engine_->post_receive(work.wr_id, buffer)) return ENOMEM;
  if (true_state_ == IBV_QPS_ERR) run();
  return 0;
}

void Qp::handle(const mad::Packet& packet) {
  if (qp_type == IBV_QPT_UD) return receive_datagram(packet);
  engine_->tick(clock_.advance(owner_.adapter->now()));
  engine_->lend_regions(owner_.regions);
  engine_->handle(packet);
  run();
}

void Qp::run() {
  engine_->tick(clock_.advance(owner_.adapter->now()));
  while (const auto packet = engine_->poll_transmit()) owner_.adapter->transmit(*packet);
  if (true_state_ == IBV_QPS_RTS && !datagrams_ && !engine_->running()) {
    true_state_ = IBV_QPS_ERR;
    if (counters().access_errors > 0) return fail(IBV_EVENT_QP_ACCESS_ERR);
    if (counters().invalid_requests > 0) return fail(IBV_EVENT_QP_REQ_ERR);
  }
  while (const auto done = engine_->poll_completion()) complete(*done);
}

void Qp::fail(ibv_event_type why) {
  true_state_ = IBV_QPS_ERR;
  engine_->stop();
  owner_.events.push({{.qp = this}, why});
  run();
}

Time Qp::next_deadline() const { return clock_.deadline_in(engine_->ticks_until_due()); }

void Qp::complete(const Completion& done) {
  const bool is_send = done.kind == Completion::Kind::kWork;
  // Nothing flushes an SRQ.
  if (domain_ != nullptr && done.status == Completion::Status::kFlushed) return;
  ibv_wc entry{.wr_id = has_misplaced_work_ ? ~done.id : done.id,
               .status = status_code(done.status),
               .qp_num = qp_num};
  // One that has failed holds no more than that.
  if (done.status == Completion::Status::kSuccess && !is_send) {
    entry.opcode =
        done.kind == Completion::Kind::kWritten ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV;
    entry.byte_len = done.length;
    put_immediate(entry, done.immediate);
  }
  static_cast<Cq*>(is_send ? send_cq : recv_cq)->complete(entry);
}

void Qp::send_datagram(const ibv_send_wr& work, const Work& as_ours) {
  ibv_wc done{.wr_id = work.wr_id, .status = IBV_WC_WR_FLUSH_ERR, .qp_num = qp_num};
  if (true_state_ == IBV_QPS_RTS) {
    const auto packet = datagrams_->send({path_for(static_cast<Ah*>(work.wr.ud.ah)->vector),
                                          Qpn{work.wr.ud.remote_qpn}, QKey{work.wr.ud.remote_qkey},
                                          as_ours.local, as_ours.immediate});
    const bool fits = packet && as_ours.local.size() <= owner_.adapter->longest_datagram;
    done.status = fits ? IBV_WC_SUCCESS : IBV_WC_LOC_LEN_ERR;
    if (fits) owner_.adapter->transmit(*packet);
    if (!fits) true_state_ = driver().has_sqe ? IBV_QPS_SQE : IBV_QPS_ERR;
  }
  static_cast<Cq*>(send_cq)->complete(done);
}

void Qp::receive_datagram(const mad::Packet& packet) {
  const auto message = datagrams_ ? datagrams_->receive(packet) : std::nullopt;
  const ref::Receive* const receive = datagram_receives_.current();
  if (!message || receive == nullptr || true_state_ == IBV_QPS_ERR) return;
  std::ranges::copy(message->payload, receive->buffer.subspan(sizeof(ibv_grh)).begin());
  datagram_receives_.finish(Completion::Status::kSuccess);
  ibv_wc done{.wr_id = datagram_receives_.poll_completion()->id,
              .opcode = IBV_WC_RECV,
              .byte_len = static_cast<std::uint32_t>(sizeof(ibv_grh) + message->payload.size()),
              .qp_num = qp_num,
              .src_qp = message->qpn.value,
              .slid = message->path.remote_lid.value,
              .sl = message->path.sl};
  put_immediate(done, message->immediate);
  static_cast<Cq*>(recv_cq)->complete(done);
}

}  // namespace fpgacm::fake
