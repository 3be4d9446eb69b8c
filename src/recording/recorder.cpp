// The public calls of a Recorder.
#include <fpgacm/recorder.hpp>

#include "host/api/access.hpp"
#include "recording/write/saver.hpp"

namespace fpgacm {

Result<Recorder> Recorder::create(Host& host, const Peer& peer, RecordOptions options) {
  auto saver = recording::Saver::create(host::Access::host(host::Access::core(host)), peer,
                                        std::move(options));
  if (!saver) return saver.error();
  return Recorder{std::move(*saver)};
}

Recorder::Recorder(std::unique_ptr<recording::Saver> saver) : saver_(std::move(saver)) {}
Recorder::Recorder(Recorder&& other) noexcept = default;
Recorder& Recorder::operator=(Recorder&& other) noexcept = default;
Recorder::~Recorder() = default;

Result<> Recorder::run() { return saver_->run(); }
Result<> Recorder::close() { return saver_->close(); }
void Recorder::stop() { saver_->stop(); }
RecorderStatus Recorder::status() const { return saver_->status(); }
const Peer& Recorder::peer() const { return saver_->peer(); }

std::vector<Counter> Recorder::counters() const {
  const Stream* stream = saver_->stream();
  return stream != nullptr ? stream->counters() : std::vector<Counter>{};
}

std::optional<ConnectionInfo> Recorder::info() const {
  const Stream* stream = saver_->stream();
  return stream != nullptr ? stream->info() : std::nullopt;
}

}  // namespace fpgacm
