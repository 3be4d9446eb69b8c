// A recorder on the embedded fabric, and the files that it leaves.
#pragma once

#include <filesystem>
#include <fstream>

#include <fpgacm/control.hpp>
#include <fpgacm/recorder.hpp>
#include <fpgacm/run.hpp>

#include "host/stream/fixture.hpp"
#include "support/contents.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm {

using test::contents_of;
using testing::Contains;
using testing::Each;
using testing::Field;
using testing::SizeIs;
using Kind = RecorderEvent::Kind;

inline void write_file(const std::string& path, std::string_view contents) {
  std::ofstream{path, std::ios::binary} << contents;
}

inline std::vector<std::string> names_in(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator{folder})
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

/// Each piece is the pattern at its offset, and pieces and gaps leave no byte of a connection out.
inline void expect_pattern(const fpgacm::Run& run) {
  std::uint64_t saved = 0;
  for (const RunPiece& piece : run.pieces) {
    const MappedData data = must(map_data(run.files.at(piece.place.file)));
    ASSERT_LE(piece.place.file_offset + piece.size, data.bytes.size());
    EXPECT_EQ(
        find_pattern_fault(piece.offset, data.bytes.subspan(piece.place.file_offset, piece.size)),
        std::nullopt);
    saved += piece.size;
  }
  for (const RunFile& file : run.files) saved -= file.size;
  EXPECT_EQ(saved, 0U);
}

inline std::vector<std::uint64_t> numbers_of_frames(const fpgacm::Run& run) {
  std::vector<std::uint64_t> numbers;
  RunFrames frames{run};
  for (auto some = must(frames.next()); !some.batch.frames.empty(); some = must(frames.next())) {
    for (const Frame& frame : some.batch.frames) {
      EXPECT_EQ(find_frame_pattern_fault(frame), std::nullopt);
      numbers.push_back(frame.number);
    }
  }
  return numbers;
}

class Recording : public Streams {
 protected:
  Recording() {
    must(embedded.add_device(kBoard, {.pattern = true, .name = "adc\n\"3\"", .version = 7}));
    wanted.receive = kSmallRing;
    wanted.receive.max_bytes = 10'000;
    wanted.on_event = [this](const RecorderEvent& event) {
      events.push_back(event);
      if (react) react(event);
    };
  }

  Result<> record(const std::string& name) {
    wanted.path = folder.file(name);
    auto made = Recorder::create(pc, kBoard, wanted);
    if (!made) return made.error();
    recorder = std::move(*made);
    const Result<> outcome = recorder->run();
    static_cast<void>(recorder->close());
    return outcome;
  }
  fpgacm::Run open(const std::string& name = "") { return must(open_run(folder.file(name))); }
  std::vector<std::string> told(Kind kind) const {
    std::vector<std::string> words;
    for (const RecorderEvent& event : events) {
      if (event.kind == kind) words.push_back(event.words);
    }
    return words;
  }
  /// The board reboots once so many frames have crossed the wire.
  void reboot_after(int frames, const EmbeddedDeviceOptions& as = {.pattern = true, .version = 8}) {
    wire.set_hook([frames](fabric::Transit& frame) mutable {
      if (--frames < 0) frame.delays.clear();
    });
    react = [this, as](const RecorderEvent& event) {
      if (event.kind != Kind::kGap || event.gap.cause != Gap::Cause::kBreak) return;
      wire.set_hook({});
      must(embedded.add_device(kBoard, as));
    };
  }

  test::TempFolder folder;
  RecordOptions wanted;
  std::vector<RecorderEvent> events;
  std::function<void(const RecorderEvent&)> react;
  std::optional<Recorder> recorder;
};

}  // namespace fpgacm
