#include "tools/doctor/qp_types.hpp"

namespace fpgacm::doctor {
namespace {

template <class T>
Result<> without_value(const Result<T>& made) {
  return made ? Result<>{} : made.error();
}

}  // namespace

std::string name_of(QpKind kind) {
  constexpr std::array kNames{"rc", "uc", "xrc", "ud"};
  return kNames.at(static_cast<std::size_t>(kind));
}

Result<> make_queue_pair(Host& host, QpKind kind) {
  if (kind == QpKind::kUd) return without_value(host.datagram_qpn());
  if (kind != QpKind::kXrc)
    return without_value(host.create_qp({.type = kind == QpKind::kRc ? QpType::kRc : QpType::kUc}));
  if (const auto initiator = host.create_qp({.type = QpType::kXrc}); !initiator)
    return initiator.error();
  return without_value(host.create_qp({.type = QpType::kXrc, .role = Role::kPassive}));
}

}  // namespace fpgacm::doctor
