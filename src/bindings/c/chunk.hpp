// The chunks that C is lent.
#pragma once

#include <fpgacm/host.h>
#include <fpgacm/stream.hpp>

namespace fpgacm::c_api {

/// Until fpgacm_chunk_give_back.
const fpgacm_chunk* lend_chunk(Chunk chunk, bool has_frames);

}  // namespace fpgacm::c_api
