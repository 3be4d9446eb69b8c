// Whether a device's data path has the MTU that its CM has agreed to.
#pragma once

#include "tools/check/prober.hpp"

namespace fpgacm::check {

/// `call` has had its REP. Nothing is checked on a transport that carries no data.
void expect_data_path_to_follow(Prober& host, Call& call);

}  // namespace fpgacm::check
