// What a host reads of a board: its identity, its window, and the fragments of its frames. Those
// must give the same frames however their bytes are cut into calls.
#include <algorithm>
#include <tuple>
#include <vector>

#include <fpgacm/frames.hpp>

#include "host/control/identity.hpp"
#include "host/control/window.hpp"
#include "mad/buffer_record.hpp"
#include "mad/fragment_header.hpp"
#include "tape.hpp"

using namespace fpgacm;

namespace {

using RecordBytes = std::vector<std::uint8_t>;

/// The input, mostly behind a sound start, since a fuzzer is slow to find a magic number.
template <class Record>
RecordBytes behind_start_of(std::size_t start, Bytes input) {
  if (!input.empty() && input.back() > 240) return {input.begin(), input.end()};
  RecordBytes bytes(Record::kSize);
  fuzz::require(static_cast<bool>(mad::encode_at(Record{}, bytes)));
  bytes.resize(start);
  bytes.insert(bytes.end(), input.begin(), input.end());
  return bytes;
}

void try_identity(Bytes input) {
  const auto identity = host::read_identity(Guid{1}, behind_start_of<mad::Identity>(3, input));
  if (identity) fuzz::require(host::board_info(Guid{1}, *identity).name.size() <= 32);
}

void try_window(Bytes input) {
  const auto window = host::Window::in(behind_start_of<mad::BufferRecord>(8, input), "a board");
  if (!window) return;
  fuzz::require(window->word_size > 0 && window->longest_read >= window->word_size &&
                window->longest_read <= host::Window::kLongestRequest);
  fuzz::require(!window->check(window->buffer.length, 1) && !window->check(1, UINT64_MAX));
}

// Sound fragments, but for what the fuzzer changes.
RecordBytes fragments_from(fuzz::Tape& tape) {
  RecordBytes bytes;
  mad::FragmentHeader next;
  while (!tape.ended()) {
    const mad::FragmentHeader header{.channel = tape.byte(),
                                     .is_last = tape.byte() % 2 == 0,
                                     .align_shift = static_cast<std::uint8_t>(3 + tape.byte() % 5),
                                     .number = tape.near(next.number),
                                     .dropped = tape.near(next.dropped),
                                     .offset = tape.near(next.offset),
                                     .length = tape.byte() % 48U};
    const std::size_t start = bytes.size();
    bytes.resize(start + mad::padded(mad::FragmentHeader::kSize, header.align_shift) +
                     mad::padded(header.length, header.align_shift),
                 tape.byte());
    fuzz::require(static_cast<bool>(mad::encode_at(header, bytes, start)));
    if (tape.byte() > 250) bytes[start + tape.byte() % mad::FragmentHeader::kSize] = tape.byte();
    next = {.number = header.number + (header.is_last ? 1U : 0U),
            .dropped = header.dropped,
            .offset = header.is_last ? 0 : header.offset + header.length};
  }
  return bytes;
}

struct FramesRead {
  std::vector<std::tuple<RecordBytes, std::uint64_t, std::uint64_t, std::uint16_t>> frames;
  std::vector<std::tuple<std::size_t, std::uint64_t, std::uint64_t, bool>> missing;
  std::size_t used = 0;
  bool has_fault = false;

  friend bool operator==(const FramesRead&, const FramesRead&) = default;
};

/// The bytes come `step` at a time. Each call gets a copy, so that reading past its end is seen.
FramesRead read_frames(Bytes bytes, std::size_t step, std::size_t enough) {
  FramesRead all;
  FrameReader reader;
  for (std::size_t come = 0; !all.has_fault;) {
    const Bytes unread = bytes.first(come).subspan(all.used);
    const RecordBytes given{unread.begin(), unread.end()};
    FrameBatch batch;
    const Result<std::size_t> used = reader.read(given, batch, enough);
    all.has_fault = !used;
    for (const Frame& frame : batch.frames) {
      fuzz::require(!frame.data.empty());
      static_cast<void>(find_frame_pattern_fault(frame));
      all.frames.emplace_back(RecordBytes{frame.data.begin(), frame.data.end()}, frame.tag,
                              frame.number, frame.channel);
    }
    for (const MissingFrames& gap : batch.missing)
      all.missing.emplace_back(all.used + gap.offset, gap.dropped, gap.lost, gap.is_break);
    if (!used || (*used == 0 && come == bytes.size())) break;
    fuzz::require(*used <= given.size());
    all.used += *used;
    if (*used == 0) come = std::min(come + step, bytes.size());
  }
  return all;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const Bytes input{data, std::min<std::size_t>(size, 512)};
  try_identity(input);
  try_window(input);
  fuzz::Tape tape{input};
  const std::size_t step = 7U + tape.byte();
  const std::size_t enough = tape.byte();
  const RecordBytes made = fragments_from(tape);
  for (const Bytes bytes : {input, Bytes{made}})
    fuzz::require(read_frames(bytes, bytes.size(), SIZE_MAX) == read_frames(bytes, step, enough));
  return 0;
}
