fpgacm_tests(forms LABEL interop LINKS fpgacm::trace)
