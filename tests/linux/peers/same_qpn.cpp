// same_qpn PEER: connects twice with one QPN through the kernel's CM, as a host that has rebooted
// might, and prints the log and what becomes of both connections.
#include <cstdio>

#include <fpgacm/host.hpp>

int main(int argc, char** argv) {
  using namespace fpgacm;
  if (argc != 2) return 2;
  const auto log = [](std::string_view line) { std::puts(std::string{line}.c_str()); };
  const auto peer = parse_peer(argv[1]);
  auto host = Host::open({.backend = Backend::kKernel, .log = log});
  if (!peer || !host) return 2;
  const ConnectOptions options{.qp = {.handshake_only = true, .qpn = Qpn{0x77}},
                               .timeout = Milliseconds{20'000}};
  const auto first = host->connect(*peer, kDefaultIpService, options);
  const auto second = host->connect(*peer, kDefaultIpService, options);
  if (!first || !second) {
    log(to_string(first ? second.error() : first.error()));
    return 1;
  }
  if (first->state() == Connection::State::kClosed) log("the first is closed");
}
