// A folder of recordings, whose indexes pass their checks and say anything.
#include <fmt/format.h>

#include <fstream>

#include <fpgacm/run.hpp>

#include "recording/index/lines.hpp"
#include "support/temp_folder.hpp"
#include "tape.hpp"

using namespace fpgacm;

namespace {

using recording::IndexLine;

std::uint64_t any_offset(fuzz::Tape& tape) {
  const std::uint64_t value = tape.byte();
  return value << tape.near(0) % 56;
}

IndexLine any_line(fuzz::Tape& tape, std::uint64_t file_offset) {
  IndexLine line{UtcTime{std::chrono::seconds{tape.byte()}}, file_offset};
  const std::uint8_t choice = tape.byte();
  if (choice < 60) {
    line.what = recording::SyncedLine{};
  } else if (choice < 140) {
    line.what = recording::ConnectedLine{
        tape.byte() % 3U, any_offset(tape), {.has_frames = choice % 4 > 0}};
  } else if (choice < 220) {
    line.what = Gap{static_cast<Gap::Cause>(choice % 4), any_offset(tape), any_offset(tape)};
  } else if (choice < 250) {
    line.what = recording::EndLine{static_cast<RunFile::End>(choice % 4)};
  }
  return line;
}

/// Some of its lines have a byte changed before they are sealed.
std::string any_index(fuzz::Tape& tape) {
  recording::LineSeal seal;
  IndexLine line{.what = recording::FileLine{std::to_string(tape.byte() % 2), tape.byte() % 4U,
                                             std::to_string(tape.byte() / 200), any_offset(tape)}};
  if (auto& header = std::get<recording::FileLine>(line.what); header.number == 0)
    header.wait = RunWait{{}, "absent"};
  std::string index;
  for (int left = tape.byte() % 12; left >= 0; --left) {
    std::string words = recording::open_object_of(line);
    if (tape.byte() > 230) words[tape.byte() % words.size()] = static_cast<char>(tape.byte());
    index += seal.seal(words);
    line = any_line(tape, line.file_offset + any_offset(tape));
  }
  return index;
}

void read_all_of(const Run& run) {
  std::uint64_t bytes = 0;
  for (const RunPiece& piece : run.pieces) {
    fuzz::require(piece.place.file_offset + piece.size <= run.files.at(piece.place.file).size);
    fuzz::require(!run.files[piece.place.file].has_index ||
                  piece.connection < run.connections.size());
    bytes += piece.size;
  }
  for (const RunGap& gap : run.gaps)
    fuzz::require(gap.place.file_offset <= run.files.at(gap.place.file).size);
  for (const RunFile& file : run.files) {
    bytes -= file.size;
    static_cast<void>(find_damage(file));
    static_cast<void>(time_of(file, 1));
  }
  fuzz::require(bytes == 0);
  RunFrames frames{run};
  for (auto some = frames.next(); some && !some->batch.frames.empty();) some = frames.next();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const test::TempFolder folder;
  const std::string input(data, data + size);
  fuzz::Tape tape{{data, size}};
  for (int i = 0; i < 3; ++i) {
    const std::string path = folder.file(fmt::format("{}.bin", i));
    std::ofstream{path} << input.substr(0, std::size_t{tape.byte()} * 2);
    const std::uint8_t choice = tape.byte();
    std::ofstream{recording::index_name_for(path)}
        << (choice < 230   ? any_index(tape)
            : choice < 245 ? recording::LineSeal{}.seal(input)
                           : input);
  }
  if (const auto runs = open_runs(folder.path())) {
    for (const Run& run : *runs) read_all_of(run);
  }
  return 0;
}
