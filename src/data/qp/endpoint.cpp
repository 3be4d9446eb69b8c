#include "data/qp/endpoint.hpp"

namespace fpgacm::data {

Result<> Endpoint::post_receives(MutableBytes buffers, std::size_t size) {
  for (; !buffers.empty(); buffers = buffers.subspan(size)) {
    if (auto posted = post_receive(0, buffers.first(size)); !posted) return posted;
  }
  return {};
}

std::size_t Endpoint::poll_batch(std::span<Completion> batch) {
  for (std::size_t count = 0; count < batch.size(); ++count) {
    const std::optional<Completion> completion = poll();
    if (!completion) return count;
    batch[count] = *completion;
  }
  return batch.size();
}

}  // namespace fpgacm::data
