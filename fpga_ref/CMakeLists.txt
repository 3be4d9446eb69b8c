fpgacm_core_library(ref
  SOURCES data_requester.cpp data_responder.cpp data_rules.cpp queue_pair.cpp regions.cpp
    config.cpp messages.cpp responder.cpp
    sidr.cpp ud_queue_pair.cpp
    exchange_responder.cpp
  LINKS fpgacm::mad)
