#include "rig/native.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <thread>

#include "support/contents.hpp"

namespace fpgacm::test {
namespace {

template <class Condition>
bool comes_true(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
  }
  return true;
}

// OpenSM gives a port the LID that this file has for it: a GUID, and its first and last LID.
void move_lids_up(const std::string& guid2lid) {
  std::map<std::string, int> lids;
  int highest = 0;
  std::istringstream known{contents_of(guid2lid)};
  std::string guid;
  for (int first = 0, last = 0; known >> guid >> std::hex >> first >> last;) {
    lids[guid] = first;
    highest = std::max(highest, last);
  }
  std::ofstream file{guid2lid};
  for (const auto& entry : lids)
    file << fmt::format("{0} {1:#06x} {1:#06x}\n\n", entry.first, ++highest);
}

}  // namespace

NativeRig::NativeRig(int guests) : rig_(guests, &switch_) {
  start_opensm();
  for (int number = 1; number <= guests; ++number) await_port(guest(number).guid());
}

int NativeRig::await_port(const std::string& guid) {
  static const std::regex active{R"(\nLid:\.+(\d+)\n[^]*\nLinkState:\.+Active)"};
  Outcome query;
  std::smatch found;
  const bool is_up = comes_true([&] {
    query = guest(1).run({"smpquery", "-G", "portinfo", guid});
    return std::regex_search(query.out, found, active);
  });
  if (!is_up) throw std::runtime_error(guid + " did not become Active:\n" + query.out + query.err);
  return std::stoi(found[1]);
}

void NativeRig::start_opensm() {
  if (!opensm_) run_opensm_until({"SUBNET UP"});
}

void NativeRig::sweep_once() {
  stop_opensm();
  run_opensm_until({"SUBNET UP", "Errors during initialization"});
  stop_opensm();
}

void NativeRig::run_opensm_until(const std::vector<std::string>& ends) {
  const std::string log = shared().file("opensm.log");
  std::filesystem::remove(log);
  // No configuration file, so that this machine's does not count. -d 2 flushes the log, -t gives
  // an emulated port time to answer, and -s sweeps soon even if the switch's trap is lost.
  opensm_.emplace(guest(1).command({"env", "OSM_CACHE_DIR=" + shared().path().string(),
                                    "OSM_TMP_DIR=/run", "opensm", "-F", "/dev/null", "-f", log,
                                    "-d", "2", "-t", "1000", "-s", "2"}));
  const auto is_logged = [&](const std::string& end) {
    return contents_of(log).find(end) != std::string::npos;
  };
  if (!comes_true([&] { return std::ranges::any_of(ends, is_logged); })) {
    throw std::runtime_error("OpenSM did not bring the subnet up:\n" + contents_of(log) +
                             opensm_->stop(kKillInGuest).err);
  }
}

void NativeRig::stop_opensm() {
  if (opensm_) opensm_->stop(kKillInGuest);
  opensm_.reset();
}

void NativeRig::restart_opensm_with_new_lids() {
  stop_opensm();
  move_lids_up(shared().file("guid2lid"));
  start_opensm();
}

}  // namespace fpgacm::test
