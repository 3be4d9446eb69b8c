#include "fpga_ref/data/window.hpp"

#include <gtest/gtest.h>

namespace fpgacm::ref {
namespace {

class DataWindow : public testing::Test {
 protected:
  DataWindow() { window_.start(); }

  /// Returns the size after a round trip of so many milliseconds.
  std::uint32_t after_round(Ticks round_trip, bool full = true) {
    psn_ = plus(psn_, 1);
    window_.on_sent({.acknowledge_request = true, .psn = psn_}, full ? window_.size() : 1);
    window_.tick(round_trip);
    window_.on_acknowledged(psn_);
    return window_.size();
  }

  DataConfig config_{.window = 32, .most_window = 200};
  Window window_{config_};
  Psn psn_;
};

TEST_F(DataWindow, DoublesOnALongPathUpToItsLimit) {
  for (const unsigned size : {64, 128, 200, 200}) EXPECT_EQ(after_round(10), size);
  EXPECT_EQ(window_.round_trip(), 10U);
}

TEST_F(DataWindow, StaysFixedUnlessItIsAllowedToGrow) {
  config_.most_window = DataConfig{}.most_window;
  EXPECT_EQ(after_round(10), 32U);
}

TEST_F(DataWindow, DoesNotGrowUnused) { EXPECT_EQ(after_round(10, false), 32U); }

TEST_F(DataWindow, ShrinksWhilePacketsQueue) {
  EXPECT_EQ(after_round(10), 64U);
  for (const unsigned size : {56, 49, 43, 38, 34, 32, 32}) EXPECT_EQ(after_round(21), size);
  EXPECT_EQ(window_.round_trip(), 10U);
}

TEST_F(DataWindow, ALossHalvesItAndEndsTheDoubling) {
  window_.on_loss();  // Not of its making, since it had not grown.
  after_round(10);
  EXPECT_EQ(after_round(10), 128U);
  window_.on_loss();
  EXPECT_EQ(window_.size(), 64U);
  EXPECT_EQ(after_round(10), 67U);
}

}  // namespace
}  // namespace fpgacm::ref
