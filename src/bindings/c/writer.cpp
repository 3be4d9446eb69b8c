// Sending a stream.
#include <string>
#include <utility>

#include "bindings/c/call.hpp"
#include "bindings/c/handles.hpp"
#include "bindings/c/options.hpp"

using namespace fpgacm;
using namespace fpgacm::c_api;

fpgacm_code fpgacm_host_send(fpgacm_host* host, const fpgacm_send_options* options,
                             int32_t timeout_ms, fpgacm_writer** writer, fpgacm_error* error) {
  return call(error, {{"host", host}, {"writer", cleared(writer)}}, [&] {
    const auto settled = send_options(options);
    if (!settled) return tell(error, settled.error());
    auto made = host->host.send(*settled, timeout_of(timeout_ms));
    return made ? hand_over(std::move(made), writer, error) : tell_of_wait(error, made.error());
  });
}

fpgacm_code fpgacm_writer_write(fpgacm_writer* writer, const void* data, uint64_t size,
                                int32_t timeout_ms, fpgacm_error* error) {
  return call(error, {{"writer", writer}}, [&] {
    const auto bytes = bytes_of(data, size, "data");
    if (!bytes) return tell(error, bytes.error());
    return tell(error, writer->writer.write(*bytes, timeout_of(timeout_ms)));
  });
}

fpgacm_code fpgacm_writer_skip(fpgacm_writer* writer, uint64_t size, fpgacm_error* error) {
  return call(error, {{"writer", writer}}, [&] { return tell(error, writer->writer.skip(size)); });
}

fpgacm_code fpgacm_writer_write_frame(fpgacm_writer* writer, uint32_t channel, uint64_t tag,
                                      const void* data, uint64_t size, int32_t timeout_ms,
                                      fpgacm_error* error) {
  return call(error, {{"writer", writer}}, [&] {
    if (channel > UINT16_MAX) {
      return tell(error, FPGACM_ERROR_INVALID_ARGUMENT,
                  "channel is " + std::to_string(channel) + ", and can be at most 65535");
    }
    const auto bytes = bytes_of(data, size, "data");
    if (!bytes) return tell(error, bytes.error());
    return tell(error, writer->writer.write_frame(static_cast<uint16_t>(channel), tag, *bytes,
                                                  timeout_of(timeout_ms)));
  });
}

fpgacm_code fpgacm_writer_drop_frames(fpgacm_writer* writer, uint32_t count, fpgacm_error* error) {
  return call(error, {{"writer", writer}},
              [&] { return tell(error, writer->writer.drop_frames(count)); });
}

fpgacm_code fpgacm_writer_get_written(const fpgacm_writer* writer, uint64_t* written,
                                      fpgacm_error* error) {
  return call(error, {{"writer", writer}, {"written", written}}, [&]() -> fpgacm_code {
    *written = writer->writer.written();
    return FPGACM_OK;
  });
}

fpgacm_code fpgacm_writer_finish(fpgacm_writer* writer, int32_t timeout_ms, fpgacm_error* error) {
  return call(error, {{"writer", writer}},
              [&] { return tell(error, writer->writer.finish(timeout_of(timeout_ms))); });
}

void fpgacm_writer_close(fpgacm_writer* writer) { delete writer; }
