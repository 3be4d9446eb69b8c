// A worker's queue pair as the control side sees it: a connection can start, stop and ask about it.
// Its queues and its memory are the worker's.
#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include "data/worker/data_path.hpp"
#include "text/format.hpp"

namespace fpgacm::data {

class SharedEndpoint final : public Endpoint {
 public:
  SharedEndpoint(std::shared_ptr<DataPath> path, std::shared_ptr<Endpoint> inner)
      : path_(std::move(path)), inner_(std::move(inner)) {}
  SharedEndpoint(const SharedEndpoint&) = delete;
  SharedEndpoint& operator=(const SharedEndpoint&) = delete;
  ~SharedEndpoint() override {
    const Held held{*path_};
    inner_.reset();
  }

  // These never change.
  [[nodiscard]] Qpn qpn() const override { return inner_->qpn(); }
  [[nodiscard]] QpType type() const override { return inner_->type(); }
  [[nodiscard]] ibv_qp* verbs() const override { return inner_->verbs(); }
  [[nodiscard]] bool migrates() const override { return inner_->migrates(); }

  Result<> activate(const QpAttributes& attributes) override {
    const Held held{*path_};
    return inner_->activate(attributes);
  }
  Result<> load_alternate(const QpAttributes& attributes) override {
    const Held held{*path_};
    return inner_->load_alternate(attributes);
  }
  void catch_up() override {
    const Held held{*path_};
    path_->catch_up();
    inner_->catch_up();
  }
  void stop() override {
    const Held held{*path_};
    inner_->stop();
  }
  [[nodiscard]] std::optional<Error> fault() const override {
    const Held held{*path_};
    return inner_->fault();
  }
  [[nodiscard]] Counts counts() const override {
    const Held held{*path_};
    return inner_->counts();
  }
  [[nodiscard]] std::optional<judge::Finding> why_stalled(std::size_t longest) const override {
    const Held held{*path_};
    return inner_->why_stalled(longest);
  }

  Result<> reset() override { return refusal(); }
  Result<Memory> allocate(std::size_t /*size*/, Access /*access*/) override { return refusal(); }
  Result<Memory> expose(MutableBytes /*bytes*/, Access /*access*/,
                        const Exposure& /*as*/) override {
    return refusal();
  }
  Result<> post_receive(std::uint64_t /*id*/, MutableBytes /*buffer*/) override {
    return refusal();
  }
  Result<> post(const Work& /*work*/) override { return refusal(); }
  std::optional<Completion> poll() override { return std::nullopt; }

 private:
  using Held = std::lock_guard<DataPath>;

  static Error refusal() { return text::invalid_argument("a data worker has this queue pair"); }

  std::shared_ptr<DataPath> path_;
  std::shared_ptr<Endpoint> inner_;
};

}  // namespace fpgacm::data
