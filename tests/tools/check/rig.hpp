// The checker and a device that a test has written, on the embedded fabric.
#pragma once

#include <gmock/gmock.h>

#include "host/api/open.hpp"
#include "port/fabric/fabric.hpp"
#include "support/must.hpp"
#include "tools/check/runner.hpp"

namespace fpgacm::test {

class CheckRig : public fabric::Party {
 public:
  CheckRig() { wire->attach(*this, kDevice); }
  CheckRig(const CheckRig&) = delete;
  CheckRig& operator=(const CheckRig&) = delete;
  ~CheckRig() override { wire->detach(*this); }

  Result<> run(std::span<const check::Scenario> scenarios) {
    const check::Target target{.path = must(host::resolve_on(*pc, kDevice, {}, kNever)),
                               .service = service_id,
                               .patience = std::chrono::seconds{2},
                               .profile = profile,
                               .key = key,
                               .scratch = scratch};
    return check::run(*pc, target, scenarios,
                      {seed, [&](const check::Report& report) { reports.push_back(report); }});
  }
  Result<> run_only(const std::vector<std::string>& names) {
    return run(must(check::choose_scenarios(names, {}, profile)));
  }

  static constexpr Guid kDevice{0x0002'c903'00a1'b2c3};
  std::shared_ptr<fabric::Fabric> wire = fabric::Fabric::create();
  std::unique_ptr<port::Transport> pc = must(wire->add_port({.port_guid = Guid{0x2'c903'0010}}));
  std::unique_ptr<port::Transport> board = must(wire->add_port({.port_guid = kDevice}));
  std::vector<check::Report> reports;
  check::Profile profile = check::Profile::kFull;
  ServiceId service_id = kDefaultService;
  std::optional<std::uint64_t> key;
  std::optional<std::uint64_t> scratch;
  std::uint64_t seed = 1;
};

}  // namespace fpgacm::test
