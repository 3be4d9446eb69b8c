#include "recording/recorder.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <numeric>
#include <thread>

namespace fpgacm {
namespace {

using testing::MatchesRegex;

TEST_F(Recording, AnEndlessStreamHasItsOwnNameFromTheStartAndAnIndex) {
  react = [&](const RecorderEvent& event) {
    if (event.kind != Kind::kFile) return;
    EXPECT_THAT(names_in(folder.path()), ElementsAre("run.bin", "run.bin.index.jsonl"));
    EXPECT_EQ(open("run.bin").files.at(0).end, RunFile::End::kOpen);
  };
  const auto before = std::chrono::system_clock::now() - 1ms;
  must(record("run.bin"));
  EXPECT_THAT(told(Kind::kFile), SizeIs(1));
  const fpgacm::Run run = open("run.bin");
  EXPECT_TRUE(run.complete());
  EXPECT_EQ(run.peer, to_string(kBoard));
  EXPECT_THAT(run.connections,
              ElementsAre(FieldsAre(testing::_, testing::Gt(before), kBoard, SizeIs(168), false, 7,
                                    "adc\n\"3\"", Proof::kWhole)));
  EXPECT_EQ(run.files.at(0).size, 10'000U);
  EXPECT_THAT(find_damage(run.files[0]), IsEmpty());
  EXPECT_GT(must(time_of(run.files[0], 9'999)), before);
  EXPECT_FALSE(time_of(run.files[0], 10'000));
  EXPECT_THAT(RunFrames{run}.next().error().cause, HasSubstr("plain bytes"));
  expect_pattern(run);
  EXPECT_EQ(recorder->status().synced, 10'000U);
  EXPECT_EQ(recorder->status().state, RecorderStatus::State::kDone);
}

TEST_F(Recording, AFileOfKnownLengthThatArrivesWholeHasNoIndex) {
  must(embedded.add_device(kBoard, {.stream = pattern(5000)}));
  must(record("copy"));
  EXPECT_THAT(names_in(folder.path()), ElementsAre("copy"));
  const fpgacm::Run run = open("copy");
  EXPECT_EQ(run.files.at(0).size, 5000U);
  EXPECT_THAT(run.problems, ElementsAre(HasSubstr("has no index")));
  expect_pattern(run);
}

TEST_F(Recording, EachGapIsInTheIndexAtItsPlace) {
  must(embedded.add_device(kBoard, {.stream = pattern(60'000), .version = 3}));
  wanted.receive.connect.qp_type = QpType::kUc;
  wanted.receive.ring_size = 256 << 10;
  wanted.receive.max_bytes.reset();
  wanted.receive.allow_gaps = true;
  react = [&](const RecorderEvent& event) {
    if (event.kind == Kind::kConnected) lose_one_in(20);
  };
  must(record("holes"));
  const fpgacm::Run run = open("holes");
  std::erase_if(events, [](const RecorderEvent& event) { return event.kind != Kind::kGap; });
  ASSERT_THAT(run.gaps, SizeIs(testing::AllOf(events.size(), testing::Gt(2U))));
  std::uint64_t lost = 0;
  for (std::size_t i = 0; i < events.size(); ++i) {
    EXPECT_EQ(run.gaps[i].cause, events[i].gap.cause);
    EXPECT_EQ(run.gaps[i].place.file_offset, events[i].file_offset);
    EXPECT_EQ(run.gaps[i].offset, run.gaps[i].place.file_offset + lost);
    lost += run.gaps[i].length;
  }
  EXPECT_EQ(lost + run.files.at(0).size, 60'000U);
  EXPECT_THAT(run.problems, IsEmpty());
  EXPECT_FALSE(run.complete());
  EXPECT_EQ(run.connections.at(0).version, 3U);
  expect_pattern(run);
}

TEST_F(Recording, ABoardThatRebootsIsSetUpAgainBeforeItsStreamStarts) {
  wanted.receive.reconnect = true;
  wanted.receive.max_bytes = 40'000;
  wanted.rotate_size = 3000;
  std::vector<std::uint64_t> connections_by_then;
  wanted.on_connect = [&](const Peer& peer, Guid guid) {
    EXPECT_EQ(guid, kBoard);
    wire.run_for(1s);
    EXPECT_EQ(must(pc.identify(peer)).streams, 0U);
    connections_by_then.push_back(recorder->status().stream.connections);
    return Result<>{};
  };
  reboot_after(100);
  EXPECT_EQ(record("{peer}/{time}.bin").error().code, ErrorCode::kIncomplete);
  EXPECT_THAT(connections_by_then, ElementsAre(0, 1));
  const fpgacm::Run run = open();
  EXPECT_THAT(run.gaps, ElementsAre(Field(&Gap::cause, Gap::Cause::kBreak)));
  EXPECT_THAT(run.connections,
              ElementsAre(Field(&RunConnection::version, 7), Field(&RunConnection::version, 8)));
  EXPECT_EQ(run.files.back().end, RunFile::End::kClean);
  expect_pattern(run);
}

TEST_F(Recording, ASetUpMayTakeFarLongerThanAHandshake) {
  wanted.on_connect = [&](const Peer& /*peer*/, Guid /*guid*/) {
    EXPECT_FALSE(pc.wait(kLongestOnConnect));
    return Result<>{};
  };
  must(record("run.bin"));
  EXPECT_TRUE(open("run.bin").complete());
}

TEST_F(Recording, ABoardThatCannotBeSetUpDoesNotStream) {
  int tries = 0;
  wanted.on_connect = [&](const Peer& /*peer*/, Guid /*guid*/) {
    return ++tries < 4 ? Error{ErrorCode::kInvalidArgument, "no table"} : Result<>{};
  };
  EXPECT_THAT(record("run.bin").error().cause, HasSubstr("no table"));
  EXPECT_THAT(names_in(folder.path()), IsEmpty());
  wanted.receive.reconnect = true;
  must(record("run.bin"));
  EXPECT_EQ(tries, 4);
  EXPECT_TRUE(open("run.bin").complete());
}

TEST_F(Recording, ABoardThatBootsLateIsWaitedFor) {
  wanted.receive.reconnect = true;
  must(embedded.add_device(kBoard, {.services = {ServiceId{5}}}));
  react = [&](const RecorderEvent& event) {
    if (event.kind == Kind::kWaiting) must(embedded.add_device(kBoard, {.pattern = true}));
  };
  wanted.rotate_size = 6000;
  const auto before = std::chrono::system_clock::now() - 1ms;
  must(record("{time}.bin"));
  ASSERT_THAT(told(Kind::kWaiting), ElementsAre(HasSubstr("waiting for " + to_string(kBoard))));
  const fpgacm::Run run = open();
  EXPECT_TRUE(run.complete());
  const RunWait wait = run.files.at(0).wait.value();
  EXPECT_TRUE(before < wait.since && wait.since < run.files[0].began);
  EXPECT_THAT(told(Kind::kWaiting)[0], testing::EndsWith(": " + wait.why));
  EXPECT_FALSE(run.files.at(1).wait);
}

TEST_F(Recording, BytesAreRotatedAtTheSizeAndTheNamesSortInOrder) {
  wanted.rotate_size = 999;
  must(record("run/{peer}-{time}.bin"));
  std::string all;
  for (const std::string& name : names_in(folder.file("run"))) {
    EXPECT_THAT(name, MatchesRegex(R"(0x0002c90300a1b2c3-[0-9]{8}T[0-9]{6}\.[0-9]{3}Z\.bin.*)"));
    if (name.ends_with(".bin")) all += contents_of(folder.file("run/" + name));
  }
  EXPECT_TRUE(std::ranges::equal(Blob(all.begin(), all.end()), pattern(10'000)));
  const fpgacm::Run run = open("run");
  EXPECT_TRUE(run.complete());
  ASSERT_THAT(run.files, SizeIs(11));
  EXPECT_THAT(run.connections, SizeIs(1));
  const fpgacm::Run one = must(open_run(run.files[4].path));
  EXPECT_TRUE(one.complete());
  EXPECT_THAT(one.pieces, ElementsAre(FieldsAre(testing::_, 999, 0, 4 * 999)));
}

TEST_F(Recording, FilesPartBetweenFrames) {
  must(embedded.add_device(kBoard, {.frames = true}));
  wanted.receive = {.ring_size = 64 << 10, .max_bytes = 1'500'000};
  wanted.rotate_size = 50'000;
  must(record("{time}"));
  const fpgacm::Run run = open();
  std::vector<std::uint64_t> numbers;
  for (const RunFile& file : run.files) {
    const std::vector<std::uint64_t> own = numbers_of_frames(must(open_run(file.path)));
    EXPECT_TRUE(file.size <= 50'000 ? !own.empty() : own.size() == 1) << file.size;
    numbers.insert(numbers.end(), own.begin(), own.end());
  }
  std::vector<std::uint64_t> all(recorder->status().stream.frames);
  std::iota(all.begin(), all.end(), 0);
  EXPECT_EQ(numbers, all);
  EXPECT_EQ(numbers_of_frames(run), all);
  EXPECT_THAT(run.files, Contains(Field(&RunFile::size, testing::Gt(50'000U))));
}

TEST_F(Recording, ABoardThatDiesLeavesItsDataAndTheCause) {
  wanted.receive.max_bytes.reset();
  reboot_after(60);
  EXPECT_THAT(record("run.bin").error().cause,
              MatchesRegex("the transfer was cut after .*what arrived is in '.*/run.bin'"));
  const fpgacm::Run run = open("run.bin");
  EXPECT_EQ(run.files.at(0).end, RunFile::End::kFailed);
  EXPECT_EQ(run.files[0].size, recorder->status().bytes);
  EXPECT_THAT(run.problems, ElementsAre(testing::ContainsRegex("the run failed in '[^']*': ")));
}

TEST_F(Recording, NoRunDestroysAnother) {
  must(record("run.bin"));
  const std::string index = contents_of(folder.file("run.bin.index.jsonl"));
  EXPECT_THAT(record("run.bin").error().cause, HasSubstr("already holds 10000 bytes"));

  wanted.overwrite = true;
  wanted.receive.max_bytes = 1'000'000;
  reboot_after(60);
  EXPECT_THAT(record("run.bin").error().cause, HasSubstr(".partial'"));
  EXPECT_EQ(contents_of(folder.file("run.bin.index.jsonl")), index);
  EXPECT_GT(must(open_run(recorder->status().file)).files.at(0).size, 0U);
  EXPECT_THAT(open("run.bin").problems, ElementsAre(HasSubstr(recorder->status().file)));

  wire.set_hook({});
  must(embedded.add_device(kBoard, {.pattern = true}));
  wanted.receive.max_bytes = 500;
  must(record("run.bin"));
  EXPECT_TRUE(open("run.bin").complete());
  EXPECT_EQ(open("run.bin").files.at(0).size, 500U);
}

TEST_F(Recording, TheIndexOfDataThatWasMovedAwayIsKept) {
  must(record("run.bin"));
  const std::string index = contents_of(folder.file("run.bin.index.jsonl"));
  std::filesystem::remove(folder.file("run.bin"));
  must(embedded.add_device(kBoard, {.stream = pattern(100)}));
  must(record("run.bin"));
  const std::vector<std::string> names = names_in(folder.path());
  ASSERT_THAT(names, ElementsAre("run.bin", MatchesRegex(R"(run\.bin\.index\.jsonl\..*\.old)")));
  EXPECT_EQ(contents_of(folder.file(names[1])), index);
}

TEST_F(Recording, AFileThatIsDeletedMeanwhileIsNoSuccess) {
  react = [&](const RecorderEvent& event) {
    if (event.kind == Kind::kFile) std::filesystem::remove(event.file);
  };
  EXPECT_THAT(record("run.bin").error().cause, HasSubstr("another program has deleted"));
}

TEST_F(Recording, NorIsOneThatIsCutOrLosesItsIndex) {
  wanted.receive.reconnect = true;
  wanted.receive.max_bytes = 40'000;
  reboot_after(100);
  react = [&, reboot = react](const RecorderEvent& event) {
    if (event.kind == Kind::kGap) write_file(event.file, "");
    reboot(event);
  };
  wanted.receive.allow_gaps = true;
  EXPECT_THAT(record("cut").error().cause, HasSubstr("another program has cut short"));
  react = [&](const RecorderEvent& event) { std::filesystem::remove(event.file + ".index.jsonl"); };
  must(embedded.add_device(kBoard, {.pattern = true}));
  EXPECT_THAT(record("bare").error().cause, HasSubstr("has deleted"));
}

TEST_F(Recording, ASecondRecorderLeavesTheFirstOnesFileAlone) {
  wanted.path = folder.file("run.bin");
  wanted.overwrite = true;
  must(embedded.add_device(Guid{9}, {.stream = pattern(100)}));
  RecordOptions other = wanted;
  other.on_event = {};
  Recorder early = must(Recorder::create(pc, Guid{9}, other));
  react = [&](const RecorderEvent& event) {
    if (event.kind != Kind::kFile) return;
    EXPECT_THAT(Recorder::create(pc, Guid{9}, other).error().cause,
                HasSubstr("a recorder is writing"));
    EXPECT_THAT(early.run().error().cause, HasSubstr(".partial'"));
  };
  must(record("run.bin"));
  EXPECT_TRUE(open("run.bin").complete());
  EXPECT_EQ(open("run.bin").files.at(0).size, 10'000U);
}

TEST_F(Recording, ABoardThatNeverCameIsMissedInTheMorning) {
  must(embedded.add_device(kBoard, {.services = {ServiceId{5}}}));
  const std::string cause = record("{peer}/{time}.bin").error().cause;
  const fpgacm::Run run = open();
  EXPECT_EQ(run.peer, to_string(kBoard));
  EXPECT_EQ(run.files.at(0).cause, cause);
  EXPECT_FALSE(run.complete());
}

TEST_F(Recording, AQuietBoardsFileIsClosedOnTime) {
  wanted.receive.reconnect = wanted.receive.allow_gaps = true;
  wanted.receive.max_bytes = 40'000;
  wanted.rotate_time = 200ms;
  reboot_after(100);
  std::string quiet;
  react = [&, reboot = react](const RecorderEvent& event) {
    if (event.kind == Kind::kGap)
      std::this_thread::sleep_for(*wanted.rotate_time), quiet = event.file;
    if (event.kind == Kind::kConnected && !quiet.empty()) {
      EXPECT_NE(event.file, quiet);
    }
    reboot(event);
  };
  must(record("{time}"));
  EXPECT_EQ(must(open_run(quiet)).files.at(0).end, RunFile::End::kRotated);
  expect_pattern(open());
}

TEST_F(Recording, FramesAreFoundBehindPlainBytes) {
  wanted.receive.reconnect = wanted.receive.allow_gaps = true;
  wanted.receive.max_bytes = 40'000;
  reboot_after(100, {.frames = true});
  must(record("mixed"));
  EXPECT_THAT(numbers_of_frames(open()),
              SizeIs(testing::AllOf(recorder->status().stream.frames, testing::Gt(0U))));
}

TEST_F(Recording, AWriteThatFailsEndsTheIndexWithItsCause) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  const rlimit small{5000, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  const Result<> outcome = record("run.bin");
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(outcome.error().cause, HasSubstr("File too large"));
  const RunFile file = open("run.bin").files.at(0);
  EXPECT_EQ(file.size, 5000U);
  EXPECT_THAT(file.cause, HasSubstr("File too large"));
  EXPECT_THAT(find_damage(file), IsEmpty());
}

TEST_F(Recording, APipeNeedsNoReaderToBeStopped) {
  ASSERT_EQ(mkfifo(folder.file("pipe").c_str(), 0600), 0);
  react = [&](const RecorderEvent& /*event*/) { recorder->stop(); };
  EXPECT_EQ(record("pipe").error().code, ErrorCode::kCancelled);
  EXPECT_THAT(told(Kind::kWaiting), ElementsAre(HasSubstr("a reader of")));
}

TEST_F(Recording, NamesThatCannotWorkAreRefusedBeforeAnythingIsSent) {
  EXPECT_THAT(record("{time}/run.bin").error().cause, HasSubstr("name of a folder"));
  EXPECT_THAT(record("{}{peer}{{Time}.bin").error().cause, HasSubstr("'{Time}' means nothing"));
  EXPECT_THAT(record("absent/run.bin").error().cause, HasSubstr("No such file"));
  EXPECT_THAT(record(std::string(230, 'a') + "{time}").error().cause, HasSubstr("too long"));
  wanted.rotate_time = 1s;
  EXPECT_THAT(record("run.bin").error().next_step, HasSubstr("{time}"));
  EXPECT_EQ(count(pc, "sa.requests"), 0U);
  EXPECT_THAT(names_in(folder.path()), IsEmpty());
}

}  // namespace
}  // namespace fpgacm
