// The host's work for a chunk on verbs, on an adapter that costs nothing. One thread does the
// worker's part and then the reader's, for a batch at a time.
#include <infiniband/verbs.h>

#include <array>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "bench/rate.hpp"
#include "bench/stand_in.hpp"
#include "data/qp/verbs/adapter.hpp"
#include "data/stream/budget.hpp"
#include "data/stream/receiver.hpp"
#include "data/stream/record.hpp"
#include "data/worker/data_path.hpp"
#include "fpga_ref/data/stream_sender.hpp"
#include "host/stream/reader.hpp"
#include "os/sleep.hpp"

namespace fpgacm::bench {
namespace {

/// What 100 Gb/s brings in 42 us, which is about the time that a sleeping worker takes to wake.
constexpr std::uint32_t kChunksABatch = 32;
constexpr std::size_t kBatches = 200'000;

/// All that stands behind a `Stream` with default options, once it has connected.
class Ours {
 public:
  Ours() {
    const std::lock_guard held{path_};
    data::Adapter& adapter = path_.adapter();
    const auto depths = data::stream_depths(memory_.size(), adapter.limits());
    endpoint_ = must(adapter.create(QpType::kRc, Role::kActive, depths));
    const auto ring = must(endpoint_->expose(memory_, Access::kRemoteWrite, {}));
    const auto shape = must(data::RingShape::of(memory_.size(), 0, false));
    receiver_ = must(data::StreamReceiver::open(*endpoint_, ring, shape, depths.receive));
    must(endpoint_->activate({}));
    constexpr ref::StreamTraits kTraits{.longest_chunk = stand_in::kChunkSize, .sends_crc = false};
    const ref::StreamSender board{receiver_->offer(false), QpType::kRc, kTraits};
    reader_.begin(must(receiver_->begin(data::write_record(board.announcement(kTraits)),
                                        {kDefaultTimeout}, os::steady_now())));
    path_.attach({receiver_.get(), &doorbell_, nullptr});
  }

  // The receiver checks the chunks' numbers, and that its own credits have made room for them.
  std::size_t take_batch() {
    path_.step(os::steady_now(), /*is_readable=*/true);
    if (const auto& outcome = receiver_->outcome()) must(*outcome);
    std::size_t bytes = 0;
    while (const auto next = reader_.next()) {
      if (!*next) throw std::runtime_error(to_string(next->error()));
      const host::Delivery& chunk = **next;
      require(chunk.loan && reader_.give_back(*chunk.loan, chunk.bytes.size()),
              "a chunk is intact");
      bytes += chunk.bytes.size();
    }
    return bytes;
  }

 private:
  std::vector<std::uint8_t> memory_ = std::vector<std::uint8_t>(kDefaultRingSize);
  data::DataPath path_{nullptr, must(data::open_verbs_adapter({.ca = stand_in::kName})),
                       std::make_shared<os::Waker>()};
  std::shared_ptr<data::Endpoint> endpoint_;
  std::unique_ptr<data::StreamReceiver> receiver_;
  os::EventCount events_;
  os::Doorbell doorbell_{events_};
  host::StreamReader reader_{{}, {.ring_size = kDefaultRingSize}};
};

/// One call polls a batch, and one more posts its receives again.
class Bare {
 public:
  Bare() {
    ibv_context* context = ibv_open_device(*ibv_get_device_list(nullptr));
    cq_ = ibv_create_cq(context, kChunksABatch, nullptr, nullptr, 0);
    ibv_qp_init_attr wanted{.send_cq = cq_, .recv_cq = cq_, .qp_type = IBV_QPT_RC};
    qp_ = ibv_create_qp(ibv_alloc_pd(context), &wanted);
    for (std::size_t i = 1; i < kChunksABatch; ++i) receives_[i - 1].next = &receives_[i];
    post(kChunksABatch);
  }

  std::size_t take_batch() {
    const auto count =
        static_cast<std::size_t>(ibv_poll_cq(cq_, kChunksABatch, completions_.data()));
    std::size_t bytes = 0;
    for (const ibv_wc& done : std::span{completions_}.first(count)) {
      if (done.status == IBV_WC_SUCCESS) bytes += done.byte_len;
    }
    if (count > 0) post(count);
    return bytes;
  }

 private:
  void post(std::size_t count) {
    ibv_recv_wr* refused = nullptr;
    require(ibv_post_recv(qp_, &receives_[kChunksABatch - count], &refused) == 0,
            "receives are posted");
  }

  ibv_cq* cq_ = nullptr;
  ibv_qp* qp_ = nullptr;
  std::array<ibv_recv_wr, kChunksABatch> receives_{};
  std::array<ibv_wc, kChunksABatch> completions_{};
};

template <class Receiver>
void chunks(benchmark::State& state) {
  while (state.KeepRunning()) {
    Receiver receiver;
    const double start = cpu_seconds();
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < kBatches; ++i) {
      stand_in::arrive(kChunksABatch);
      bytes += receiver.take_batch();
    }
    const double seconds = cpu_seconds() - start;
    require(bytes == kBatches * kChunksABatch * stand_in::kChunkSize, "each chunk is taken");
    state.SetIterationTime(seconds);
    state.counters["ns"] = seconds * 1e9 / (kBatches * kChunksABatch);
  }
}

[[maybe_unused]] const bool kVerbsRows = [] {
  add_benchmark("verbs/ours", chunks<Ours>)->Apply(timed_by_itself)->Repetitions(kRuns);
  add_benchmark("verbs/bare", chunks<Bare>)->Apply(timed_by_itself)->Repetitions(kRuns);
  return true;
}();

}  // namespace
}  // namespace fpgacm::bench
