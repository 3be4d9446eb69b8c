#include "recording/write/saver.hpp"

#include <algorithm>
#include <bit>
#include <filesystem>
#include <utility>

#include "host/stream/reader.hpp"
#include "mad/buffer_record.hpp"
#include "mad/chunk_header.hpp"
#include "os/sleep.hpp"
#include "recording/index/utc.hpp"
#include "recording/words.hpp"
#include "recording/write/file_sink.hpp"
#include "recording/write/names.hpp"
#include "recording/write/pipe_sink.hpp"
#include "text/format.hpp"

namespace fpgacm::recording {
namespace {

/// How soon an attempt to connect that has failed is told of.
constexpr Milliseconds kLookAtAttempts{250};
/// The stream waits meanwhile, and a board from before release 0.3 may never answer.
constexpr Milliseconds kIdentityTimeout{500};
/// A first connection that takes this long is late, even if no attempt failed.
constexpr std::chrono::seconds kLateConnection{1};

/// `Host::wake` cancels one wait of each thread, and is no stop.
template <class T>
bool was_woken(const Result<T>& result) {
  return !result && result.error().code == ErrorCode::kCancelled;
}

Result<> check_names(const RecordOptions& options) {
  if (const std::string_view field = unknown_field_in(options.path); !field.empty()) {
    return text::invalid_argument(text::quote(field) + " means nothing in a file's name",
                                  "The fields are {peer} and {time}");
  }
  const bool has_time = options.path.find(kTimeField) != std::string::npos;
  if ((options.rotate_size || options.rotate_time) && !has_time) {
    return text::invalid_argument("to rotate, each file needs a name of its own",
                                  "Put {time} in the name, as in 'run/{peer}-{time}.bin'");
  }
  if (options.rotate_size == 0 || (options.rotate_time && options.rotate_time < Milliseconds{1}))
    return text::invalid_argument("files cannot be rotated at a size or a time of 0");
  if (std::filesystem::path{options.path}.parent_path().native().find(kTimeField) !=
      std::string::npos) {
    return text::invalid_argument(
        "{time} is in the name of a folder, in " + text::quote(options.path),
        "Put it in the file's own, as in 'run/{peer}/{time}.bin'");
  }
  if (options.path.find('\0') != std::string::npos)
    return text::invalid_argument(text::quote(options.path) + " has a zero byte");
  return {};
}

}  // namespace

Saver::Saver(Host host, const Peer& peer, RecordOptions options)
    : host_(std::move(host)), peer_(peer), options_(std::move(options)) {}

Result<std::unique_ptr<Saver>> Saver::create(Host host, const Peer& peer, RecordOptions options) {
  if (auto sensible = check_names(options); !sensible) return sensible.error();
  if (auto limit = host::check_max_bytes(options.receive); !limit) return limit.error();
  if (options.receive.dma_buf >= 0)
    return text::invalid_argument("a recorder has to read its ring, which cannot be in a dma-buf");
  std::unique_ptr<Saver> saver{new Saver{std::move(host), peer, std::move(options)}};
  auto sink = saver->make_sink();
  if (!sink) return sink.error();
  saver->sink_ = std::move(*sink);
  saver->writer_.emplace(
      *saver->sink_, to_string(peer), saver->options_.verify_pattern,
      [self = saver.get()](RecorderEvent event) { self->tell(std::move(event)); });
  return saver;
}

Result<std::unique_ptr<Sink>> Saver::make_sink() {
  if (options_.path.empty()) return std::make_unique<Sink>();
  const Tell teller = [this](RecorderEvent event) { tell(std::move(event)); };
  std::string name = fill_in(options_.path, kPeerField, to_string(peer_));
  if (is_pipe_or_device(name))
    return make_pipe_sink(name, options_.receive.connect.timeout, is_stopping_, teller);
  // A plain name in a folder that is not there is more likely a slip.
  if (name != options_.path || name.find(kTimeField) != std::string::npos) {
    if (auto made = make_folders_for(name); !made)
      return text::invalid_argument(made.error().cause);
  }
  return make_file_sink(std::move(name), peer_, options_, teller);
}

Result<> Saver::run() {
  if (has_run_.exchange(true)) return text::invalid_argument("a recorder runs only once");
  wait_.since = utc_now();
  Result<> outcome = start();
  if (outcome) outcome = save();
  if (!set_up_) outcome = set_up_;
  outcome = conclude(std::move(outcome));
  ended_at_ = os::steady_now();
  state_ = outcome ? State::kDone : State::kFailed;
  return outcome;
}

Result<> Saver::start() {
  if (auto opened = sink_->open(); !opened) return opened;
  auto stream =
      options_.inlet ? open_inlet() : host::HeldStream::start(host_, peer_, options_.receive);
  if (!stream) return stream.error();
  const std::scoped_lock lock{stream_mutex_};
  stream_ = std::move(*stream);
  if (is_stopping_) stream_->stop();
  return {};
}

Result<Stream> Saver::open_inlet() {
  auto inlet = host_.inlet(peer_, *options_.inlet, options_.receive);
  if (!inlet) return inlet.error();
  state_ = State::kStarting;
  set_up_ = options_.setup ? options_.setup(*inlet) : Result<>{};
  auto stream = inlet->start();
  if (stream && set_up_ && options_.on_connect) set_up_ = options_.on_connect(peer_, Guid{});
  if (set_up_) return stream;
  // The board may have begun all the same, and what we have acknowledged must be saved.
  if (stream) stream->stop();
  return stream && stream->status().ring_fill > 0 ? std::move(stream) : set_up_.error();
}

Result<> Saver::save() {
  for (;;) {
    if (state_ != State::kRecording) {
      if (auto connected = await_connection(); !connected) return connected;
    }
    Result<Chunk> chunk = next_chunk();
    if (stream_->ended()) return chunk ? Result<>{} : chunk.error();
    if (auto taken = chunk ? writer_->take(*chunk) : sink_->flush(); !taken) return taken;
    if (!chunk) continue;
    count_chunk(chunk->bytes().size());
    if (std::ranges::count(chunk->gaps(), Gap::Cause::kBreak, &Gap::cause) > 0)
      state_ = State::kReconnecting;
  }
}

Result<> Saver::conclude(Result<> outcome) {
  if (stream_) stream_->stop();
  outcome = writer_->end(std::move(outcome));
  if (began_at_.load() == kNever) {
    if (!outcome) end_wait(outcome.error().cause);
    return sink_->finish(std::move(outcome));
  }
  // A stream of known length turns out to need its index only now.
  const StreamStatus status = stream_->status();
  if (status.size && status.gaps + status.breaks > 0 && !identity_ && sink_->keeps_index(true)) {
    identify();
    if (auto told = identity_ ? tell_sink_of_board() : Result<>{}; !told && outcome) outcome = told;
  }
  const bool was_whole = static_cast<bool>(outcome);
  outcome = sink_->finish(std::move(outcome));
  return outcome ? outcome : with_story(outcome.error(), was_whole);
}

Error Saver::with_story(Error failure, bool was_whole) const {
  const RecorderStatus now = status();
  if (failure.code == ErrorCode::kIncomplete && is_stopping_ &&
      (now.bytes == 0 || now.stream.size)) {
    failure.code = ErrorCode::kCancelled;
    failure.cause.insert(0, "interrupted; ");
  }
  if (!was_whole) failure = incomplete_transfer(std::move(failure), now.bytes, now.stream);
  if (now.file.empty() || now.bytes == 0) return failure;
  failure.cause +=
      fmt::format("; what arrived is in '{}'{}", text::escape(now.file),  // However long.
                  now.files > 1 ? " and the files before it" : "");
  return failure;
}

Result<> Saver::close() {
  if (!stream_) return {};
  const Result<> closed = stream_->close(options_.receive.connect.timeout);
  return was_woken(closed) ? stream_->close(options_.receive.connect.timeout) : closed;
}

// It also returns once the stream is over, which its next chunk then tells.
Result<> Saver::await_connection() {
  while (stream_->status().connections == connection_.number) {
    if (stream_->ready()) return {};
    if (auto flushed = sink_->flush(); !flushed) return flushed;
    const Result<host::Handshake> handshake = host::HeldStream::wait(*stream_, kLookAtAttempts);
    if (was_woken(handshake)) continue;
    if (!handshake) return handshake.error();
    if (handshake->held) {
      admit(*handshake->held);
    } else if (handshake->last_attempt && !stream_->ready()) {
      tell_of_attempt(*handshake->last_attempt);
    }
  }
  return begin_connection();
}

void Saver::admit(const host::HeldConnection& held) {
  const State before = state_.exchange(State::kStarting);
  explain_wait("the board did not answer at first");
  identity_.reset();
  if (sink_->keeps_index(held.is_endless) || (options_.on_connect && held.guid == Guid{}))
    identify();
  Result<> leave;
  if (options_.on_connect && !is_stopping_) {
    const Guid guid = held.guid == Guid{} && identity_ ? identity_->guid : held.guid;
    leave = options_.on_connect(peer_, guid);
  }
  // Whatever its code, the user's error must not pass for one about the board or our options.
  if (!leave) leave = Error{ErrorCode::kSystem, leave.error().cause, leave.error().next_step};
  state_ = before;
  // Now, since the next attempt may succeed before we look again.
  if (!leave && options_.receive.reconnect && !is_stopping_) tell_of_attempt(leave.error());
  if (is_stopping_) stream_->stop();
  host::HeldStream::release(*stream_, held, leave);
}

void Saver::identify() {
  auto identity =
      host_.identify(peer_, {.path = options_.receive.connect.path, .timeout = kIdentityTimeout});
  if (identity) identity_ = std::move(*identity);
}

Result<> Saver::begin_connection() {
  const StreamStatus status = stream_->status();
  connection_ = {status.connections,
                 writer_->connection_offset(),
                 {.time = utc_now(),
                  .guid = stream_->guid().value_or(Guid{}),
                  .private_data = stream_->private_data(),
                  .has_frames = status.has_frames,
                  .proof = status.proof}};
  writer_->begin(status);
  told_attempt_.clear();
  if (began_at_.load() == kNever) {
    began_at_ = os::steady_now();
    end_wait("the board was being set up");
  }
  state_ = State::kRecording;
  tell({RecorderEvent::Kind::kConnected, "connected to " + to_string(peer_)});
  return tell_sink_of_board();
}

Result<> Saver::tell_sink_of_board() {
  RunConnection& board = connection_.board;
  if (identity_) {
    if (board.guid == Guid{}) board.guid = identity_->guid;
    board.version = identity_->version;
    board.name = identity_->name;
  }
  return sink_->begin(connection_, stream_->status().size);
}

// Once for each cause. That of a timeout has its length in it, which differs each time.
void Saver::tell_of_attempt(const Error& failure) {
  wait_.why = failure.cause;
  std::string cause =
      failure.code == ErrorCode::kTimedOut ? to_string(failure.code) : failure.cause;
  if (std::exchange(told_attempt_, cause) == cause) return;
  tell({RecorderEvent::Kind::kWaiting,
        fmt::format("waiting for {}: {}", to_string(peer_), failure.cause)});
}

void Saver::explain_wait(const std::string& why) {
  if (wait_.why.empty() && utc_now() - wait_.since >= kLateConnection) wait_.why = why;
}

void Saver::end_wait(const std::string& why) {
  explain_wait(why);
  if (!wait_.why.empty()) sink_->note_wait(wait_);
}

// A board may wait for its trigger for as long as it likes. But its first silence is told of, with
// whatever became of the packets that did come.
Result<Chunk> Saver::next_chunk() {
  const Milliseconds wait = sink_->time_to_flush();
  if (wait != kForever || chunks_ > 0 || has_told_of_silence_) return stream_->next(wait);
  Result<Chunk> chunk = stream_->next(options_.receive.connect.timeout);
  has_told_of_silence_ = !chunk && !stream_->ended() && !was_woken(chunk);
  if (has_told_of_silence_) {
    tell({RecorderEvent::Kind::kWaiting,
          fmt::format("still waiting for {}: {}", to_string(peer_), chunk.error().cause)});
  }
  return chunk;
}

void Saver::count_chunk(std::size_t size) {
  constexpr std::uint64_t kEnoughToTell = 64;
  longest_chunk_ = std::max(longest_chunk_, size);
  if (size == 0 || ++chunks_ != kEnoughToTell || options_.receive.slot_size != 0) return;
  const StreamStatus status = stream_->status();
  const std::uint64_t enough =
      std::bit_ceil(std::max(longest_chunk_ + (status.free_running ? mad::ChunkHeader::kSize : 0),
                             std::size_t{1} << mad::kLeastSlotShift));
  if (enough >= status.room_per_chunk) return;
  tell({RecorderEvent::Kind::kNote,
        fmt::format("the chunks of {} have at most {} bytes, and each takes {} of the ring. With a "
                    "slot size of {} it would hold {} times as much",
                    to_string(peer_), longest_chunk_, status.room_per_chunk, enough,
                    status.room_per_chunk / enough)});
}

void Saver::tell(RecorderEvent event) const {
  if (!options_.on_event) return;
  RecorderStatus shown;
  sink_->describe(shown);
  event.file = std::move(shown.file);
  event.file_offset = sink_->file_offset();
  options_.on_event(event);
}

void Saver::stop() {
  const std::scoped_lock lock{stream_mutex_};
  is_stopping_ = true;
  if (stream_) stream_->stop();
}

const Stream* Saver::stream() const {
  const std::scoped_lock lock{stream_mutex_};
  return stream_ ? &*stream_ : nullptr;
}

RecorderStatus Saver::status() const {
  RecorderStatus status{.state = state_};
  if (const Stream* started = stream()) status.stream = started->status();
  sink_->describe(status);
  status.bytes = sink_->written();
  const Time began_at = began_at_;
  if (began_at != kNever) status.elapsed = std::min(ended_at_.load(), os::steady_now()) - began_at;
  return status;
}

}  // namespace fpgacm::recording
