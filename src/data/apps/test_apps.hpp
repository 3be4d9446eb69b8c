// Applications that stock Linux programs can be pointed at, to prove a data path.
#pragma once

#include "data/apps/app.hpp"

namespace fpgacm::data {

// <fpgacm/app.hpp> says what each does.
Result<OpenedApp> open_rping(Endpoint& endpoint, Bytes request_data);
Result<OpenedApp> open_echo(Endpoint& endpoint, Bytes request_data);
Result<OpenedApp> open_discard(Endpoint& endpoint, Bytes request_data);

}  // namespace fpgacm::data
