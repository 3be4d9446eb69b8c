#include "host/bench.hpp"

namespace fpgacm {
namespace {

class Names : public Bench {
 protected:
  std::optional<Host> server = must(embedded.add_host(kOtherPc));
};

TEST_F(Names, OutliveTheirLeaseOnlyWhileTheirHostDoes) {
  must(server->register_name("adc", ServiceId{7}, 3s));
  wire.run_for(1min);
  const NamedService found = must(pc.find_service("adc"));
  EXPECT_EQ(found.gid.guid(), kOtherPc);
  EXPECT_EQ(found.service, ServiceId{7});
  server.reset();
  wire.run_for(3s);
  EXPECT_THAT(pc.find_service("adc").error().cause, HasSubstr("no service named 'adc'"));
}

TEST_F(Names, ComeBackAfterAnSaOutage) {
  must(server->register_name("adc", ServiceId{7}, 3s));
  wire.set_sa_state(fabric::SaState::kBusy);
  EXPECT_FALSE(server->register_name("renamed", ServiceId{7}));
  wire.run_for(1min);
  wire.set_sa_state(fabric::SaState::kUp);
  wire.run_for(2s);
  EXPECT_TRUE(pc.find_service("adc"));
}

TEST_F(Names, AreListedAndRemoved) {
  for (std::uint64_t i = 1; i <= 5; ++i)
    must(server->register_name(std::string(64, 'a' + i % 4), ServiceId{i}));
  EXPECT_EQ(must(pc.discover_services()).services.size(), 5U);
  EXPECT_THAT(pc.find_service(std::string(64, 'b')).error().cause, HasSubstr("more than one"));
  must(server->remove_name(ServiceId{1}));
  wire.run_for(1min);
  EXPECT_EQ(must(pc.find_service(std::string(64, 'b'))).service, ServiceId{5});
  EXPECT_EQ(server->register_name(std::string(65, 'x'), ServiceId{9}).error().code,
            ErrorCode::kInvalidArgument);
}

}  // namespace
}  // namespace fpgacm
