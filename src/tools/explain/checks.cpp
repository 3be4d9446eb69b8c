#include "tools/explain/checks.hpp"

#include "mad/partition.hpp"
#include "text/format.hpp"

namespace fpgacm::trace {

bool check_pkey(Story& story, const Message& message, PKey of_request) {
  const PKey pkey = message.packet.path.pkey;
  if (!message.link || mad::same_partition(pkey, of_request)) return true;
  story.fault({"wrong_pkey", message.frame, "bth.pkey",
               fmt::format("the P_Key is {}, but the request's was {}", pkey, of_request),
               "Stay in the request's partition: the receiver drops packets of any other"});
  return false;
}

Finding out_of_step(std::uint64_t frame, std::string_view sign) {
  return {"clocks_disagree", frame, "",
          fmt::format("{}, so the two directions are out of step, and less can be checked", sign),
          "Capture both directions on one clock"};
}

void check_named_pkey(Story& story, const Message& message, PKey named) {
  const PKey pkey = message.packet.path.pkey;
  if (!message.link || !mad::same_partition(named, named) || mad::same_partition(named, pkey))
    return;
  story.note({"wrong_pkey", message.frame, "pkey",
              fmt::format("the REQ names P_Key {}, but travels with {}", named, pkey),
              "Use the path's P_Key for both, unless the partitions differ on purpose"});
}

}  // namespace fpgacm::trace
