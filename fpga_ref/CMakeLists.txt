fpgacm_core_library(ref
  SOURCES config.cpp messages.cpp responder.cpp
  LINKS fpgacm::mad)
