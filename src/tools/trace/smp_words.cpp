#include "tools/trace/smp_words.hpp"

#include <algorithm>
#include <array>

#include "text/format.hpp"
#include "tools/trace/fields.hpp"

namespace fpgacm::trace {
namespace {

constexpr auto kChiefFields =
    std::to_array<std::string_view>({"port_guid", "lid", "sm_lid", "state", "description", "guid_0",
                                     "pkey_0", "trap_number", "issuer_lid", "guid", "sm_state"});

std::string words_for(const mad::FieldInfo& field, Bytes bytes) {
  if (field.format == mad::Format::kText)
    return '\'' + text::escape(trace::value_of(field, bytes)) + '\'';
  if (name_of(field) != "state") return trace::value_of(field, bytes);
  const mad::LinkState state = mad::decode_at<mad::PortInfo>(bytes).state;
  return state == mad::LinkState::kNoChange ? "0" : judge::name_of(state);
}

}  // namespace

std::string smp_content(const judge::Smp& smp) {
  std::string words = judge::attribute_name(smp);
  if (smp.status() != 0) return words + fmt::format(" mad_status={:#06x}", smp.status());
  const auto body = body_of(smp.mad);
  if (!body) return words;
  for (const mad::FieldInfo& field : body->format->fields) {
    const std::string name = name_of(field);
    if (std::ranges::count(kChiefFields, name) != 0)
      words += fmt::format(" {}={}", name, words_for(field, body->in(smp.mad)));
  }
  return words;
}

std::string smp_line(const judge::Smp& smp) {
  const mad::Header header = smp.header();
  std::string line = ' ' + smp_content(smp);
  if (header.attribute_modifier != 0)
    line += fmt::format(" modifier={:#x}", header.attribute_modifier);
  if (smp.is_directed()) {
    line += fmt::format(" {} hop={}/{} path={} return={}", smp.is_returning() ? "back" : "out",
                        mad::hop_pointer(header), mad::hop_count(header),
                        judge::initial_path_of(smp), judge::return_path_of(smp));
  }
  if (smp.ends().m_key != 0) line += fmt::format(" m_key={:#x}", smp.ends().m_key);
  return line + fmt::format(" tid={:#x}", header.tid);
}

}  // namespace fpgacm::trace
