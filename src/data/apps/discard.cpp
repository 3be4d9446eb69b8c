#include "data/apps/test_apps.hpp"

namespace fpgacm::data {
namespace {

constexpr std::size_t kLongestDiscard = 1U << 20U;
constexpr unsigned kReceivesPerQueue = 4;

// It forgets what it takes, so all of its receives can share one buffer.
class Discard final : public AppInstance {
 public:
  Discard(Endpoint& endpoint, MutableBytes buffer) : endpoint_(endpoint), buffer_(buffer) {}

  Result<> receive(Srqn srq) {
    return srq == Srqn{} ? endpoint_.post_receive(0, buffer_)
                         : endpoint_.post_receive_to(srq, 0, buffer_);
  }

  Result<> on_completion(const Completion& completion) override { return receive(completion.srq); }

 private:
  Endpoint& endpoint_;
  MutableBytes buffer_;
};

}  // namespace

Result<OpenedApp> open_discard(Endpoint& endpoint, Bytes /*request_data*/) {
  const auto memory = endpoint.allocate(kLongestDiscard, Access::kLocal);
  if (!memory) return memory.error();
  auto discard = std::make_unique<Discard>(endpoint, memory->bytes);
  std::vector<Srqn> queues = endpoint.srqs();
  if (queues.empty()) queues.emplace_back();
  for (const Srqn queue : queues) {
    for (unsigned i = 0; i < kReceivesPerQueue; ++i) {
      if (const auto posted = discard->receive(queue); !posted) return posted.error();
    }
  }
  return OpenedApp{std::move(discard)};
}

}  // namespace fpgacm::data
