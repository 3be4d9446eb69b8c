fpgacm_tests(board_control LINKS fpgacm::device)
