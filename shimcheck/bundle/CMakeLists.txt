target_sources(shimcheck PRIVATE access.cpp backends.cpp earlier_releases.cpp elf_tables.cpp
  hooks.cpp request.cpp settings_files.cpp shims.cpp traces.cpp unlinking.cpp)
