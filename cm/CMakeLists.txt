fpgacm_core_library(cm
  SOURCES active.cpp alternate.cpp engine.cpp passive.cpp sidr.cpp table.cpp teardown.cpp
  LINKS fpgacm::mad)
