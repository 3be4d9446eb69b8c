#include "subnet.hpp"

#include <fstream>
#include <stdexcept>
#include <thread>
#include <utility>

namespace fpgacm::test {
namespace {

// ibsim gives a port the GUID of its node plus its number.
constexpr const char* kTopology = R"(switchguid=0x0002c90200000100
Switch 8 "switch"
[1] "sm"[1]
[2] "host"[1]
[3] "fpga"[1]
[4] "silent"[1]

caguid=0x0002c90300000010
Hca 1 "sm"
[1] "switch"[1]

caguid=0x0002c90300000020
Hca 1 "host"
[1] "switch"[2]

caguid=0x0002c90300a1b2c0
Hca 1 "fpga"
[1] "switch"[3]

caguid=0x0002c90300000040
Hca 1 "silent"
[1] "switch"[4]

caguid=0x0002c90300000050
Hca 1 "unplugged"
)";

}  // namespace

std::string Subnet::missing_program() {
  for (const char* name : {"ibsim", "ibsim-run", "opensm", "saquery", "stdbuf"}) {
    if (find_program(name).empty()) return name;
  }
  return {};
}

Subnet::Subnet() {
  std::ofstream{file("topology")} << kTopology;
  ibsim_.emplace(launch({"stdbuf", "-oL", "ibsim", "-s", "-n", "topology"}));
  if (!ibsim_->wait_for_line("simulator ready")) {
    throw std::runtime_error("ibsim did not start: " + ibsim_->stop().err);
  }
}

void Subnet::start_opensm() {
  // With no configuration file, so that this machine's does not count.
  opensm_.emplace(on("sm", {"opensm", "-F", "/dev/null", "-f", file("opensm.log")}));
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (std::chrono::steady_clock::now() < deadline) {
    const Outcome query = run(on("host", {"saquery", "-t", "200", "NR", "1"}));
    if (query.out.find("NodeRecord") != std::string::npos) return;
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
  }
  throw std::runtime_error("OpenSM did not bring the subnet up: " + opensm_->stop().err);
}

void Subnet::stop_opensm() { opensm_.reset(); }

Launch Subnet::launch(Arguments arguments) const {
  const std::string folder = folder_.path();
  return {
      std::move(arguments),
      {"IBSIM_SOCKNAME=" + folder_.path().filename().string(), "OSM_TMP_DIR=" + folder,
       "OSM_CACHE_DIR=" + folder,
       // ibsim's library is preloaded ahead of the sanitizer's, and copies past its own buffers.
       "ASAN_OPTIONS=verify_asan_link_order=0:replace_intrin=0"},
      folder};
}

Launch Subnet::on(const std::string& node, Arguments arguments) const {
  arguments.front() = find_program(arguments.front());
  arguments.insert(arguments.begin(), "ibsim-run");
  Launch launched = launch(std::move(arguments));
  launched.environment.push_back("SIM_HOST=" + node);
  return launched;
}

}  // namespace fpgacm::test
