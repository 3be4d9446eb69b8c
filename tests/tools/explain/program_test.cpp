// Whole traces, through the program.
#include <gmock/gmock.h>

#include <map>

#include "mad/random.hpp"
#include "support/process.hpp"
#include "support/skip.hpp"
#include "support/temp_folder.hpp"
#include "tools/explain/edited_trace.hpp"
#include "tools/explain/report/drawing.hpp"

namespace fpgacm::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::HasSubstr;
using testing::Not;

Outcome explain(Arguments arguments) {
  arguments.insert(arguments.begin(), {FPGACM_PROGRAM, "explain"});
  return run({arguments});
}

void expect_healthy(const std::filesystem::path& file) {
  const Outcome outcome = explain({file});
  EXPECT_EQ(outcome.status, 0) << file << '\n' << outcome.out;
  EditedTrace bare{file};
  bare.strip();
  EXPECT_THAT(bare.findings(), Each(Not(HasSubstr("fault")))) << file;
  // A capture may begin anywhere.
  for (EditedTrace late{file}; !late.packets.empty() && late.packets.size() < 100;) {
    late.packets.erase(late.packets.begin());
    EXPECT_THAT(late.findings(), Each(Not(HasSubstr("fault")))) << file << late.packets.size();
  }
}

TEST(Program, NamesTheCauseInTheFailedTracesAndFindsNoFaultInTheRest) {
  const std::map<std::string, std::string> causes{
      {"reject-no-listener", "REJ 8, nothing listens"},
      {"reject-by-consumer", "REJ 28, its application refused; private data"},
      {"stale-connection", "seems to have rebooted"}};
  for (const auto& file : traces_in(linux_traces())) {
    if (!causes.contains(file.stem())) expect_healthy(file);
  }
  for (const auto& [name, cause] : causes) {
    const Outcome outcome = explain({linux_trace(name), "--json"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out, AllOf(HasSubstr(cause), HasSubstr(R"("outcome":"rejected")")));
    EXPECT_THAT(lines_of(outcome.out), Each(HasSubstr(R"("findings":[)")));
  }
}

TEST(Program, FindsNoFaultInOtherPeoplesCaptures) {
  SKIP_WITHOUT_PUBLIC_TRACES();
  for (const auto& file : traces_in(public_traces())) expect_healthy(file);
}

TEST(Program, FindsNoFaultInTheDemo) {
  const TempFolder folder;
  ASSERT_EQ(run({{FPGACM_PROGRAM, "demo", "--record", folder.file("demo.pcap")}}).status, 0);
  expect_healthy(folder.file("demo.pcap"));
}

TEST(Program, GivesEachSideThePsnThatLinuxWentOnToUse) {
  EditedTrace rping{"rping.pcap"};
  const auto qp = *rping.stories().at(0).qp;
  EXPECT_EQ(qp.active.sq_psn, rping[4].packet.bth.psn);
  EXPECT_EQ(qp.passive.sq_psn, rping[6].packet.bth.psn);
  EXPECT_EQ(qp.active.path.remote_gid, rping[4].packet.path.local_gid);
}

TEST(Program, ExplainsACutFileAndThenExitsWith2) {
  const TempFolder folder;
  const std::string cut = folder.file("cut.pcap");
  std::filesystem::copy_file(linux_traces() / "rping.pcap", cut);
  std::filesystem::permissions(cut, std::filesystem::perms::owner_all);
  std::filesystem::resize_file(cut, 1990);
  EXPECT_THAT(explain({cut, "--svg", cut}).err, HasSubstr("names the trace itself"));
  EXPECT_EQ(explain({cut, "--svg", folder.file("no/such.svg")}).status, 2);
  const Outcome outcome = explain({cut, "--svg", folder.file("cut.svg")});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.out, HasSubstr("verdict: established, no fault"));
  EXPECT_THAT(outcome.err, HasSubstr("cut short"));
  EXPECT_GT(std::filesystem::file_size(folder.file("cut.svg")), 1000U);
  std::filesystem::resize_file(cut, 500);  // In the REP.
  EXPECT_THAT(explain({cut}).out, HasSubstr("note req_unanswered"));
}

TEST(Drawing, KeepsOutsideBytesAsTextAndItsSizeBounded) {
  EditedTrace trace{"reject-by-consumer.pcap"};
  trace[2].edit<mad::Rej>([](mad::Rej& rej) { rej.private_data = {'<', 'b', '>', '&'}; });
  trace::Story story = trace.stories().at(0);
  story.subject = "\x1b\xff";
  trace::Drawing drawing;
  for (std::size_t i = 0; i < trace::Drawing::kMaxOfEach + 3; ++i) drawing.add(story);
  EXPECT_THAT(drawing.svg(), AllOf(HasSubstr("&#60;b&#62;&#38;"), HasSubstr("\\x1b\\xff"),
                                   Not(HasSubstr("<b>")), HasSubstr("3 more are not drawn")));
}

TEST(Explainer, GivesPrintableWordsForShuffledAndDamagedMessages) {
  std::vector<EditedPacket> pool;
  for (const auto& file : traces_in(linux_traces())) {
    const EditedTrace each{file};
    pool.insert(pool.end(), each.packets.begin(), each.packets.end());
  }
  mad::Random random{1};
  EditedTrace mixed{"rping.pcap"};
  for (int i = 0; i < 5000; ++i) {
    EditedPacket each = pool[random.next() % pool.size()];
    if (each.payload.size() == mad::kMadSize) {
      each.payload[random.next() % 64] = static_cast<std::uint8_t>(random.next());
    }
    mixed.packets.push_back(each);
  }
  const auto stories = mixed.stories();
  EXPECT_GT(stories.size(), 100U);
  for (const trace::Story& story : stories) {
    const std::string words = words_of(story);
    EXPECT_TRUE(std::all_of(words.begin(), words.end(),
                            [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));
  }
}

}  // namespace
}  // namespace fpgacm::test
