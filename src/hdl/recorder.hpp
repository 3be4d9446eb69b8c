// A capture of one module's frames, on the simulation's clock. It outlives resets.
#pragma once

#include <memory>
#include <string>

#include "hdl/wire.hpp"
#include "port/record/capture_writer.hpp"

namespace fpgacm::hdl {

class Recorder {
 public:
  static Result<std::shared_ptr<Recorder>> create(const std::string& path, Framing framing);
  Recorder(port::CaptureWriter writer, Framing framing)
      : writer_(std::move(writer)), framing_(framing) {}

  /// As it is, however wrong. `now` counts from the last reset.
  Result<> write(Time now, Bytes frame, bool is_from_host);

 private:
  port::CaptureWriter writer_;
  Framing framing_;
  Time last_{};
  Duration before_reset_{};
};

}  // namespace fpgacm::hdl
