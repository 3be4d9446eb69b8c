// Connects by GUID to a reference FPGA on the embedded fabric, and prints what to program.
#include <iostream>

#include <fpgacm/embedded.hpp>

int fail(const fpgacm::Error& error) {
  std::cerr << to_string(error) << '\n';
  return 1;
}

int main() {
  const fpgacm::Guid board{0x0002c90300a1b2c3};
  fpgacm::EmbeddedFabric fabric;
  if (auto added = fabric.add_device(board); !added) return fail(added.error());
  auto host = fabric.add_host(fpgacm::Guid{1});  // On a real port: fpgacm::Host::open()
  if (!host) return fail(host.error());

  auto link = host->connect(board, fpgacm::kDefaultService, {.qp = {.handshake_only = true}});
  if (!link) return fail(link.error());
  const fpgacm::QpAttributes& qp = link->info().qp;
  std::cout << "send to QP " << to_string(qp.dest_qp_num) << " at LID "
            << to_string(qp.path.remote_lid) << ", from PSN " << to_string(qp.sq_psn) << '\n';
}
