#include "data/apps/pingpong.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace fpgacm::data {
namespace {

constexpr unsigned kPingpongReceives = 4;
constexpr auto kLongestTimeout = std::chrono::duration_cast<std::chrono::milliseconds>(kNever);

class Pingpong final : public AppInstance {
 public:
  Pingpong(Endpoint& endpoint, MutableBytes memory, Role role, const PingpongOptions& options)
      : endpoint_(endpoint),
        out_(memory.first(options.size)),
        in_(memory.last(options.size)),
        lead_(role == Role::kActive ? 1 : 0),
        iterations_(options.iterations),
        timeout_(options.timeout) {}

  Result<> receive() { return endpoint_.post_receive(0, in_); }

  Result<> start() override { return take_turn(); }

  Result<> on_completion(const Completion& completion) override {
    if (completion.kind == Completion::Kind::kWork) {
      ++sent_;
    } else {
      ++received_;
      if (auto posted = receive(); !posted) return posted;
    }
    return take_turn();
  }

  Result<> on_turn(Time now) override {
    if (!timeout_) return {};
    if (std::exchange(seen_, sent_ + received_) != sent_ + received_ || give_up_at_ == kNever) {
      give_up_at_ = after(now, std::clamp(*timeout_, {}, kLongestTimeout));
    }
    if (now < give_up_at_) return {};
    return Error{ErrorCode::kTimedOut, "the peer has stopped answering",
                 "Check that both sides have the same size, number of iterations and MTU"};
  }

  [[nodiscard]] Time next_turn() const override { return give_up_at_; }

  [[nodiscard]] bool finished() const override {
    return sent_ >= iterations_ && received_ >= iterations_;
  }

 private:
  Result<> take_turn() {
    if (posted_ > sent_ || posted_ == iterations_ || posted_ >= received_ + lead_) return {};
    ++posted_;
    return endpoint_.post({.op = Work::Op::kSend, .local = out_});
  }

  Endpoint& endpoint_;
  MutableBytes out_;  // Zeros, which pass the stock server's --chk.
  MutableBytes in_;
  std::uint64_t lead_;
  std::uint64_t iterations_;
  std::optional<std::chrono::milliseconds> timeout_;
  Time give_up_at_ = kNever;
  std::uint64_t seen_ = 0;  ///< Completions, at the last turn.
  std::uint64_t posted_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t received_ = 0;
};

}  // namespace

AppFactory pingpong(Role role, const PingpongOptions& options) {
  return [=](Endpoint& endpoint, Bytes /*request_data*/) -> Result<OpenedApp> {
    const auto memory = endpoint.allocate(std::size_t{2} * options.size, Access::kLocal);
    if (!memory) return memory.error();
    auto app = std::make_unique<Pingpong>(endpoint, memory->bytes, role, options);
    for (unsigned i = 0; i < kPingpongReceives; ++i) {
      if (const auto posted = app->receive(); !posted) return posted.error();
    }
    return OpenedApp{std::move(app)};
  };
}

}  // namespace fpgacm::data
