add_header_test(nvtx cuda13)
