#include "fake_verbs/adapter.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <utility>

#include "host/api/access.hpp"
#include "host/core.hpp"

namespace fpgacm::fake {
namespace {

std::vector<Adapter*>& adapters() {
  static std::vector<Adapter*> plugged_in;
  return plugged_in;
}

/// Serves a Host while another waits, for as long as its adapter lasts.
class Served final : public fabric::Party {
 public:
  Served(fabric::Fabric& fabric, Guid guid, std::weak_ptr<host::Core> core)
      : fabric_(fabric), core_(std::move(core)) {
    fabric_.attach(*this, guid);
  }
  ~Served() override { fabric_.detach(*this); }

  void service() override {
    if (const auto core = core_.lock()) core->service();
  }
  [[nodiscard]] Time next_deadline() const override {
    const auto core = core_.lock();
    return core ? core->next_deadline() : kNever;
  }

 private:
  fabric::Fabric& fabric_;
  std::weak_ptr<host::Core> core_;
};

std::map<const Adapter*, Served>& hosts() {
  static std::map<const Adapter*, Served> served;
  return served;
}

}  // namespace

Result<Host> add_host(EmbeddedFabric& embedded, const Driver& driver, Guid guid,
                      const HostOptions& options) {
  fabric::Fabric& fabric = host::Access::fabric(embedded);
  auto port = fabric.add_port({.port_guid = guid, .description = "host"});
  if (!port) return port.error();
  HostOptions on_virtual_time = options;
  on_virtual_time.backend = Backend::kEmbedded;
  auto opened = host::Access::open(std::make_unique<Adapter>(fabric, std::move(*port), driver),
                                   on_virtual_time, guid.value + fabric.now().count());
  if (opened) hosts().try_emplace(&Adapter::of(*opened), fabric, guid, host::Access::core(*opened));
  return opened;
}

Adapter& Adapter::of(Host& host) {
  return dynamic_cast<Adapter&>(host::Access::core(host)->transport());
}

const std::vector<Adapter*>& Adapter::all() { return adapters(); }

Adapter::Adapter(fabric::Fabric& fabric, std::unique_ptr<port::Transport> port,
                 const Driver& driver)
    : Wrapper(std::move(port)), fabric_(fabric), driver_(driver), info_(inner().port()) {
  info_.ca = fmt::format("{}_{}", driver.name, info_.lid);
  info_.name = info_.ca + " port 1";
  info_.carries_data = false;
  info_.sysfs = "/nonexistent";
  info_.ca.copy(device.name, sizeof device.name - 1);
  adapters().push_back(this);
  fabric_.attach(*this, Guid{});
}

Adapter::~Adapter() {
  hosts().erase(this);
  fabric_.detach(*this);
  std::erase(adapters(), this);
}

Result<> Adapter::refresh() {
  Result<> refreshed = inner().refresh();
  info_.lid = inner().port().lid;
  info_.sm_lid = inner().port().sm_lid;
  return refreshed;
}

Result<> Adapter::send(const mad::Packet& packet) {
  return is_up_ ? inner().send(packet) : Result<>{};
}

std::optional<mad::Packet> Adapter::receive() {
  current_mad_ = mads_.pop();
  if (!current_mad_) return std::nullopt;
  current_mad_->packet.payload = current_mad_->payload;
  return current_mad_->packet;
}

bool Adapter::wait(Time deadline, std::span<const int> others) {
  std::vector<int> all{others.begin(), others.end()};
  all.push_back(mads_.descriptor());
  return inner().wait(deadline, all);
}

void Adapter::service() {
  while (const auto packet = inner().receive()) {
    if (is_up_) take(*packet);
  }
  for (const auto& [qpn, qp] : qps_) {
    if (qp->next_deadline() <= now()) qp->run();
  }
  if (sysfs_) write_sysfs();
}

void Adapter::take(const mad::Packet& packet) {
  if (mad::is_management(packet))
    return mads_.push({packet, {packet.payload.begin(), packet.payload.end()}});
  Qp* const qp = find(packet.bth.destination_qp);
  if (qp == nullptr) return;
  const ref::DataCounters before = qp->counters();
  qp->handle(packet);
  for (const auto counter : {&ref::DataCounters::no_receive, &ref::DataCounters::out_of_sequence,
                             &ref::DataCounters::access_errors}) {
    counted_.*counter += qp->counters().*counter - before.*counter;
  }
}

Time Adapter::next_deadline() const {
  Time next = kNever;
  for (const auto& [qpn, qp] : qps_) next = std::min(next, qp->next_deadline());
  return next;
}

// Not from the same number each time, so that a Host that has rebooted has other QPNs.
Qpn Adapter::add(Qp& qp) {
  static std::uint32_t last = 0x100;
  qps_[Qpn{++last}] = &qp;
  return Qpn{last};
}

Qp* Adapter::find(Qpn qpn) const {
  const auto found = qps_.find(qpn);
  return found != qps_.end() ? found->second : nullptr;
}

bool Adapter::has_qp(const std::function<bool(const Qp&)>& is_wanted) const {
  return std::ranges::any_of(qps_, [&](const auto& each) { return is_wanted(*each.second); });
}

void Adapter::raise(const ibv_async_event& event) {
  for (Context* context : contexts) context->events.push(event);
}

void Adapter::set_link(bool is_up) {
  is_up_ = is_up;
  raise({{.port_num = 1}, is_up ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR});
  if (sysfs_) write_sysfs();
}

void Adapter::show_in_sysfs() {
  info_.sysfs = sysfs_.emplace().path();
  std::filesystem::create_directories(sysfs_->path() / info_.ca / "ports/1/hw_counters");
  write_sysfs();
}

void Adapter::write_sysfs() const {
  const std::filesystem::path port = sysfs_->path() / info_.ca / "ports/1";
  std::ofstream{port / "state"} << (is_up_ ? "4: ACTIVE\n" : "1: DOWN\n");
  // A real port has counted some of each long before the test.
  const auto count = [&](std::string_view name, std::uint64_t value) {
    if (!name.empty()) std::ofstream{port / "hw_counters" / name} << 1000 + value << '\n';
  };
  count(driver_.counters.bad_icrc, drops().bad_crc);
  count(driver_.counters.no_receive, counted_.no_receive);
  count(driver_.counters.out_of_sequence, counted_.out_of_sequence);
  count(driver_.counters.no_access, counted_.access_errors);
}

}  // namespace fpgacm::fake
