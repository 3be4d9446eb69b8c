// Streams of RDMA WRITEs, from a board to a ring in this process: see docs/streams.md.
//
//   auto stream = host->receive(board);
//   while (!stream->ended()) {
//     auto chunk = stream->next();
//     if (!chunk) return chunk.error();
//     use(chunk->bytes());  // In the ring itself, until the chunk is destroyed.
//   }
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <fpgacm/frames.hpp>
#include <fpgacm/host.hpp>
#include <fpgacm/ring.hpp>

namespace fpgacm {

namespace host {
class HeldStream;
class IncomingStream;
class OutgoingStream;
}  // namespace host

inline constexpr std::size_t kDefaultRingSize = std::size_t{4} << 20U;

struct ReceiveOptions {
  ServiceId service = kAutoService;
  /// With `qp_type` UC, the stream runs free. The private data goes behind the stream's own 28
  /// bytes, and the queue pair is the stream's to make. A board that dies is noticed within
  /// `qp.liveness`, or else `timeout`.
  ConnectOptions connect{};
  /// At least 4 KiB. With 0 it is `kDefaultRingSize`, or less if an adapter may lock no more.
  std::size_t ring_size = 0;
  /// The most that a chunk holds: a power of two from 256 bytes to 64 MiB, of which the ring holds
  /// at least 8. With 0, it follows from the ring's size.
  std::size_t slot_size = 0;
  /// A ring of your own, in place of `ring_size`. It must outlive the stream and its chunks.
  MutableBytes memory{};
  /// A ring in a dma-buf: its descriptor, and where in it the ring starts. Give `memory`, a mapping
  /// of it, or else `ring_size`. We read no byte of it, so the stream cannot run free.
  int dma_buf = -1;
  std::uint64_t dma_buf_offset = 0;
  /// Asks the board never to wait for us. What we are too slow for is then lost, and reported.
  bool free_running = false;
  /// Waits for a board that is not there yet, for `duration` at most. When a connection fails,
  /// reports a break and connects again, for as long as it takes.
  bool reconnect = false;
  /// A data worker fills the ring while you are busy, and the Host's own thread answers its peers.
  /// Without, both happen only inside your calls.
  bool own_thread = true;
  /// Gaps and breaks are reported all the same, but do not make the stream end in kIncomplete.
  bool allow_gaps = false;
  /// It ends once you have been given this many, and the rest of the frame that has the last.
  std::optional<std::uint64_t> max_bytes{};
  std::optional<Milliseconds> duration{};  ///< It stops this long after it first connected.
};

/// A place where the bytes that you get do not follow on.
struct Gap {
  enum class Cause : std::uint8_t {
    kLost,     ///< On the way, or at the source.
    kOverrun,  ///< The board wrote over it before you had given it back.
    kBreak,    ///< The connection failed. What follows is the start of the board's next stream.
    kDropped,  ///< The source had no room for these frames. They have no bytes in the stream.
  };

  Cause cause = Cause::kLost;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;  ///< 0 if it is not known: of a break, or what an Inlet lost.
  std::string why;           ///< Of those two, in words.
  std::uint64_t frames = 0;  ///< Known to be missing here, with any that it cut.
};

std::string to_string(Gap::Cause cause);

/// A piece of a stream, lent from the ring. Destroying it gives it back. Chunks may be kept, and
/// given back in any order, but the board can reuse only the room ahead of the oldest that is
/// kept.
class Chunk {
 public:
  Chunk(Chunk&& other) noexcept;
  Chunk& operator=(Chunk&& other) noexcept;
  ~Chunk();

  /// Empty in a chunk that only reports gaps or the end. Once it is given back they can change, but
  /// a ring that the stream made stays readable for as long as the Chunk exists.
  [[nodiscard]] Bytes bytes() const { return bytes_; }
  /// Of the first byte. It counts the bytes of gaps, and goes on counting after a break.
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  /// Of the first byte, in the ring. In a dma-buf with no mapping, `bytes` gives only the length.
  [[nodiscard]] std::size_t ring_offset() const { return ring_offset_; }
  /// From an Inlet: the immediate data of the message that ended it, if that had any.
  [[nodiscard]] std::optional<std::uint32_t> immediate() const { return immediate_; }
  /// In a stream of frames: the whole ones that end in this chunk, for as long as you have it. Its
  /// `bytes` are then the frames with their headers, which is how a file keeps them.
  [[nodiscard]] std::span<const Frame> frames() const { return batch_.frames; }
  /// How many of its last bytes are of a frame that has not ended yet.
  [[nodiscard]] std::size_t unfinished_size() const { return batch_.unfinished_size; }
  /// Those found since the chunk before.
  [[nodiscard]] const std::vector<Gap>& gaps() const { return gaps_; }
  /// False if a free-running board wrote over the bytes while you had them: discard what you read.
  /// A later chunk reports that as a gap too.
  bool give_back();

 private:
  friend class Stream;
  Chunk() = default;

  std::shared_ptr<host::IncomingStream> incoming_;
  Bytes bytes_;
  std::uint64_t offset_ = 0;
  std::size_t ring_offset_ = 0;
  std::optional<std::uint32_t> immediate_;
  std::vector<Gap> gaps_;
  FrameBatch batch_;
  std::optional<std::uint64_t> loan_;  ///< Until it is given back.
  bool intact_ = true;
};

/// What it shows, if a stream ends with no gap and no error.
enum class Proof : std::uint8_t {
  kWhole,         ///< You have all that the board sent, and it was there to the end.
  kUpToLastByte,  ///< Of an Inlet: nothing is missing ahead of the last byte.
  kNone,          ///< Of an Inlet on an adapter, which hides UC's losses and plain WRITEs.
};

std::string to_string(Proof proof);

struct StreamStatus {
  bool connected = false;
  bool free_running = false;
  std::optional<std::uint64_t> size;  ///< If the board has announced one.
  std::uint64_t bytes = 0;            ///< Lent to you, and not found overwritten.
  std::uint64_t gaps = 0;             ///< Not counting breaks.
  std::uint64_t lost_bytes = 0;
  std::uint64_t breaks = 0;
  std::uint64_t ring_size = 0;
  std::uint64_t ring_fill = 0;  ///< Bytes that wait, or are lent to you.
  std::uint64_t ring_high_water = 0;
  /// Once the stream has ended with a CRC-32 that agrees with what came.
  std::optional<std::uint32_t> crc32;
  std::uint64_t connections = 0;  ///< That have been established.
  /// Of the ring, if the board has not said how long its chunks are: a whole slot. Otherwise 0.
  std::uint64_t room_per_chunk = 0;
  bool has_frames = false;
  std::uint64_t frames = 0;          ///< Lent to you whole, and not found overwritten.
  std::uint64_t dropped_frames = 0;  ///< By the source.
  std::uint64_t lost_frames = 0;     ///< After that, or cut. A gap at the end hides its count.
  Proof proof = Proof::kWhole;
};

/// The receiving end. It owns its connection, which raises no events. Destroying it disconnects.
class Stream {
 public:
  Stream(Stream&& other) noexcept;
  Stream& operator=(Stream&& other) noexcept;
  ~Stream();

  /// Waits for the next chunk. After kTimedOut or kCancelled while the stream has not `ended`, call
  /// it again. While chunks wait, it makes no system call.
  ///
  /// The stream ends in an empty chunk only if you have been given all that the board sent, and the
  /// board was there to the end. Otherwise it ends in an error, after all that arrived: kIncomplete
  /// for gaps, breaks, a board that never sent a byte, or a stop short of an announced length.
  Result<Chunk> next(Milliseconds timeout = kForever);
  /// After `start_receive` or a break: waits until it is connected, or `ready`. If the first
  /// connection cannot be made, that is the error.
  Result<> wait_connected(Milliseconds timeout = kForever);
  /// `next` would not wait.
  [[nodiscard]] bool ready() const;
  /// For poll(2) or an event loop, with `own_thread`. It is readable when `next` would not wait,
  /// and at times when it would: so call `next` with a timeout of zero until that times out, and
  /// only then sleep again. Do not read or close it. kUnsupported on virtual time.
  [[nodiscard]] Result<int> descriptor();
  /// `next` has given the last chunk, or a final error.
  [[nodiscard]] bool ended() const;

  /// Returns at once. The board is asked to show that it lives and that all until now has arrived,
  /// and is then disconnected. `next` gives what has arrived, and then the end.
  void stop();
  /// As `stop`, and waits for the board's answers.
  Result<> close(Milliseconds timeout = kDefaultTimeout);
  /// For a reader that leaves early: how the stream has ended, as to the board and the chunks that
  /// you have had. Short of an announced length it is kIncomplete. Empty while more may arrive.
  [[nodiscard]] std::optional<Result<>> outcome() const;

  [[nodiscard]] StreamStatus status() const;
  /// The status and the counters of all its connections, by names that are stable.
  [[nodiscard]] std::vector<Counter> counters() const;
  /// Of the latest connection that was established; empty until there is one.
  [[nodiscard]] std::optional<ConnectionInfo> info() const;
  /// As it was given.
  [[nodiscard]] Peer peer() const;
  /// These two are empty as long as `info` is. The GUID is the board's node GUID. Linux's CM keeps
  /// that to itself, so through it ask `Host::identify`.
  [[nodiscard]] std::optional<Guid> guid() const;
  /// What the board's REP has behind the stream's own record. Zero-padded: the wire gives no
  /// length.
  [[nodiscard]] std::vector<std::uint8_t> private_data() const;

 private:
  friend class Host;
  friend class Inlet;
  friend class host::HeldStream;
  explicit Stream(std::shared_ptr<host::IncomingStream> incoming);
  std::optional<Result<Chunk>> take();

  std::shared_ptr<host::IncomingStream> incoming_;
};

struct SendOptions {
  std::optional<std::uint64_t> size{};  ///< To announce.
  /// The queue pair is the stream's to make. A receiver that dies is noticed within 10 s, or on RC
  /// within `qp.liveness`; on UC, only if it is later than release 0.2.
  QpOptions qp{};
  bool own_thread = true;  ///< As in `ReceiveOptions`.
  /// The stream is of frames, and has no `size`. A receiver of release 0.2 is refused.
  bool frames = false;
  std::vector<std::uint8_t> private_data{};  ///< At most 168 bytes, behind the stream's record.
};

/// The sending end. Destroying it before `finish` cuts the stream, and the receiver is told so.
class StreamWriter {
 public:
  StreamWriter(StreamWriter&& other) noexcept;
  StreamWriter& operator=(StreamWriter&& other) noexcept;
  ~StreamWriter();

  /// Copies the bytes, and waits while the receiver's ring is full. After kTimedOut or kCancelled,
  /// `written` says how far it got. Once the connection has ended, for any cause, it is
  /// kDisconnected.
  Result<> write(Bytes bytes, Milliseconds timeout = kForever);
  /// Says that the source had to drop this many bytes here, which the receiver reports as a gap.
  /// They count towards an announced size, and not as `written`. It never waits. kUnsupported if
  /// the receiver cannot be told: one of release 0.2 that gives credits.
  Result<> skip(std::uint64_t bytes);
  /// These two are for `SendOptions::frames`, in place of `write` and `skip`. After kTimedOut or
  /// kCancelled, give the same frame again, and it goes on where it stopped; or drop it.
  Result<> write_frame(std::uint16_t channel, std::uint64_t tag, Bytes data,
                       Milliseconds timeout = kForever);
  /// The source had to drop this many frames here, of which an unfinished one is the first. It
  /// never waits.
  Result<> drop_frames(std::uint32_t count);
  /// Marks the end, and waits until all has been delivered. On UC it knows only that all was sent.
  Result<> finish(Milliseconds timeout = kForever);
  [[nodiscard]] std::uint64_t written() const;

 private:
  friend class Host;
  explicit StreamWriter(std::unique_ptr<host::OutgoingStream> outgoing);

  std::unique_ptr<host::OutgoingStream> outgoing_;
};

}  // namespace fpgacm
