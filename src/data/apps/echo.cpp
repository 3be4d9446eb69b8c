#include "data/apps/test_apps.hpp"

namespace fpgacm::data {
namespace {

constexpr std::size_t kEchoBuffers = 8;
constexpr std::size_t kLongestEcho = std::size_t{64} << 10U;
constexpr std::uint64_t kGreeting = kEchoBuffers;  // The IDs below it are buffers.
constexpr unsigned kMostGreetings = 100'000;

class Echo final : public AppInstance {
 public:
  Echo(Endpoint& endpoint, MutableBytes memory, bool may_greet)
      : endpoint_(endpoint), memory_(memory), may_greet_(may_greet) {}

  Result<> receive_into(std::uint64_t index) {
    return endpoint_.post_receive(index, buffer(index));
  }

  Result<> on_completion(const Completion& completion) override {
    if (completion.id == kGreeting) return heard_ ? Result<>{} : greet();
    if (completion.kind == Completion::Kind::kReceived) heard_ = true;
    if (completion.kind != Completion::Kind::kReceived || greetings_ > 0) {
      return receive_into(completion.id);
    }
    return endpoint_.post({.op = Work::Op::kSend,
                           .id = completion.id,
                           .local = buffer(completion.id).first(completion.length),
                           .immediate = completion.immediate});
  }

  Result<> on_pause() override {
    finished_ = greetings_ > 0 && heard_;
    return heard_ || greetings_ > 0 || !may_greet_ ? Result<>{} : greet();
  }

  [[nodiscard]] bool finished() const override { return finished_; }

 private:
  [[nodiscard]] MutableBytes buffer(std::uint64_t index) const {
    return memory_.subspan(index * kLongestEcho, kLongestEcho);
  }

  // One byte, one at a time: we know neither the size of the peer's receives nor their number.
  Result<> greet() {
    if (greetings_ == kMostGreetings) return {};
    ++greetings_;
    return endpoint_.post({.op = Work::Op::kSend, .id = kGreeting, .local = memory_.last(1)});
  }

  Endpoint& endpoint_;
  MutableBytes memory_;
  bool may_greet_;
  unsigned greetings_ = 0;
  bool heard_ = false;
  bool finished_ = false;
};

}  // namespace

Result<OpenedApp> open_echo(Endpoint& endpoint, Bytes request_data) {
  const auto memory = endpoint.allocate(kEchoBuffers * kLongestEcho + 1, Access::kLocal);
  if (!memory) return memory.error();
  // A request always has some, if only padding. With none, the peer may not even be there yet.
  auto echo = std::make_unique<Echo>(endpoint, memory->bytes, !request_data.empty());
  for (std::size_t i = 0; i < kEchoBuffers; ++i) {
    if (const auto posted = echo->receive_into(i); !posted) return posted.error();
  }
  return OpenedApp{std::move(echo)};
}

}  // namespace fpgacm::data
