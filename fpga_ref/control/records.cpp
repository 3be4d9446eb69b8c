#include "fpga_ref/control/records.hpp"

#include "fpga_ref/responder/messages.hpp"
#include "mad/ecn.hpp"
#include "mad/ip_cm.hpp"

namespace fpgacm::ref {
namespace {

// Nothing that is read or written here depends on it.
constexpr Config kAnyConfig{};

bool hear_request(const mad::Datagram& datagram, Heard& heard) {
  return hear(kAnyConfig, datagram, heard) && heard.attribute == mad::CmAttribute::kReq &&
         (heard.service == kControlService || heard.service == kControlIpService);
}

}  // namespace

std::optional<Request> request_for_registers(const mad::Datagram& datagram) {
  Heard heard;
  if (!hear_request(datagram, heard)) return std::nullopt;
  return heard.request;
}

bool lacks_key(const mad::Datagram& datagram, std::uint64_t key) {
  Heard heard;
  if (!hear_request(datagram, heard)) return false;
  const Bytes data = Bytes{datagram.mad}.last(sizeof(mad::Req::private_data));
  const auto record =
      mad::decode_at<mad::KeyRecord>(mad::consumer_data(heard.service, heard.request.path, data));
  return record.zero != 0 || record.magic != mad::kKeyRecordMagic || record.key != key;
}

mad::Datagram refusal_of(const mad::Datagram& req) {
  mad::Datagram rej;
  write_reply(kAnyConfig, {Send::kRefusal, RejectReason::kConsumer}, req, rej);
  mad::clear_ecn(rej.path);
  return rej;
}

// Each member of these records is as wide as its field, so they always encode.

mad::Datagram key_refusal_of(const mad::Datagram& req) {
  mad::Datagram rej = refusal_of(req);
  const MutableBytes data = MutableBytes{rej.mad}.last(sizeof(mad::Rej::private_data));
  static_cast<void>(mad::encode_at(mad::KeyRecord{}, data));
  return rej;
}

WindowRecord window_record(const RegisterWindow& window, std::uint32_t rkey) {
  WindowRecord bytes{};
  static_cast<void>(mad::encode_at(mad::BufferRecord{.length = window.size, .rkey = rkey}, bytes));
  static_cast<void>(mad::encode_at(mad::WindowLimits{window.read_shift, window.word_shift}, bytes,
                                   mad::BufferRecord::kSize));
  return bytes;
}

}  // namespace fpgacm::ref
