foreach(part exports installed_paths commands variables settings settings_files bundle
    second_commands second_bundle tuning saved_algorithm)
  add_test(NAME Released.${part}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/hold.sh ${PROJECT_BINARY_DIR} ${part})
  set_tests_properties(Released.${part} PROPERTIES
    LABELS released SKIP_RETURN_CODE 77 ENVIRONMENT CMAKE=${CMAKE_COMMAND})
endforeach()
