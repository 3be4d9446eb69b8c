#include "fpga_ref/c/bridge.hpp"
#include "fpga_ref/c/engine_storage.hpp"
#include "mad/frame.hpp"

using namespace fpgacm;

static_assert(FPGACM_READ == static_cast<int>(Work::Op::kRead));
static_assert(FPGACM_WRITTEN == static_cast<int>(Completion::Kind::kWritten));
static_assert(FPGACM_FAILED == static_cast<int>(Completion::Status::kFailed));
static_assert(FPGACM_REMOTE_READ == static_cast<int>(Access::kRemoteRead));

namespace {

using c::DataEngine;
using c::queue_pair;

QpAttributes attributes_of(const fpgacm_qp& qp) {
  return {.type = static_cast<QpType>(qp.type),
          .role = qp.active ? Role::kActive : Role::kPassive,
          .qp_num = Qpn{qp.qp_num},
          .remote_read = qp.max_dest_rd_atomic > 0,
          .path = std::bit_cast<Path>(qp.path),
          .dest_qp_num = Qpn{qp.dest_qp_num},
          .rq_psn = Psn{qp.rq_psn},
          .max_dest_rd_atomic = qp.max_dest_rd_atomic,
          .min_rnr_timer = qp.min_rnr_timer,
          .sq_psn = Psn{qp.sq_psn},
          .max_rd_atomic = qp.max_rd_atomic,
          .retry_cnt = qp.retry_cnt,
          .rnr_retry = qp.rnr_retry,
          .timeout = qp.timeout};
}

}  // namespace

bool fpgacm_engine_start(fpgacm_engine* engine, const fpgacm_qp* qp, uint32_t tick_ns) {
  DataEngine& ours = *new (engine) DataEngine;
  ours.qpn = Qpn{qp->qp_num};
  ours.largest_frame =
      mtu_bytes(static_cast<Mtu>(qp->path.mtu)) + mad::kMaxFrameSize - mad::kMaxPayload;
  ours.qp.lend_works(ours.works);
  ours.qp.lend_receives(ours.receives);
  return qp->type <= FPGACM_UC && ours.qp.start(attributes_of(*qp), {.tick_ns = tick_ns});
}

void fpgacm_engine_stop(fpgacm_engine* engine) { queue_pair(engine).stop(); }

bool fpgacm_engine_expose(fpgacm_engine* engine, uint8_t* memory, const fpgacm_buffer* as,
                          uint8_t access) {
  DataEngine& ours = c::held<DataEngine>(engine);
  const auto size = static_cast<std::size_t>(as->length);
  if (ours.region_count == ours.regions.size() || size != as->length) return false;
  ours.regions[ours.region_count++] = {
      {memory, size}, as->address, as->rkey, static_cast<Access>(access)};
  ours.qp.lend_regions({ours.regions.data(), ours.region_count});
  return true;
}

bool fpgacm_engine_post(fpgacm_engine* engine, const fpgacm_work* work) {
  Work ours{static_cast<Work::Op>(work->op),
            work->id,
            {work->local, work->size},
            work->remote_address,
            work->rkey};
  if (work->has_immediate) ours.immediate = work->immediate;
  return work->op <= FPGACM_READ && queue_pair(engine).post(ours) == ref::Posted::kYes;
}

bool fpgacm_engine_post_receive(fpgacm_engine* engine, uint64_t id, uint8_t* buffer, size_t size) {
  return queue_pair(engine).post_receive(id, {buffer, size});
}

bool fpgacm_engine_handle(fpgacm_engine* engine, const fpgacm_port* port, const uint8_t* frame,
                          size_t size) {
  const auto read = mad::decode_frame(static_cast<mad::Link>(port->link), {frame, size});
  return read && read->packet.bth.destination_qp == c::held<DataEngine>(engine).qpn &&
         queue_pair(engine).handle(read->packet);
}

void fpgacm_engine_tick(fpgacm_engine* engine, uint32_t elapsed) {
  queue_pair(engine).tick(elapsed);
}

size_t fpgacm_engine_poll_frame(fpgacm_engine* engine, const fpgacm_port* port, uint8_t* frame,
                                size_t capacity) {
  if (capacity < c::held<DataEngine>(engine).largest_frame) return 0;
  const std::optional<mad::Packet> packet = queue_pair(engine).poll_transmit();
  if (!packet) return 0;
  const auto written =
      mad::encode_frame({static_cast<mad::Link>(port->link)}, *packet, {frame, capacity});
  return written ? written->size() : 0;
}

bool fpgacm_engine_poll_completion(fpgacm_engine* engine, fpgacm_completion* completion) {
  const std::optional<Completion> done = queue_pair(engine).poll_completion();
  if (!done) return false;
  *completion = {static_cast<uint8_t>(done->kind),
                 static_cast<uint8_t>(done->status),
                 done->immediate.has_value(),
                 done->immediate.value_or(0),
                 done->length,
                 done->id};
  return true;
}
