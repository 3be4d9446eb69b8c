// Recordings that were cut, damaged, thinned out or edited.
#include "recording/index/lines.hpp"
#include "recording/recorder.hpp"

namespace fpgacm {
namespace {

namespace fs = std::filesystem;

std::string index_of(const RunFile& file) { return recording::index_name_for(file.path); }

/// Five files of one connection.
class Stored : public Recording {
 protected:
  Stored() {
    wanted.rotate_size = 2000;
    must(record("{peer}-{time}.bin"));
    files = open().files;
  }

  /// The whole stream is there or in a gap, and that is said.
  void expect_accounted_for() {
    const fpgacm::Run run = open();
    std::uint64_t bytes = 0;
    for (const RunPiece& piece : run.pieces) bytes += piece.size;
    for (const RunGap& gap : run.gaps) bytes += gap.length;
    EXPECT_EQ(bytes, 10'000U);
    EXPECT_FALSE(run.complete());
    expect_pattern(run);
  }

  /// Copies those files, with their indexes, to a folder of that name.
  std::string copy_to(const std::string& name, std::initializer_list<std::size_t> numbers) {
    const std::string target = elsewhere.file(name);
    fs::create_directory(target);
    for (const std::size_t number : numbers) {
      fs::copy(files.at(number).path, target);
      fs::copy(index_of(files[number]), target);
    }
    return target;
  }
  [[nodiscard]] std::string copy_in(const std::string& target, std::size_t number) const {
    return target / fs::path{files.at(number).path}.filename();
  }
  static fpgacm::Run only_run_among(const std::vector<std::string>& paths) {
    const std::vector<fpgacm::Run> runs = must(open_runs_among(paths));
    EXPECT_THAT(runs, SizeIs(1));
    return runs.at(0);
  }

  std::vector<RunFile> files;
  test::TempFolder elsewhere;
};

TEST_F(Stored, AnIndexThatIsCutAtAnyByteOpens) {
  const std::string whole = contents_of(index_of(files.at(2)));
  for (std::size_t size = whole.size() - 2; size != SIZE_MAX; --size) {
    fs::resize_file(index_of(files[2]), size);
    const fpgacm::Run one = must(open_run(files[2].path));
    ASSERT_THAT(one.problems, ElementsAre(HasSubstr("trust ends at byte"))) << size;
    EXPECT_EQ(one.files.at(0).size + one.files[0].untrusted, 2000U);
    if (size % 37 == 0) expect_accounted_for();
  }
}

TEST_F(Stored, DataThatIsCutOpens) {
  for (const std::uint64_t size : {1999, 1000, 1, 0}) {
    fs::resize_file(files.at(1).path, size);
    expect_accounted_for();
    EXPECT_THAT(open().gaps, ElementsAre(Field(&Gap::offset, 2000 + size)));
  }
}

TEST_F(Stored, NoChangeToAnIndexPassesUnseen) {
  const std::string whole = contents_of(index_of(files.at(4)));
  for (std::size_t at = 0; at + 1 < whole.size(); at += 3) {
    std::string changed = whole;
    changed[at] = static_cast<char>(changed[at] ^ (1 << random.next() % 8));
    write_file(index_of(files[4]), changed);
    EXPECT_FALSE(must(open_run(files[4].path)).complete()) << at;
  }
}

TEST_F(Stored, NoLineOfAnIndexIsRemovedUnseen) {
  must(embedded.add_device(kBoard, {.pattern = true}));
  wanted.rotate_size.reset();
  wanted.receive.max_bytes = 40'000;
  wanted.receive.reconnect = wanted.receive.allow_gaps = true;
  reboot_after(100);
  must(record("broken"));
  const std::string whole = contents_of(folder.file("broken.index.jsonl"));
  ASSERT_THAT(open("broken").problems, IsEmpty());
  for (std::size_t at = 0; at < whole.size(); at = whole.find('\n', at) + 1) {
    write_file(folder.file("broken.index.jsonl"),
               whole.substr(0, at) + whole.substr(whole.find('\n', at) + 1));
    EXPECT_THAT(open("broken").problems, testing::Not(IsEmpty())) << whole.substr(at, 30);
  }
}

TEST_F(Stored, AnIndexThatAnEditorSavedIsTheSame) {
  std::string saved = "\xef\xbb\xbf";
  for (const char c : contents_of(index_of(files.at(0))))
    saved += c == '\n' ? "\r\n" : std::string{c};
  write_file(index_of(files[0]), saved + "\r\n");
  EXPECT_TRUE(open().complete());
}

TEST_F(Stored, DamagedDataIsFoundAndPlaced) {
  std::string data = contents_of(files.at(3).path);
  data[1234] = static_cast<char>(data[1234] ^ 1);
  write_file(files[3].path, data);
  EXPECT_THAT(find_damage(files[3]), ElementsAre(HasSubstr("are damaged")));
  EXPECT_THAT(find_damage(files[2]), IsEmpty());
  write_file(files[2].path, contents_of(files[2].path) + "more");
  EXPECT_THAT(open().problems, ElementsAre(HasSubstr("longer than was recorded")));
}

TEST_F(Stored, FilesThatAreGoneAreMissed) {
  for (const std::size_t gone : {0, 2}) {
    fs::remove(files.at(gone).path);
    expect_accounted_for();
    fs::remove(index_of(files[gone]));
    expect_accounted_for();
  }
  fs::remove(files.at(4).path);
  fs::remove(index_of(files[4]));
  fs::remove(index_of(files[1]));
  EXPECT_THAT(open().problems, ElementsAre(HasSubstr("3 files are missing before"),
                                           HasSubstr("the file after"), HasSubstr("has no index")));
}

TEST_F(Stored, ARunIsJoinedAcrossFolders) {
  const std::string a = copy_to("a", {0, 3});
  const std::string b = copy_to("b", {1, 4});
  const std::string c = copy_to("c", {2});
  const fpgacm::Run run = only_run_among({b, copy_in(c, 2), a});
  EXPECT_TRUE(run.complete());
  EXPECT_THAT(run.files, SizeIs(5));
  expect_pattern(run);
  EXPECT_THAT(only_run_among({copy_in(a, 0), copy_in(c, 2)}).problems,
              ElementsAre(HasSubstr("1 file is missing before"), HasSubstr("the file after")));
}

TEST_F(Stored, ABackupAndAnotherRunAreJudgedApart) {
  const std::string backup = copy_to("backup", {0, 1, 2, 3, 4});
  const std::string first = copy_to("first", {0, 1, 2, 3, 4});
  must(record("later/{time}.bin"));
  const auto runs = must(open_runs_among({first, backup, folder.file("later")}));
  EXPECT_THAT(runs, SizeIs(3));
  EXPECT_THAT(runs, Each(testing::Property(&fpgacm::Run::complete, true)));
}

TEST_F(Stored, OneFileIsAPartUnlessItIsAllThatAGlobFinds) {
  for (const std::size_t number : {0, 2, 4}) {
    const fpgacm::Run one = only_run_among({files.at(number).path, index_of(files[number])});
    EXPECT_TRUE(one.complete());
    EXPECT_EQ(one.part, number);
  }
  EXPECT_EQ(open().part, std::nullopt);
  const std::string left = copy_in(copy_to("left", {0}), 0);
  EXPECT_THAT(only_run_among({left, recording::index_name_for(left)}).problems,
              ElementsAre(HasSubstr("the file after")));
}

TEST_F(Recording, DataIsKnownWithoutItsIndexThoughItsNameHasNoExtension) {
  for (const std::string name : {"a/{peer}-{time}", "b/{time}-{peer}", "c/{time}_adc"}) {
    must(record(name));
    const std::string first = recorder->status().file;
    must(record(name));
    fs::remove(recording::index_name_for(first));
    write_file(first + ".sha256", "words");
    write_file(folder.file(name.substr(0, 2) + "recorder.log.1"), "words");
    EXPECT_THAT(open(name.substr(0, 1)).problems, ElementsAre(HasSubstr(first + "' has no index")));
  }
}

TEST_F(Recording, ARunThatWasKilledBeforeItsBoardCameIsSeenBesideTheOlderFile) {
  must(record("run.bin"));
  const std::string partial = folder.file("run.bin.0123abcd.partial");
  const auto written = fs::last_write_time(folder.file("run.bin"));
  for (const std::string& path : {partial, folder.file("run.bin2.0123abcd.partial")}) {
    write_file(path, "");
    fs::last_write_time(path, written + 1h);
  }
  fs::create_symlink("run.bin", folder.file("latest"));
  for (const char* name : {"run.bin", "latest", ""})
    EXPECT_THAT(open(name).problems, ElementsAre(HasSubstr(partial))) << name;
  fs::last_write_time(partial, written - 1h);
  EXPECT_TRUE(open("run.bin").complete());
}

TEST_F(Stored, ARecorderThatIsStartedAgainMakesABreak) {
  must(record("{peer}-{time}.bin"));
  write_file(folder.file("recorder.log"), "words");
  const fpgacm::Run run = open();
  EXPECT_THAT(run.problems, IsEmpty());
  ASSERT_THAT(run.gaps, ElementsAre(Field(&Gap::cause, Gap::Cause::kBreak)));
  EXPECT_EQ(run.gaps[0].place.file, 5U);
  EXPECT_THAT(run.connections, SizeIs(2));
  expect_pattern(run);
}

TEST_F(Stored, AFolderOfSeveralBoardsNeedsAChoice) {
  must(embedded.add_device(Guid{9}, {.pattern = true}));
  must(must(Recorder::create(pc, Guid{9}, wanted)).run());
  EXPECT_THAT(open_run(folder.path()).error().cause,
              HasSubstr(to_string(Guid{9}) + ", " + to_string(kBoard)));
  EXPECT_TRUE(must(open_run(folder.path(), to_string(kBoard))).complete());
  EXPECT_THAT(must(open_runs(folder.path())), SizeIs(2));
}

TEST_F(Stored, NoPartOfAFolderIsPassedOverInSilence) {
  const test::TempFolder top;
  fs::create_directory_symlink(folder.path(), top.file("board"));
  fs::create_directory_symlink(top.path(), top.file("loop"));
  EXPECT_THAT(must(open_run(top.path())).files, SizeIs(5));
  write_file(top.file("emptied.bin"), "");
  write_file(top.file("emptied.bin.index.jsonl"), "");
  EXPECT_THAT(must(open_run(top.path())).problems, ElementsAre(HasSubstr("emptied.bin")));
  fs::create_directory_symlink(top.file("unmounted"), top.file("other board"));
  EXPECT_THAT(open_run(top.path()).error().cause, HasSubstr("other board"));
}

TEST_F(Stored, ALaterVersionIsRefusedInWords) {
  write_file(index_of(files.at(0)),
             recording::LineSeal{}.seal(R"({"event":"file","format":"fpgacm-index","version":2)"));
  EXPECT_THAT(open_run(folder.path()).error().cause, HasSubstr("is of version 2"));
  EXPECT_THAT(open_run(folder.file("absent")).error().cause, HasSubstr("No such file"));
  EXPECT_THAT(open_run("/dev/zero").error().cause, HasSubstr("neither a regular file"));
}

// Users keep such files for years. Never make this one again: add another beside it.
TEST(StoredRun, OfIndexVersion1Opens) {
  const std::vector<fpgacm::Run> runs = must(open_runs(FPGACM_SAMPLES "/recording-1"));
  ASSERT_THAT(runs, SizeIs(2));
  const fpgacm::Run& bytes = runs[0];
  const fpgacm::Run& frames = runs[1];
  EXPECT_EQ(bytes.peer, "127.0.0.2");
  EXPECT_THAT(bytes.files, ElementsAre(Field(&RunFile::size, 3072), Field(&RunFile::size, 3072),
                                       Field(&RunFile::size, 1024)));
  ASSERT_THAT(bytes.connections, SizeIs(2));
  EXPECT_THAT(bytes.connections[1], FieldsAre(FieldsAre(1, 2245), testing::_, kBoard, Blob(168),
                                              false, 7, "adc0", Proof::kWhole));
  ASSERT_THAT(bytes.gaps, ElementsAre(Field(&Gap::offset, 5317)));
  EXPECT_EQ(bytes.gaps[0].cause, Gap::Cause::kBreak);
  EXPECT_EQ(utc_string(bytes.gaps[0].time), "2026-12-31T22:40:24.048507Z");
  expect_pattern(bytes);
  EXPECT_TRUE(frames.complete());
  EXPECT_THAT(numbers_of_frames(frames), SizeIs(16));
  for (const fpgacm::Run& run : runs) {
    EXPECT_THAT(run.problems, IsEmpty());
    for (const RunFile& file : run.files) EXPECT_THAT(find_damage(file), IsEmpty());
  }
}

}  // namespace
}  // namespace fpgacm
