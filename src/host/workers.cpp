#include "host/workers.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "data/qp/soft/adapter.hpp"
#include "data/qp/verbs/adapter.hpp"
#include "text/format.hpp"

namespace fpgacm::host {
namespace {

// At most an eighth of the blocks are in use.
constexpr int kMostBlockTries = 32;

void add(const port::Drops& drops, port::Drops& sum) {
  sum.malformed += drops.malformed;
  sum.bad_crc += drops.bad_crc;
  sum.wrong_pkey += drops.wrong_pkey;
  sum.queue_full += drops.queue_full;
  sum.undeliverable += drops.undeliverable;
}

port::Drops drops_of(data::DataPath& path) {
  const std::lock_guard held{path};
  return path.port() != nullptr ? path.port()->drops() : port::Drops{};
}

}  // namespace

Result<> Workers::check(const HostOptions& options) {
  if (options.data_workers < 1 || options.data_workers > kMostWorkers) {
    return text::invalid_argument(fmt::format("there must be from 1 to {} data workers, and not {}",
                                              kMostWorkers, options.data_workers));
  }
  if (options.worker_cpus.size() <= options.data_workers) return {};
  return text::invalid_argument(fmt::format("{} CPUs are named, for {}", options.worker_cpus.size(),
                                            judge::counted(options.data_workers, "data worker")),
                                "Ask for as many workers");
}

Result<std::shared_ptr<data::DataPath>> Workers::open_path(const Peer& peer) {
  auto found = paths_.find(peer);
  if (found == paths_.end()) {
    auto made = make_path();
    if (!made) return made.error();
    if (!made->path) return made->path;
    made->worker->add(made->path);
    found = paths_.emplace(peer, std::move(*made)).first;
  }
  ++found->second.streams;
  return found->second.path;
}

Result<Workers::Entry> Workers::make_path() {
  Entry entry{.block = free_block()};
  if (options_.backend == Backend::kEmbedded) return entry;  // Virtual time has one thread.
  std::unique_ptr<port::Transport> port;
  std::unique_ptr<data::Adapter> adapter;
  if (transport_.port().carries_data) {
    auto opened = transport_.open_data_port(entry.block);
    // Another process on the port may have that block.
    for (int tries = 1;
         tries < kMostBlockTries && !opened && opened.error().code == ErrorCode::kInvalidArgument;
         ++tries) {
      entry.block = free_block();
      opened = transport_.open_data_port(entry.block);
    }
    if (!opened) return opened.error();
    if (!*opened) return entry;
    port = std::move(*opened);
    adapter = data::make_soft_adapter(*port, random_.next(), entry.block);
  } else {
    auto opened = data::open_verbs_adapter(transport_.port());
    if (!opened) return opened.error();
    adapter = std::move(*opened);
  }
  const auto worker = least_busy_worker();
  if (!worker) return worker.error();
  entry.worker = *worker;
  entry.path =
      std::make_shared<data::DataPath>(std::move(port), std::move(adapter), entry.worker->waker(),
                                       [this](const auto& event) { pass_on(event); });
  return entry;
}

// At random, so that a board which has not yet noticed that our last run ended misses this one.
Qpn Workers::free_block() {
  constexpr std::uint32_t kBlocks =
      (port::kLastDataPortQpn.value - port::kFirstDataPortQpn.value + 1) / port::kQpnsPerDataPort;
  const std::uint32_t start = random_.next() % kBlocks;
  Qpn block;
  for (std::uint32_t i = 0; i < kBlocks; ++i) {
    block = Qpn{port::kFirstDataPortQpn.value + (start + i) % kBlocks * port::kQpnsPerDataPort};
    const auto has_it = [&](const auto& each) { return each.second.block == block; };
    const auto had_it = std::ranges::find(closed_blocks_, block) != closed_blocks_.end();
    if (!had_it && std::ranges::none_of(paths_, has_it)) break;
  }
  return block;
}

Result<data::Worker*> Workers::least_busy_worker() {
  const auto idlest = std::ranges::min_element(workers_, {}, &data::Worker::paths);
  if (workers_.size() == options_.data_workers || (!workers_.empty() && (*idlest)->paths() == 0)) {
    return idlest->get();
  }
  const std::vector<int>& cpus = options_.worker_cpus;
  auto started = data::Worker::start(
      cpus.empty() ? std::nullopt : std::optional{cpus[workers_.size() % cpus.size()]},
      options_.workers_spin && transport_.port().carries_data);
  if (!started) return started.error();
  return workers_.emplace_back(std::move(*started)).get();
}

void Workers::close_path(const Peer& peer) {
  const auto found = paths_.find(peer);
  Entry& entry = found->second;
  if (--entry.streams > 0) return;
  add(drops_of(*entry.path), closed_drops_);
  entry.worker->remove(entry.path);
  // Its port lasts until the worker has let go of it.
  closed_blocks_.push_back(entry.block);
  if (closed_blocks_.size() > port::kMostDataPorts) closed_blocks_.pop_front();
  paths_.erase(found);
}

port::Drops Workers::with_their_drops(port::Drops drops) const {
  add(closed_drops_, drops);
  for (const auto& [peer, entry] : paths_) add(drops_of(*entry.path), drops);
  return drops;
}

void Workers::wake_control() {
  waker_.wake();
  is_woken_ = true;
}

// The Host's own verbs context hears of the port too.
void Workers::pass_on(const data::AdapterEvent& event) {
  if (!event.qpn) return;
  const std::lock_guard held{events_mutex_};
  events_.push_back(event);
  wake_control();
}

std::vector<data::AdapterEvent> Workers::take_news() {
  if (!is_woken_.exchange(false)) return {};
  waker_.clear();
  const std::lock_guard held{events_mutex_};
  return std::exchange(events_, {});
}

}  // namespace fpgacm::host
