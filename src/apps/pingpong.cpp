#include "apps/pingpong.hpp"

namespace fpgacm::data {
namespace {

constexpr unsigned kPingpongReceives = 4;

class Pingpong final : public App {
 public:
  Pingpong(Endpoint& endpoint, MutableBytes memory, Role role, const PingpongOptions& options)
      : endpoint_(endpoint),
        out_(memory.first(options.size)),
        in_(memory.last(options.size)),
        lead_(role == Role::kActive ? 1 : 0),
        iterations_(options.iterations) {}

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
