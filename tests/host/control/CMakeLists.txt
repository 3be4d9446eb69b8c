fpgacm_tests(control LINKS fake_verbs fpgacm::host)
fpgacm_tests_with_drivers(control EXCEPT "Numbers.*:Networks.*")
