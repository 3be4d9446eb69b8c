// Receiving a stream.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "bindings/c/call.hpp"
#include "bindings/c/chunk.hpp"
#include "bindings/c/handles.hpp"
#include "bindings/c/options.hpp"
#include "bindings/c/sized.hpp"
#include "text/format.hpp"

using namespace fpgacm;
using namespace fpgacm::c_api;

namespace {

static_assert(FPGACM_PROOF_UP_TO_LAST_BYTE == static_cast<int>(Proof::kUpToLastByte) &&
              FPGACM_PROOF_NONE == static_cast<int>(Proof::kNone));

using Begin = Result<Stream> (Host::*)(const Peer&, const ReceiveOptions&);

fpgacm_code begin_stream(Begin begin, fpgacm_host* host, const char* peer,
                         const fpgacm_connect_options* connect,
                         const fpgacm_receive_options* options, fpgacm_stream** stream,
                         fpgacm_error* error) {
  return call(error, {{"host", host}, {"peer", peer}, {"stream", cleared(stream)}}, [&] {
    const auto address = find_peer(peer);
    if (!address) return tell(error, address.error());
    const auto settled = receive_options(connect, options);
    if (!settled) return tell(error, settled.error());
    return hand_over((host->host.*begin)(*address, *settled), stream, error);
  });
}

fpgacm_stream_status status_for_c(const Stream& stream) {
  const StreamStatus status = stream.status();
  return {.connected = status.connected,
          .ready = stream.ready(),
          .ended = stream.ended(),
          .free_running = status.free_running,
          .has_size = status.size.has_value(),
          .has_crc32 = status.crc32.has_value(),
          .crc32 = status.crc32.value_or(0),
          .size = status.size.value_or(0),
          .bytes = status.bytes,
          .gaps = status.gaps,
          .lost_bytes = status.lost_bytes,
          .breaks = status.breaks,
          .ring_size = status.ring_size,
          .ring_fill = status.ring_fill,
          .ring_high_water = status.ring_high_water,
          .has_frames = status.has_frames,
          .frames = status.frames,
          .dropped_frames = status.dropped_frames,
          .lost_frames = status.lost_frames,
          .proof = static_cast<uint64_t>(status.proof)};
}

fpgacm_stream_info info_of_stream(const Stream& stream) {
  fpgacm_stream_info info{.guid = stream.guid().value_or(Guid{}).value};
  to_string(stream.peer()).copy(info.peer, sizeof info.peer - 1);
  const std::vector<std::uint8_t> data = stream.private_data();
  info.private_data_size = static_cast<uint32_t>(std::min(data.size(), sizeof info.private_data));
  std::copy_n(data.begin(), info.private_data_size, info.private_data);
  return info;
}

}  // namespace

fpgacm_code fpgacm_host_receive(fpgacm_host* host, const char* peer,
                                const fpgacm_connect_options* connect,
                                const fpgacm_receive_options* options, fpgacm_stream** stream,
                                fpgacm_error* error) {
  return begin_stream(&Host::receive, host, peer, connect, options, stream, error);
}

fpgacm_code fpgacm_host_start_receive(fpgacm_host* host, const char* peer,
                                      const fpgacm_connect_options* connect,
                                      const fpgacm_receive_options* options, fpgacm_stream** stream,
                                      fpgacm_error* error) {
  return begin_stream(&Host::start_receive, host, peer, connect, options, stream, error);
}

fpgacm_code fpgacm_host_wait_any(fpgacm_host* host, fpgacm_stream* const* streams, uint32_t count,
                                 int32_t timeout_ms, fpgacm_error* error) {
  return call(error, {{"host", host}}, [&]() -> fpgacm_code {
    std::vector<Stream*> all;
    for (uint32_t i = 0; i < count; ++i) {
      if (streams == nullptr || streams[i] == nullptr) {
        return tell(error, FPGACM_ERROR_INVALID_ARGUMENT, fmt::format("streams[{}] is null", i));
      }
      all.push_back(&streams[i]->stream);
    }
    const Result<> waited = host->host.wait_any(all, timeout_of(timeout_ms));
    if (!waited) return tell_of_wait(error, waited.error());
    if (!std::ranges::all_of(all, &Stream::ended)) return FPGACM_OK;
    return tell(error, FPGACM_END, "all the streams have ended");
  });
}

fpgacm_code fpgacm_stream_next(fpgacm_stream* stream, int32_t timeout_ms,
                               const fpgacm_chunk** chunk, fpgacm_error* error) {
  return call(error, {{"stream", stream}, {"chunk", cleared(chunk)}}, [&]() -> fpgacm_code {
    if (stream->lost_a_chunk)
      return tell(error, FPGACM_ERROR_EXHAUSTED, "there was not enough memory to lend a chunk");
    auto next = stream->stream.next(timeout_of(timeout_ms));
    if (!next) {
      return stream->stream.ended() ? tell(error, next.error()) : tell_of_wait(error, next.error());
    }
    if (next->bytes().empty() && next->gaps().empty() && stream->stream.ended()) {
      return tell(error, FPGACM_END, "the stream has ended");
    }
    try {
      *chunk = lend_chunk(std::move(*next), stream->stream.status().has_frames);
    } catch (const std::bad_alloc&) {
      stream->lost_a_chunk = true;
      throw;
    }
    return FPGACM_OK;
  });
}

fpgacm_code fpgacm_stream_get_descriptor(fpgacm_stream* stream, int32_t* descriptor,
                                         fpgacm_error* error) {
  return call(error, {{"stream", stream}, {"descriptor", descriptor}}, [&]() -> fpgacm_code {
    const Result<int> opened = stream->stream.descriptor();
    *descriptor = opened ? *opened : -1;
    return opened ? fpgacm_code{FPGACM_OK} : tell(error, opened.error());
  });
}

fpgacm_code fpgacm_stream_get_info(const fpgacm_stream* stream, fpgacm_stream_info* info,
                                   fpgacm_error* error) {
  return call(error, {{"stream", stream}, {"info", info}}, [&] {
    const Result<> valid = check_size(*info, "fpgacm_stream_info");
    if (valid) write_sized(info_of_stream(stream->stream), info);
    return tell(error, valid);
  });
}

fpgacm_code fpgacm_stream_get_status(const fpgacm_stream* stream, fpgacm_stream_status* status,
                                     fpgacm_error* error) {
  return call(error, {{"stream", stream}, {"status", status}}, [&] {
    const Result<> valid = check_size(*status, "fpgacm_stream_status");
    if (valid) write_sized(status_for_c(stream->stream), status);
    return tell(error, valid);
  });
}

fpgacm_code fpgacm_stream_get_counter(const fpgacm_stream* stream, const char* name,
                                      uint64_t* value, fpgacm_error* error) {
  return call(error, {{"stream", stream}, {"name", name}, {"value", value}}, [&]() -> fpgacm_code {
    const std::vector<Counter> counters = stream->stream.counters();
    const auto found = std::ranges::find(counters, std::string{name}, &Counter::name);
    if (found != counters.end()) {
      *value = found->value;
      return FPGACM_OK;
    }
    std::string choices = "It has:";
    for (const Counter& counter : counters) choices += ' ' + counter.name;
    return tell(error, FPGACM_ERROR_INVALID_ARGUMENT,
                "this stream has no counter " + text::quote(name), choices);
  });
}

fpgacm_code fpgacm_stream_stop(fpgacm_stream* stream, int32_t timeout_ms, fpgacm_error* error) {
  return call(error, {{"stream", stream}}, [&]() -> fpgacm_code {
    if (timeout_ms != 0) return tell(error, stream->stream.close(timeout_of(timeout_ms)));
    stream->stream.stop();
    return FPGACM_OK;
  });
}

void fpgacm_stream_close(fpgacm_stream* stream) { delete stream; }
