fpgacm_core_library(sa
  SOURCES catalog.cpp client.cpp exchange.cpp node_listing.cpp path_cache.cpp port.cpp
          resolution.cpp rmpp.cpp
  LINKS fpgacm::mad)
