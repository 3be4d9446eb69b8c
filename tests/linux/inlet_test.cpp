// Each layout from a stock libibverbs program with no CM, to the udp back end and to Soft-RoCE.
#include <fmt/format.h>

#include "linux/fixture.hpp"
#include "rig/files.hpp"
#include "support/contents.hpp"
#include "support/traces.hpp"

namespace fpgacm::test {
namespace {

/// One transfer, in which the board's tenth packet is lost: the second of its third page.
struct InletCase {
  static constexpr std::size_t kPage = 4096;

  [[nodiscard]] bool is_uc() const { return qp_type == "uc"; }
  [[nodiscard]] std::size_t bytes() const { return (pages - (is_uc() ? 1 : 0)) * kPage; }

  std::string layout;
  std::string qp_type = "rc";
  std::size_t slots = 8;
  std::size_t pages = 12;
};

// UC's pages do not go round the ring, or a slow host would lose more. The ring of `writes` is
// the file.
const std::vector<InletCase> kInletCases{
    {"sends"}, {"slots"}, {"writes", "rc", 12}, {"slots", "uc", 8, 6}};

class StockBoard {
 public:
  StockBoard(Rig& rig, const InletCase& what, const std::string& host)
      : files(rig.shared(), what.pages * InletCase::kPage),
        told(rig.shared().file(fmt::format("told-{}", ++boards))),
        what_(what),
        board_(rig.guest(2).command(
            {FPGACM_STOCK_BOARD, what.qp_type, what.layout, files.source, told, host})) {
    const auto line = board_.wait_for_line("QPN ");
    if (!line) throw_missing("QPN", board_.stop());
    qpn = std::stoi(line->substr(4));
    EXPECT_TRUE(succeeded(run({{"nft", fmt::format(R"(table bridge tenth {{ chain lose {{
        type filter hook prerouting priority 0
        ip saddr {} udp dport 4791 numgen inc mod 1000000 == 9 counter drop; }}; }})",
                                                   rig.guest(2).ipv4())}})));
  }
  StockBoard(const StockBoard&) = delete;
  StockBoard& operator=(const StockBoard&) = delete;
  ~StockBoard() {
    EXPECT_THAT(run({{"nft", "list table bridge tenth"}}).out,
                testing::HasSubstr("counter packets 1 "));
    run({{"nft", "delete table bridge tenth"}});
  }

  /// A host that no count of bytes can end is stopped once the board has sent all.
  void expect_delivery(const Launch& receiver, bool must_be_stopped = false) {
    Process host{receiver};
    EXPECT_TRUE(succeeded(board_.finish()));
    const Outcome outcome = must_be_stopped ? host.stop(SIGINT) : host.finish();
    ASSERT_TRUE(succeeded(outcome));
    std::string expected = contents_of(files.source);
    if (what_.is_uc()) {
      expected.erase(2 * InletCase::kPage, InletCase::kPage);
      EXPECT_EQ(event_in(outcome, "gap")["offset"], 2 * InletCase::kPage);
    } else {
      EXPECT_THAT(outcome.out, testing::Not(testing::HasSubstr(marker_of("gap"))));
    }
    EXPECT_TRUE(contents_of(files.copy) == expected) << outcome.out << outcome.err;
  }

  const Files files;
  const std::string told;
  int qpn = 0;

 private:
  static inline int boards = 0;
  const InletCase what_;
  Process board_;
};

class FromStockVerbs : public Linux {
 protected:
  static void receive_in_shell(const InletCase& what, bool on_verbs) {
    SCOPED_TRACE(what.layout + " on " + what.qp_type);
    StockBoard board{rig(), what, on_verbs ? guest().ipv4() : kRigIpv4};
    const std::string setup =
        fmt::format("echo $FPGACM_QPN $FPGACM_PSN $FPGACM_ADDRESS $FPGACM_RKEY {} >'{}'; echo {}",
                    what.slots, board.told, board.qpn);
    Arguments words = board.files.receive(other_guest().ipv4());
    const auto add = [&](const Arguments& more) {
      words.insert(words.end(), more.begin(), more.end());
    };
    add({"--exchange", "manual", "--layout", what.layout, "--qp-type", what.qp_type});
    add({"--setup", setup, "--ring-slots", std::to_string(what.slots), "--slot-size", "4096"});
    add({"--tos", "104"});
    if (what.layout == "slots") add({"--page-size", "4096", "--slot-bits", "3"});
    if (what.is_uc()) add({"--allow-gaps"});
    const bool is_blind = on_verbs && what.layout == "writes";
    if (!is_blind) add({"--bytes", std::to_string(what.bytes())});
    board.expect_delivery(on_verbs ? guest().command(fpgacm(words)) : over_udp(words), is_blind);
  }
};

TEST_F(FromStockVerbs, TheShellTakesEachLayoutOnUdp) {
  for (const InletCase& each : kInletCases) receive_in_shell(each, /*on_verbs=*/false);
}

TEST_F(FromStockVerbs, TheShellTakesEachLayoutOnVerbs) {
  for (const InletCase& each : kInletCases) receive_in_shell(each, /*on_verbs=*/true);
}

TEST_F(FromStockVerbs, AcksHaveTheTrafficClass) {
  for (const bool on_verbs : {false, true}) {
    const std::string wire = rig().shared().file(fmt::format("class-acks-{}.pcap", on_verbs));
    // By opcode. However often the board resends, its loss gets a NAK and its end an ACK.
    Capture capture{wire, 2, "udp[8] == 0x11"};
    receive_in_shell({"sends"}, on_verbs);
    capture.finish();
    EXPECT_THAT(values_in(wire, "infiniband.aeth", {"ip.dsfield.dscp"}),
                testing::ElementsAre("26"));
  }
}

#ifdef FPGACM_PYTHON
Arguments inlet_reader(const json& host, const InletCase& what, const StockBoard& board,
                       const std::string& peer, bool is_blind = false) {
  json inlet{{"peer", peer},        {"peer_qpn", board.qpn},     {"layout", what.layout},
             {"slots", what.slots}, {"slot_size", 4096},         {"qp_type", what.qp_type},
             {"timeout", 20},       {"max_bytes", what.bytes()}, {"allow_gaps", what.is_uc()}};
  if (what.layout == "slots") inlet.update({{"page_size", 4096}, {"slot_bits", 3}});
  if (is_blind) inlet.erase("max_bytes");
  const std::string script = source_root() / "tests/linux/peers/inlet_reader.py";
  return {"env",         std::string{"PYTHONPATH="} + FPGACM_PYTHON_PATH,
          FPGACM_PYTHON, "-BS",
          script,        host.dump(),
          inlet.dump(),  board.files.copy,
          board.told};
}

TEST_F(FromStockVerbs, PythonTakesEachLayoutOnUdp) {
  for (const InletCase& each : kInletCases) {
    SCOPED_TRACE(each.layout + " on " + each.qp_type);
    StockBoard board{rig(), each, kRigIpv4};
    board.expect_delivery({inlet_reader({{"transport", "udp"}, {"bind", kRigIpv4}}, each, board,
                                        other_guest().ipv4())});
  }
}

TEST_F(FromStockVerbs, PythonTakesEachLayoutOnVerbs) {
  for (const InletCase& each : kInletCases) {
    SCOPED_TRACE(each.layout + " on " + each.qp_type);
    StockBoard board{rig(), each, guest().ipv4()};
    const bool is_blind = each.layout == "writes";
    board.expect_delivery(guest().command(inlet_reader({{"transport", "kernel"}}, each, board,
                                                       other_guest().ipv4(), is_blind)),
                          is_blind);
  }
}

// The one receive is posted again only when its page is given back, and Python has a view of that.
TEST_F(FromStockVerbs, PythonLoopsOverTwoSlotsOnVerbs) {
  const InletCase two{"slots", "rc", 2};
  StockBoard board{rig(), two, guest().ipv4()};
  board.expect_delivery(
      guest().command(inlet_reader({{"transport", "kernel"}}, two, board, other_guest().ipv4())));
}
#endif

}  // namespace
}  // namespace fpgacm::test
