#include "fpga_ref/responder/sidr.hpp"

namespace fpgacm::ref {

std::optional<mad::Datagram> answer_sidr(std::span<const mad::SidrOffer> offers,
                                         const mad::Datagram& request) {
  const mad::Header header = mad::header_of(request.mad);
  if (!mad::is_cm_message(header) || mad::cm_attribute(header) != mad::SidrReq::kAttribute) {
    return std::nullopt;
  }
  const auto req = mad::decode_cm<mad::SidrReq>(request.mad);
  return mad::sidr_reply(request, mad::sidr_rep_for(req, offers));
}

}  // namespace fpgacm::ref
