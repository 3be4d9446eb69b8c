#include "port/udp/bad_checksums.hpp"

#include <fstream>
#include <sstream>
#include <string>

namespace fpgacm::port {

std::uint64_t bad_udp_checksums() {
  std::uint64_t total = 0;
  std::ifstream ipv4{"/proc/net/snmp"};
  for (std::string names, values; std::getline(ipv4, names) && std::getline(ipv4, values);) {
    if (!names.starts_with("Udp:")) continue;
    std::istringstream each_name{names};
    std::istringstream each_value{values};
    for (std::string name, value; each_name >> name && each_value >> value;) {
      if (name == "InCsumErrors") total += std::stoull(value);
    }
  }
  std::ifstream ipv6{"/proc/net/snmp6"};
  std::uint64_t value = 0;
  for (std::string name; ipv6 >> name >> value;) total += name == "Udp6InCsumErrors" ? value : 0;
  return total;
}

}  // namespace fpgacm::port
