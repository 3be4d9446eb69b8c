fpgacm_core_library(mad
  SOURCES catalog.cpp crc.cpp frame.cpp ip_cm.cpp packet.cpp qp_rules.cpp small_codec.cpp)
