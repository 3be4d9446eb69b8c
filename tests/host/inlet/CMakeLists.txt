fpgacm_tests(inlet LINKS fake_verbs fpgacm::host)
# An adapter does not show us its packets, and only Mellanox's have UC.
fpgacm_tests_with_drivers(inlet EXCEPT "OnUdp.*" MELLANOX_ONLY "*.OnUc*")
