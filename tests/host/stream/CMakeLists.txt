fpgacm_tests(stream LINKS fake_verbs fpgacm::host)
# An adapter does not show us its packets, and only Mellanox's have UC.
fpgacm_tests_with_drivers(stream
  EXCEPT "Life.Counters*:Streams.AStallIsBlamed*:Streams.ABlackHole*"
  MELLANOX_ONLY "*/uc:*.OnUc*:*.ABoardThatCountsFromZero*:Life.LivenessNeeds*")
