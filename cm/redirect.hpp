// Following a ClassPortInfo, in a REJ or a SIDR_REP.
#pragma once

#include "mad/header.hpp"
#include "mad/qp_rules.hpp"

namespace fpgacm::cm {

/// Whether `redirected` gives a whole path, so that the SA need not be asked.
constexpr bool redirects_by_lid(const Path& path, const mad::ClassDestination& to) {
  return to.lid != Lid{} && to.lid != mad::kPermissiveLid && path.remote_lid != Lid{};
}

constexpr Path redirected(Path path, const mad::ClassDestination& to) {
  if (!to.gid.is_zero()) path.remote_gid = to.gid;
  if (to.pkey != PKey{}) path.pkey = to.pkey;
  path.remote_lid = to.lid;
  path.sl = to.sl;
  path.traffic_class = to.traffic_class;
  path.flow_label = to.flow_label;
  return path;
}

}  // namespace fpgacm::cm
