// Where a stream is saved. What has been written there is never deleted.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include <fpgacm/queue_pair.hpp>

#include "mad/timing.hpp"
#include "recording/files.hpp"

namespace fpgacm::cli {

class Destination {
 public:
  /// It discards.
  Destination() = default;
  /// After a request to stop, a pipe has `timeout` to take each piece of what is left.
  static Result<Destination> open(const std::string& path, bool overwrite, Milliseconds timeout);

  [[nodiscard]] bool discards() const { return !file_; }
  /// It leaves in `bytes` what it has not written.
  Result<> write(Bytes& bytes);
  /// Gives the file its name.
  Result<> commit();
  /// After a failure: where the data is, if that is not where it was meant to be.
  std::optional<std::string> keep() { return file_ ? file_->keep() : std::nullopt; }

 private:
  [[nodiscard]] bool await_room(Time deadline) const;

  std::unique_ptr<recording::OutputFile> file_;
  Milliseconds timeout_{};
};

}  // namespace fpgacm::cli
