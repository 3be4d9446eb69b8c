#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "judge/smp.hpp"
#include "sa/records.hpp"
#include "text/format.hpp"
#include "text/parse.hpp"
#include "text/utf8.hpp"
#include "tools/trace/json_trace.hpp"

namespace fpgacm::trace {
namespace {

using Parsed = nlohmann::json;

// Thrown only within this file, so that the readers below can return plain values.
struct JsonMistake {
  Error error;
};

[[noreturn]] void refuse(std::string cause, std::string next_step = {}) {
  throw JsonMistake{text::invalid_argument(std::move(cause), std::move(next_step))};
}

template <class T>
T or_refuse(Result<T> result, std::string_view key) {
  if (!result) refuse(fmt::format("{}: {}", key, result.error().cause), result.error().next_step);
  return std::move(*result);
}

const std::string& string_in(const Parsed& value, std::string_view key) {
  if (!value.is_string()) refuse(fmt::format("{} must be a string", key));
  return value.get_ref<const std::string&>();
}

Gid gid_in(const Parsed& value, std::string_view key) {
  return or_refuse(parse_gid(string_in(value, key)), key);
}

std::vector<std::uint8_t> hex_in(const Parsed& value, std::string_view key) {
  return or_refuse(text::parse_hex_bytes(string_in(value, key)), key);
}

std::uint64_t number_in(const Parsed& value, std::string_view key, unsigned width) {
  const std::uint64_t max = ~std::uint64_t{0} >> (64 - width);
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  auto number =
      text::parse_number(value.is_string() ? value.get<std::string>() : value.dump(), key, 0, max);
  if (!number) throw JsonMistake{number.error()};
  return *number;
}

const Parsed& object_in(const Parsed& parent, const char* key) {
  static const Parsed kEmpty = Parsed::object();
  const auto found = parent.find(key);
  if (found == parent.end()) return kEmpty;
  if (!found->is_object()) refuse(fmt::format("{} must be an object", key));
  return *found;
}

void allow_only(const Parsed& object, std::initializer_list<std::string_view> keys) {
  for (const auto& item : object.items()) {
    if (std::find(keys.begin(), keys.end(), item.key()) == keys.end()) {
      refuse(text::quote(item.key()) + " is not a key of a trace");
    }
  }
}

// `\xNN` is the byte NN.
std::vector<std::uint8_t> bytes_of_text(std::string_view utf8) {
  std::vector<std::uint8_t> bytes;
  while (!utf8.empty()) {
    std::uint8_t byte = 0;
    const bool is_escape =
        utf8.starts_with("\\x") && utf8.size() >= 4 &&
        std::from_chars(utf8.data() + 2, utf8.data() + 4, byte, 16).ptr == utf8.data() + 4;
    bytes.push_back(is_escape ? byte : static_cast<std::uint8_t>(utf8.front()));
    utf8.remove_prefix(is_escape ? 4 : 1);
  }
  return bytes;
}

void fill(MutableBytes area, Bytes content, std::string_view key) {
  if (content.size() > area.size()) {
    refuse(fmt::format("{} has {} bytes, and only {} fit", key, content.size(), area.size()));
  }
  std::fill(std::copy(content.begin(), content.end(), area.begin()), area.end(), 0);
}

void set_field(const mad::FieldInfo& field, const std::string& key, const Parsed& value,
               MutableBytes bytes) {
  const MutableBytes area = bytes.subspan(field.offset / 8, field.width / 8);
  if (field.format == mad::Format::kGid) return fill(area, gid_in(value, key).bytes, key);
  if (field.format == mad::Format::kText)
    return fill(area, bytes_of_text(string_in(value, key)), key);
  if (field.format == mad::Format::kBytes) return fill(area, hex_in(value, key), key);
  const bool named_service = key == "service_id" && value.is_string();
  const std::uint64_t number =
      named_service ? or_refuse(parse_service_id(value.get<std::string>()), key).value
                    : number_in(value, key, field.width);
  mad::write_bits(bytes.data(), field.offset, field.width, number);
}

void set_fields(const mad::FormatInfo& format, const Parsed& object, MutableBytes bytes) {
  for (const auto& item : object.items()) {
    const auto field =
        std::find_if(format.fields.begin(), format.fields.end(),
                     [&](const mad::FieldInfo& each) { return name_of(each) == item.key(); });
    if (field == format.fields.end())
      refuse(fmt::format("{} has no field {}", format.name, text::quote(item.key())));
    set_field(*field, item.key(), item.value(), bytes);
  }
}

// These repeat part of the private data. If only one of the two was edited, we cannot tell which.
void check_view(const Parsed& object, const char* key, std::optional<Part> part,
                const mad::Mad& mad) {
  if (!object.contains(key)) return;
  mad::Mad edited = mad;
  if (part)
    set_fields(*part->format, object_in(object, key), MutableBytes{edited}.subspan(part->offset));
  if (part && edited == mad) return;
  refuse(fmt::format("{} no longer agrees with service_id and private_data", key),
         fmt::format("Make the change in private_data, and remove {}", key));
}

void read_mad(const Parsed& object, mad::Mad& mad) {
  const std::string& type = string_in(object.at("type"), "type");
  auto header = header_for(type);
  if (!header) refuse(text::quote(type) + " is not a type of message");
  if (object.contains("tid")) header->tid = number_in(object["tid"], "tid", 64);
  mad = {};
  static_cast<void>(mad::encode_at(*header, mad));  // Each member is as wide as its field.
  set_fields(mad::describe<mad::Header>(), object_in(object, "header"), mad);
  std::size_t end = mad::Header::kSize;
  if (mad::header_of(mad).mgmt_class == mad::MadClass::kSa) {
    set_fields(mad::describe<sa::RmppHeader>(), object_in(object, "rmpp"),
               MutableBytes{mad}.subspan(sa::kRmppOffset));
    set_fields(mad::describe<sa::SaHeader>(), object_in(object, "sa"),
               MutableBytes{mad}.subspan(sa::kSaHeaderOffset));
    end = sa::kDataOffset;
  }
  const auto paths = smp_paths_of(mad);
  if (const auto part = smp_header_of(mad); part && paths) {
    set_fields(*part->format, object_in(object, "smp"), MutableBytes{mad}.subspan(part->offset));
    set_fields(*paths->format, object_in(object, "paths"),
               MutableBytes{mad}.subspan(paths->offset));
    end = part->offset + part->format->size;
  }
  if (const auto body = body_of(mad)) {
    set_fields(*body->format, object_in(object, "fields"), MutableBytes{mad}.subspan(body->offset));
    end += body->format->size;
  } else if (!object_in(object, "fields").empty()) {
    refuse("its header names no message or record that has fields");
  }
  if (object.contains("data")) {
    fill(MutableBytes{mad}.first(paths ? paths->offset : mad.size()).subspan(end),
         hex_in(object["data"], "data"), "data");
  }
  check_view(object, "ip_cm", ip_cm_header_of(mad), mad);
  check_view(object, "buffer_record", buffer_record_of(mad), mad);
  check_view(object, "window_limits", window_limits_of(mad), mad);
  check_view(object, "identity", identity_of(mad), mad);
}

template <class T>
T choose(const Parsed& value, std::string_view key, std::initializer_list<T> choices) {
  for (const T choice : choices) {
    if (name_of(choice) == string_in(value, key)) return choice;
  }
  refuse(fmt::format("{} cannot be {}", key, text::quote(string_in(value, key))));
}

std::optional<mad::Link> read_address(const Parsed& object, const char* key, Lid& lid, Gid& gid) {
  if (!object.contains(key) || object[key] == "unknown") return std::nullopt;
  const std::string& address = string_in(object[key], key);
  if (address.starts_with("lid:")) {
    lid = Lid{static_cast<std::uint16_t>(number_in(address.substr(4), key, 16))};
    return mad::Link::kInfiniBand;
  }
  gid = or_refuse(parse_gid(address), key);
  return mad::Link::kRoceV2;
}

void read_packet(const Parsed& object, Message& message) {
  mad::Packet& packet = message.packet;
  Path& path = packet.path;
  message.link = read_address(object, "src", path.remote_lid, path.remote_gid);
  if (message.link != read_address(object, "dst", path.local_lid, path.local_gid)) {
    refuse("src and dst are addresses of different kinds");
  }
  const Parsed& more = object_in(object, "packet");
  allow_only(more, {"link", "sgid", "dgid", "sl", "traffic_class", "flow_label", "pkey", "qkey",
                    "source_qp", "destination_qp", "psn", "virtual_lane"});
  const auto take = [&]<class T>(const char* key, T& target, unsigned width) {
    if (more.contains(key)) target = static_cast<T>(number_in(more[key], key, width));
  };
  take("sl", path.sl, 4);
  take("traffic_class", path.traffic_class, 8);
  take("flow_label", path.flow_label, 20);
  take("pkey", path.pkey.value, 16);
  take("qkey", packet.deth.qkey.value, 32);
  take("source_qp", packet.deth.source_qp.value, 24);
  take("destination_qp", packet.bth.destination_qp.value, 24);
  take("virtual_lane", packet.virtual_lane, 4);
  take("psn", packet.bth.psn.value, 24);
  packet.bth.pkey = path.pkey;
  if (more.contains("sgid")) path.remote_gid = gid_in(more["sgid"], "sgid");
  if (more.contains("dgid")) path.local_gid = gid_in(more["dgid"], "dgid");
  if (message.link == mad::Link::kRoceV2 && more.contains("link")) {
    message.link = choose(more["link"], "link", {mad::Link::kRoceV1, mad::Link::kRoceV2});
  }
  if (message.link && (message.link != mad::Link::kInfiniBand || more.contains("sgid")))
    path.hop_limit = 255;
}

std::optional<Time> read_time(const Parsed& object) {
  if (!object.contains("time") || object["time"].is_null()) return std::nullopt;
  const Parsed& time = object["time"];
  if (!time.is_number() || std::abs(time.get<double>()) > 4e9)
    refuse("time must be a number of seconds");
  return Time{std::llround(time.get<double>() * 1e9)};
}

// In version 1, each character of a text is the byte of the same number.
void migrate_from_version_1(Parsed& object) {
  if (!object.contains("fields") || !object["fields"].is_object()) return;
  for (const auto& field : object["fields"].items()) {
    if (!field.value().is_string()) continue;
    std::string migrated;
    for (std::string_view rest = field.value().get_ref<const std::string&>(); !rest.empty();) {
      const auto code = static_cast<unsigned>(text::take_character(rest).code);
      if (code > 0xff) {
        refuse(fmt::format("{} has a character above U+00FF", text::quote(field.key())),
               "For UTF-8, give the object \"version\": 2");
      }
      const bool is_plain = code < 0x80 && code != '\\';
      migrated += is_plain ? std::string{static_cast<char>(code)} : fmt::format("\\x{:02x}", code);
    }
    field.value() = migrated;
  }
}

std::optional<Message> read_message(Parsed object, mad::Mad& storage, bool needs_data) {
  if (needs_data && object.contains("event") && object["event"] == "data") {
    refuse("it only lists a data packet, which cannot be checked from that",
           "Give the capture itself, or a trace of its MADs alone");
  }
  if (object.contains("event")) return std::nullopt;
  if (!object.contains("version") || object["version"] == kJsonVersion) {
    migrate_from_version_1(object);
  } else if (object["version"] != kUtf8JsonVersion) {
    refuse(fmt::format("its version is {}, and only {} and {} are known",
                       text::quote(object["version"].dump()), kJsonVersion, kUtf8JsonVersion),
           "Read it with the fpgacm that wrote it, or a later one");
  }
  if (!object.contains("type"))
    refuse("it has no type, so this seems to be other JSON than a trace");
  allow_only(object, {"version", "frame",         "time",          "src",     "dst",    "type",
                      "tid",     "icrc",          "rmpp",          "sa",      "fields", "data",
                      "ip_cm",   "buffer_record", "records",       "header",  "packet", "comment",
                      "smp",     "paths",         "window_limits", "identity"});
  Message message{.time = read_time(object), .packet = mad::packet_of({})};
  if (object.contains("frame")) message.frame = number_in(object["frame"], "frame", 64);
  if (object.contains("icrc"))
    message.icrc = choose(object["icrc"], "icrc", {Icrc::kOk, Icrc::kBad, Icrc::kUnknown});
  read_mad(object, storage);
  if (smp_header_of(storage)) message.packet = judge::Smp{.slid = {}, .dlid = {}}.packet();
  read_packet(object, message);
  message.packet.payload = storage;
  return message;
}

}  // namespace

Result<std::optional<Message>> parse_message(std::string_view object, mad::Mad& storage,
                                             bool needs_data) {
  try {
    return read_message(Parsed::parse(object), storage, needs_data);
  } catch (const JsonMistake& mistake) {
    return mistake.error;
  } catch (const Parsed::exception& error) {
    const std::string_view what = error.what();  // It starts with the library's own code.
    return text::invalid_argument("it is not valid JSON: " +
                                  text::escape(text::cut(what.substr(what.find(' ') + 1), 300)));
  }
}

}  // namespace fpgacm::trace
