// Connects two queue pairs with no CM and no exchange, as for a core that is set up by registers.
#include <iostream>

#include <fpgacm/embedded.hpp>

#include "must.hpp"

int main() {
  using namespace fpgacm;
  const HostOptions manual{.exchange = {Exchange::kManual}};
  const Guid pc_guid{1};
  const Guid board_guid{2};
  const Psn to_board{100};
  const Psn to_pc{200};

  EmbeddedFabric fabric;
  Host pc = must(fabric.add_host(pc_guid, manual));  // On a real port: Host::open(manual)
  Host board = must(fabric.add_host(board_guid, manual));
  QueuePair pc_qp = must(pc.create_qp());
  QueuePair board_qp = must(board.create_qp());

  // Each side names the PSN that it receives first, and then the one that it sends first.
  const Connection pc_link = must(pc.connect(
      board_guid, {},
      {.qp = {.queue_pair = pc_qp, .psn = to_pc}, .manual = ManualPeer{board_qp.qpn(), to_board}}));
  const Connection board_link = must(board.connect(
      pc_guid, {},
      {.qp = {.queue_pair = board_qp, .psn = to_board}, .manual = ManualPeer{pc_qp.qpn(), to_pc}}));

  must(pc_qp.post_receive(0));
  must(board_qp.post({.op = Work::Op::kSend, .immediate = 42}));
  std::cout << "the board sent " << must(pc_qp.wait()).immediate.value_or(0) << '\n';
}
