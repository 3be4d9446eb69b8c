// The rig by hand, and both ends of a command in a guest.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <exception>
#include <stdexcept>

#include "rig/native.hpp"
#include "rig/remote.hpp"
#include "rig/rig.hpp"

namespace fpgacm::test {
namespace {

constexpr const char* kUsage = R"(usage:
  rig run GUESTS COMMAND...     boot 1 or 2 guests with Soft-RoCE, and run COMMAND here, beside them
  rig native GUESTS COMMAND...  the same on InfiniBand, with OpenSM; $SWITCH is the switch's socket
from such a COMMAND:
  rig in GUEST COMMAND...       run a program in guest 1 or 2
  rig switch ORDER...           lose PERCENT, lose-reqs N, record [FILE], or dropped
)";

void throw_if_any(const std::string& obstacle) {
  if (!obstacle.empty()) throw std::runtime_error(obstacle);
}

int run_beside(const Rig& rig, char** command) {
  const std::string folder = std::filesystem::path{FPGACM_RIG_PROGRAM}.parent_path();
  const char* path = std::getenv("PATH");
  setenv("PATH", fmt::format("{}:{}", folder, path != nullptr ? path : "/usr/bin").c_str(), 1);
  setenv("SHARED", rig.shared().path().c_str(), 1);
  setenv("FPGACM_RIG", rig.uses_kvm() ? "kvm" : "tcg", 1);
  pid_t child = 0;
  if (posix_spawnp(&child, command[0], nullptr, nullptr, command, environ) != 0) {
    throw std::runtime_error(fmt::format("cannot run {}", command[0]));
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int run_on_roce(int guests, char** command) {
  throw_if_any(Rig::prepare());
  return run_beside(Rig{guests}, command);
}

int run_on_infiniband(int guests, char** command) {
  throw_if_any(Rig::prepare_native());
  NativeRig subnet{guests};
  setenv("SWITCH", subnet.network_switch().socket().c_str(), 1);
  for (int number = 1; number <= guests; ++number) {
    setenv(fmt::format("GUID{}", number).c_str(), subnet.guest(number).guid().c_str(), 1);
  }
  return run_beside(subnet.rig(), command);
}

int dispatch(int argc, char** argv) {
  const Arguments words(argv + 1, argv + argc);
  // Only as a guest's first process, and only on the rig's network: never on a real one.
  if (words == Arguments{"agent"} && getpid() == 1) serve_commands();
  if (words.size() >= 3 && (words[1] == "1" || words[1] == "2")) {
    if (words[0] == "run") return run_on_roce(std::stoi(words[1]), argv + 3);
    if (words[0] == "native") return run_on_infiniband(std::stoi(words[1]), argv + 3);
    if (words[0] == "in" && std::getenv("FPGACM_RIG") != nullptr) {
      return run_remotely("192.0.2." + words[1], {words.begin() + 2, words.end()});
    }
  }
  if (const char* socket = std::getenv("SWITCH");
      socket != nullptr && words.size() >= 2 && words[0] == "switch") {
    const std::string order = fmt::format("{}", fmt::join(words.begin() + 1, words.end(), " "));
    fmt::print("{} frames dropped\n", order_switch(socket, order));
    return 0;
  }
  fmt::print(stderr, "{}", kUsage);
  return 2;
}

}  // namespace
}  // namespace fpgacm::test

int main(int argc, char** argv) {
  try {
    return fpgacm::test::dispatch(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "rig: %s\n", error.what());
    return 2;
  }
}
