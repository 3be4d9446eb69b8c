#include <utility>

#include <fpgacm/queue_pair.hpp>

#include "data/apps/app.hpp"
#include "data/qp/srq.hpp"
#include "data/stream/record.hpp"
#include "host/core.hpp"
#include "os/fork.hpp"

namespace fpgacm {

QueuePair::QueuePair(std::shared_ptr<host::Core> core, std::shared_ptr<data::Endpoint> endpoint)
    : core_(std::move(core)), endpoint_(std::move(endpoint)) {}

QueuePair& QueuePair::operator=(QueuePair other) noexcept {
  std::swap(core_, other.core_);
  std::swap(endpoint_, other.endpoint_);
  return *this;
}

// The last copy destroys the endpoint, which leaves its adapter's tables.
QueuePair::~QueuePair() {
  if (!core_) return;
  if (core_->loop().is_inherited()) os::leak(endpoint_);
  const host::Lock lock = core_->lock();
  endpoint_.reset();
}

Qpn QueuePair::qpn() const { return endpoint_->qpn(); }

ibv_qp* QueuePair::verbs() const { return endpoint_->verbs(); }

Result<Buffer> QueuePair::allocate(std::size_t size, Access access) {
  const host::Lock lock = core_->lock();
  const auto memory = endpoint_->allocate(size, access);
  if (!memory) return memory.error();
  return Buffer{memory->bytes, memory->remote};
}

Result<> QueuePair::post_receive(std::uint64_t id, MutableBytes buffer) {
  const host::Lock lock = core_->lock();
  return endpoint_->post_receive(id, buffer);
}

Result<> QueuePair::post(const Work& work) {
  const host::Lock lock = core_->lock();
  if (!work.remote_srq.fits()) return text::invalid_argument("an SRQ number has only 24 bits");
  return endpoint_->post(work);
}

std::vector<Srqn> QueuePair::srqs() const {
  const host::Lock lock = core_->lock();
  return endpoint_->srqs();
}

Result<> QueuePair::post_receive(Srqn srq, std::uint64_t id, MutableBytes buffer) {
  const host::Lock lock = core_->lock();
  return endpoint_->post_receive_to(srq, id, buffer);
}

std::optional<Completion> QueuePair::poll() {
  const host::Lock lock = core_->lock();
  return endpoint_->poll();
}

Result<Completion> QueuePair::wait(Milliseconds timeout) {
  const host::Lock lock = core_->lock();
  const Time deadline = core_->deadline_after(timeout);
  std::optional<Completion> completion = poll();
  const auto has_news = [&] { return (completion = poll()) || endpoint_->fault(); };
  if (!completion && !core_->run_until(has_news, deadline)) {
    if (core_->transport().now() < deadline) return core_->interruption();
    return Error{ErrorCode::kTimedOut,
                 fmt::format("nothing completed within {} ms", timeout.count()),
                 "Check that the peer is still up, and sends to our QPN from the agreed PSN"};
  }
  if (completion && completion->status == Completion::Status::kSuccess) return *completion;
  if (auto fault = endpoint_->fault()) return std::move(*fault);
  return data::completion_error(completion->status);
}

Result<> QueuePair::reset() {
  const host::Lock lock = core_->lock();
  if (core_->sessions().find(qpn()) != nullptr) {
    return text::invalid_argument("the queue pair still serves a connection", "Disconnect first");
  }
  return endpoint_->reset();
}

std::vector<std::uint8_t> to_private_data(const RemoteBuffer& buffer) {
  return data::write_record(
      {.address = buffer.address, .length = buffer.length, .rkey = buffer.rkey});
}

Result<RemoteBuffer> buffer_in(Bytes private_data) {
  const auto record = data::read_record(private_data);
  if (!record) return record.error();
  return RemoteBuffer{record->address, record->rkey, record->length};
}

std::vector<std::uint8_t> to_private_data(Srqn srq) { return data::write_srq(srq); }

Result<Srqn> srq_in(Bytes private_data) {
  if (const auto srq = data::read_srq(private_data)) return *srq;
  return Error{ErrorCode::kProtocol, "the private data does not start with an SRQ number",
               "Have the target put it in the first four bytes, big-endian, or look it up by SIDR"};
}

}  // namespace fpgacm
