// JSON traces. What is read must also come back the same once it is written.
#include "read_all.hpp"

using namespace fpgacm;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto source = trace::json_source(trace::Input::from_memory({data, size}), {});
  const trace::Message* message = source->next();
  if (message != nullptr && (message->is_mad() || message->is_smp())) {
    mad::Mad again;
    const auto reread = trace::parse_message(trace::json_of(*message).str(), again);
    fuzz::require(reread && again == message->datagram().mad);
  }
  fuzz::read_all(*source);
  return 0;
}
