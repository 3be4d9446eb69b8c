#include "data/qp/verbs/device.hpp"

#include <endian.h>
#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "os/locked_memory.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

constexpr int kMostGids = 2047;  // What fits the 64 KiB of one call to the kernel.
constexpr std::chrono::seconds kTablesLife{1};

Result<Owned<ibv_context, ibv_close_device>> open_context(const port::PortInfo& port) {
  int count = 0;
  const Owned<ibv_device*, ibv_free_device_list> list{ibv_get_device_list(&count)};
  for (ibv_device* device : std::span{list.get(), list ? static_cast<std::size_t>(count) : 0}) {
    if (port.ca != ibv_get_device_name(device)) continue;
    Owned<ibv_context, ibv_close_device> context{ibv_open_device(device)};
    if (context) return context;
    const int error = errno;
    return text::system_error(fmt::format("cannot open the verbs device of {}", port.name), error,
                              "Give your user read and write access to /dev/infiniband/uverbs*");
  }
  return text::error(ErrorCode::kNoAdapter, fmt::format("libibverbs does not find {}", port.name),
                     text::advice("Load ib_uverbs and install the adapter's provider "
                                  "(ibverbs-providers), or run the handshake alone with {}",
                                  OptionId::kHandshakeOnly));
}

// The call gives the entries that are in use, of all ports.
Result<std::vector<ibv_gid_entry>> read_gids(const VerbsDevice& device, int table_size) {
  std::vector<ibv_gid_entry> gids(
      std::min(table_size * device.attributes.phys_port_cnt, kMostGids));
  if (gids.empty()) return gids;
  const ssize_t count = ibv_query_gid_table(device.context.get(), gids.data(), gids.size(), 0);
  if (count < 0) {
    return text::system_error(fmt::format("cannot read the GIDs of {}", device.name),
                              static_cast<int>(-count));
  }
  gids.resize(count);
  std::erase_if(gids, [&](const ibv_gid_entry& entry) { return entry.port_num != device.port; });
  return gids;
}

}  // namespace

Result<> set_nonblocking(int descriptor) {
  const int flags = fcntl(descriptor, F_GETFL);
  if (flags >= 0 && fcntl(descriptor, F_SETFL, flags | O_NONBLOCK) == 0) return {};
  return text::system_error("cannot make an event channel non-blocking", errno);
}

Error pinning_error(std::string_view action, int error_number) {
  const std::optional<std::uint64_t> limit = os::locked_memory_limit();
  if (!limit || (error_number != ENOMEM && error_number != EPERM)) {
    return text::system_error(action, error_number, "See the kernel's log");
  }
  Error error =
      text::system_error(action, error_number,
                         fmt::format("This process may lock only {} KiB: raise 'ulimit -l', or "
                                     "memlock in /etc/security/limits.conf",
                                     *limit >> 10U));
  error.code = ErrorCode::kExhausted;
  return error;
}

Result<std::shared_ptr<VerbsDevice>> open_verbs_device(const port::PortInfo& port) {
  auto context = open_context(port);
  if (!context) return context.error();
  auto device = std::make_shared<VerbsDevice>();
  device->name = port.name;
  device->port = static_cast<std::uint8_t>(port.number);
  device->ethernet = port.link != mad::Link::kInfiniBand;
  device->context = std::move(*context);
  if (const int error = ibv_query_device(device->context.get(), &device->attributes)) {
    return text::system_error("cannot read the adapter's limits", error);
  }
  device->domain.reset(ibv_alloc_pd(device->context.get()));
  if (!device->domain) return text::system_error("cannot make a protection domain", errno);
  device->channel.reset(ibv_create_comp_channel(device->context.get()));
  if (!device->channel) return text::system_error("cannot make a completion channel", errno);
  for (const int descriptor : {device->channel->fd, device->context->async_fd}) {
    if (const auto set = set_nonblocking(descriptor); !set) return set.error();
  }
  return device;
}

Result<ibv_port_attr> query_port(const VerbsDevice& device) {
  ibv_port_attr state{};
  const int error = ibv_query_port(device.context.get(), device.port, &state);
  if (error == 0) return state;
  return text::system_error(fmt::format("cannot read the state of {}", device.name), error,
                            "The adapter may have been reset or removed: check with ibstat");
}

Result<> refresh_tables(VerbsDevice& device) {
  const auto state = query_port(device);
  if (!state) return state.error();
  PortTables tables{.name = device.name,
                    .number = device.port,
                    .ethernet = state->link_layer == IBV_LINK_LAYER_ETHERNET,
                    .needs_grh = (state->flags & IBV_QPF_GRH_REQUIRED) != 0,
                    .lmc = state->lmc,
                    .atomics = device.attributes.atomic_cap != IBV_ATOMIC_NONE,
                    .max_rd_atomic = static_cast<std::uint8_t>(
                        std::min(device.attributes.max_qp_init_rd_atom, UINT8_MAX))};
  for (int i = 0; i < state->pkey_tbl_len; ++i) {
    __be16 pkey = 0;
    if (ibv_query_pkey(device.context.get(), device.port, i, &pkey) != 0) pkey = 0;
    tables.pkeys.emplace_back(be16toh(pkey));
  }
  auto gids = read_gids(device, state->gid_tbl_len);
  if (!gids) return gids.error();
  tables.gids = std::move(*gids);
  device.tables = std::move(tables);
  device.tables_expiry = os::steady_now() + kTablesLife;
  return {};
}

}  // namespace fpgacm::data
