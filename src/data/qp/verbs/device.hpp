// An open adapter, with what all its queue pairs share.
#pragma once

#include <infiniband/verbs.h>

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "data/qp/endpoint.hpp"
#include "data/qp/verbs/attributes.hpp"
#include "os/sleep.hpp"
#include "port/transport.hpp"

namespace fpgacm::data {

template <auto Destroy>
struct Destroyer {
  void operator()(auto* object) const { Destroy(object); }
};

/// An object of a C library, and the function that frees it.
template <class T, auto Destroy>
using Owned = std::unique_ptr<T, Destroyer<Destroy>>;

struct VerbsDevice {
  std::string name;  ///< Of the port, for messages.
  std::uint8_t port = 1;
  bool ethernet = false;
  ibv_device_attr attributes{};
  Owned<ibv_context, ibv_close_device> context;
  Owned<ibv_pd, ibv_dealloc_pd> domain;
  Owned<ibv_comp_channel, ibv_destroy_comp_channel> channel;
  /// Shared by the queue pairs that can post nothing, and made for the first of them.
  Owned<ibv_cq, ibv_destroy_cq> idle_cq;
  PortTables tables;     ///< For `with_tables` alone.
  Time tables_expiry{};  ///< Cleared when the adapter reports a change.
  std::set<Qpn> heard;   ///< Queue pairs that have had their first packet.
  std::set<Qpn> failed;  ///< Those that may have a fault, and have not been asked about.
  std::set<Qpn> made;    ///< Ours, all of which fail when the adapter does.
  /// What stopped a queue pair, by the address of the object that the adapter named: the queue pair
  /// itself, or a queue of its own.
  std::map<const void*, ibv_event_type> faults;
  std::deque<AdapterEvent> events;  ///< The latest.
  bool port_is_down = false;
  bool gone = false;  ///< Unplugged: its descriptors would be readable for ever.
};

/// Neither its channel nor its asynchronous events ever block.
Result<std::shared_ptr<VerbsDevice>> open_verbs_device(const port::PortInfo& port);

Result<ibv_port_attr> query_port(const VerbsDevice& device);
Result<> refresh_tables(VerbsDevice& device);

/// Gives `look_up` the port's tables. Reading them takes a system call for each P_Key, so they are
/// kept for a moment, and read again if the look-up fails.
template <class LookUp>
auto with_tables(VerbsDevice& device, LookUp look_up) -> decltype(look_up(device.tables)) {
  if (os::steady_now() < device.tables_expiry) {
    if (auto found = look_up(device.tables)) return found;
  }
  if (const auto read = refresh_tables(device); !read) return read.error();
  return look_up(device.tables);
}

/// For a call that pins memory. It is kExhausted where the locked-memory limit may be why.
Error pinning_error(std::string_view action, int error_number);

Result<> set_nonblocking(int descriptor);

}  // namespace fpgacm::data
