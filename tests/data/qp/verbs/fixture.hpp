// A host with a stand-in for an adapter, and a board or a second host that has our data engine.
#pragma once

#include <fpgacm/inlet.hpp>

#include <optional>
#include <string>
#include <vector>

#include "fake_verbs/adapter.hpp"
#include "host/stream/fixture.hpp"

namespace fpgacm {

class OnAdapter : public testing::Test {
 protected:
  explicit OnAdapter(const fake::Driver& kind = fake::kMlx5) : driver(kind) {
    must(embedded.add_device(kBoard, {.pattern = true}));
  }
  void TearDown() override { wire.set_hook({}); }

  Connection connect(const ConnectOptions& options) {
    return must(pc.connect(kBoard, kDefaultService, options));
  }
  /// Changes each packet of the board's that is neither a MAD nor an answer.
  void change_boards_data(const std::function<void(fabric::Transit&)>& change) {
    wire.set_hook([change, host = pc.port().lid](fabric::Transit& frame) {
      if (frame.packet.path.remote_lid == host && !mad::is_management(frame.packet) &&
          !mad::is_response(mad::operation_of(frame.packet.bth.opcode))) {
        change(frame);
      }
    });
  }

  const fake::Driver driver;
  EmbeddedFabric embedded;
  fabric::Fabric& wire = host::Access::fabric(embedded);
  std::vector<std::string> log;
  Host pc = must(fake::add_host(
      embedded, driver, kPc, {.log = [this](std::string_view line) { log.emplace_back(line); }}));
  fake::Adapter& adapter = fake::Adapter::of(pc);
};

class EachDriver : public OnAdapter, public testing::WithParamInterface<fake::Driver> {
 protected:
  EachDriver() : OnAdapter(GetParam()) {}
};

}  // namespace fpgacm
