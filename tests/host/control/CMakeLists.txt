fpgacm_tests(control LINKS fake_verbs fpgacm::host)
# An adapter's own retries end an access.
fpgacm_tests_with_drivers(control EXCEPT "Bus.ALongerTimeout*:Numbers.*:Networks.*")
