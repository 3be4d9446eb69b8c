#include "sa/catalog.hpp"

#include <array>

#include "sa/records.hpp"

namespace fpgacm::sa {
namespace {

template <class Record>
constexpr RecordFormat record() {
  return {static_cast<std::uint16_t>(Record::kAttribute), mad::describe<Record>()};
}

constexpr std::array kRecordFormats{
    record<PathRecord>(),
    record<NodeRecord>(),
    record<ServiceRecord>(),
    RecordFormat{mad::kClassPortInfoAttribute, mad::describe<mad::ClassPortInfo>()},
};

constexpr std::array kHeaderFormats{mad::describe<RmppHeader>(), mad::describe<SaHeader>()};

}  // namespace

std::span<const RecordFormat> record_formats() { return kRecordFormats; }

const mad::FormatInfo* find_record_format(std::uint16_t attribute_id) {
  for (const RecordFormat& entry : kRecordFormats) {
    if (entry.attribute_id == attribute_id) return &entry.format;
  }
  return nullptr;
}

std::span<const mad::FormatInfo> header_formats() { return kHeaderFormats; }

}  // namespace fpgacm::sa
