// Where a stream is saved. What has been written there is never deleted.
#pragma once

#include <memory>
#include <string>

#include <fpgacm/queue_pair.hpp>

#include "stream/files.hpp"

namespace fpgacm::cli {

class Destination {
 public:
  /// It discards.
  Destination() = default;
  /// After a request to stop, a pipe has `patience` to take each piece of what is left.
  static Result<Destination> open(const std::string& path, Milliseconds patience);

  Result<> write(Bytes bytes);
  /// Gives the file its name.
  Result<> commit();
  /// After a failure: adds to it where the data is.
  Error keep(Error failure);

 private:
  Result<> write_to_pipe(Bytes bytes);

  std::unique_ptr<data::OutputFile> file_;
  Milliseconds patience_{};
};

}  // namespace fpgacm::cli
