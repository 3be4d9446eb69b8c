// The four types of queue pair, and whether a port has each.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include <fpgacm/host.hpp>

namespace fpgacm::doctor {

enum class QpKind : std::uint8_t { kRc, kUc, kXrc, kUd };

inline constexpr std::array kQpKinds{QpKind::kRc, QpKind::kUc, QpKind::kXrc, QpKind::kUd};

/// As `--qp-type` has it.
std::string name_of(QpKind kind);

/// Really makes one. kUnsupported, with what to use instead, if the adapter lacks the type.
Result<> make_queue_pair(Host& host, QpKind kind);

}  // namespace fpgacm::doctor
