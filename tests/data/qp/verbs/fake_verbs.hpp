// Stands in for an adapter, where Soft-RoCE lacks what is tested. libibverbs' inline functions call
// a provider of ours, and this program replaces the exported ones.
#pragma once

#include <gmock/gmock.h>

#include <deque>
#include <string>
#include <vector>

#include "data/qp/verbs/endpoint.hpp"
#include "support/printers.hpp"

namespace fpgacm::data {

struct Provider {
  verbs_context context{};
  ibv_cq cq{};
  ibv_xrcd domain{};
  ibv_qp qp{};
  std::deque<ibv_srq> srqs;
  std::size_t most_srqs = 2;
  __be16 pkey = 0xffff;

  ibv_qp_init_attr_ex qp_wanted{};
  std::vector<ibv_srq_init_attr_ex> srqs_wanted;
  std::vector<std::pair<ibv_srq*, std::uint64_t>> receives;
  ibv_send_wr sent{};
  std::vector<ibv_wc> completions;
  std::vector<std::string> destroyed;
  std::vector<ibv_qp_state> states;  ///< That the queue pair was taken to.
  std::deque<ibv_async_event> events;
};

class FakeVerbs : public testing::Test {
 protected:
  FakeVerbs();

  Provider& fake;
  std::shared_ptr<VerbsDevice> device = std::make_shared<VerbsDevice>();
};

}  // namespace fpgacm::data
