# Another project, which ships a program and its old cuDNN, and bundles the shim with them.
cmake_minimum_required(VERSION 3.20)
project(consumer NONE)

find_package(cudnn-shim 0.1 REQUIRED)
install(PROGRAMS ${TESTS_DIR}/hosts/linked_host DESTINATION "my app/bin")
install(DIRECTORY ${TESTS_DIR}/fake-cudnn7 DESTINATION "my app")
cudnn_shim_bundle(DESTINATION "my app" --gpu 9.0 --backend ${TESTS_DIR}/fake-cudnn9)
