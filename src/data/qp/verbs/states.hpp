// The walk of an adapter's queue pair through its states, whoever made it.
#pragma once

#include <memory>
#include <utility>

#include "data/qp/endpoint.hpp"
#include "data/qp/verbs/device.hpp"

namespace fpgacm::data {

class VerbsEndpoint : public Endpoint {
 public:
  VerbsEndpoint(std::shared_ptr<VerbsDevice> device, QpType type)
      : device_(std::move(device)), type_(type) {}

  [[nodiscard]] QpType type() const final { return type_; }
  Result<> activate(const QpAttributes& attributes) final;
  [[nodiscard]] bool migrates() const final;
  Result<> load_alternate(const QpAttributes& attributes) final;
  void stop() final;
  [[nodiscard]] bool is_port_down() const final { return device_->port_is_down; }

 protected:
  [[nodiscard]] VerbsDevice& device() const { return *device_; }
  [[nodiscard]] const std::shared_ptr<VerbsDevice>& shared_device() const { return device_; }
  [[nodiscard]] bool used() const { return used_; }
  [[nodiscard]] bool stopped() const { return stopped_; }

  [[nodiscard]] Result<> modify(Transition step) const;
  /// From any state. It can then be activated again.
  Result<> take_to_reset();

 private:
  std::shared_ptr<VerbsDevice> device_;
  QpType type_;
  bool used_ = false;
  bool stopped_ = false;
};

}  // namespace fpgacm::data
