#include "fpga_ref/c/bridge.hpp"
#include "fpga_ref/responder/sidr.hpp"

using namespace fpgacm;

bool fpgacm_answer_sidr(const fpgacm_offer* offers, size_t count, fpgacm_mad* mad) {
  const mad::Datagram& request = c::held<mad::Datagram>(mad);
  const ServiceId wanted = mad::decode_cm<mad::SidrReq>(request.mad).service_id;
  for (const fpgacm_offer& offer : std::span{offers, count}) {
    if (offer.service_id != wanted.value) continue;
    const mad::SidrOffer ours{wanted, Qpn{offer.qpn}, QKey{offer.qkey}};
    return c::deliver(ref::answer_sidr({&ours, 1}, request), mad);
  }
  return c::deliver(ref::answer_sidr({}, request), mad);
}
