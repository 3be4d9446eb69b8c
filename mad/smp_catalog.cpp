#include "mad/smp_catalog.hpp"

#include <array>

#include "mad/smp.hpp"

namespace fpgacm::mad {
namespace {

// Nothing of ours acts on the formats below, so they have a table and no struct.
constexpr FieldInfo field(const char* name, unsigned offset, unsigned width,
                          Format format = Format::kDecimal) {
  return {"", name, offset, width, format};
}

constexpr std::array kIndexes{"0",  "1",  "2",  "3",  "4",  "5",  "6",  "7",  "8",  "9",  "10",
                              "11", "12", "13", "14", "15", "16", "17", "18", "19", "20", "21",
                              "22", "23", "24", "25", "26", "27", "28", "29", "30", "31"};

template <unsigned N>
constexpr std::array<FieldInfo, N> entries(const char* prefix, unsigned width, Format format) {
  std::array<FieldInfo, N> fields{};
  for (unsigned i = 0; i < N; ++i) fields[i] = {prefix, kIndexes[i], i * width, width, format};
  return fields;
}

constexpr std::array kHeader{kFields<SmpHeader>[0], kFields<SmpHeader>[1], kFields<SmpHeader>[2],
                             field("unused", at(12), 224, Format::kBytes)};
constexpr std::array kPaths{field("initial_path", at(0), 512, Format::kBytes),
                            field("return_path", at(64), 512, Format::kBytes)};

constexpr std::array kNotice{
    field("is_generic", at(0), 1),     field("notice_type", at(0, 1), 7),
    field("producer_type", at(1), 24), field("trap_number", at(4), 16),
    field("issuer_lid", at(6), 16),    field("toggle", at(8), 1),
    field("count", at(8, 1), 15),      field("details", at(10), 432, Format::kBytes)};
constexpr std::array kDescription{field("description", at(0), 512, Format::kText)};
constexpr std::array kSwitchInfo{
    field("linear_capacity", at(0), 16),      field("random_capacity", at(2), 16),
    field("multicast_capacity", at(4), 16),   field("linear_top", at(6), 16),
    field("default_port", at(8), 8),          field("multicast_primary_port", at(9), 8),
    field("multicast_other_port", at(10), 8), field("life_time", at(11), 5),
    field("port_state_change", at(11, 5), 1), field("optimised_sl_to_vl", at(11, 6), 2),
    field("lids_per_port", at(12), 16),       field("partition_capacity", at(14), 16)};
constexpr auto kGuids = entries<8>("guid_", Guid::kBits, Format::kHex);
constexpr auto kPKeys = entries<kPKeysPerBlock>("pkey_", PKey::kBits, Format::kHex);
constexpr auto kLanes = entries<16>("lane_of_sl_", 4, Format::kDecimal);
constexpr auto kWeights = entries<32>("lane_and_weight_", 16, Format::kHex);
constexpr std::array kExits{field("ports", at(0), 512, Format::kBytes)};
constexpr auto kMasks = entries<32>("port_mask_", 16, Format::kHex);
constexpr std::array kSmInfo{field("guid", at(0), 64, Format::kHex),
                             field("sm_key", at(8), 64, Format::kHex),
                             field("activity_count", at(16), 32), field("priority", at(20), 4),
                             field("sm_state", at(20, 4), 4)};

constexpr FormatInfo format(const char* name, std::span<const FieldInfo> fields) {
  return {name, (fields.back().offset + fields.back().width) / 8, fields};
}

constexpr FormatInfo kHeaderFormat = format(SmpHeader::kName, kHeader);
constexpr FormatInfo kPathsFormat = format("SMP_PATHS", kPaths);
static_assert(Header::kSize + kHeaderFormat.size == kSmpDataOffset);
static_assert(kInitialPathOffset + kPathsFormat.size == kMadSize);

constexpr auto kFormats = std::to_array<SmpFormat>({
    {0x0002, "Notice", format("NOTICE", kNotice)},
    {0x0010, "NodeDescription", format("NODE_DESCRIPTION", kDescription)},
    {0x0011, "NodeInfo", describe<NodeInfo>()},
    {0x0012, "SwitchInfo", format("SWITCH_INFO", kSwitchInfo)},
    {0x0014, "GUIDInfo", format("GUID_INFO", kGuids)},
    {0x0015, "PortInfo", describe<PortInfo>()},
    {0x0016, "P_KeyTable", format("PKEY_TABLE", kPKeys)},
    {0x0017, "SLtoVLMappingTable", format("SL_TO_VL_TABLE", kLanes)},
    {0x0018, "VLArbitrationTable", format("VL_ARBITRATION_TABLE", kWeights)},
    {0x0019, "LinearForwardingTable", format("LINEAR_FORWARDING_TABLE", kExits)},
    {0x001b, "MulticastForwardingTable", format("MULTICAST_FORWARDING_TABLE", kMasks)},
    {0x0020, "SMInfo", format("SM_INFO", kSmInfo)},
});

}  // namespace

std::span<const SmpFormat> smp_formats() { return kFormats; }

const SmpFormat* find_smp_format(std::uint16_t attribute_id) {
  for (const SmpFormat& entry : kFormats) {
    if (entry.attribute_id == attribute_id) return &entry;
  }
  return nullptr;
}

const FormatInfo& smp_header_format() { return kHeaderFormat; }
const FormatInfo& smp_paths_format() { return kPathsFormat; }

}  // namespace fpgacm::mad
