// SIDR through the kernel's CM.
#pragma once

#include <memory>
#include <span>

#include "host/backend/driver.hpp"
#include "host/backend/lookups.hpp"
#include "host/rdmacm/channel.hpp"

namespace fpgacm::host::kernel {

Result<std::unique_ptr<Lookups>> open_lookups(const Environment& environment);

Result<> check_lookup_listen(ServiceId service);
/// Whether a listener's new ID comes of a SIDR_REQ rather than a REQ.
bool is_lookup(rdma_cm_id& id);
/// Without an offer, destroying the ID refuses the lookup.
void answer_lookup(rdma_cm_id& id, ServiceId service, std::span<const mad::SidrOffer> offers);

}  // namespace fpgacm::host::kernel
