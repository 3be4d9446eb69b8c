fpgacm_tests(host LINKS fake_verbs fpgacm::host)
# The others have no UC, XRC or reset, and tests/data/qp/verbs checks that they say so.
fpgacm_tests_with_drivers(host MELLANOX_ONLY "QpTypes.*:*/LostPacket.*:*/UnknownSrq.*:Data.*Reset*")
