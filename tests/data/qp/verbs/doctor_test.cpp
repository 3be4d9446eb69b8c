// What `fpgacm doctor` learns of each driver's types of queue pair.
#include "data/qp/verbs/fixture.hpp"
#include "tools/doctor/qp_types.hpp"

namespace fpgacm {
namespace {

TEST_P(EachDriver, DoctorTellsAMissingTypeFromAFailure) {
  using enum doctor::QpKind;
  for (const auto& [kind, has_it] :
       {std::pair{kRc, true}, {kUc, driver.has_uc}, {kXrc, driver.has_xrc}, {kUd, true}}) {
    const Result<> made = doctor::make_queue_pair(pc, kind);
    ASSERT_EQ(static_cast<bool>(made), has_it) << doctor::name_of(kind);
    if (made) continue;
    EXPECT_EQ(made.error().code, ErrorCode::kUnsupported);
    EXPECT_THAT(made.error().next_step, HasSubstr("Use RC"));
  }
}

}  // namespace
}  // namespace fpgacm
