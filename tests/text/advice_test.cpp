// An error's options as data, and their names in each front end.
#include "text/advice.hpp"

#include <gmock/gmock.h>

#include "text/format.hpp"
#include "text/reject_text.hpp"

namespace fpgacm::text {
namespace {

Error wrong_port() {
  return invalid_argument("no route",
                          advice("Give {} and {}, or use {}", Advice{OptionId::kCa, "mlx5_0"},
                                 Advice{OptionId::kPort, "2"}, OptionId::kTransportUdp));
}

TEST(Advice, IsSpelledForEachFrontEnd) {
  const Error error = wrong_port();
  EXPECT_EQ(error.next_step,
            "Give HostOptions::ca = mlx5_0 and HostOptions::port = 2, or use Backend::kUdp");
  EXPECT_EQ(next_step_of(error, Spelling::kCpp), error.next_step);
  EXPECT_EQ(to_string(error, Spelling::kCommandLine),
            "no route. Give --ca mlx5_0 and --port 2, or use --transport udp");
  EXPECT_EQ(next_step_of(error, Spelling::kC),
            "Give fpgacm_host_options.ca = mlx5_0 and fpgacm_host_options.port = 2, or use "
            "FPGACM_TRANSPORT_UDP");
  EXPECT_EQ(next_step_of(error, Spelling::kPython),
            R"(Give ca="mlx5_0" and port=2, or use transport="udp")");
}

TEST(Advice, NeverTakesOutsideTextForAnOption) {
  for (const std::string outside : {"HostOptions::bind", "' kUdp '", "{}", "{0} {", "--bind"}) {
    const Error error =
        invalid_argument(outside, advice("{}: {} {}", outside, OptionId::kBind, outside));
    EXPECT_EQ(to_string(error, Spelling::kCommandLine),
              fmt::format("{0}. {0}: --bind {0}", outside));
  }
}

TEST(Advice, SurvivesInALongerSentence) {
  const Error wrapped =
      invalid_argument("both", advice("Wait. Or else: {}", Advice::of(wrong_port())));
  EXPECT_THAT(next_step_of(wrapped, Spelling::kCommandLine),
              testing::StartsWith("Wait. Or else: Give --ca mlx5_0"));
}

TEST(Advice, FollowsAChangeToThePlainNextStep) {
  Error error = wrong_port();
  error.next_step += ". Or wait";
  EXPECT_THAT(next_step_of(error, Spelling::kCommandLine),
              testing::EndsWith("--transport udp. Or wait"));
  error.next_step = "Wait";
  EXPECT_EQ(next_step_of(error, Spelling::kCommandLine), "Wait");
}

TEST(Advice, LeavesOutWhatCannotBeFollowed) {
  constexpr OptionId kKernel = OptionId::kTransportKernel;
  const Error error = invalid_argument(
      "taken", advice("{}Give {}", advice("Use {}. ", kKernel).needing(kKernel), OptionId::kBind));
  EXPECT_EQ(error.next_step, "Use Backend::kKernel. Give HostOptions::bind");
  EXPECT_EQ(Advice::of(error).without(kKernel).spelled(Spelling::kCommandLine), "Give --bind");
}

TEST(Advice, OfARejectionNamesItsOption) {
  EXPECT_EQ(next_step_of(rejection_error("it", {.reason = RejectReason::kInvalidMtu}),
                         Spelling::kCommandLine),
            "Give an MTU that it supports with --mtu");
  for (int code = 0; code < 64; ++code) {
    const Error error = rejection_error("it", {.reason = static_cast<RejectReason>(code)});
    EXPECT_THAT(error.next_step, testing::Not(testing::HasSubstr("{")));
  }
}

}  // namespace
}  // namespace fpgacm::text
