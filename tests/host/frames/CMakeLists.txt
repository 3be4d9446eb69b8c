fpgacm_tests(frames LINKS fake_verbs fpgacm::host)
fpgacm_tests_with_drivers(frames EXCEPT "Reading.*:FramePattern.*")
