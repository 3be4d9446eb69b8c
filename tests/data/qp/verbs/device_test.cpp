// What the queue pairs of one verbs context share.
#include "data/qp/verbs/endpoint.hpp"
#include "data/qp/verbs/fixture.hpp"

namespace fpgacm {
namespace {

class OnDevice : public OnAdapter {
 protected:
  auto make_target(std::uint32_t srqs) {
    return data::make_verbs_endpoint(device, QpType::kXrc, Role::kPassive, {.srqs = srqs}, {});
  }

  std::shared_ptr<data::VerbsDevice> device = must(data::open_verbs_device(adapter.port()));
};

TEST_F(OnDevice, ThePortsTablesAreReadAgainOnlyWhenTheyFailOrExpire) {
  const auto first_pkey_unless = [&](PKey useless) {
    return *data::with_tables(*device, [&](const data::PortTables& port) -> Result<PKey> {
      return port.pkeys.at(0) != useless ? port.pkeys.at(0) : Result<PKey>{Error{}};
    });
  };
  EXPECT_EQ(first_pkey_unless({}), kDefaultPKey);
  device->tables_expiry = kNever;
  device->tables.pkeys = {PKey{0x8181}};
  EXPECT_EQ(first_pkey_unless({}), PKey{0x8181});
  EXPECT_EQ(first_pkey_unless(PKey{0x8181}), kDefaultPKey);
  device->tables.pkeys = {PKey{0x8181}};
  device->tables_expiry = {};
  EXPECT_EQ(first_pkey_unless({}), kDefaultPKey);
}

TEST_F(OnDevice, OnlyInfiniBandMigrates) {
  const auto endpoint = must(make_target(1));
  device->attributes.device_cap_flags |= IBV_DEVICE_AUTO_PATH_MIG;
  EXPECT_TRUE(endpoint->migrates());
  device->ethernet = true;
  EXPECT_FALSE(endpoint->migrates());
}

// The stand-in fails a test that frees a queue ahead of its queue pair.
TEST_F(OnDevice, AnXrcTargetLeavesNothingBehindEvenIfItFailsHalfWay) {
  auto whole = must(make_target(2));
  const std::size_t locked = fake::Pin::total;
  whole.reset();
  EXPECT_EQ(fake::Pin::total, 0U);
  fake::Pin::limit = locked;
  EXPECT_THAT(make_target(3).error().cause, HasSubstr("shared receive queue"));
  fake::Pin::limit.reset();
  EXPECT_EQ(fake::Pin::total, 0U);
}

}  // namespace
}  // namespace fpgacm
