// XRC through verbs: an initiator's queue pair, and a target's with its domain and SRQs.
#pragma once

#include <cstdint>
#include <vector>

#include "data/qp/verbs/device.hpp"

namespace fpgacm::data {

using OwnedQp = Owned<ibv_qp, ibv_destroy_qp>;

/// Says so if the adapter has no XRC.
Result<> check_xrc(const VerbsDevice& device);

Result<OwnedQp> make_xrc_initiator(const VerbsDevice& device, ibv_cq* cq, std::uint32_t depth);

/// A domain of its own for each target, so that a peer reaches no other connection's SRQs.
/// It must outlive its target, and not its completion queue.
class XrcDomain {
 public:
  static Result<XrcDomain> open(const VerbsDevice& device, ibv_cq* cq, std::uint32_t srqs,
                                std::uint32_t depth);

  [[nodiscard]] Result<OwnedQp> make_target() const;
  [[nodiscard]] const std::vector<Srqn>& numbers() const { return numbers_; }
  [[nodiscard]] ibv_srq* srq(std::size_t index) const { return srqs_[index].get(); }

 private:
  // ibv_close_xrcd is static, so it cannot be part of a type that files share.
  static void close(ibv_xrcd* domain);

  Owned<ibv_xrcd, close> domain_;
  std::vector<Owned<ibv_srq, ibv_destroy_srq>> srqs_;
  std::vector<Srqn> numbers_;
};

}  // namespace fpgacm::data
