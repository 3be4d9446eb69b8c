// Receiving a stream, with its progress line: for `connect --receive` and the demo.
#pragma once

#include <memory>

#include <fpgacm/host.hpp>

#include "cli/output.hpp"
#include "stream/stream.hpp"

namespace fpgacm::cli {

/// An error if the file is our own standard output or error.
Result<> check_destination(const std::string& path);

class Reception {
 public:
  /// Makes the queue pair and its ring, and puts them in `options`.
  static Result<Reception> prepare(Host& host, ConnectOptions& options);

  /// Fails if nothing comes for `patience`.
  Result<> run(const Connection& connection, const data::StreamReceiver::Sink& sink,
               Milliseconds patience);
  void report(Output& output) const;

 private:
  Reception(QueuePair qp, const data::StreamReceiver& stream)
      : qp_(std::move(qp)), stream_(stream) {}

  [[nodiscard]] Error cut_short(const Connection& connection, Error cause) const;

  QueuePair qp_;
  data::StreamReceiver stream_;
  Duration elapsed_{};
};

}  // namespace fpgacm::cli
