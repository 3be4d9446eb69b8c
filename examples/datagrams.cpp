// Datagrams with no connection: to a board that echoes them, and between two hosts.
#include <array>

#include <fpgacm/embedded.hpp>

#include "must.hpp"

using namespace fpgacm;

int main() {
  const Guid board{0x0002c90300a1b2c3};
  const std::array<std::uint8_t, 4> ping{'p', 'i', 'n', 'g'};
  EmbeddedFabric fabric;
  must(fabric.add_device(board));

  Host client = must(fabric.add_host(Guid{1}));
  must(client.send_to(board, kDefaultService, ping));
  const ReceivedDatagram echo = must(client.receive_from(kDefaultTimeout));
  std::cout << echo.bytes.size() << " bytes from QP " << to_string(echo.sender.qpn) << '\n';

  Host server = must(fabric.add_host(Guid{2}));
  must(server.serve_datagrams(kDefaultService));
  must(client.send_to(Guid{2}, kDefaultService, ping));
  const ReceivedDatagram request = must(server.receive_from(kDefaultTimeout));
  must(server.send_to(request.sender, request.bytes));
  std::cout << must(client.receive_from(kDefaultTimeout)).bytes.size() << " bytes came back\n";
}
