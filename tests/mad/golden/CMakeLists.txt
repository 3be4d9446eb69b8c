pkg_check_modules(IBMAD REQUIRED IMPORTED_TARGET libibmad)
pkg_check_modules(PCAP REQUIRED IMPORTED_TARGET libpcap)

fpgacm_tests(golden LABEL interop LINKS fpgacm::sa fpgacm::ref PkgConfig::IBMAD PkgConfig::PCAP)
