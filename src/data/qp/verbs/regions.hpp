// The memory that a queue pair has registered with its adapter.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "data/qp/verbs/device.hpp"
#include "os/mapping.hpp"

namespace fpgacm::data {

class Regions {
 public:
  explicit Regions(std::shared_ptr<VerbsDevice> device) : device_(std::move(device)) {}

  // As those of an Endpoint.
  Result<Memory> allocate(std::size_t size, Access access);
  Result<Memory> expose(MutableBytes bytes, Access access, const Exposure& as);

  /// For a work request. The bytes must be empty, or lie in one region.
  [[nodiscard]] Result<ibv_sge> entry_for(Bytes bytes) const;

 private:
  struct Region {
    os::Mapping pages;  ///< Empty for the user's own.
    MutableBytes bytes;
    std::shared_ptr<ibv_mr> registration;
  };

  std::shared_ptr<VerbsDevice> device_;
  std::vector<Region> regions_;
};

}  // namespace fpgacm::data
