#include "tools/doctor/versions.hpp"

#include <dlfcn.h>
#include <sys/utsname.h>

#include <algorithm>
#include <filesystem>

#include "data/qp/verbs/device.hpp"
#include "text/format.hpp"

namespace fpgacm::doctor {
namespace {

constexpr const char* kUnknown = "unknown";

void add_version(Finding& finding, std::string name, const std::optional<std::string>& value) {
  const std::string known = value && !value->empty() ? *value : kUnknown;
  finding.summary +=
      fmt::format("{}{} {}", finding.summary.empty() ? "" : "; ", name, text::escape(known));
  std::ranges::replace(name, ' ', '_');
  finding.facts.add(name, known);
}

std::optional<std::string> real_name_of(const std::string& link) {
  std::error_code absent;
  const std::filesystem::path target = std::filesystem::canonical(link, absent);
  return absent ? std::nullopt : std::optional{target.filename().string()};
}

// rdma-core has no call for its version, but the names of its libraries end in it.
std::optional<std::string> library_of(const void* function) {
  Dl_info library{};
  if (dladdr(function, &library) == 0 || library.dli_fname == nullptr) return std::nullopt;
  return real_name_of(library.dli_fname);
}

// By its own handle, since a preloaded library may stand in for any of its functions.
std::optional<std::string> verbs_library() {
  const data::Owned<void, dlclose> library{dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD)};
  return library ? library_of(dlsym(library.get(), "ibv_open_device")) : std::nullopt;
}

std::optional<std::string> provider_of(const port::PortInfo& port) {
  const auto device = data::open_verbs_device(port);
  if (!device) return std::nullopt;
  return library_of(reinterpret_cast<const void*>((*device)->context->ops.poll_cq));
}

}  // namespace

Finding software_finding(const port::PortInfo* port) {
  Finding finding{"software"};
  utsname system{};
  uname(&system);
  add_version(finding, "fpgacm", FPGACM_VERSION);
  add_version(finding, "linux", fmt::format("{} {}", system.release, system.machine));
  if (port == nullptr) return finding;
  add_version(finding, "libibverbs", verbs_library());
  add_version(finding, "provider", provider_of(*port));
  return finding;
}

Finding adapter_finding(const port::PortInfo& port) {
  const std::string folder = "/sys/class/infiniband/" + port.ca;
  const auto read = [&](const std::string& name) {
    return port::read_attribute(folder + '/' + name);
  };
  const auto vendor = read("device/vendor");
  const auto device = read("device/device");
  Finding finding{"adapter"};
  add_version(finding, "name", fmt::format("{} port {}", port.ca, port.number));
  add_version(finding, "link", port.link == mad::Link::kInfiniBand ? "InfiniBand" : "RoCEv2");
  add_version(finding, "rate", read(fmt::format("ports/{}/rate", port.number)));
  add_version(finding, "driver", real_name_of(folder + "/device/driver"));
  // Only a driver from outside the kernel's tree has a version of its own.
  if (const auto version = read("device/driver/module/version"))
    add_version(finding, "driver version", version);
  add_version(finding, "firmware", read("fw_ver"));
  add_version(finding, "board id", read("board_id"));
  add_version(finding, "pci id",
              vendor && device ? std::optional{*vendor + ':' + *device} : std::nullopt);
  return finding;
}

}  // namespace fpgacm::doctor
