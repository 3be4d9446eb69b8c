#include "fake_umad.hpp"

#include <algorithm>
#include <cerrno>

#include "mad/header.hpp"

namespace fpgacm::test {
namespace {

FakeUmad* fake = nullptr;

int fail(int error_number, int result) {
  errno = error_number;
  return -result;
}

bool still_waits(const FakeUmad::Message& old, const FakeUmad::Message& next) {
  return old.timeout_ms > 0 && old.agent == next.agent &&
         mad::decode_at<mad::Header>(old.bytes).tid == mad::decode_at<mad::Header>(next.bytes).tid;
}

}  // namespace

FakeUmad::FakeUmad()
    : ports{{.portnum = 1, .state = 1, .phys_state = 2},
            {.portnum = 2, .base_lid = 8, .lmc = 2, .sm_lid = 1, .state = 4, .phys_state = 5}} {
  fake = this;
}

FakeUmad::~FakeUmad() { fake = nullptr; }

extern "C" {

int umad_init() { return 0; }
void umad_free_ca_device_list(umad_device_node* /*head*/) {}
int umad_release_ca(umad_ca_t* /*ca*/) { return 0; }
int umad_get_fd(int portid) { return portid; }

umad_device_node* umad_get_ca_device_list() {
  static umad_device_node adapter{.next = nullptr, .ca_name = "fake0"};
  return fake->has_adapter ? &adapter : nullptr;
}

int umad_get_ca(const char* /*ca_name*/, umad_ca_t* ca) {
  *ca = {.ca_name = {'f', 'a', 'k', 'e', '0'}};
  for (umad_port_t& port : fake->ports) {
    port.pkeys = fake->pkeys.data();
    port.pkeys_size = static_cast<unsigned>(fake->pkeys.size());
    ca->ports[port.portnum] = &port;
  }
  return 0;
}

int umad_open_port(const char* /*ca_name*/, int /*portnum*/) {
  if (fake->open_error != 0) return fail(fake->open_error, EIO);
  return 1000 + fake->open_ports++;
}

int umad_close_port(int /*portid*/) {
  --fake->open_ports;
  return 0;
}

int umad_get_issm_path(const char* /*ca_name*/, int /*portnum*/, char* /*path*/, int /*max*/) {
  fake->issm_asked_for = true;
  return -ENODEV;
}

int umad_register(int /*portid*/, int mgmt_class, int /*mgmt_version*/, uint8_t rmpp_version,
                  long* method_mask) {
  const bool takes_sends = method_mask != nullptr && method_mask[0] == 1 << 3;
  if (mgmt_class == 7 && takes_sends && fake->ib_cm_loaded) return fail(EINVAL, EPERM);
  fake->agents.push_back({mgmt_class, rmpp_version, takes_sends});
  return static_cast<int>(fake->agents.size()) - 1;
}

void* umad_get_mad(void* umad) { return static_cast<ib_user_mad_t*>(umad) + 1; }

int umad_send(int /*portid*/, int agentid, void* umad, int length, int timeout_ms, int retries) {
  const auto* bytes = static_cast<const std::uint8_t*>(umad_get_mad(umad));
  const FakeUmad::Message message{
      {bytes, bytes + length}, *umad_get_mad_addr(umad), 0, agentid, timeout_ms, retries};
  const auto clashes = [&](const auto& old) { return still_waits(old, message); };
  if (fake->busy_sends-- > 0 || std::any_of(fake->sent.begin(), fake->sent.end(), clashes)) {
    return fail(EINVAL, EIO);
  }
  fake->sent.push_back(message);
  return 0;
}

int umad_poll(int /*portid*/, int /*timeout_ms*/) {
  return fake->incoming.empty() && fake->read_error == 0 ? -ETIMEDOUT : 0;
}

int umad_recv(int /*portid*/, void* umad, int* length, int /*timeout_ms*/) {
  if (fake->read_error != 0) return fail(fake->read_error, fake->read_error);
  if (fake->incoming.empty()) return fail(EAGAIN, EAGAIN);
  const FakeUmad::Message& message = fake->incoming.front();
  const int room = *length;
  *length = static_cast<int>(message.bytes.size());
  if (*length > room) return fail(ENOSPC, ENOSPC);
  static_cast<ib_user_mad_t*>(umad)->status = message.status;
  *umad_get_mad_addr(umad) = message.address;
  std::copy_n(message.bytes.data(), *length, static_cast<std::uint8_t*>(umad_get_mad(umad)));
  fake->incoming.pop_front();
  return 0;
}

ibv_device** ibv_get_device_list(int* num_devices) {
  static ibv_device device{};
  static ibv_device* first = &device;
  *num_devices = 1;
  return &first;
}

void ibv_free_device_list(ibv_device** /*list*/) {}
const char* ibv_get_device_name(ibv_device* /*device*/) { return "fake0"; }
int ibv_close_device(ibv_context* /*context*/) { return 0; }

ibv_context* ibv_open_device(ibv_device* /*device*/) {
  static verbs_context provider{};
  provider.sz = sizeof provider;
  provider.context.abi_compat = __VERBS_ABI_IS_EXTENDED;
  provider.query_port = [](ibv_context*, std::uint8_t, ibv_port_attr* port, std::size_t) {
    *port = fake->verbs_port;
    return 0;
  };
  return &provider.context;
}

}  // extern "C"
}  // namespace fpgacm::test
