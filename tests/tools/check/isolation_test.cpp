// One fault of a device must not show as another, nor hide one.
#include <map>

#include "text/format.hpp"
#include "tools/check/gateware.hpp"

namespace fpgacm::check {
namespace {

using test::Gateware;
using test::must;
using testing::HasSubstr;
using testing::Not;
using Complaints = std::map<std::string, std::string>;

// By scenario: the grade and the cause.
Complaints complaints_of(const Gateware& device) {
  Complaints all;
  for (const Report& each : device.reports) {
    if (each.verdict.grade != Grade::kFail && each.verdict.grade != Grade::kWarning) continue;
    all[std::string{each.scenario.name}] = fmt::format(
        "{} {}{}", name_of(each.verdict.grade), each.cause(), each.is_intermittent() ? "?" : "");
  }
  return all;
}

std::string story_of(const Gateware& device) {
  std::string words;
  for (const Report& each : device.reports) {
    if (each.verdict.grade != Grade::kPass && each.verdict.grade != Grade::kNotApplicable)
      words += fmt::format("{}\n{}\n", each.scenario.name, details_of(each, "  "));
  }
  return words;
}

Complaints true_in_minimal() {
  return {{"connect", "fail dreq_unanswered"},
          {"dreq-unknown", "fail dreq_unanswered"},
          {"dreq-repeated", "fail dreq_unanswered"},
          {"dreq-before-rtu", "fail dreq_unanswered"},
          {"fresh-id", "fail fresh-id"},
          {"fresh-psn", "warning fresh-psn"},
          {"host-vanishes", "warning host-vanishes"},
          {"rej-after-rtu", "warning rej-after-rtu"},
          {"mtu-smallest", "fail data_path_mtu"},
          {"mtu-largest", "fail data_path_mtu"},
          {"takes-lost-ack", "fail takes-lost-ack"},
          {"stays-connected", "fail unasked_dreq"},
          {"frees-its-slot", "fail connection_not_freed"}};
}

TEST(ManyFaults, EachIsReportedAsItselfAndNothingElseIs) {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    Gateware device;
    device.profile = Profile::kMinimal;
    device.seed = seed;
    must(device.run_only({}));
    EXPECT_EQ(complaints_of(device), true_in_minimal()) << story_of(device);
  }
}

TEST(ManyFaults, TheFullProfileGoesOnPastADeviceThatSticks) {
  Gateware device;
  must(device.run_only({}));
  Complaints expected = true_in_minimal();
  expected["host-vanishes"] = "fail host-vanishes";
  expected["many-connections"] = "fail many-connections";
  expected["mra"] = "fail mra";
  expected["dreq-crossed"] = "fail dreq_unanswered";
  EXPECT_EQ(complaints_of(device), expected) << story_of(device);
}

TEST(ManyFaults, AnUnaskedDreqSpoilsNoScenarioWhicheverMeetsItFirst) {
  for (const std::string name : {"first-data", "rej-for-another", "dreq-late", "drep-lost",
                                 "takes-lost-packet", "reconnect"}) {
    for (std::uint64_t seed = 1; seed <= 4; ++seed) {
      Gateware device;
      device.seed = seed;
      must(device.run_only({name, name, name, name}));
      for (const Report& each : device.reports) {
        EXPECT_EQ(each.verdict.grade, each.scenario.name == name ? Grade::kPass : Grade::kFail)
            << story_of(device);
      }
    }
  }
}

TEST(ManyFaults, ThoseThatOutlastAScenarioCanBeAskedForByName) {
  Gateware device;
  must(device.run_only({"stays-connected", "frees-its-slot"}));
  EXPECT_EQ(complaints_of(device), (Complaints{{"stays-connected", "fail unasked_dreq"},
                                               {"frees-its-slot", "fail connection_not_freed"}}));
  Gateware calm;
  calm.is_haunted = false;
  must(calm.run_only({"stays-connected"}));
  EXPECT_EQ(complaints_of(calm), Complaints{});
}

TEST(ManyFaults, ATimeWaitThatOutlastsOurPatienceChangesNoVerdict) {
  Gateware device;
  device.profile = Profile::kMinimal;
  device.time_wait_factor = 8;
  must(device.run_only({}));
  EXPECT_EQ(complaints_of(device), true_in_minimal()) << story_of(device);
}

TEST(ManyFaults, ADeviceThatHasAnsweredDrawsNoAdviceAboutItsLink) {
  Gateware device;
  device.dreqs_until_dead = 1;
  const Error error = device.run_only({"connect"}).error();
  EXPECT_THAT(error.cause, HasSubstr("answered before"));
  EXPECT_THAT(error.next_step, testing::AllOf(HasSubstr("TimeWait"), Not(HasSubstr("CRC"))));
}

TEST(ManyFaults, FailuresAreGroupedByCause) {
  Gateware device;
  device.is_haunted = false;
  must(device.run_only({"connect", "fresh-id", "fresh-psn", "dreq-unknown"}));
  const std::vector<Group> groups = failures_by_cause(device.reports);
  ASSERT_EQ(groups.size(), 2U);
  EXPECT_EQ(groups[0].cause, "dreq_unanswered");
  EXPECT_THAT(groups[0].scenarios, testing::ElementsAre("connect", "dreq-unknown"));
  EXPECT_THAT(groups[1].scenarios, testing::ElementsAre("fresh-id"));
  EXPECT_THAT(junit_xml(device.reports, {}), HasSubstr(R"(" type="dreq_unanswered">)"));
}

// Runs a scenario whose runs come out as `pattern` says: 'x' fails.
Report report_for(std::string_view pattern) {
  static std::string_view left;
  left = pattern;
  const Scenario scenario{"by-pattern", "", [](Prober& host) {
                            const char next = left.at(0);
                            left.remove_prefix(1);
                            host.require(next != 'x', "this", "that");
                          }};
  Gateware device;
  must(device.run({&scenario, 1}));
  EXPECT_EQ(left, "");
  return device.reports.at(0);
}

TEST(Repetition, AFailureMustComeTwiceAndOneThatComesOnceIsNoPass) {
  EXPECT_EQ(report_for(".").verdict.grade, Grade::kPass);
  const Report always = report_for("xx");
  EXPECT_EQ(always.verdict.grade, Grade::kFail);
  EXPECT_THAT(details_of(always, ""), Not(HasSubstr("sometimes")));
  const Report often = report_for("x.x");
  EXPECT_EQ(often.verdict.grade, Grade::kFail);
  EXPECT_THAT(details_of(often, ""), HasSubstr("sometimes: it failed 2 of 3 runs"));
  const Report once = report_for("x..");
  EXPECT_EQ(once.verdict.grade, Grade::kWarning);
  EXPECT_THAT(details_of(once, ""), HasSubstr("sometimes: it failed 1 of 3 runs"));
}

}  // namespace
}  // namespace fpgacm::check
